"""Remembers what a function gave, by the values of the slots that it read."""

from collections.abc import Callable, Iterable
from typing import Any

from .layout import Layout, Slot, mask_of
from .watching import Watcher

MAX_ENTRIES = 1_000_000  # In all the memos of one search.


class Memos:
    """What the memos of one search share."""

    def __init__(self, layout: Layout, watcher: Watcher) -> None:
        self.layout, self.watcher = layout, watcher
        self.room = MAX_ENTRIES


class _Table:
    """The results of the runs that read exactly these slots."""

    __slots__ = ("mask", "results", "slots")

    def __init__(self, slots: list[Slot]) -> None:
        self.slots, self.mask = slots, mask_of(slots)
        self.results: dict[int, Any] = {}


class Memo:
    """A result is never `None`.

    Look in `known[state & mask]` first, where `mask` covers every slot that any run has read, and
    then call `find`. An entry stays true when a mask grows: it is then found only by states whose
    new bits are zero, and those still agree on all that was read.
    """

    __slots__ = ("_pause", "_shared", "_tables", "_wait", "known", "mask")

    def __init__(self, shared: Memos) -> None:
        self.mask = 0
        self.known: dict[int, Any] = {}
        self._shared = shared
        self._tables: dict[frozenset[int], _Table] = {}
        self._pause = self._wait = 0
        shared.layout.on_growth.append(self._refresh)

    def find(self, state: int) -> Any:
        shared = self._shared
        for table in self._tables.values():
            result = table.results.get(state & table.mask)
            if result is not None:
                if shared.room > 0 and self.mask != shared.layout.everything:
                    shared.room -= 1
                    self.known[state & self.mask] = result
                return result
        return None

    @property
    def is_in_vain(self) -> bool:
        """Whether the last few runs gave nothing that could be used again."""
        return self._pause > 3

    def is_worth_watching(self) -> bool:
        """Watching is slow, so each run that was of no use doubles the wait for the next."""
        self._wait -= 1
        return self._wait < 0 < self._shared.room

    def keep(self, state: int, slots: Iterable[int] | None, result: Any) -> None:
        """`slots` is `None` if it is not known what the result depends on."""
        layout, key = self._shared.layout, frozenset(slots or ())
        table = self._tables.get(key) or _Table([layout.slots[each] for each in key])
        if slots is None or table.mask == layout.everything:  # No other state could use it.
            self._wait = self._pause
            self._pause = 2 * self._pause + 1
            return
        self._pause = 0
        self._tables[key] = table
        self._shared.room -= 2
        self.mask |= table.mask
        table.results[state & table.mask] = self.known[state & self.mask] = result

    def _refresh(self) -> None:
        for table in self._tables.values():
            table.mask = mask_of(table.slots)
            self.mask |= table.mask


class Answers(Memo):
    """A pure function of a record, as a function of a packed state."""

    __slots__ = ("_function",)

    def __init__(self, shared: Memos, function: Callable[[Any], Any]) -> None:
        super().__init__(shared)
        self._function = function

    def of(self, state: int) -> Any:
        answer = self.known.get(state & self.mask)
        if answer is None and (answer := self.find(state)) is None:
            answer = self._function(self._shared.layout.unpack(state))
            if answer is not None and self.is_worth_watching():
                watched = self._shared.watcher.run(self._function, state)
                self.keep(state, watched[1] if watched and watched[0] is answer else None, answer)
        return answer
