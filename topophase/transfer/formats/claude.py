"""A conversation in Claude's `conversations.json`. Its `chat_messages` hold every branch."""

import re
from collections.abc import Iterator
from typing import Any

from ...files.json_rows import Item
from ...models.errors import at
from ..pieces import joined, kind_of
from ..report import Imported, drop
from .branches import Message, newest_leaf, place_of, rows, shown_branch
from .found import Found, digest, member, objects, type_of

_PARENT = "parent_message_uuid"
_ROOT = "00000000-0000-4000-8000-000000000000"
_IN_FLAT_TEXT = ("reasoning", "tool calls", "tool results")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
# What the flat `text` has in the place of a tool's call or result.
_PLACEHOLDER = re.compile(r"```\nThis block is not supported on your current device yet\.\n```\n*")


def is_conversation(item: Item) -> bool:
    return "chat_messages" in item.value and "uuid" in item.value


def read(item: Item, report: Imported) -> Iterator[Found]:
    value = item.value
    with at(item.place):
        id = member(value, "uuid", str) or digest(value.get("created_at"))
    place = place_of(item, id)
    with at(place):
        shown = []
        for key, message in _branch(value, report):
            sender = member(message, "sender", str) or "unknown"
            role = "user" if sender == "human" else sender
            if text := _text(message, report):
                shown.append(Message(key, role, text, message.get("created_at")))
            else:
                report.without_text += 1
        around: dict[str, Any] = {"id": id}
        around |= {key: value[key] for key in ("name", "summary") if value.get(key)}
        # An organization's export has the conversations of all its members.
        user = member(member(value, "account", dict), "uuid", str)
    for found in rows(place, around, shown, value.get("created_at"), "Claude"):
        if user:
            found.item.value["user_id"] = user
        yield found


def _branch(conversation: dict[str, Any], report: Imported) -> list[tuple[str, dict[str, Any]]]:
    """The messages that were shown, in order, each with its id."""
    listed = [
        (member(message, "uuid", str) or str(position), message)
        for position, message in enumerate(objects(conversation, "chat_messages"), 1)
    ]
    messages = dict(listed)
    if not any(member(message, _PARENT, str) in messages for _, message in listed):
        return listed  # An older export, which does not say what answers what.
    parents, before = {}, ""
    for id, message in messages.items():
        parent = member(message, _PARENT, str)
        is_known = parent in messages or (_PARENT in message and parent in ("", _ROOT))
        parents[id], before = parent if is_known else before, id
    last = member(conversation, "current_leaf_message_uuid", str)
    if last not in messages:
        times = {id: member(message, "created_at", str) for id, message in messages.items()}
        last = newest_leaf(parents, times)
    branch = shown_branch(parents, last)
    drop(report, "messages on other branches", len(listed) - len(branch))
    return [(id, messages[id]) for id in branch]


def _text(message: dict[str, Any], report: Imported) -> str:
    """From the blocks if there are any, since the flat `text` has the reasoning mixed in."""
    drop(report, "attachments", len(objects(message, "attachments")))
    attached = [each.get("file_name") for each in objects(message, "attachments")]
    for file in objects(message, "files") or objects(message, "files_v2"):
        name = member(file, "file_name", str)
        if name not in attached:
            drop(report, "images" if name.casefold().endswith(_PICTURES) else "attachments")
    blocks = objects(message, "content")
    said = [block for block in blocks if type_of(block) in ("text", "voice_note")]
    for block in blocks:
        # A token budget is bookkeeping, with nothing in it.
        if type_of(block) not in ("text", "voice_note", "token_budget"):
            drop(report, kind_of(block))
    text = joined([each for each in said if member(each, "text", str)], report).text
    if not text.strip() and not any(kind_of(block) in _IN_FLAT_TEXT for block in blocks):
        text = member(message, "text", str)
    text, placeholders = _PLACEHOLDER.subn("", text)
    drop(report, "other parts", placeholders)
    return text if text.strip() else ""
