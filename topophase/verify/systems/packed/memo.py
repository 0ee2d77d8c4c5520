"""Remembers what a function gave, by the values of the slots that it read."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any

from .layout import Layout, Slot, mask_of
from .watching import Watcher

REFUSED = -1
MAX_ENTRIES = 1_000_000  # In all the memos of one search.


class Memos:
    """What the memos of one search share."""

    def __init__(self, layout: Layout, watcher: Watcher) -> None:
        self.layout, self.watcher = layout, watcher
        self.room = MAX_ENTRIES
        self.has_grown = False  # Whether any memo's mask has, since this was last cleared.


class _Table:
    """The results of the runs that read exactly these slots."""

    __slots__ = ("mask", "results", "slots")

    def __init__(self, slots: list[Slot]) -> None:
        self.slots, self.mask = slots, mask_of(slots)
        self.results: dict[int, Any] = {}


class Memo:
    """A result is never `None`.

    It is looked for under `state & mask` first, where `mask` covers every slot that any run has
    read. An entry stays true when a mask grows: it is then found only by states whose new bits are
    zero, and those still agree on all that was read.
    """

    __slots__ = ("_pause", "_shared", "_tables", "_wait", "known", "mask", "may_copy")

    def __init__(self, shared: Memos) -> None:
        self.mask = 0
        self.may_copy = True  # For the watcher, until a run has to be given up.
        self.known: dict[int, Any] = {}
        self._shared = shared
        self._tables: dict[frozenset[int], _Table] = {}
        self._pause = self._wait = 0
        shared.layout.on_growth.append(self._refresh)

    def find(self, state: int) -> Any:
        if (result := self.known.get(state & self.mask)) is not None:
            return result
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
            self.may_copy = self.may_copy and slots is not None
            self._wait = self._pause
            self._pause = 2 * self._pause + 1
            return
        self._pause = 0
        self._tables[key] = table
        self._shared.room -= 2
        if table.mask & ~self.mask:
            self.mask |= table.mask
            self._shared.has_grown = True
        table.results[state & table.mask] = self.known[state & self.mask] = result

    def _refresh(self) -> None:
        self._shared.has_grown = True
        for table in self._tables.values():
            table.mask = mask_of(table.slots)
            self.mask |= table.mask


class MoveMemo:
    """A move's guards and its effect are remembered apart, since each reads fewer slots than both.

    `of_guards` gives `REFUSED`, or the memo of the edges that are taken. That gives the bits which
    the step flips.
    """

    __slots__ = ("_of_effects", "_shared", "of_guards")

    def __init__(self, shared: Memos) -> None:
        self._shared = shared
        self.of_guards = Memo(shared)
        self._of_effects: dict[tuple[int, ...], Memo] = {}

    def of_effect(self, edges: Iterable[object]) -> Memo:
        key = tuple(map(id, edges))
        if key not in self._of_effects:
            self._of_effects[key] = Memo(self._shared)
        return self._of_effects[key]

    def find(self, state: int) -> int | None:
        found = self.of_guards.find(state)
        result: int | None = found.find(state) if type(found) is Memo else found
        return result

    @property
    def mask(self) -> int:
        return reduce(or_, (memo.mask for memo in self._of_effects.values()), self.of_guards.mask)

    @property
    def is_in_vain(self) -> bool:
        return any(memo.is_in_vain for memo in (self.of_guards, *self._of_effects.values()))


class Answers(Memo):
    """A pure function of a record, as a function of a packed state."""

    __slots__ = ("_function",)

    def __init__(self, shared: Memos, function: Callable[[Any], Any]) -> None:
        super().__init__(shared)
        self._function = function

    def of(self, state: int) -> Any:
        answer = self.known.get(state & self.mask)  # As in `find`, whose call costs as much again.
        if answer is None and not (self._tables and (answer := self.find(state)) is not None):
            answer = self._function(self._shared.layout.unpack(state))
            if self.is_worth_watching() and answer is not None:
                watched = self._shared.watcher.run(self._function, state, may_copy=False)
                self.keep(state, watched[1] if watched and watched[0] is answer else None, answer)
        return answer
