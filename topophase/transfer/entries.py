"""A row of someone's file, once its names have been turned into ours."""

from typing import Any, NamedTuple

from attrs import define, field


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
    """

    arguments: dict[str, Any]
    chat: Chat | None = None
    assumed: set[str] = field(factory=set)
    time_column: str | None = None
