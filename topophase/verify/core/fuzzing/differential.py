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
from ....models.errors import InvalidInput, Refused
from ....models.states import Invariant
from ....storage.opening import is_server
from ....tapes.lines import parse_line
from ....tapes.matching import Mismatch, mismatch
from ...findings import Finding, FoundError, Json
from ...tally import Tally, transition_name
from ..findings import MemoryFinding
from ..player import Outcome, Player, judge
from ..reference.filters import field_of
from ..vocabulary import SIZE
from . import blame
from .backends import scratch
from .markers import markers
from .oracle import HOME, INSPECTIONS, READS, START, STORE_WIDE, Oracle

_READS = {*READS, *INSPECTIONS, "table", "unknown", "value", "explain"}
_WIDE = ("clock", "restart", "forget_scope")  # These can change records that no draft names.
_SEARCHED = ("content", "body", "statement", "other", "third", "speaker")
_MOST_EMBEDDED = SIZE - 50  # Markers. The other places are for plain words.
_RECORD_LISTS = ("observations", "views", "candidates", "relations")
_EMPTY = Oracle().scope(HOME).snapshot()


def core_tally() -> Tally:
    return Tally.of(
        MACHINES, (guard.name for precondition in PRECONDITIONS for guard in precondition.guards)
    )


class DifferentialRun:
    """One store and one model, from empty, and the steps that both have taken.

    After each write, the records that either side touched are compared. `full_checks` is the share
    of the writes after which every scope is compared whole, and searched, which takes far longer.
    """

    def __init__(
        self, backend: str = "ram", tally: Tally | None = None, full_checks: float = 1
    ) -> None:
        self.oracle = Oracle("logical" if is_server(backend) else "complete")
        self.tally = tally or core_tally()
        self.steps: list[Json] = []
        self._full_checks = full_checks
        self._writes = 0
        self._lines: list[Json] = []
        self._snapshots: dict[str, Json] | None = {}  # Of each scope, if no write has come since.
        self._histories: dict[str, dict[str, list[Json]]] = {}  # As last seen, by scope and id.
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
        """The scope's records as they were last seen, in the lists that a snapshot has."""
        parts: Json = {part: [] for part in _RECORD_LISTS}
        for history in self._histories.get(scope, {}).values():
            type = field_of(history[-1], "record")
            parts[f"{type}s"] += history if type == "observation" else history[-1:]
        return parts

    def take(self, step: Json) -> None:
        """Raises `FoundError` if the engine and the model disagree."""
        op, scope = step["op"], step.get("scope", HOME)
        # An embedder that came late would leave a backlog, which the model does not follow.
        if op == "embedder" and any(each["op"] != "settings" for each in self.steps):
            return
        # Shrinking can take away the `batch` that this would end.
        if op in ("commit", "rollback") and not self.oracle.saved:
            return
        if "malformed" in step:
            self._check_refused_as_input(step)
            return
        if op in ("rollback", "restart") and self.oracle.saved:
            self._check_everything()  # What is about to be undone would never be looked at.
        # A filter stores no text, and may hold a piece of a marker that would pass for another.
        self._markers.update(dict.fromkeys(markers(step | {"where": None})))
        self.oracle.is_embedder_full = len(self._markers) > _MOST_EMBEDDED
        line = self.oracle.predict(step)
        self.steps.append(step)
        self._lines.append(line)
        self._drafts.clear()
        outcome = self._try(line, is_step=True)
        if outcome.mismatch and (outcome.error or "expect" not in line or op in _READS):
            self._fail(outcome, is_step=True)
        if op not in _READS and "dry_run" not in step:
            self._check_write(step, outcome)
        # A wrong record says more than a wrong receipt, so the records were compared first.
        if outcome.mismatch:
            self._fail(outcome, is_step=True)
        if self._snapshots is not None or outcome.error or "expect" not in line:
            self._check_leaks(outcome, scope, is_step=True)
        if op.startswith("forget") and "expect" in line and "dry_run" not in step:
            self._scan_is_due = True
        if op in ("rollback", "restart"):
            self._scan_is_due = False
        if self._scan_is_due and not self.oracle.saved:
            self._check_bytes()
        self._count(outcome)

    def finish(self) -> None:
        """Look at everything once more, since the last writes may have had a short check."""
        if self.steps:
            self._check_everything()
            if (outcome := self._try({"op": "doctor", "expect": []})).mismatch:
                self._fail(outcome)

    def _check_everything(self) -> None:
        """The scopes, and then the lists that a snapshot does not show."""
        if self._snapshots is None:
            self._check_scopes(HOME)
        reads: list[Json] = [{"op": "export"}, {"op": "timeline"}, {"op": "outdated"}]
        keys = [step["key"] for step in self.steps if "/" in step.get("key", "")]
        reads += [{"op": "keyed", "key": key[: key.index("/") + 1], "prefix": True} for key in keys]
        for read in reads[:6]:
            if (outcome := self._try(self.oracle.predict(read))).mismatch:
                self._fail(outcome)

    def _check_refused_as_input(self, step: Json) -> None:
        """A tape cannot expect this, so such a step is on none, and only a failure lists it."""
        line = parse_line({key: value for key, value in step.items() if key != "malformed"})
        try:
            outcome = self._player.attempt(line)
            came = str(outcome.error or "success")
        except InvalidInput:
            self.tally.operations[line.op] += 1
            return
        except Exception as error:
            came = repr(error)
        raise FoundError(MemoryFinding(Invariant.REPRESENTATION, "InvalidInput", came, (step,)))

    def _check_write(self, step: Json, outcome: Outcome) -> None:
        op, scope = step["op"], step.get("scope", HOME)
        self._writes += 1
        is_due = self._writes * self._full_checks % 1 < self._full_checks
        if op == "rollback" and not is_due:
            self._snapshots = None
            for name in self._histories:
                self._note_records(name, self.oracle.scope(name).snapshot())
        elif is_due or op in _WIDE or "fault" in self._lines[-1]:
            # A commit gives every scope of its batch their vectors.
            is_local = op not in ("clock", "commit", "rollback", "restart", "settings")
            self._check_scopes(scope, outcome.error is not None, is_local)
        else:
            self._snapshots = None
            if not outcome.error and op not in STORE_WIDE:
                self._check_touched(scope)

    def _check_touched(self, scope: str) -> None:
        model = self.oracle.scope(scope)
        audited = [id for entry in model.audit()[-1:] for id in entry["ids"] if "#" not in id]
        written = [id for draft in self._drafts for id in draft.written]
        for id in dict.fromkeys([*written, *audited]):
            line = self.oracle.predict({"op": "history", "id": id, "scope": scope})
            if (outcome := self._try(line)).mismatch:
                self._check_scopes(scope)  # It says better what is wrong.
                self._fail(outcome)
            self._histories.setdefault(scope, {})[id] = line["expect"]

    def _check_scopes(self, own: str, failed: bool = False, is_local: bool = False) -> None:
        """Each scope must be as the model says or, if the step could not change it, as it was."""
        before, self._snapshots = self._snapshots, {}
        for scope in dict.fromkeys([own, *self._histories]):
            seen = self._try({"op": "snapshot", "scope": scope})
            old = None if before is None else before.get(scope, _EMPTY)
            new = self._snapshots[scope] = seen.result
            if old and is_local and (failed or scope != own):
                others_before, others_after = (None, None) if scope == own else (old, new)
                call = Call(failed, old, new, others_before, others_after)
                if broken := violations(call, scope):
                    self._fail(self._pinpoint(scope, old), broken[-1].invariant)
                continue
            expected = self.oracle.scope(scope).snapshot()
            if not _agrees(expected, new) and mismatch(expected, new):
                undone = failed or self.steps[-1]["op"] in ("rollback", "restart")
                self._fail(self._pinpoint(scope, expected), Invariant.ATOMICITY if undone else None)
            self._note_records(scope, new)
            # An audited read adds only to the audit, which no search looks at.
            if not (old and is_local) or any(new[k] != old[k] for k in new if k != "audit"):
                self._check_leaks(seen, scope)
                self._check_search(scope)

    def _note_records(self, scope: str, snapshot: Json) -> None:
        """Those that were known before keep their order, which is mostly that of creation."""
        found: dict[str, list[Json]] = {}
        for record in (record for part in _RECORD_LISTS for record in snapshot[part]):
            found.setdefault(record["id"], []).append(record)
        known = [id for id in self._histories.get(scope, {}) if id in found]
        self._histories[scope] = {id: found[id] for id in [*known, *found]}

    def _check_search(self, scope: str) -> None:
        """Ask for every text at once: all that may be found is, and nothing else."""
        query = " ".join(marker for marker in self._markers if marker.startswith(_SEARCHED))
        line = self.oracle.predict({"op": "search", "scope": scope, "query": query, "limit": 1000})
        if (outcome := self._try(line)).mismatch:
            self._fail(outcome)
        if "expect" not in line:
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
        wrong = [each for each in outcomes if each.mismatch]
        # A faulty store may answer rightly when it is asked again.
        flaky = Outcome(parse_line({"op": "snapshot"}), mismatch=Mismatch("one answer", "two"))
        return min(wrong, key=blame.remoteness, default=flaky)

    def _try(self, source: Json, is_step: bool = False) -> Outcome:
        line = parse_line(source)
        try:
            outcome = self._player.attempt(line)
        except Exception as error:
            crash = Mismatch("no exception", f"{type(error).__name__}: {error}")
            self._fail(Outcome(line, mismatch=crash), Invariant.AVAILABILITY, is_step)
        if line.op == "outdated" and not outcome.error and "expect" in source:
            # Only sources coming first is a rule, and each entry's `waiting` shows that.
            order = {each["record"]["id"]: n for n, each in enumerate(outcome.result)}
            source["expect"].sort(key=lambda each: order.get(each["record"]["id"], len(order)))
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
        is_compared = "expect" in outcome.line.source and not outcome.error
        if outcome.line.op in ("search", "timeline", "context") and is_compared:
            model = self.oracle.scope(outcome.line.scope or HOME)
            if invariant := blame.of_choice(outcome, model.records(limit=1000)):
                return invariant
        is_own_cause = outcome.line.op in ("audit", "search", "context")
        cause = outcome.line.op if is_own_cause else self.steps[-1]["op"]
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
            histories = self._histories.get(outcome.line.scope or HOME, {})
            seen = (histories[id][-1] for id in draft.written if id in histories)
            tally.pairs.update({f"{r['phase']}/{r['tier']}" for r in seen if "tier" in r})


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
        yield {"op": "get", "id": view["id"], "expect": view}
    yield {"op": "audit", "expect": expected["audit"]}
    yield {"op": "snapshot", "expect": expected}


def replay(steps: list[Json], backend: str, full_checks: float = 1) -> Finding | None:
    """The failure that these steps lead to on a new store, if they lead to one."""
    run = DifferentialRun(backend, full_checks=full_checks)
    try:
        for step in steps:
            run.take(step)
        run.finish()
    except FoundError as found:
        return found.finding
    finally:
        run.close()
    return None
