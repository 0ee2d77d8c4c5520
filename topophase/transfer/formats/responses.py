"""OpenAI's Responses API: its items, a whole response, and a page of a list."""

from collections.abc import Iterator

from ...files.json_rows import Item
from ...models.errors import at
from ..report import Dropped, Imported, drop
from .found import Found, member, objects, type_of

# Most calls and results have a `call_id`. These are the items that may not.
_TYPES: dict[str, Dropped] = {
    **dict.fromkeys(
        "function_call web_search_call file_search_call code_interpreter_call tool_search_call "
        "image_generation_call mcp_call mcp_approval_request".split(),
        "tool calls",
    ),
    **dict.fromkeys(
        "function_call_output local_shell_call_output tool_search_output mcp_list_tools "
        "mcp_approval_response".split(),
        "tool results",
    ),
    **dict.fromkeys(
        "item_reference compaction compaction_trigger additional_tools".split(), "other parts"
    ),
}


def is_message(item: Item) -> bool:
    return type_of(item.value) == "message" and "role" in item.value and "content" in item.value


def is_step(item: Item) -> bool:
    """An item that is no message, such as a tool's call."""
    value, type_name = item.value, type_of(item.value)
    if type_name == "reasoning":
        return "summary" in value or "encrypted_content" in value or "id" in value
    return type_name in _TYPES or (bool(type_name) and "call_id" in value)


def is_response(item: Item) -> bool:
    value = item.value
    is_named = value.get("object") == "response" or str(value.get("id")).startswith("resp_")
    return is_named and isinstance(value.get("output"), list)


def is_page(item: Item) -> bool:
    value = item.value
    return isinstance(value.get("data"), list) and (
        value.get("object") == "list" or "has_more" in value
    )


def read_message(item: Item, report: Imported) -> Iterator[Found]:
    """It is a row with a role as it stands."""
    yield Found(item, assumed=frozenset())


def read_step(item: Item, report: Imported) -> Iterator[Found]:
    type_name = type_of(item.value)
    if type_name == "reasoning":
        kind: Dropped = "reasoning"
    else:
        is_result = type_name.endswith(("_output", "_result"))
        kind = _TYPES.get(type_name, "tool results" if is_result else "tool calls")
    drop(report, kind)
    if kind in ("tool calls", "tool results"):
        report.without_text += 1
    return iter(())


def read_response(item: Item, report: Imported) -> Iterator[Found]:
    value = item.value
    with at(item.place):
        output = objects(value, "output")
        conversation = value.get("conversation")
        if isinstance(conversation, dict):
            conversation = member(conversation, "id", str)
    drop(report, "system messages", bool(value.get("instructions")))
    shared = {"occurred_at": value.get("created_at"), "thread": conversation}
    for each in output:
        inner = Item(item.place, {key: given for key, given in shared.items() if given} | each)
        if is_message(inner):
            # The same message may also come alone or in a page, with no time or thread.
            yield Found(inner, assumed=frozenset({"occurred_at", "thread", "metadata"}))
        elif is_step(inner):
            yield from read_step(inner, report)
        else:
            drop(report, "other parts")


def read_page(item: Item, report: Imported) -> Iterator[Found]:
    with at(item.place):
        data = objects(item.value, "data")
    for each in data:
        inner = Item(item.place, each)
        if is_response(inner):
            yield from read_response(inner, report)
        elif is_step(inner):
            yield from read_step(inner, report)
        else:
            yield from read_message(inner, report)
