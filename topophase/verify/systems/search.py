"""What is true of the states that a system can reach."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product

from attrs import evolve

from ...fsm.parts import Rule
from ..findings import Finding, FoundError
from ..graph import Outcome
from ..liveness import Lasso, Runs
from .exploring import DEEP_STATES as DEEP_STATES
from .exploring import MAX_STATES as MAX_STATES
from .exploring import Exploration
from .loading import explained
from .walk import CRASH, side


class Search(Exploration):
    """`judge` adds to `failures`, `suspected` and `held`."""

    @cached_property
    def suspected(self) -> dict[str, Finding]:
        """What fails on the samples of a type, though other values of the type might mend it."""
        return {}

    @cached_property
    def held(self) -> set[str]:
        """The rules that hold of all the states and runs that were found."""
        return set()

    def judge(self, rule: Rule) -> bool | None:
        """Whether it holds of the states found. `None` if steps not followed could change that."""
        is_known = True
        try:
            if rule.kind == "independent":
                self._independent(rule)
            elif rule.kind == "reachable":
                return self._reachable(rule)
            elif rule.kind == "stays_reachable":
                is_known = self._stays_reachable(rule)
            elif rule.is_liveness:
                is_known = self._liveness(rule)
        except FoundError as found:
            self.failures.setdefault(found.finding.invariant, found.finding)
        except Exception as error:
            self.failures.setdefault(CRASH, Finding(CRASH, CRASH, explained(error), ()))
            return None
        if rule.name in self.failures:
            return False
        if not is_known or CRASH in self.failures:
            return None
        self.held.add(rule.name)
        return self.is_exhaustive or None

    def holds_of_samples(self, rule: Rule) -> bool:
        """Of a rule that was judged: whether only the types' other values were left out."""
        has_gaps = self.never_followed or self.is_doubtful
        return self.is_of_samples and rule.name in self.held and not has_gaps

    def may_be_accepted(self, state: int, step: int) -> bool:
        """Whether the step's inputs are samples, and others of the type might do something else."""
        event, inputs = self.moves[step]
        if event not in self.sampled_events:
            return False
        record = self.graph.states[state]
        return all(table.has_edge(record, event, inputs) for table in self.declared.movers[event])

    def _independent(self, rule: Rule) -> None:
        sides = [side(self.declared, rule, move.event) for move in self.moves]
        first, second = rule.machines
        one = [number for number, each in enumerate(sides) if each == [first]]
        other = [number for number, each in enumerate(sides) if each == [second]]
        shared = [number for number, each in enumerate(sides) if len(each) == 2]
        for state, outcomes in enumerate(self.graph.outcomes):
            for last in self._order_matters(state, outcomes, shared, one, other):
                self.walk_to(state, last, [rule])

    def _order_matters(
        self,
        state: int,
        outcomes: list[Outcome],
        shared: list[int],
        one: list[int],
        other: list[int],
    ) -> Iterator[list[int]]:
        """The steps from this state that show the two machines to depend on each other."""
        yield from ([step] for step in shared if not isinstance(outcomes[step], str))
        for pair in product(one, other):
            if self.graph.commutes(state, *pair) is False:
                # The step that is accepted comes first, which makes the plainer story.
                yield sorted(pair, key=lambda step: not isinstance(outcomes[step], int))

    def _unexplored(self) -> set[int]:
        return set(range(len(self.graph))) if self.is_doubtful else self.graph.unexplored()

    def _reachable(self, rule: Rule) -> bool | None:
        # Every state is asked, since to raise on any of them is a fault too.
        if sum(self.graph.answers(rule.holds)):
            return True
        if self._unexplored() or self.is_of_samples:
            return None
        got = f"it is false of all {len(self.graph):,} reachable states"
        raise FoundError(Finding(rule.name, rule.words or rule.name, got, ()))

    def _stays_reachable(self, rule: Rule) -> bool:
        """Whether it is known to hold of every state that was found."""
        graph = self.graph
        goals, unexplored = graph.where(rule.holds), self._unexplored()
        if stuck := graph.cut_off_from(goals | unexplored):
            steps = range(len(self.moves)) if self.sampled_events else ()
            open_ = {n for n in stuck if any(self.may_be_accepted(n, step) for step in steps)}
            surely = graph.cut_off_from(goals | unexplored | open_) if open_ else stuck
            got = "from here, no sequence of events reaches it"
            walk = self.walk_to((surely or stuck)[0], [])
            self._fail(walk.finding([rule], got, {"check": rule.name}), is_sure=bool(surely))
            return False
        return not unexplored or not graph.cut_off_from(goals)

    def _liveness(self, rule: Rule) -> bool:
        """Whether every run that could break it was seen."""
        graph = self.graph
        goals = graph.where(rule.holds)
        sources = (
            sorted(graph.where(rule.premise.holds)) if rule.premise else range(len(self.starts))
        )
        actions = [move.action for move in self.moves]
        runs = Runs(graph, lambda _, step: actions[step], self.declared.fair.__contains__)
        lasso, is_whole = runs.without(goals, sources)
        if lasso and not self.is_doubtful:
            sure: Lasso | None = lasso
            if self.sampled_events:
                sure, _ = evolve(runs, may_be_accepted=self.may_be_accepted).without(goals, sources)
            self._fail(self._story_of(rule, sure or lasso), is_sure=bool(sure))
        return is_whole and not lasso

    def _story_of(self, rule: Rule, lasso: Lasso) -> Finding:
        walk = self.walk_to(lasso.source, [step for _, step in lasso.steps])
        got = lasso.in_words(rule, before=len(self.graph.path(lasso.source)[1]))
        finding = walk.finding([rule], got, {"check": rule.name, "loop": lasso.loop})
        return evolve(finding, loop=lasso.loop)

    def _fail(self, finding: Finding, is_sure: bool) -> None:
        if is_sure:
            raise FoundError(finding)
        self.suspected[finding.invariant] = finding
