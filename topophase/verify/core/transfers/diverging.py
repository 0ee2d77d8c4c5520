"""Two copies of a scope go their own ways, and the export from there is imported here."""

from typing import NamedTuple

from ...findings import Json
from .exports import latest
from .running import Run, time
from .writes import DAY, INFERENCE, call, crystallize, derive, observe, relate

_INVARIANT = "diverged_export_is_merged_or_refused"


class _Case(NamedTuple):
    """`report` has the counts that are not 0, or is `None` if the import must be refused."""

    shared: list[Json]
    here: list[Json]
    there: list[Json]
    report: Json | None = None
    is_copy: bool = False  # The scope here was made from an export, and so has no audit.


def _merged(already_there: int, **more: object) -> Json:
    return {"already_there": already_there, **more}


_A, _B = observe("a", valid_to=time(DAY)), observe("b")
_FIX, _OTHER_FIX = call("correct", "a", content="fixed"), call("correct", "a", content="other")
_EXTEND, _FORGET = call("extend", "a", until=time(2 * DAY)), call("forget", "a")
_GATHER, _MORE = call("assemble", "c", members=["a"]), call("assemble", "c", members=["b"])
_STATE, _REOPEN = crystallize("c"), call("reopen", "c")
_REJECT, _END = call("reject", "c", by="b"), call("end", "a", at=time(DAY / 2))
_DATED, _PRIVATE = observe("a", occurred_at=time(-9)), observe("a", consent=["present"])
_AT_THE_END = call("update", "a", content="next", new_id="n", at=time(DAY))
_MOVE = call("move", "a", tier="warm")
_RECORDS, _OPEN = [_A, _B], [_A, _B, _GATHER]
_INSIGHT = [*_OPEN, _STATE]

_CASES = [
    # One id, written apart.
    _Case([], [_A], [_A], _merged(1)),
    _Case([], [_DATED], [_DATED], _merged(1)),
    _Case([], [_DATED], [observe("a", occurred_at=time(-8))]),
    _Case([], [_DATED], [_DATED | {"ended_at": time(-1)}]),
    _Case([], [_DATED], [_DATED | {"valid_from": time(-1)}]),
    _Case([], [_DATED], [observe("a")]),
    _Case([], [observe("a")], [_DATED]),
    _Case([], [_PRIVATE], [_PRIVATE]),
    _Case([], [_A], [_A | {"content": "other"}]),
    _Case([], [_A], [_A | {"kind": "observed_evidence"}]),
    _Case([_B], [_A], [_A | {"quotes": ["b"]}]),
    _Case([_B], [_A], [derive("a", "b")]),
    _Case([], [_A, _FIX], [_A, _FIX], _merged(1)),
    _Case([], [_A, _FIX], [_A | {"content": "other"}, _FIX]),
    _Case([], [_A, _FIX], [_A | {"content": "other"}]),
    _Case([_A], [_FIX, _OTHER_FIX], [_OTHER_FIX]),
    _Case([_A], [derive("v", "a")], [derive("v", "a")], _merged(2)),
    _Case([_A], [derive("v", "a")], [derive("v", "a", body="other")]),
    _Case(_RECORDS, [relate("r", "a", "b", note="why")], [relate("r", "a", "b")]),
    _Case(_RECORDS, [_GATHER], [_GATHER], _merged(3)),
    _Case(_RECORDS, [_GATHER], [_MORE]),
    _Case(_RECORDS, [_GATHER | {"cue": "this"}], [_GATHER | {"cue": "that"}]),
    _Case(_RECORDS, [_GATHER, _STATE, _REOPEN, _STATE], [_MORE]),
    # Each has withdrawn a use that the other still has.
    _Case(
        [_A], [call("withdraw", "a", uses=["assemble"])], [call("withdraw", "a", uses=["derive"])]
    ),
    # Candidates.
    _Case(_OPEN, [], [_MORE], _merged(3, warned=1)),
    _Case([_A, _B, _MORE], [], [_GATHER], _merged(3, warned=1)),
    _Case(_OPEN, [], [_STATE], _merged(3, warned=1)),
    _Case(_OPEN, [_MORE], [], _merged(3)),
    _Case(_OPEN, [_STATE], [_MORE], _merged(3)),
    _Case(_OPEN, [_STATE], [crystallize("c", "not quite so")]),
    _Case(_INSIGHT, [], [_REOPEN]),
    _Case(_INSIGHT, [], [_REOPEN, _STATE]),
    _Case(_INSIGHT, [_REOPEN], [_REOPEN], _merged(3)),
    _Case(_INSIGHT, [_REOPEN, crystallize("c", "not quite so")], [], _merged(3)),
    _Case(_INSIGHT, [_REOPEN, _STATE], [_REOPEN], _merged(3)),
    _Case([_A, derive("v", "a"), _FIX], [], [call("forget", "v")]),
    _Case(_INSIGHT, [], [_REJECT]),
    _Case(_INSIGHT, [_REJECT], [], _merged(3)),
    _Case(_INSIGHT, [_REJECT], [_REJECT], _merged(3)),
    _Case(_INSIGHT, [call("forget", "c")], [_REJECT]),
    # New records that rest on what has changed here.
    _Case([_A], [_FIX], [derive("v", "a")]),
    _Case(_RECORDS, [_FIX], [relate("r", "a", "b", note="why")]),
    _Case(_RECORDS, [_FIX], [relate("r", "a", "b")], _merged(2, added=1)),
    _Case(
        _RECORDS,
        [_FORGET],
        [observe("q", quotes=["a"]), relate("r", "b", "q", note="why")],
        _merged(1, forgotten=["a", "q", "r"]),
    ),
    _Case([_A, observe("i", **INFERENCE, derived_from=["a"])], [_END], [], _merged(2)),
    _Case([_A], [], [_AT_THE_END], _merged(1, added=1)),
    _Case([_A], [_FIX], [_AT_THE_END]),
    _Case([_A], [_FIX, _FORGET], [_AT_THE_END], _merged(0, added=1, forgotten=["a"])),
    _Case([_A], [_AT_THE_END | {"new_id": "m"}], [_AT_THE_END]),
    _Case([_A], [_END, _EXTEND], [], _merged(1)),
    _Case([_A], [_EXTEND], [_AT_THE_END]),
    _Case([_A], [_EXTEND, _MOVE], [_AT_THE_END | {"at": time(DAY / 2)}]),
    _Case([_A], [_EXTEND, _MOVE], [_END | {"at": time(-5)}]),
    # With no audit, only the times can say whether a record was ended or extended.
    _Case([_A], [_EXTEND], [], _merged(1), is_copy=True),
    _Case([_A], [_END], [], _merged(1), is_copy=True),
    _Case([_A], [], [_EXTEND], _merged(1, warned=1), is_copy=True),
    _Case([_A], [], [_END], is_copy=True),
    _Case([], [_PRIVATE], [observe("a")], is_copy=True),
]


def in_a_known_way(run: Run) -> None:
    for number, case in run.dice.each_of(_CASES, 9):
        _play(run, number, case)


def by_changing_one_record(run: Run) -> None:
    """Any change there against any change here, whichever came first."""
    for number in run.dice.turns(8):
        is_to_come = run.dice.chance(0.5)
        at = time(DAY / 2 if is_to_come else -5)
        changes = {
            "nothing": [],
            "move": [_MOVE],
            "correct": [_FIX],
            "correct otherwise": [_OTHER_FIX],
            "update": [call("update", "a", content="next", new_id="n", at=at)],
            "end": [call("end", "a", at=at)],
            "withdraw": [call("withdraw", "a", uses=[run.dice.choice(("share", "derive"))])],
            "withdraw otherwise": [call("withdraw", "a", uses=["assemble"])],
            "extend": [_EXTEND],
            "forget": [_FORGET],
        }
        here, there = run.dice.choices(list(changes), k=2)
        # An export cannot show that two successors agree before their text is valid, nor that it
        # was a move that touched a record and not an end. So the import is refused, to be safe.
        is_unclear = (here, there) == ("extend", "move") or (
            here == there == "update" and is_to_come
        )
        if not is_unclear:
            _play(run, number, _Case([_A], changes[here], changes[there], _outcome(here, there)))


def _outcome(here: str, there: str) -> Json | None:
    if here == "forget":
        return _merged(0, forgotten=["a"], added=int(there == "update"))
    if there in ("nothing", "move", here) or {here, there} == {"update", "end"}:
        successors = int(there == "update")
        return _merged(1 + successors) if here == there else _merged(1, added=successors)
    if there == "extend":
        return _merged(1, warned=int(here not in ("update", "end")))
    return None


def _play(run: Run, number: int, case: _Case) -> None:
    here, there = f"here {number}", f"there {number}"
    sides = [([here], case.here), ([there], case.there)]
    for scopes, lines in [([here, there], case.shared), *run.dice.sample(sides, 2)]:
        for line in lines:
            run.wait(1)
            for scope in scopes:
                run.do({**line, "scope": scope})
    if case.is_copy:
        file, here = run.export(here), f"copy {number}"
        run.imports(here, file, _INVARIANT, added=1)
    if case.report is None:
        run.refuses(here, run.export(there), _INVARIANT, "export.jsonl")
        return
    before = run.memory(here).export()[:-1]
    known = {line.get("id") for line in before}
    run.imports(here, run.export(there), _INVARIANT, **case.report)
    added: list[Json] = [{} for _ in latest(run, there).keys() - known]
    run.read(here, "export", _INVARIANT, expect=[*before, *added, {}])
