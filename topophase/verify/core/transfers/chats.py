"""Chat logs: the forms of a message, and messages of two chats that have one number."""

from typing import Any, NamedTuple

from ...findings import Json
from .rows import holds
from .running import Run, time
from .spellings import render
from .writes import DAY, call

_PICTURE = {"type": "image_url", "image_url": {"url": "a.png"}}
# Ways to write a message, and the text that each has.
_MESSAGES: list[tuple[Json, str | None]] = [
    ({"content": "hello"}, "hello"),
    ({"content": [{"type": "text", "text": "one"}, _PICTURE, None, "two"]}, "one\ntwo"),
    ({"content": [{"type": "Output_Text", "text": {"value": "deep"}}]}, "deep"),
    ({"content": [{"content_type": "text", "text": "", "value": "second key"}]}, "second key"),
    ({"content": [{"type": "refusal", "refusal": "no"}, {"type": "text"}]}, "no"),
    ({"content": [{"type": "caption", "text": "seen", "value": "unseen"}]}, "seen"),
    ({"content": [[[["deepest"]]]]}, "deepest"),
    ({"parts": [{"text": "part"}, {"content": "more"}, {"inline_data": "x"}]}, "part\nmore"),
    ({"content": None, "refusal": "cannot"}, "cannot"),
    ({"content": "", "text": "", "body": [], "message": ["spare"]}, "spare"),
    ({"content": [[{"text": ["inner"]}]]}, "inner"),
    ({"content": [{"type": "tool_result", "content": "42"}, _PICTURE]}, None),
    ({"content": [{"type": "text", "text": ""}]}, None),
    ({"content": None}, None),
    ({"tool_calls": [{"name": "look"}]}, None),
    ({"function_call": {"name": "look"}}, None),
]
_UNREADABLE: list[Any] = [
    [7],
    [[[[["too deep"]]]]],
    [[[[{"text": "too deep"}]]]],
    [[[{"text": ["too deep"]}]]],
    [{"type": "text", "words": "lost"}],
    [{"type": "text", "text": {"words": "lost"}}],
]
# Ways to say who spoke, and what the record then has.
_SPEAKERS: list[tuple[Json, Json]] = [
    ({"role": "user"}, {"speaker": "user", "kind": "user_self_report"}),
    ({"Role": "Human"}, {"speaker": "Human", "kind": "user_self_report"}),
    ({"role": "user", "kind": "observed_evidence"}, {"kind": "observed_evidence"}),
    ({"role": "assistant"}, {"speaker": "assistant", "kind": "observed_evidence"}),
    ({"role": "tool", "name": "clock"}, {"speaker": "clock", "metadata": {"role": "tool"}}),
    ({"role": "tool", "name": 7}, {"speaker": "tool", "metadata": {"name": 7}}),
    (
        {"role": "user", "author": "ann", "name": "A"},
        {"speaker": "ann", "metadata": {"name": "A", "role": "user"}},
    ),
]


def a_growing_log(run: Run) -> None:
    for turn in run.dice.turns(3):
        _log(run, f"scope {turn}")


def _log(run: Run, scope: str) -> None:
    """Messages with no ids. In a conversation that has one, they get theirs by position."""
    dice, invariant = run.dice, "messages_arrive_as_meant"
    shape = dice.choice(("messages", "messages", "messages", "lines"))
    key = dice.choice(("id", "thread", "conversation_id", None)) if shape == "messages" else None
    thread = "talk" if key else "rows 1" if shape == "messages" else None
    rows, records = [], []
    for position in range(1, 6):
        (said, text), (who, fields) = (
            dice.choice(_MESSAGES[: position * 10]),
            dice.choice(_SPEAKERS),
        )
        rows.append(who | said)
        record = {"content": text, "thread": thread, "metadata": None, **fields}
        if text:
            records.append(record | ({"id": f"talk/{position}"} if key else {}))

    def file(rows: list[Json]) -> Json:
        return render(dice, shape, rows, {key: "talk"} if key else {})

    bad = file([rows[0], {"role": "user", "content": dice.choice(_UNREADABLE)}])
    run.refuses(scope, bad, "bad_row_is_refused", f"{bad['name']}:3", "cannot be read")
    silent = len(rows) - len(records)
    run.imports(scope, file(rows), invariant, added=len(records), without_text=silent)
    holds(run, scope, records, invariant)
    if key:
        # Only its position says that the first message is the one that was forgotten, and that
        # the last is not.
        run.do(call("forget", "talk/1", scope=scope))
        longer = file([*rows, {"role": "user", "content": "later"}])
        counts: Json = {"added": 1, "already_there": len(records) - 1, "warned": 2}
        run.imports(scope, longer, "rows_are_imported_once", forgotten=["talk/1"], **counts)


class _Message(NamedTuple):
    naming: str  # How the file says which chat it is in.
    chat: str
    id: str
    said: Json
    at: float | None


# A chat can be named in each row, for the file by an option, or beside the list of messages.
_IN_ROW, _BESIDE = ("thread", "chat_id"), ("session_id", "id", "title")
_NAMINGS = (*_IN_ROW, "option", *_BESIDE, "not at all")
_CERTAIN = (*_IN_ROW, "session_id", "id")  # A title or an option can change between imports.
_ZONES_APART = 26 * 3600
_HELLO = {"content": "hello", "speaker": "ann"}
_MIDNIGHT = -DAY * 9.5


def with_one_number(run: Run) -> None:
    """Two files each have a message 7. The second may be the same message, or another."""
    for turn in run.dice.turns(10):
        dice, scope = run.dice, f"scope {turn}"
        naming, id = dice.choice(_NAMINGS), dice.choice(("7", "m7"))
        at = dice.choice((None, _MIDNIGHT, _MIDNIGHT + 60, _MIDNIGHT + 60))
        old = _Message(dice.choice((naming, "not at all")), "A", id, _HELLO, at)
        gaps = (0, 0, 0, 1, _ZONES_APART, _ZONES_APART + 1, _ZONES_APART + 1)
        at = (at or _MIDNIGHT) - dice.choice(gaps) if dice.chance(0.85 if at else 0.3) else None
        said = _HELLO | dice.choice(({}, {}, {"content": "other"}, {"speaker": "bob"}))
        new = _Message(naming, dice.choice("ABB"), id, said, at)
        is_forgotten, invariant = dice.chance(0.6), "chats_are_kept_apart"

        run.imports(scope, _file(run, old), invariant, added=1)
        if is_forgotten:
            run.do(call("forget", _id_when_free(old), scope=scope))
        report = (_after_forgetting if is_forgotten else _beside)(old, new)
        if report is None:
            run.refuses(scope, _file(run, new), invariant, ":2")
            continue
        run.imports(scope, _file(run, new), invariant, **report)
        if report.get("added"):
            own = {"id": f"{new.chat}/{id}", "expect": new.said}
            run.read(scope, "get", invariant, **own)
            run.imports(scope, _file(run, new), invariant, already_there=1)


def _file(run: Run, message: _Message) -> Json:
    row: Json = {"id": message.id, **message.said}
    row |= {"date": time(message.at)} if message.at else {}
    name = {message.naming: message.chat}
    if message.naming in _BESIDE:
        return render(run.dice, "messages", [row | {"role": "user"} if "id" in name else row], name)
    file = render(run.dice, "list", [row | name if message.naming in _IN_ROW else row])
    return file | ({"thread": message.chat} if message.naming == "option" else {})


def _is_numbered(message: _Message) -> bool:
    """It is under "messages", in a chat that has an id."""
    return message.naming in ("session_id", "id") and message.id.isdigit()


def _id_when_free(message: _Message) -> str:
    return f"{message.chat}/{message.id}" if _is_numbered(message) else message.id


def _beside(old: _Message, new: _Message) -> Json | None:
    """The report, if the old message is still there. `None` stands for an error."""
    is_alike = old.said == new.said and new.at in (None, old.at)
    if old.naming == "not at all":
        is_another = _is_numbered(new) and (new.at != old.at if old.at and new.at else not is_alike)
        is_another |= _is_numbered(new) and new.naming == "id"
    else:
        is_another = new.chat != old.chat and (not is_alike or new.naming in ("session_id", "id"))
    if is_another:
        return {"added": 1}
    if not is_alike:
        return None
    if (old.naming, old.chat) == (new.naming, new.chat) or new.naming in ("not at all", *_BESIDE):
        return None if old.naming != new.naming == "id" else {"already_there": 1}
    # The record was not written with the name of the chat that the row states.
    return {"already_there": 1, "warned": 1} if new.naming == "chat_id" and new.at else None


def _after_forgetting(old: _Message, new: _Message) -> Json | None:
    """The same, if the old message is forgotten and so has only its id and its time."""
    gap = old.at - new.at if old.at and new.at else None
    is_far, is_certain = gap is not None and gap > _ZONES_APART, new.naming in _CERTAIN
    left_out = {"forgotten": [_id_when_free(old)], "warned": 1}
    added = {"added": 1, "warned": int(not is_far)}
    is_named = old.naming != "not at all"

    if new.naming == "id" and _is_numbered(new) and (not is_named or new.chat != old.chat):
        return left_out if gap == 0 else added
    if is_named and new.chat != old.chat:
        if is_certain:
            return None if gap == 0 and not _is_numbered(new) else added
        return added if is_far else None
    if not is_named and new.naming != "not at all":
        if gap != 0:
            return added if is_far else None if gap else left_out
    elif gap:
        return None
    has_time_of_day = gap == 0 and new.at != _MIDNIGHT
    return left_out | {"warned": int(not is_certain and not has_time_of_day)}
