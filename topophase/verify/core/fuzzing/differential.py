"""Takes each step on a real `Memory` and on the reference model, then compares every surface.

Every check is itself a tape line, so whatever fails here fails again under `topophase run`.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import NoReturn

from ....fsm.memory.machines import MACHINES
from ....invariants.checking import violations
from ....invariants.preconditions import PRECONDITIONS
from ....invariants.subjects import Call
from ....memory.decide.draft import Draft
from ....models.errors import Refused
from ....models.states import Invariant
from ....storage.opening import is_server
from ....tapes.lines import parse_line
from ....tapes.matching import Mismatch, mismatch
from ...findings import Finding, FoundError, Json
from ...tally import Tally, transition_name
from ..findings import MemoryFinding
from ..player import Outcome, Player, judge
from . import blame
from .backends import scratch
from .markers import markers
from .oracle import HOME, INSPECTIONS, READS, START, Oracle
from .ranking import put_in_order

_READS = {*READS, *INSPECTIONS, "table", "unknown", "value", "explain"}
_RECORD_LISTS = ("observations", "views", "candidates", "relations")
_EMPTY = Oracle().scope(HOME).snapshot()


def core_tally() -> Tally:
    return Tally.of(
        MACHINES, (guard.name for precondition in PRECONDITIONS for guard in precondition.guards)
    )


class DifferentialRun:
    """One store and one model, from empty, and the steps that both have taken."""

    def __init__(self, backend: str = "ram", tally: Tally | None = None) -> None:
        self.oracle = Oracle("logical" if is_server(backend) else "complete")
        self.tally = tally or core_tally()
        self.steps: list[Json] = []
        # It is slow, so a machine may turn it off. A replay leaves it on, to find all that any did.
        self.checks_context = True
        self._lines: list[Json] = []
        self._seen: dict[str, Json] = {}  # The last checked snapshot of each scope.
        self._markers: dict[str, None] = {}
        self._drafts: list[Draft] = []
        self._scan_is_due = False
        self._stack = ExitStack()
        target = self._stack.enter_context(scratch(backend))
        self._player = self._stack.enter_context(Player(target, on_draft=self._drafts.append))
        self._try({"op": "clock", "at": START})

    def close(self) -> None:
        self._stack.close()

    def records(self, scope: str) -> Json:
        return self._seen.get(scope, _EMPTY)

    def take(self, step: Json) -> None:
        """Raises `FoundError` if the engine and the model disagree."""
        op, scope = step["op"], step.get("scope", HOME)
        # An embedder that came late would leave a backlog, which the model does not follow.
        if op == "embedder" and self.steps:
            return
        # Shrinking can take away the `batch` that this would end.
        if op in ("commit", "rollback") and not self.oracle.saved:
            return
        line = self.oracle.predict(step)
        self.steps.append(step)
        self._lines.append(line)
        self._markers.update(dict.fromkeys(markers(step)))
        self._drafts.clear()
        outcome = self._try(line, is_step=True)
        if outcome.mismatch and (outcome.error or "expect" not in line or op in _READS):
            self._fail(outcome, is_step=True)
        if op not in _READS and "dry_run" not in step:
            self._check_scopes(scope, failed=outcome.error is not None)
        # A wrong record says more than a wrong receipt, so the scopes were compared first.
        if outcome.mismatch:
            self._fail(outcome, is_step=True)
        self._check_leaks(outcome, scope, is_step=True)
        if op.startswith("forget") and "expect" in line and "dry_run" not in step:
            self._scan_is_due = True
        if op in ("rollback", "restart"):
            self._scan_is_due = False
        if self._scan_is_due and not self.oracle.saved:
            self._check_bytes()
        self._count(outcome)

    def _check_scopes(self, own: str, failed: bool) -> None:
        """Each scope must be as the model says or, if the step could not change it, as it was."""
        op, before = self.steps[-1]["op"], dict(self._seen)
        # A commit gives every scope of its batch their vectors.
        is_local = op not in ("clock", "commit", "rollback", "restart")
        for scope in dict.fromkeys([own, *self._seen]):
            seen = self._try({"op": "snapshot", "scope": scope})
            old, new = self.records(scope), seen.result
            if is_local and (failed or scope != own):
                others_before, others_after = (None, None) if scope == own else (old, new)
                call = Call(failed, old, new, others_before, others_after)
                if broken := violations(call, scope):
                    self._fail(self._pinpoint(scope, old), broken[-1].invariant)
                continue
            expected = self.oracle.scope(scope).snapshot()
            if not _agrees(expected, new) and mismatch(expected, new):
                undone = op in ("rollback", "restart")
                self._fail(self._pinpoint(scope, expected), Invariant.ATOMICITY if undone else None)
            self._seen[scope] = new
            if new != before.get(scope) or not is_local:
                self._check_leaks(seen, scope)
            # An audited read adds only to the audit, which no search looks at.
            if not is_local or any(new[part] != old[part] for part in new if part != "audit"):
                self._check_recall("search", scope)
                if self.checks_context:
                    self._check_recall("context", scope)

    def _check_recall(self, op: str, scope: str) -> None:
        """Ask for every marker at once: all that may be found is, and nothing else."""
        line = self.oracle.predict({"op": op, "scope": scope, "query": " ".join(self._markers)})
        if (outcome := self._try(line)).mismatch:
            self._fail(outcome)
        self._check_leaks(outcome, scope)

    def _check_leaks(self, outcome: Outcome, scope: str, is_step: bool = False) -> None:
        """Look for markers in all of a result, also in the parts that the model leaves out."""
        came = set(markers(str(outcome.error) if outcome.error else outcome.result))
        if outcome.line.op in ("export", "disclose", "mentions", "table", "value"):
            came -= set(markers(outcome.line.source.get("expect")))
        if came and (leaked := came - self._shown(outcome, scope)):
            stored = self.oracle.scope(scope).stored_words()
            found = Mismatch(f"no {min(leaked)} in the result", "it")
            line = parse_line({**outcome.line.source, "hides": sorted(leaked)})
            invariant = Invariant.CONSENT if leaked <= stored else Invariant.FORGET
            self._fail(Outcome(line, mismatch=found), invariant, is_step)

    def _shown(self, outcome: Outcome, scope: str) -> set[str]:
        model = self.oracle.scope(scope)
        model.now = outcome.line.arguments.get("as_of", model.now)
        return model.shown_words()

    def _check_bytes(self) -> None:
        """No marker that the model no longer stores may be anywhere in the store's bytes.

        Bytes have no owner, so a marker is allowed while any record of any scope has it.
        """
        self._scan_is_due = False
        stored = set().union(*(scope.stored_words() for scope in self.oracle.scopes.values()))
        outcome = self._try({"op": "scan", "hides": [m for m in self._markers if m not in stored]})
        if outcome.mismatch:
            self._fail(self._try({"op": "scan", "hides": outcome.result}), Invariant.FORGET)

    def _pinpoint(self, scope: str, expected: Json) -> Outcome:
        """The smallest read that shows how a snapshot is wrong."""
        outcomes = (self._try(probe | {"scope": scope}) for probe in _probes(expected))
        return min((each for each in outcomes if each.mismatch), key=blame.remoteness)

    def _try(self, source: Json, is_step: bool = False) -> Outcome:
        # No result has this, so it must not reach a tape.
        ahead = source["expect"].pop("ahead") if source["op"] == "context" else []
        line = parse_line(source)
        try:
            outcome = self._player.attempt(line)
        except Exception as error:
            crash = Mismatch("no exception", f"{type(error).__name__}: {error}")
            self._fail(Outcome(line, mismatch=crash), Invariant.AVAILABILITY, is_step)
        if not outcome.error:
            put_in_order(line.op, source.get("expect"), outcome.result, ahead)
        return Outcome(line, outcome.result, outcome.error, judge(outcome))

    def _fail(
        self, outcome: Outcome, invariant: Invariant | None = None, is_step: bool = False
    ) -> NoReturn:
        """`is_step` says that the outcome is the last step's own, and not of a read after it."""
        assert outcome.mismatch is not None
        last = dict(outcome.line.source)
        if "expect" in last and not outcome.error:
            last["expect"] = blame.narrowed(last["expect"], outcome.result)
        last = {key: value for key, value in last.items() if (key, value) != ("scope", HOME)}
        earlier = self._lines[:-1] if is_step else self._lines
        tape = [{k: v for k, v in line.items() if k != "expect"} for line in earlier]
        raise FoundError(
            MemoryFinding(
                invariant or self._blame(outcome),
                outcome.mismatch.expected,
                outcome.mismatch.got,
                steps=tuple(self.steps),
                probe=None if is_step else last,
                tape=({"op": "clock", "at": START}, *tape, last),
            )
        )

    def _blame(self, outcome: Outcome) -> Invariant:
        if outcome.line.op in ("search", "timeline", "context") and not outcome.error:
            model = self.oracle.scope(outcome.line.scope or HOME)
            if invariant := blame.of_choice(outcome, model.records(limit=1000)):
                return invariant
        cause = "audit" if outcome.line.op == "audit" else self.steps[-1]["op"]
        return blame.of_outcome(outcome, cause)

    def _count(self, outcome: Outcome) -> None:
        tally = self.tally
        tally.operations[outcome.line.op] += 1
        if isinstance(outcome.error, Refused) and outcome.error.guard:
            tally.guards[outcome.error.guard] += 1
        if outcome.error:
            return
        for draft in self._drafts:
            tally.transitions.update(
                transition_name(edge.machine, edge.source, edge.event, edge.target)
                for edges in draft.taken.values()
                for edge in edges
            )
            seen = self.records(outcome.line.scope or HOME)
            tiered = seen["observations"] + seen["candidates"]
            tally.pairs.update({f"{each['phase']}/{each['tier']}" for each in tiered})


def _agrees(expected: Json, got: Json) -> bool:
    """A quick yes for a whole snapshot, which `mismatch` would take far longer over."""
    return all(
        len(records) == len(got[part])
        and all(one.items() <= other.items() for one, other in zip(records, got[part], strict=True))
        for part, records in expected.items()
    )


def _probes(expected: Json) -> Iterator[Json]:
    """Reads that cover a snapshot between them, the narrowest first."""
    for record in (record for part in _RECORD_LISTS for record in expected[part]):
        version = {"version": record["version"]} if "version" in record else {}
        yield {"op": "get", "id": record["id"], **version, "expect": record}
    for view in expected["built_in_views"]:
        (id, version), kind = view["sources"][0], view["kind"]
        yield {"op": "get", "id": f"{id}@{version}#{kind}", "expect": view}
    yield {"op": "audit", "expect": expected["audit"]}
    yield {"op": "snapshot", "expect": expected}


def replay(steps: list[Json], backend: str) -> Finding | None:
    """The failure that these steps lead to on a new store, if they lead to one."""
    run = DifferentialRun(backend)
    try:
        for step in steps:
            run.take(step)
    except FoundError as found:
        return found.finding
    finally:
        run.close()
    return None
