"""Imports that need just the right history, which chance seldom gives. Each is a short tape."""

from hashlib import blake2s
from typing import Any

from ...findings import Json
from .running import EMPTY_REPORT, Run, jsonl, time
from .writes import DAY, INFERENCE, call, crystallize, derive, observe, relate


def _file(lines: tuple[Any, ...], options: Json) -> Json:
    """One text is the file itself."""
    file = {"name": "file", "text": lines[0]} if isinstance(lines[0], str) else jsonl(lines)
    return {"op": "import", **file, **options}


def _takes(*lines: Any, using: Json | None = None, there: int = 0, **report: Any) -> Json:
    """Unless `report` says otherwise, the lines that are not `there` already are added."""
    counts = {"already_there": there, "added": len(lines) - there, **report}
    return _file(lines, using or {}) | {"expect": EMPTY_REPORT | counts}


def _refuses(words: str, *lines: Any, **options: Any) -> Json:
    return _file(lines, options) | {"expect": {"imported": False}, "shows": [words]}


def _grown(old: list[Json], new: list[Json]) -> list[Json]:
    return [_takes(*old), _takes(*old, there=len(old)), _takes(*old, *new, there=len(old))]


def _has(id: str, /, **fields: Any) -> Json:
    return call("get", id, expect=fields)


def _row(id: object, content: str = "hello", /, **fields: Any) -> Json:
    return {"id": id, "content": content, "speaker": "ann", **fields}


def _chat(*rows: Json, **beside: Any) -> Json:
    return {**beside, "messages": list(rows)}


def _set(seq: int | None, value: int = 1, **fields: Any) -> Json:
    return {"op": "set", "ledger": "l", "slot": "x", "value": value, "seq": seq, **fields}


_A, _B, _FORGET = observe("a", valid_to=time(DAY)), observe("b"), call("forget", "a")
_HOT, _WARM, _COLD = (call("move", "a", tier=tier) for tier in ("hot", "warm", "cold"))
_FIX, _REFIX = call("correct", "a", content="fixed"), call("correct", "a", content="again")
_EXTEND, _END = call("extend", "a", until=time(2 * DAY)), call("end", "a", at=time(9))
_UPDATE = call("update", "a", content="next", new_id="n", at=time(9))
_GATHER, _MORE = call("assemble", "c", members=["a"]), call("assemble", "c", members=["b"])
_DISPERSE, _STATE, _REOPEN = call("disperse", "c"), crystallize("c"), call("reopen", "c")
_CUED = [_A, _B, relate("r", "a", "b"), call("gather", "c", cue="a", at_least=1)]
_THREE_MOVED = [line for id in "abc" for line in (observe(id), _WARM | {"id": id})]
_BATCH, _COMMIT, _ROLLBACK = ({"op": op} for op in ("batch", "commit", "rollback"))
_GROUP = call("observe_group", "g", items=[_row(None), _row("y")])
_NAMELESS_GROUP = {"op": "observe_group", "items": [_row("x"), _row(None)]}
_COPY = {"op": "copy", "ledger": "l", "slot": "y", "from_slot": "x", "seq": 2}
_ADD = {"op": "add", "ledger": "l", "slot": "x", "delta": 2, "seq": 3}
_FORGET_BOTH = {"op": "forget_all", "refs": ["b", "a"], "dry_run": False}
_DRAWN = _row("i", **INFERENCE, derived_from=["a"])
_FROM_1, _AFTER_2 = INFERENCE | {"derived_from": ["1"]}, {"quotes": [["2", 1]], "replaces": "2"}
_EXPORTED: Json = {"id": "a", "version": 1, "type": "observation", "kind": "user_self_report"}
_EXPORTED |= {"form": "text", "text": None, "withheld": True, "status": "current", "tier": "hot"}
_EXPORTED |= {"consent": [], **dict.fromkeys(("recorded_at", "touched_at", "occurred_at"), time(0))}
_EXPORT = [{"topophase_export": 1}, _EXPORTED, {"records": 1}]
_MANY = [str(number) for number in range(101)]
_DIGEST_OF_A = blake2s(b"A", digest_size=4).hexdigest()  # Stores keep it, so it may not change.
_SILENT = {"role": "assistant", "content": None, "refusal": "no"}
_MOVES_OF_N = [_HOT | {"id": "n"}, _COLD | {"id": "n"}]
_UPDATED = [_A, _UPDATE | {"tier": "warm"}, *_MOVES_OF_N]
_GROUPED = [_GROUP | {"items": [_row("a"), _row("n", tier="warm")]}, *_MOVES_OF_N]
_TIME, _TS = {"date": time(-9)}, {"ts": time(-9)}

# Tapes, when something else has changed their records too.
_SHARED_RECORDS = [
    [_takes(_A), _WARM, _takes(_A, _WARM, there=2)],
    [_takes(_A), _WARM, _takes(_A, _COLD, there=1), _has("a", tier="cold")],
    [_takes(_A, _WARM), _COLD, _takes(_A, _WARM, there=2, warned=1), _has("a", tier="cold")],
    [_takes(_A), {"op": "rebalance", "warm_after": 0}, _takes(_A, _HOT, there=1)],
    [_takes(_A, _HOT, _WARM), _takes(_A, _HOT, _WARM, _HOT, _WARM, there=3)],
    [_takes(_A, _EXTEND), _END, _takes(_A, _EXTEND, there=2, warned=1)],
    [_takes(_A, _EXTEND), _UPDATE, _takes(_A, _EXTEND, there=2, warned=1)],
    [_takes(_A, _END), _EXTEND, _takes(_A, _END, there=2, warned=1)],
    [_takes(_A, _EXTEND, _FIX | {"valid_to": time(9)}), _takes(_A, _EXTEND, there=2)],
    [_takes(_A, _FIX), _REFIX, _takes(_A, _FIX, there=2), _has("a", content="again")],
    [_takes(_A, _FIX), _takes(_A, _FIX, _FIX, there=2), _has("a", version=3)],
    [_takes(_A, _FIX), _takes(_A, _REFIX, _FIX, there=1), _has("a", version=4)],
    [_takes(_A, _FIX), _takes(_A, _FIX | {"occurred_at": time(-9)}, there=1)],
    [_A, _takes(_FIX), _takes(_FIX, there=1), _takes(_REFIX), _takes(_FIX)],
    [_A, _takes(_FIX | {"content": "first"}), _takes(_WARM), _takes(_WARM), _takes(_END)],
    [_A, _END, _EXTEND, _takes(_END), _has("a", valid_to=time(9))],
    [_A, _UPDATE, _refuses(":1:", _UPDATE | {"at": time(8)}), _refuses(":1:", _UPDATE | _row("a"))],
    [_A, _B, _GATHER, _takes(_MORE), _takes(_MORE, there=1), _takes(_STATE)],
    [
        _A,
        _B,
        _GATHER,
        _MORE,
        _DISPERSE,
        _GATHER,
        _GATHER | {"cue": "x"},
        _takes(_MORE, there=1, warned=1),
    ],
    [_takes(_A, _B, _GATHER), _takes(_A, _B, _GATHER, _GATHER, _MORE, there=4)],
    _grown([_A, _GATHER, _STATE, _REOPEN], [_STATE]),
    _grown([_A, _GATHER, _DISPERSE], [_GATHER, _STATE]),
    _grown([_A, _GATHER, _DISPERSE, _GATHER], [_DISPERSE]),
    _grown([_A, _B, _GATHER, _STATE, call("reject", "c", by="b")], [_WARM]),
    _grown([_A | {"tier": "warm"}], [_HOT]),
    _grown([_A, _UPDATE | {"tier": "warm"}], [_HOT | {"id": "n"}]),
    _grown([_GROUP | {"items": [_row("b"), _row("c"), _row("a", tier="warm")]}], [_HOT]),
    _grown([_A, _END], [_EXTEND]),
    _grown([*_CUED, _DISPERSE], [_WARM]),
    _grown([_A, _GATHER | {"cue": "old"}], [_GATHER | {"cue": "new"}]),
    [_A, _B, _GATHER, _GATHER | {"cue": "x"}, _takes(_MORE)],
    [*_CUED, _takes(*_CUED[3:], there=1)],
    [_takes(*_UPDATED), _FORGET, _takes(*_UPDATED, added=0, there=2, forgotten=["a"])],
    [_takes(*_GROUPED), _FORGET, _takes(*_GROUPED, added=0, there=2, forgotten=["g"])],
    [_takes(_A), _REFIX, _REFIX, _FIX, _takes(_A, _FIX, there=2)],
    [
        _takes(*_THREE_MOVED),
        {"op": "rebalance", "cold_after": 0},
        _takes(*_THREE_MOVED, there=6, warned=3),
    ],
    _grown([_A, _END, _EXTEND], [_END]),
    _grown([_A, _EXTEND, _END], [_WARM]),
    _grown([_A, _EXTEND, _UPDATE], [_WARM]),
    _grown([_A, _FIX, _REFIX, _EXTEND], [_EXTEND | {"until": None}]),
    _grown([_A, call("withdraw", "a", uses=["share"])], [call("withdraw", "a", uses="all")]),
    [_takes(_A, _GATHER, _STATE), _REOPEN, _takes(_A, _GATHER, _STATE, there=3, warned=1)],
    [_takes(_A, _GATHER), crystallize("c", "other"), _refuses(":3:", _A, _GATHER, _STATE)],
    [_takes(*_EXPORT, added=1), _takes(observe("a"), _WARM, there=2, warned=1)],
    [_takes(_A, _GATHER), _STATE, _takes(_A, _GATHER, _STATE, there=3)],
    [_takes(*_CUED), _takes(*_CUED, _STATE, there=4), _takes(*_CUED, _STATE, there=5)],
    [_takes(*_CUED), _DISPERSE, _takes(*_CUED[3:]), _has("c", phase="assembling")],
]
# The other lines of a tape.
_LINES = [
    [_refuses("forget a scope", _A, {"op": "forget_scope"}), _refuses("no batch", _A, _COMMIT)],
    [_refuses(":2: this batch", _A, _BATCH, _B), _refuses("no batch", _ROLLBACK)],
    [_refuses("jsonl:2: unknown", _A, {"op": "guess"}), _refuses(":2:", _BATCH, _FIX, _ROLLBACK)],
    [_B, _refuses(":3:", _BATCH, _BATCH, _FIX, _WARM, _COMMIT, _REFIX, _COMMIT)],
    [_B, _refuses(":2:", _BATCH, _FIX, _BATCH, _WARM, _COMMIT, _COMMIT)],
    [_takes(_A, _A, there=1), _refuses(":2:", derive("v", "a"), derive("v", "a"))],
    [_takes(_A, _B, _FORGET_BOTH, erased=["a", "b"]), _has("b", status="forgotten")],
    [_A, _FORGET, _takes(_DRAWN, derive("v", "i"), _FIX, added=0, forgotten=["a", "i", "v"])],
    [
        _A,
        _FORGET,
        _takes(_BATCH, _A, _ROLLBACK, _A, _BATCH, _ROLLBACK, _A, added=0, forgotten=["a"]),
    ],
    [_A, _takes(_BATCH, _FORGET, _ROLLBACK, _B, added=1, erased=[])],
    [_B, _takes(_BATCH, _BATCH, _FIX, _COMMIT, _ROLLBACK, _A, added=1)],
    [_A, _FORGET, _takes(_B, _set(1)), _takes(_set(None), _row(None), warned=1)],
    [_A, _takes({"op": "restart"}, _FORGET | {"dry_run": False}, added=1, erased=["a"])],
    [
        _A,
        _FORGET,
        _takes({"op": "rebalance", "warm_after": 9}),
        _takes(_FORGET_BOTH | {"refs": ["a"]}),
    ],
    [
        _refuses(":2:", _GROUP, _GROUP),
        _refuses("id must", _A | {"id": 7}),
        _refuses("blank", _row("a\n")),
    ],
    [_set(1), _ADD | {"seq": 2}, _refuses("seq 2", _ADD | {"seq": 2, "delta": 5})],
    [_A, _takes(_row(None), _FORGET, _row(None), warned=1)],
    [_takes(_set(1), _COPY, _ADD), _takes(_set(1), _COPY, _ADD, _set(4), there=3)],
    [_set(1), _refuses("seq 1", _set(1, 2)), _refuses("seq 1", _set(1, slot="y"))],
    [_set(1), _COPY, _refuses("seq 2", _COPY | {"from_slot": "y"})],
    [_takes(_GROUP), _refuses("'y'", _GROUP | {"items": [_row(None), _row("y", "other")]})],
    [_takes(_GROUP), _refuses(":1:", _GROUP | {"items": [_row(None), _row("z")]})],
    [_takes(_GROUP), call("forget", "y"), _takes(_GROUP, there=1)],
    [_takes(_NAMELESS_GROUP), _takes(_NAMELESS_GROUP, there=1)],
    [_refuses(":1:", _GROUP | {"items": 7}), _refuses(":1:", _GROUP | {"items": [_row("a"), 7]})],
]
# Names and options.
_NAMES = [
    [_takes("", added=0, warned=1), _refuses("order of dates", _row("a"), dates="dym")],
    [_refuses("unknown field", _row("a"), columns={"label": "x"}), _refuses("JSON object", 7)],
    [_refuses("unknown column", _row("a"), columns={"thread": "x"})],
    [_refuses("file:2: unknown column", "text\nhello\n", columns={"thread": "x"})],
    [_refuses("no column is named", {"said": "x"}), _refuses("only 'id'", _row("a"), {"id": "b"})],
    [_refuses("has only nothing", {}, columns={"content": "said"})],
    [
        _refuses("or 'body'", {"text": "x", "message": "y", "body": "z"}),
        _refuses("no field", _row("a", consnt="all")),
    ],
    [_refuses("speaker must", _row("a", speaker=["ann"])), _refuses("id must", _row(True))],
    [
        _takes(_row("a", sent_date_utc="2026-01-05", logged_time="23:59")),
        _has("a", occurred_at="2026-01-05T00:00:00Z"),
    ],
    [_takes("id,text\na,hello\n", using={"source": "s"}, added=1), _has("a", source="s")],
    [_takes(_row("a", messages=["x"])), _has("a", metadata={"messages": ["x"]})],
    [_takes(_row("a") | dict.fromkeys(_MANY, 1), kept_as_metadata=_MANY[:100])],
    [_takes(_row("a", x=time(-9), y=time(-9), ts=None), warned=3)],
    [_takes({"observations": [_row(1)], "uuid": "A"}), _has("1", thread=None)],
    [_takes({"observations": [_row(1, role="x")], "uuid": "A"}), _has("A/1")],
    [_takes(_chat(_row("a", role="x"), id="B", conversation="A")), _has("a", thread="A")],
    [_takes(_chat(_row(1, role="x", thread="B"), id="A")), _has("A/1", thread="B")],
    [_takes(f"Message,log\nbody,date,floor\nhello,{time(0)},top\n", warned=1)],
    [
        _takes(
            "Remark,log\nremark,id,floor\nhello,a,top\n",
            using={"columns": {"content": "remark"}},
            warned=1,
        ),
        _has("a"),
    ],
    [_takes(_row("a", sender="x", z="bob", speaker=None), using={"columns": {"speaker": "z"}})],
    [_takes(_row("a", x=1, y=2, time=3), using={"columns": {"metadata": ["x", "y", "time"]}})],
    [_takes(_SILENT, using={"columns": {"metadata": "refusal"}}, added=0, without_text=1)],
    [_takes(_A, _EXTEND | {"until": "2 Jan 2030 09:00Z"}, _row("b", valid_to=2 * 10**9))],
    [_takes("text,My topic,my-topic\nhello,x,x\n"), _takes(_row("a", ts="soon"))],
    [_takes(_row("a", ts_utc="2026-03-01T13:00+01:00")), _has("a", occurred_at=time(0))],
    [_takes(_chat(_row("a"), thread="x")), _has("a", thread="x")],
    [_refuses("both read as", "text,My topic,my-topic\nhello,x,y\n")],
    [_refuses("both give", _row("a", x="p", y="q"), columns={"source": ["x", "y"]})],
    [_takes(_row("a", x="p", y="p"), using={"columns": {"source": ["x", "y"]}})],
    [_takes(_row(7, text="x", speakers=2)), _has("7", content="hello", metadata={"text": "x"})],
    [_takes("[tag],id,text,consent\nx,a,hello,all\n", using={"name": "x.CSV"}), _has("a")],
    [_refuses("x.json:1", "text\nhello\n", name="x.json")],
    [_takes(_row("a", **{"#": "x"})), _has("a", metadata=None)],
    [_takes(_row("a", **{"#": "x"}), using={"columns": {"source": "#"}}), _has("a", source="x")],
    [_takes(_row("a", date=None), _row("b", date=None), warned=1), _takes(_row("c", is_on=True))],
    [_takes(_row("a", **_TIME, ts=time(-1))), _has("a", occurred_at=time(-9))],
    [_takes(_row("a", x=None, **_TS), using={"columns": {"occurred_at": "x"}}, warned=2)],
    [_takes(*(_row(id, date="2026-01-05 09:00-10:00") for id in "ab"), warned=1)],
    [_takes(_chat(_row("a"), role="user", id="x"), ignored=[]), _has("a", thread=None)],
    [_takes(_chat(_row("a"), thread="x"), _chat(_row("b")), added=2), _has("b", thread=None)],
    [
        _takes(_chat(), _chat(_row("a", role="x")), _chat(_row("b", role="x")), added=2),
        _has("b", thread="file 2"),
    ],
]
# Rows that an earlier release imported, or that were changed since.
_EARLIER = [
    [observe("a", "hello\x1a"), _takes(_row("a"), there=1)],
    [observe("a", "hello"), _takes("id,text,speaker,#\na,hello,ann,1\n", there=1)],
    [observe("a", "hello", metadata={"#": "2"}), _refuses("metadata", "id,text,#\na,hello,1\n")],
    [observe("a", "hello", metadata=_TS), _takes(_row("a", **_TS), there=1, warned=1)],
    [
        observe("a", "hello", metadata=_TS, occurred_at=time(-1)),
        _takes(_chat(_row("a", **_TS), date=time(-1)), there=1),
    ],
    [
        _takes(_row("a", role="x"), using={"thread": "old"}),
        _takes(_chat(_row("a", role="x")), there=1),
    ],
    [_takes(_row("a", **_TIME)), _FORGET, _refuses("another time", _row("a", date=time(-8)))],
    [_takes(_row("a", **_TS)), _refuses("something else", _chat(_row("a", ts=time(-8))))],
    [_takes(_row("a", **_TIME)), _refuses("occurred_at", _chat(_row("a"), date=time(-8)))],
    [_takes(_row("a")), _refuses("metadata", _row("a", topic="tea"))],
    [_A, call("withdraw", "a", uses="all"), _takes(_A, there=1)],
]
# Several numbered messages.
_NUMBERED = [
    [
        _takes(
            _chat(_row(1), _row(2, **_FROM_1), _row(3, **_FROM_1, **_AFTER_2), uuid="A"), added=3
        ),
        _has("A/3", derived_from=[["A/1", 1]], quotes=[["A/2", 1]], predecessor="A/2"),
    ],
    [_takes(_row("m1", thread="A"), _row("m1", thread="B")), _has("B/m1")],
    [_takes(_chat(_row("m1"), name="A"), _chat(_row("m1"), name="B")), _has("B/m1")],
    [_takes(_row(1, chat="x", chat_id=5), _row(1, chat="x", chat_id=6)), _has("6/1")],
    [_takes(_row(1, chat_id="", room="A"), _row(1, chat_id="", room="B")), _has("B/1")],
    [_takes(_chat(_row(1, thread="A"), _row(1, thread="B"), title="x"), added=2), _has("B/1")],
    [
        _takes(_chat(_row(1, role="x"), id="A"), _chat(_row(1, "other", role="x"), id="B")),
        _has("B/1"),
    ],
    [
        _takes(_row(1), _row(2)),
        call("forget", "1"),
        _takes(_row(1), _row(2), there=1, added=0, forgotten=["1"]),
        _takes(_row(1, thread="A"), _row(3), _row(3), there=1, added=1, forgotten=["1"], warned=1),
        _takes(_chat(_row(1), _row(2), _row(4), chat="A"), there=1, added=1, forgotten=["1"]),
        _refuses("perhaps in another chat", _chat(_row(1), _row(5), chat="B")),
        _takes(_chat(_row(1), _row(4), chat="A"), there=1, added=0, forgotten=["1"]),
    ],
    [
        _takes(_row("m1")),
        call("forget", "m1"),
        _takes(_chat(_row("m1"), _row("m2"), chat="A"), added=1, forgotten=["m1"], warned=1),
        _takes(_row("m1"), _row("m3"), _row("m3"), there=1, added=1, forgotten=["m1"], warned=1),
    ],
    [
        _takes(_row("007", **_TIME)),
        call("forget", "007"),
        _takes(
            _row(7, **_TIME), _row("q", quotes=["7"]), added=0, forgotten=["007", "q"], warned=1
        ),
    ],
    [_takes(_row(1, chat="A")), _refuses("content", _chat(_row(1, "edited"), chat="A"))],
    [
        _takes(_row(1), _row(2)),
        {"op": "forget_all", "refs": ["1", "2"]},
        _refuses("'1'", *(_row(n, chat=chat) for n, chat in zip("34125", "ABCCC", strict=True))),
    ],
    [_B, _takes(_chat(_row(1, quotes=["b"]), chat="A")), _has("A/1", quotes=[["b", 1]])],
    [_takes(_row(1, chat="A")), {"op": "audit", "shows": [f"import_chat:{_DIGEST_OF_A}"]}],
    [
        _takes(_row(1, **_TIME), _row(2)),
        _refuses("content", _chat(_row(1, "edited", **_TIME), chat="A")),
        _takes(_chat(_row(1, "other"), _row(2, "other", **_TS), chat="A"), added=2),
    ],
    [
        _takes(_row(1), _row(2)),
        call("forget", "1"),
        _refuses("perhaps in another chat", _chat(_row(1), _row(2, "other"), chat="A")),
    ],
    [
        _takes(_row(1, **_TIME)),
        call("correct", "1", content="fixed", occurred_at=time(-9 * DAY)),
        call("forget", "1"),
        _takes(_row(1, **_TIME), added=0, forgotten=["1"]),
        _takes(_row(1, **_TIME, chat="A"), added=0, forgotten=["1"]),
        _takes(_row("01", **_TIME), using={"thread": "A"}, added=0, forgotten=["1"], warned=1),
    ],
    [_A, _FORGET, _takes(_row("B/a"))],
    [_refuses("content", _row("a", chat="A"), _row("a", "other", chat="B"))],
    [
        _takes(_row(1, chat="A", **_TIME), _chat(_row(2, **_TIME), chat="A")),
        {"op": "forget_all", "refs": ["1", "A/2"]},
        _refuses("and the time", _chat(_row(1, **_TIME), chat="B")),
        _refuses("and the time", _row(2, chat="B", **_TIME)),
    ],
    [_B, derive("7", "b"), call("forget", "7"), _takes(_row("A/7"))],
]
STORIES = [*_SHARED_RECORDS, *_LINES, *_NAMES, *_EARLIER, *_NUMBERED]


def some(run: Run) -> None:
    for turn, story in run.dice.each_of(STORIES, 14):
        for line in story:
            run.tally.operations["import"] += line["op"] == "import"
            run.do({**line, "scope": f"scope {turn}"}, "import_follows_the_manual")
