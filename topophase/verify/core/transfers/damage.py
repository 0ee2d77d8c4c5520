"""Exports that are damaged in one place, or that an earlier release wrote."""

from typing import Any

from ...findings import Json
from .running import Run, jsonl, time
from .writes import call, crystallize, derive, observe, relate

_INVARIANT = "damaged_export_is_refused"

# Their export has the header, then a line for each of `_LINES`, and then the count.
_SOUND = [
    observe("a"),
    call("correct", "a", content="second"),
    call("correct", "a", content="third"),
    observe("b"),
    derive("v", "b"),
    relate("r", "a", "b"),
    call("assemble", "c", members=["b"]),
    crystallize("c"),
]
_LINES = ["header", "a", "a@1", "a@2", "b", "v", "r", "c", "count"]

_QUOTES = [["quote", "a", 2], ["quote", "a", 3]]
_BAD_LINKS = [["end", "a", 3], ["quote", " ", 1], ["quote", "a", -1]]
# Changes that make a line into one that no write could have made.
_MISSHAPEN: dict[str, list[Json]] = {
    "header": [{"topophase_export": 2}, {"topophase_export": 0}],
    "a@1": [{"version": 2}, {"id": "b"}, {"kind": "observed_evidence"}, {"status": "fresh"}],
    "a@2": [{"version": 1}, {"version": 3}],
    "b": [
        *({"id": id} for id in ("a", " ", "a@1#text")),
        *({name: None} for name in ("form", "occurred_at", "text")),
        *({name: True} for name in ("stated", "erased", "withheld", "earlier", "novel")),
        *({"text": text} for text in ({"content": "x", "novel": 1}, {"content": 1})),
        *({"links": [*_QUOTES, link]} for link in _BAD_LINKS),
        *({"kind": "rumour"}, {"status": "live"}, {"phase": "assembling"}, {"version": 0}),
        *({"recorded_at": "never"}, {"valid_to": "never"}),
    ],
    "v": [
        *({"kind": ""}, {"tier": "warm"}, {"version": 2}, {"label": {"n": 1}}),
        *({"text": {"loss": "all"}}, {"form": "text", "occurred_at": time(0)}),
    ],
    "r": [{"kind": "rumour"}, {"links": [["end", "a", 3]]}, {"status": "stale"}],
    "c": [{"kind": " "}, {"stated": False}, {"erased": True}, {"text": {"cue": "x"}}],
    "count": [{"records": 4}, {"records": 6}, {"novel": 1}],
}
# Changes that leave a line in good shape, but break an invariant.
_UNSOUND: dict[str, list[Json]] = {
    "b": [{"status": "forgotten"}, {"version": 2}],
    "v": [{"links": [["source", "a", 1]]}, {"links": [["source", "missing", 1]]}],
    "c": [{"links": []}],
}
_CHANGES = [
    (name, change, table is _MISSHAPEN)
    for table in (_MISSHAPEN, _UNSOUND)
    for name, changes in table.items()
    for change in changes
]


def in_one_place(run: Run) -> None:
    for line in _SOUND:
        run.do({**line, "scope": "there"})
    lines = run.memory("there").export()
    for _, (name, change, names_line) in run.dice.each_of(_CHANGES, 20):
        index = _LINES.index(name)
        damaged = [*lines[:index], lines[index] | change, *lines[index + 1 :]]
        place = f"x.jsonl:{index + 1}:" if names_line else "x.jsonl: "
        run.refuses("here", jsonl(damaged, "x.jsonl"), _INVARIANT, place)

    header, a, first, second, *rest = lines
    restated = rest[-2] | {"version": 2}
    orders: list[tuple[list[Any], str]] = [
        (lines[: run.dice.randint(1, len(lines) - 1)], "x.jsonl: "),
        ([header, first, a, second, *rest], "x.jsonl:2:"),
        ([header, a, first, second, second | {"version": 3}, *rest], "x.jsonl:5:"),
        ([*lines[:-2], restated, rest[-2] | {"earlier": True}, rest[-1]], "x.jsonl:9:"),
        ([header, 7, *rest], "x.jsonl:2:"),
    ]
    for disordered, place in run.dice.sample(orders, 2):
        run.refuses("here", jsonl(disordered, "x.jsonl"), _INVARIANT, place)
    row = {"content": "after the export", "source": "form"}
    run.imports("here", jsonl([*lines, row], "x.jsonl"), "export_arrives_whole", added=6)


def from_an_earlier_release(run: Run) -> None:
    """There a quote kept its consent and its text when what it quoted was withdrawn."""
    invariant = "quote_loses_consent_on_import"
    for line in (observe("a"), observe("q", "repeated", quotes=["a"]), derive("v", "q")):
        run.do({**line, "scope": "there"})
    before = run.memory("there").export()
    run.do(
        call(
            "withdraw", "a", uses=run.dice.some(("retrieve", "present", "share"), 3), scope="there"
        )
    )
    after = run.memory("there").export()
    run.imports("here", jsonl([*after[:2], *before[2:]]), invariant, added=3)
    run.read("here", "export", invariant, expect=after)
    run.is_sound()
