"""Moves that read much the same slots are looked up together, since most of them are refused."""

from collections.abc import Sequence

from .memo import REFUSED, Memos, MoveMemo

_SAMPLE = 1024  # States.
_FEW_KEYS = _SAMPLE // 8
_MAX_TRIES = 16  # To find a group for one mask.

# The moves that are not known to be refused: the number of each, and its result if that is known.
Accepted = Sequence[tuple[int, int | None]]


class Group:
    __slots__ = ("_members", "_shared", "known", "mask")

    def __init__(self, shared: Memos, members: list[tuple[int, MoveMemo]]) -> None:
        self._shared, self._members = shared, members
        self.known: dict[int, Accepted] = {}  # By `state & mask`, as in a memo.
        self.mask = 0
        self.refresh()

    def refresh(self) -> None:
        """Call this whenever the mask of any memo has grown."""
        for _, memo in self._members:
            self.mask |= memo.mask

    def find(self, state: int) -> Accepted:
        found, is_whole = [], True
        for step, memo in self._members:
            if (change := memo.find(state)) is None:
                is_whole = False
            if change != REFUSED:
                found.append((step, change))
        if is_whole and self._shared.room > 0 and self.mask != self._shared.layout.everything:
            self._shared.room -= 1
            self.known[state & self.mask] = found
        return found


def grouped(shared: Memos, memos: list[MoveMemo], states: list[int]) -> list[Group]:
    """A move joins a group if that leaves it with few keys, or not many more than both had."""
    sample = states[:: 1 + len(states) // _SAMPLE]

    def keys(mask: int) -> int:
        return len(set(map(mask.__and__, sample)))

    by_mask: dict[int, list[tuple[int, MoveMemo]]] = {}
    for step, memo in enumerate(memos):
        mask = shared.layout.everything if memo.is_in_vain else memo.mask
        by_mask.setdefault(mask, []).append((step, memo))
    loose = by_mask.pop(shared.layout.everything, [])
    groups: list[
        tuple[int, int, list[tuple[int, MoveMemo]]]
    ] = []  # A mask, its keys, and the moves.
    for mask, members in by_mask.items():
        own = keys(mask)
        for place in range(len(groups))[-_MAX_TRIES:]:
            other, theirs, moves = groups[place]
            if (both := keys(mask | other)) <= max(_FEW_KEYS, 2 * min(own, theirs)):
                groups[place] = mask | other, both, moves + members
                break
        else:
            groups.append((mask, own, members))
    return [Group(shared, moves) for moves in [*(each[2] for each in groups), loose] if moves]
