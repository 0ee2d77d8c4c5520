"""A conversation in ChatGPT's `conversations.json`. Its `mapping` is a tree of nodes, by id."""

import re
from collections.abc import Iterator
from typing import Any

from ...files.json_rows import Item
from ...models.errors import at
from ..pieces import joined
from ..report import Dropped, Imported, drop
from .branches import Message, newest_leaf, place_of, rows, shown_branch
from .found import Found, digest, member, objects

_CONTENT_TYPES: dict[str, Dropped] = {
    "thoughts": "reasoning",
    "reasoning_recap": "reasoning",
    "user_editable_context": "hidden messages",
    "model_editable_context": "hidden messages",
    "execution_output": "tool results",
    "system_error": "tool results",
}
# The page draws these as links or cards. Private-use characters open, divide and close each.
_MARKER = re.compile(
    r"(?P<space> ?)(?:\ue200(?P<fields>[^\ue200\ue201]*)\ue201|【[\d:]+†[^【】]*】)"
)
_MARKED_SPAN = re.compile("[\ue203\ue204\ue206]")
_ENTITY_NAME = re.compile(r'\[\s*"[^"]*"\s*,\s*"((?:[^"\\]|\\.)*)"')


def is_conversation(item: Item) -> bool:
    value = item.value
    if "mapping" not in value:
        return False
    nodes = value["mapping"].values() if isinstance(value["mapping"], dict) else ()
    has_nodes = any(isinstance(node, dict) and "message" in node for node in nodes)
    return has_nodes or "current_node" in value or "create_time" in value


def read(item: Item, report: Imported) -> Iterator[Found]:
    value = item.value
    with at(item.place):
        started = value.get("create_time")
        id = member(value, "conversation_id", str) or member(value, "id", str)
        id = id or digest(started, list(member(value, "mapping", dict))[:1])
    place = place_of(item, id)
    with at(place):
        shown, latest = [], 0.0
        for key, message in _branch(value, report):
            role = member(member(message, "author", dict), "role", str) or "unknown"
            if text := _text(message, role, report):
                # Two machines stamp a question and its answer, but the tree has their order.
                time = message.get("create_time") if _seconds(message) >= latest else None
                latest = max(latest, _seconds(message))
                shown.append(Message(key, role, text, time))
    around = {"id": id, "title": value["title"]} if value.get("title") else {"id": id}
    return rows(place, around, shown, started, "ChatGPT")


def _branch(conversation: dict[str, Any], report: Imported) -> list[tuple[str, dict[str, Any]]]:
    """The messages that were shown, in order, each with its id."""
    mapping = member(conversation, "mapping", dict)
    nodes = {id: member(mapping, id, dict) for id in mapping}
    messages = {id: member(node, "message", dict) for id, node in nodes.items()}
    listed_by = {
        str(child): id for id, node in nodes.items() for child in member(node, "children", list)
    }
    parents = {id: member(nodes[id], "parent", str) or listed_by.get(id, "") for id in nodes}
    last = member(conversation, "current_node", str)
    if last not in nodes:
        last = newest_leaf(parents, {id: _seconds(each) for id, each in messages.items()})
    branch = [(id, messages[id]) for id in shown_branch(parents, last) if messages[id]]
    drop(report, "messages on other branches", sum(map(bool, messages.values())) - len(branch))
    return branch


def _seconds(message: dict[str, Any]) -> float:
    time = message.get("create_time")
    return time if isinstance(time, int | float) else 0


def _text(message: dict[str, Any], role: str, report: Imported) -> str:
    """What the page showed as this message's words. All else is counted."""
    content, metadata = member(message, "content", dict), member(message, "metadata", dict)
    kind = _not_said(message, role)
    if kind and kind not in ("tool calls", "tool results"):
        drop(report, kind)
        return ""
    parts = member(content, "parts", list) or [member(content, "text", str)]
    text = joined(parts, report).text
    if kind:
        drop(report, kind)
        text = ""
    elif content.keys() - {"content_type"} and content.keys().isdisjoint(("parts", "text")):
        drop(report, "other parts")
    # A picture is listed both here and among the parts.
    types = [member(each, "mime_type", str) for each in objects(metadata, "attachments")]
    drop(report, "attachments", sum(not each.startswith("image/") for each in types))
    if role == "assistant":
        text = _without_markers(text, report)
    if not text.strip():
        report.without_text += 1
        return ""
    return text


def _not_said(message: dict[str, Any], role: str) -> Dropped | None:
    """What the message is, if it is not something that the user or the assistant said."""
    content_type = member(member(message, "content", dict), "content_type", str)
    is_hidden = member(message, "metadata", dict).get("is_visually_hidden_from_conversation")
    if role == "tool" or content_type.startswith("tether_"):
        return "tool results"
    if member(message, "recipient", str) not in ("", "all"):
        return "tool calls"
    if content_type in _CONTENT_TYPES:
        return _CONTENT_TYPES[content_type]
    if is_hidden or message.get("weight") == 0:
        return "hidden messages"
    if role == "system":
        return "system messages"
    return "reasoning" if message.get("channel") == "analysis" else None


def _without_markers(text: str, report: Imported) -> str:
    def words(marker: re.Match[str]) -> str:
        kind, first, *_ = f"{marker['fields'] or ''}\ue202".split("\ue202")
        # These stand for words of the sentence.
        if kind.endswith("entity") and (name := _ENTITY_NAME.match(first)):
            return marker["space"] + name[1].replace('\\"', '"')
        if kind in ("url", "link_title", "video"):
            return marker["space"] + first
        drop(report, "citations")
        return marker["space"] if text[marker.end() : marker.end() + 1].isalnum() else ""

    return _MARKED_SPAN.sub("", _MARKER.sub(words, text))
