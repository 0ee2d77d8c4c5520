"""What the fields of a watched record hold."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

GAVE_UP = -1  # Among the slots that were read.
_COMPARISONS = "eq ne lt le gt ge hash repr str format iter contains reduce_ex"
_OPERATORS = "add sub mul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHER_USES = "bool getattr getitem len call index int float neg pos abs invert round trunc"


class GiveUp(BaseException):
    """No `Exception`, since the user's code may catch those."""


class Unread:
    """Stands for a slot's value. To use it in any way, other than to pass it on, gives the run up.

    Its one attribute has a name that no code would ask a real value for.
    """

    __slots__ = ("unread_slot",)

    def __init__(self, slot: int, value: Any, reads: set[int]) -> None:
        self.unread_slot = slot, value, reads

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        _give_up(self)


def _give_up(self: Unread, *_: object, **__: object) -> NoReturn:
    self.unread_slot[2].add(GAVE_UP)
    raise GiveUp


_reflected = [f"r{name}" for name in _OPERATORS.split()]
for _use in [*f"{_COMPARISONS} {_OPERATORS} {_OTHER_USES}".split(), *_reflected]:
    setattr(Unread, f"__{_use}__", _give_up)


def read(held: Any) -> Any:
    """The real value, with a note that it was read."""
    if type(held) is not Unread:
        return held
    slot, value, reads = held.unread_slot
    reads.add(slot)
    return value


class Items(Sequence[Any]):
    """A tuple with a slot for each item. Its length reads none, an index one, and all else all."""

    __slots__ = ("held_items",)

    def __init__(self, held: tuple[Any, ...]) -> None:
        self.held_items = held

    def __len__(self) -> int:
        return len(self.held_items)

    def __getitem__(self, index: Any) -> Any:
        return read(self.held_items[index]) if type(index) is int else read_all(self)[index]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return tuple


def read_all(items: Items) -> tuple[Any, ...]:
    return tuple(map(read, items.held_items))


def _on_all_items(name: str) -> Callable[..., Any]:
    def method(self: Items, *others: Any) -> Any:
        real = [read_all(each) if issubclass(type(each), Items) else each for each in others]
        return getattr(read_all(self), name)(*real)

    return method


for _use in [*(f"__{n}__" for n in f"{_COMPARISONS} add mul rmul".split()), "count", "index"]:
    setattr(Items, _use, _on_all_items(_use))


class CopiedItems(Items):
    """Its slices and its iterator hand out each `Unread`, for code that copies all but one item.

    Only `is` can look at an `Unread` unseen. So this is only for texts and whole numbers, of which
    `is None` is as false as it is of an `Unread`.
    """

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        return self.held_items[index] if type(index) is slice else super().__getitem__(index)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.held_items)
