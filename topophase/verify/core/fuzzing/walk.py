"""One run of the fuzzer: what is special about it, and its steps one after another.

No one mix of operations finds every fault, so each run has a mix, a length and thresholds of its
own. That is swarm testing, as in the simulators of FoundationDB and TigerBeetle.
"""

from random import Random

from attrs import evolve

from ...findings import Json
from ..thresholds import THRESHOLDS
from .differential import DifferentialRun
from .draws import Style
from .moves import BUILDING, CHANGING, CONVERSATION, LOOKING, ODDS, Moves
from .oracle import HOME, READS, STORE_WIDE
from .plotting import PLOTS

# A run leans towards one of these, since a fault mostly needs several steps of one sort.
_THEMES = (
    ("derive", "correct", "withdraw", "forget", "update"),
    ("assemble", "crystallize", "reopen", "disperse", "reject", "forget"),
    ("crystallize", "reject", "assemble"),
    ("relate", "correct", "forget", "gather", "rebalance", "context"),
    ("update", "extend", "clock", "restore", "move", "rebalance"),
    ("correct", "update", "end", "derive", "outdated"),
    ("get", "search", "records", "export", "correct", "withdraw"),
    ("batch", "observe", "observe_all", "correct", "search", "scopes"),
    (*CONVERSATION, "context", "outdated"),
    ("reply", "infer", "summarize", "revise", "context"),
    ("say", "reply", "repeat", "clock", "rebalance", "search", "forget_all", "mentions"),
    ("say", "repeat", "search", "context", "preview"),
    ("observe", "observe_all", "withdraw", "records", "search"),
)
# Ways to make a record unfit for use. It is the one that the move before `AIM` names.
AIM = "aim"
SPOILINGS = (
    ("report", "report", "amend", AIM),
    ("report", "infer", AIM, "amend"),
    ("say", "report", "assemble", "erase_insight", AIM),
    ("report", "assemble", "crystallize", "reject", AIM),
    ("report", "summarize", AIM, "amend"),
    ("report", "say", "forget", AIM),
    ("expire", "infer", AIM, "amend"),
    ("report", "say", "withdraw", AIM),
    ("report", "assemble", "crystallize", AIM, "amend"),
    ("report", "say", "assemble", "crystallize", "erase_insight", AIM),
)
# Those that would spoil it in another way, if they succeeded, come last.
_USES_OF_A_RECORD = (
    *("relate", "derive", "reply", "assemble", "crystallize", "reopen", "disperse", "reject"),
    *("extend", "extend", "correct", "correct", "chill", "restore", "move", "update", "end"),
)
_OTHER_SCOPE = f"{HOME}-2"  # One name begins with the other, to catch a match on a prefix.
_ZONES = ("Europe/Lisbon", "Asia/Kathmandu", "America/St_Johns")


def settings(random: Random) -> Json:
    """A step that lowers some of the engine's thresholds, and perhaps gives the memory a zone."""
    share = random.choice([0.2, 0.4, 0.7])
    lowered = {
        name: random.choice(each.tried)
        for name, each in THRESHOLDS.items()
        if random.random() < share
    }
    zone = {"timezone": random.choice(_ZONES)} if random.random() < 0.3 else {}
    return {"op": "settings", "thresholds": lowered, **zone}


class Walk:
    """Chooses steps, and has `trial` take and check them."""

    def _start_on(self, trial: DifferentialRun) -> None:
        # A subclass's own rules reach the store and the model by this name.
        self.trial = trial
        self.scopes = [HOME]
        self.odds = [*ODDS.values()]
        self._style = Style()

    def take(self, op: str, random: Random) -> None:
        """Take a step of this operation, after whatever steps lead up to it.

        Args:
            op: The name of the operation, as on a tape, or of another move.
            random: Where the step's arguments are drawn from.
        """
        if self.trial.oracle.saved and random.random() < 0.25:
            op = random.choice(["commit", "commit", "rollback"])
        self._move(op, random)

    def _begin(self, random: Random, may_embed: bool = True) -> None:
        theme = random.choice(_THEMES)
        self.odds = [
            (odds + 20 if op in theme else odds) * random.lognormvariate(0, 0.8)
            for op, odds in ODDS.items()
        ]
        self._style = Style.drawn(random)
        if random.random() < 0.2:
            self.scopes += [HOME, _OTHER_SCOPE]
        if random.random() < 0.8:
            self.trial.take(settings(random))
        if may_embed and random.random() < (0.4 if "search" in theme else 0.1):
            self.take("embedder", random)
        self.take("observe", random)

    def _follow_a_plot(self, random: Random) -> None:
        for move in random.choice(PLOTS):
            self.take(move, random)

    def _one_of(self, moves: tuple[str, ...], random: Random) -> str:
        odds = dict(zip(ODDS, self.odds, strict=True))
        return random.choices(moves, [odds[move] for move in moves])[0]

    def _move(self, op: str, random: Random) -> None:
        scope = random.choice(self.scopes)
        # With nothing that suits it, a step comes out as one that prepares for it. Crystallizing
        # may need an observation and then a candidate, so a few tries are enough.
        for _ in range(4):
            if self._step(op, scope, random) == op:
                break

    def _step(self, op: str, scope: str, random: Random) -> str:
        run = self.trial
        moves = Moves(random, run.records(scope), run.oracle.now, run.steps, self._style)
        move = moves.towards(op)
        step = moves.make(move)
        if step["op"] not in STORE_WIDE:
            if scope != HOME:
                step["scope"] = scope
            odds_of_fault = (0.12 if run.oracle.saved else 0.03) * self._style.careless
            if "malformed" not in step and random.random() < odds_of_fault:
                step["fault"] = random.choice([True, 2, 3, 5, 99])
        run.take(step)
        # The scopes have the same ids, so asking the other one at once shows what they share.
        others = [each for each in run.oracle.scopes if each != scope]
        if (
            others
            and step["op"] in READS
            and step["op"] not in STORE_WIDE
            and random.random() < 0.5
        ):
            run.take(step | {"scope": others[0]})
        return move


class Runs(Walk):
    """The shapes that a whole run can have."""

    def __init__(self, trial: DifferentialRun) -> None:
        self._start_on(trial)

    def _look_around(self, random: Random) -> None:
        """One read of each sort, whatever the run's mix."""
        for read in LOOKING:
            self._move(read, random)

    def wander(self, random: Random, length: int) -> None:
        """Any steps, with now and then a plot."""
        # The toy embedder has too few dimensions for the words of a long run.
        self._begin(random, may_embed=length <= 60)
        while len(self.trial.steps) < length:
            if random.random() < 0.05:
                self._follow_a_plot(random)
            self.take(self._one_of((*ODDS,), random), random)
            if random.random() < 0.01:
                self.take(random.choice(["restart", "restart", "batch", "forget_scope"]), random)
        self._look_around(random)

    def rehearse(self, random: Random, plot: tuple[str, ...]) -> None:
        """One plot with little to upset it, and then a few steps of any sort."""
        self.trial.take(settings(random))
        if {"ask_by_name", "tag"} & {*plot} or random.random() < 0.1:
            self.take("embedder", random)
        self._style = evolve(Style.drawn(random), careless=0.1)
        if random.random() < 0.15:
            # Another scope comes to have the same ids, with other links between them.
            self.scopes = [_OTHER_SCOPE]
            for move in ("say", "say", "summarize", "reply", "assemble", "relate", "amend"):
                self._move(move, random)
            self.scopes = [HOME]
        for move in plot:
            self._move(move, random)
        for moves in (LOOKING, CHANGING, LOOKING, LOOKING):
            self._move(self._one_of(moves, random), random)
        if self.trial.oracle.has_embedder:
            self._move(random.choice(["backlog", "reindex"]), random)
        if random.random() < 0.2:
            self._move("reimport", random)
        if random.random() < 0.1:
            self._move("forget_scope", random)

    def misuse(self, random: Random, spoiling: tuple[str, ...]) -> None:
        """Spoil a record, and then try every write on it, to meet each guard on each operation."""
        self._style, aim = Style(careless=0), None
        for move in spoiling:
            if move == AIM:
                aim = self.trial.steps[-1].get("id")
            else:
                self._move(move, random)
        self._style = Style(careless=0, aim=aim)
        for move in _USES_OF_A_RECORD:
            self._step(move, HOME, random)

    def build_and_break(self, random: Random, size: int) -> None:
        """Build a scope, then try one change after another on it, undoing most of them.

        A wandering run soon spoils what it has built, and a rich state is the dear part of a test.
        """
        self._begin(random, may_embed=size <= 30)
        while len(self.trial.steps) < size:
            if random.random() < 0.1:
                self._follow_a_plot(random)
            self._move(self._one_of(BUILDING, random), random)
        self._look_around(random)
        for _ in range(8):
            is_undone = random.random() < 0.8
            if is_undone:
                self.trial.take({"op": "batch"})
            for _ in range(random.choice([1, 1, 2, 3])):
                self._move(self._one_of(CHANGING, random), random)
            for _ in range(random.choice([1, 2, 3])):
                self._move(self._one_of(LOOKING, random), random)
            if is_undone:
                self.trial.take({"op": "rollback"})
