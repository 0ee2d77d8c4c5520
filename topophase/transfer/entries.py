"""A row of someone's file, with its names turned into ours, and the chat that it is in."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from attrs import define, field

# Names that tell one conversation from another, though they are not taken as its thread.
_CHAT_ID = re.compile(r"(chat|session|channel|room|conversation|thread)_?(id)?", re.IGNORECASE)

OnChange: TypeAlias = Literal["refuse", "keep", "correct"]


class Chat(NamedTuple):
    """The conversation that a row belongs to.

    Attributes:
        name: Its id, or else its title.
        is_certain: The name is an id from the file. A title or `--thread` can change between
            two imports of one chat.
        kept_in: The keys that lead to the name in a record's fields. Empty if it is not kept.
        is_wrapper: The name stands beside a list of messages, and not in the row.
    """

    name: str
    is_certain: bool
    kept_in: tuple[str, ...] = ()
    is_wrapper: bool = False


@define
class Entry:
    """What one row asks for.

    Attributes:
        arguments: Those of `observe`.
        chat: Its conversation, if it names one.
        assumed: The arguments that the row does not state, such as an id made from its position.
            An earlier import of the same row may have given others.
        time_column: The column such as `ts` that gave its time, and is also in its metadata.
            Earlier releases left such a row undated.
        in_utc: The arguments that come from a column such as `timestamp_utc`.
        earlier_content: Its pieces of text as earlier releases joined them.
        scope: The scope that it names, if the user asked for that.
        user: The name of its column such as `user_id` and the value, unless the user has said what
            that column is.
        on_change: What to do if its id is there with another text.
    """

    arguments: dict[str, Any]
    chat: Chat | None = None
    assumed: set[str] = field(factory=set)
    time_column: str | None = None
    in_utc: set[str] = field(factory=set)
    earlier_content: str | None = None
    scope: str | None = None
    user: tuple[str, str] | None = None
    on_change: OnChange = "refuse"

    def assume(self, name: str, value: str) -> None:
        """Give it an argument, if the row does not."""
        if name not in self.arguments:
            self.arguments[name] = value
            self.assumed.add(name)


def chat_of_row(
    arguments: Mapping[str, Any], extras: Mapping[str, Any], default_thread: str | None
) -> Chat | None:
    """The conversation that a row names, or that the user has named for it."""
    if isinstance(arguments.get("thread"), str):
        return Chat(arguments["thread"], is_certain=True, kept_in=("thread",))
    if key := _first_with_a_name(extras, _chat_ids(extras)):
        return Chat(str(extras[key]), is_certain=True, kept_in=("metadata", key))
    return Chat(default_thread, is_certain=False, kept_in=("thread",)) if default_thread else None


def chat_around(around: Mapping[str, Any], thread_names: Sequence[str]) -> Chat | None:
    """The conversation that is named beside a list of messages."""
    if key := _first_with_a_name(around, [*thread_names, *_chat_ids(around), "uuid"]):
        return Chat(str(around[key]), is_certain=True, is_wrapper=True)
    if key := _first_with_a_name(around, ["name", "title"]):
        return Chat(str(around[key]), is_certain=False, is_wrapper=True)
    return None


def _chat_ids(keys: Iterable[str]) -> list[str]:
    """In an order that does not depend on the file's, with `chat_id` before `chat`."""
    found = filter(_CHAT_ID.fullmatch, keys)
    return sorted(found, key=lambda key: (not key.casefold().endswith("id"), key))


def _first_with_a_name(values: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    return next(
        (key for key in keys if type(values.get(key)) in (str, int) and values[key] != ""), None
    )
