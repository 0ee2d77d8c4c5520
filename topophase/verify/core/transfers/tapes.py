"""Tapes as files to import. An import must leave what playing the tape would, however often."""

from collections import Counter

from ...findings import Json
from .exports import forgotten, latest
from .running import Run, jsonl, time
from .writes import ANY, DAY, INFERENCE, OF_CANDIDATES, Writer, call, derive, observe, relate

_INVARIANT = "tape_is_applied_once"
_MIXES = (
    ANY,
    ANY,
    ("add_members", "add_members", *OF_CANDIDATES, "observe"),
    ("add_members", "add_members", "crystallize", "reopen", "disperse"),
    ("correct", "extend", "extend", "end", "update"),
    ("move", "move", "move", "restore", "observe_group", "update"),
)
_CHECKS = [{"op": "search", "query": "note"}, {"op": "doctor"}, {"#": "A comment."}]
_PASSED_OVER: list[Json] = [{"refused": "identity"}, {"fault": True}, {"dry_run": True}]

_BEFORE = [observe("a", valid_from=time(-99), valid_to=time(99)), observe("b"), observe("c")]
_WINDOW: Json = {"valid_from": time(-DAY), "valid_to": time(DAY), "occurred_at": time(-9)}
# A line that makes a record, and the changes that would make it another.
_MADE: list[tuple[Json, list[Json]]] = [
    (
        observe("x", **_WINDOW, quotes=["a"], label={"n": 1}, consent=["present", "share"]),
        [
            *({name: time(-5)} for name in _WINDOW),
            *({"quotes": ["b"]}, {"label": {"n": 2}}, {"consent": ["present"]}),
            *({"kind": "observed_evidence"}, {"form": "speech"}),
        ],
    ),
    (
        observe("x", **INFERENCE, **_WINDOW, derived_from=["a"], replaces="c"),
        [{"derived_from": ["a", "b"]}, {"replaces": "b"}, {"occurred_at": time(-5)}],
    ),
    (
        derive("x", "a", thread="talk"),
        [{"kind": "other"}, {"body": "other"}, {"sources": ["b"]}, {"thread": "other"}],
    ),
    (
        relate("x", "a", "b", note="why"),
        [{"type": "branch"}, {"a": "c"}, {"b": "c"}, {"note": "other"}],
    ),
]


def as_it_grows(run: Run) -> None:
    """The tape is first played on a store of its own, which shows what it is meant to leave."""
    dice, scopes = run.dice, run.dice.choice((["default"], ["default"], ["default", "other"]))
    moves = dice.choice(_MIXES)
    with Run(dice, run.tally, "ram") as played:
        writers = {scope: Writer(played) for scope in scopes}
        old: list[Json] = []
        for _ in dice.turns(2):
            gone, new = _forgotten(played, scopes), list[Json]()
            for _ in dice.turns(3):
                scope = dice.choice(scopes)
                new += _grow(played, writers[scope], scope, moves)
            _import(run, played, old, new, gone)
            old += new
        _import(run, played, old, [], _forgotten(played, scopes))


def _grow(played: Run, writer: Writer, scope: str, moves: tuple[str, ...]) -> list[Json]:
    """Add some lines to the tape, and return the writes among them that last."""
    dice = played.dice
    ending = dice.choice(
        ([],) * 8 + (["commit"], ["rollback"], ["restart"], ["commit", "rollback"])
    )
    for _ in ending:
        played.do({"op": "batch"})
    writes: list[Json] = []
    for _ in range(3):
        start, audited = len(played.tape), len(played.memory(scope).audit())
        writer.write([scope], 1, moves)
        is_idle = len(played.memory(scope).audit()) == audited
        writes += [line | {"is_idle": is_idle} for line in played.tape[start:] if "id" in line]
    for op in ending:
        played.do({"op": op})
    if writes and dice.chance(0.3):
        unmade = call("forget", writes[0]["id"], scope=scope) | dice.choice(_PASSED_OVER)
        played.tape += [unmade, dice.choice(_CHECKS)]
    return writes if ending in ([], ["commit"]) else []


def _forgotten(played: Run, scopes: list[str]) -> set[tuple[str, str]]:
    return {(scope, id) for scope in scopes for id in forgotten(latest(played, scope))}


def _import(
    run: Run, played: Run, old: list[Json], new: list[Json], gone: set[tuple[str, str]]
) -> None:
    """`old` was imported before, when the records in `gone` were forgotten."""
    if not old and not new:
        return
    # A forget is always made again, since that is how to learn that its erasure is complete.
    applied = [line for line in old if line["op"] == "forget"] + new
    skipped = [line for line in old if line["op"] != "forget"]
    left_out = [line for line in skipped if (line["scope"], _first_id(line)) in gone]
    report: Json = {
        "added": len(applied),
        "already_there": len(skipped) - len(left_out),
        "forgotten": sorted(id for _, id in {(line["scope"], line["id"]) for line in left_out}),
        "erased": [line["id"] for line in applied if line["op"] == "forget"],
        "scopes": list(Counter(line["scope"] for line in applied)),
    }
    if old and any(line["is_idle"] for line in new):  # It can count as added, or as there.
        report |= dict.fromkeys(("added", "already_there", "scopes"))
    run.imports("default", jsonl(played.tape, "tape.jsonl"), _INVARIANT, **report)
    run.wait(played.seconds - run.seconds)
    run.read("default", "scopes", _INVARIANT, expect=played.memory().scopes())
    for scope in played.memory().scopes():
        run.read(scope, "export", _INVARIANT, expect=played.memory(scope).export())


def _first_id(line: Json) -> str:
    id: str = line["id"]
    return line["items"][0].get("id", f"{id}.0") if line["op"] == "observe_group" else id


def with_a_line_changed(run: Run) -> None:
    """A line that would make another record under a used id is refused."""
    for number, (line, changes) in run.dice.each_of(_MADE, 3):
        scope = f"scope {number}"
        run.imports(scope, jsonl([*_BEFORE, line]), _INVARIANT, added=len(_BEFORE) + 1)
        run.imports(scope, jsonl([line]), _INVARIANT, already_there=1)
        others = [(line | change, f"another {min(change)}") for change in changes]
        others += [(made, "type of record") for made, _ in _MADE if made["op"] != line["op"]]
        for _, (other, words) in run.dice.each_of(others, len(others)):
            run.refuses(scope, jsonl([other]), "used_id_is_refused", "file.jsonl:1:", words)
