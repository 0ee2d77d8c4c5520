"""A LangChain message, from `messages_to_dict`, `dumpd` or `model_dump`."""

from collections.abc import Iterator
from typing import Any

from ...files.json_rows import Item
from ...models.errors import InvalidInput, at
from ..pieces import joined, kind_of
from ..report import Imported, drop
from .found import Found, member, objects, type_of, without

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "function",
    "chat": "unknown",  # It has a role of its own.
    "generic": "unknown",
    "remove": "",
}
_OWN_KEYS = frozenset({"additional_kwargs", "response_metadata", "tool_call_id"})
_USUAL_KEYS = frozenset(
    "type content id name example tool_calls invalid_tool_calls usage_metadata".split()
)


def is_wrapped(item: Item) -> bool:
    value = item.value
    if type_of(value) == "constructor":
        return "lc" in value and _class_of(value).removesuffix("Chunk").endswith("Message")
    data = value.get("data")
    return _kind(type_of(value)) in _ROLES and isinstance(data, dict) and "content" in data


def is_flat(item: Item) -> bool:
    value = item.value
    if "content" not in value or "role" in value or _kind(type_of(value)) not in _ROLES:
        return False
    return not _OWN_KEYS.isdisjoint(value) or value.keys() <= _USUAL_KEYS


def read_wrapped(item: Item, report: Imported) -> Iterator[Found]:
    value = item.value
    with at(item.place):
        if type_of(value) == "constructor":
            fields, beside = member(value, "kwargs", dict), ["lc", "type", "id", "kwargs"]
            type_name = _class_of(value)
        else:
            fields, beside = member(value, "data", dict), ["type", "data"]
            type_name = type_of(value)
        if "content" not in fields and _kind(type_name) != "remove":
            raise InvalidInput("this LangChain message has no 'content'")
        drop(report, "tool calls", _calls_beside_content(fields))
        extra = member(fields, "additional_kwargs", dict)
        drop(report, "reasoning", bool(extra.get("reasoning_content") or extra.get("reasoning")))
        row = {key: fields.get(key) for key in ("id", "name", "role", "content")}
        row["content"] = row["content"] or extra.get("refusal")
        # A table of messages may have more beside each, such as its session.
        yield from _message(item, without(value, *beside) | _given(row), type_name, report)


def read_flat(item: Item, report: Imported) -> Iterator[Found]:
    """It is a row as it stands, whose other keys are metadata. Only its role is missing."""
    value, kind = item.value, _kind(type_of(item.value))
    if kind not in ("human", "ai") and _OWN_KEYS.isdisjoint(value):
        # Any log may have rows of the type "system".
        yield Found(item, origin={"speaker": kind}, assumed=frozenset())
        return
    with at(item.place):
        yield from _message(item, dict(value), type_of(value), report)


def _message(item: Item, row: dict[str, Any], type_name: str, report: Imported) -> Iterator[Found]:
    role = _ROLES.get(_kind(type_name), "unknown")
    if not role:  # An instruction to a graph, to take another message out of its state.
        drop(report, "other parts")
        return
    row = {"role": role, "content": ""} | row
    is_chunk = type_name.endswith("Chunk")
    if is_chunk and isinstance(row["content"], list):
        row["content"] = joined(row["content"], report).text
    yield Found(item._replace(value=row), is_chunk=is_chunk and isinstance(row["content"], str))


def _calls_beside_content(fields: dict[str, Any]) -> int:
    """Some models' calls are blocks of the content too, and are counted there."""
    extra = member(fields, "additional_kwargs", dict)
    calls = [*objects(fields, "tool_calls"), *objects(fields, "invalid_tool_calls")]
    count = len(calls) or len(objects(extra, "tool_calls")) or bool(extra.get("function_call"))
    blocks = fields["content"] if isinstance(fields.get("content"), list) else []
    return count - sum(isinstance(each, dict) and kind_of(each) == "tool calls" for each in blocks)


def _given(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if value is not None}


def _class_of(value: dict[str, Any]) -> str:
    path = value.get("id")
    return str(path[-1]) if isinstance(path, list) and path else ""


def _kind(type_name: str) -> str:
    """The "ai" of "ai", "AIMessage" and "AIMessageChunk"."""
    if type_name.endswith(("Message", "MessageChunk")):
        return type_name.rpartition("Message")[0].casefold()
    return type_name
