"""What ChatGPT's and Claude's exports share: a tree of messages, of which one branch was shown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...files.json_rows import Item
from .found import UNSTATED, Found


class Message(NamedTuple):
    """`time` is as the file spells it, or `None`."""

    id: str
    role: str
    text: str
    time: Any


def shown_branch(parents: Mapping[str, str], last: str) -> list[str]:
    """The ids from the root to `last`. A damaged tree may have a cycle, where the walk ends."""
    branch: dict[str, None] = {}
    while last in parents and last not in branch:
        branch[last] = None
        last = parents[last]
    return list(reversed(branch))


def newest_leaf(parents: Mapping[str, str], times: Mapping[str, Any]) -> str:
    """For an export that does not say which branch was shown. The newest is shown by default."""
    if not parents:
        return ""
    latest_child = {parent: id for id, parent in parents.items()}
    id = max(reversed(list(parents)), key=times.__getitem__)
    while id in latest_child:  # What follows the newest message has no time.
        id = latest_child.pop(id)
    return id


def place_of(item: Item, conversation: str) -> str:
    """An export is all one line, so its line alone would not help."""
    return f"{item.place}, conversation {conversation[:40]!r}"


def rows(
    place: str, around: dict[str, Any], messages: Sequence[Message], started: Any, source: str
) -> Iterator[Found]:
    """`around` has the conversation's `id`. `started` is its time, if it has one.

    A message with no time takes that of the one before it, or else the one after. Records of one
    time are listed in the order that they were written, so it keeps its place.
    """
    time = next((each.time for each in messages if each.time), started or None)
    for position, message in enumerate(messages, 1):
        time = message.time or time
        row = {
            # A conversation that was copied repeats the ids of the messages.
            "id": f"{source.casefold()}:{around['id']}/{message.id}",
            "role": message.role,
            "content": _whole_characters(message.text),
            "thread": around["id"],
            "occurred_at": time,
        }
        yield Found(
            Item(f"{place}, message {message.id[:40]!r}", row, around, position, "messages"),
            origin={"source": source},
            assumed=UNSTATED if message.time else UNSTATED | {"occurred_at"},
            on_change="keep",
            is_private=True,
        )


def _whole_characters(text: str) -> str:
    """An answer that was stopped can end in half an emoji, which no store can hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
