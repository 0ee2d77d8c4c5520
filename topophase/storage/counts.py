"""A small number for each of some documents, such as how often it has one term.

Documents are taken in blocks of `BLOCK` consecutive numbers, and a document's *place* is its
position in its block. One block's counts are stored as bytes, in one of two ways:

- a list of 16-bit places, each as many times as it counts, if the list is short;
- otherwise *planes*: a bitmap of the places for each binary digit of the counts, lowest first.

Planes let a search work on thousands of documents at once, as Python integers. Both ways are part
of the format.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ..models.errors import StorageError

BLOCK = 4096
PLANE = BLOCK // 8  # Bytes. Place 0 is the highest bit of the first.
_EMPTY = bytes(PLANE)
_LONGEST_LIST = 64


def damaged_index() -> StorageError:
    return StorageError("the word index is damaged; run `topophase doctor --rebuild`")


def with_places(stored: bytes, places: Sequence[int]) -> bytes:
    """One block's counts with some new places, each listed as many times as it counts."""
    # A list is told from planes by being shorter than one of them.
    if len(stored) // 2 + len(places) <= min(_LONGEST_LIST, PLANE // 2 - 1):
        return stored + _as_list(places)
    return with_counts(stored, Counter(places))


def with_counts(stored: bytes, counts: Mapping[int, int]) -> bytes:
    """The same, given a count for each new place. The result is in planes."""
    if len(stored) < PLANE:
        stored, counts = b"", {**decoded(stored), **counts}
    size = PLANE * max(counts.values(), default=0).bit_length()
    planes = bytearray(stored.ljust(size, b"\0"))
    for place, count in counts.items():
        at, bit = place >> 3, 0x80 >> (place & 7)
        while count:
            if count & 1:
                planes[at] |= bit
            at, count = at + PLANE, count >> 1
    return bytes(planes)


def without(stored: bytes, places: Collection[int]) -> bytes:
    """Empty if no place is left."""
    if len(stored) < PLANE:
        return _as_list([place for place in _listed(stored) if place not in places])
    planes = bytearray(stored)
    for place in places:
        for at in range(place >> 3, len(planes), PLANE):
            planes[at] &= ~(0x80 >> (place & 7))
    used = len(planes.rstrip(b"\0"))
    return bytes(planes[: used + -used % PLANE])


def decoded(stored: bytes) -> dict[int, int]:
    """The count at each place that has one."""
    counts: dict[int, int] = {}
    if len(stored) < PLANE:
        for place in _listed(stored):
            counts[place] = counts.get(place, 0) + 1
        return counts
    for digit, plane in enumerate(_split(stored)):
        for place in ones(plane):
            counts[place] = counts.get(place, 0) + (1 << digit)
    return counts


def ones(bitmap: bytes) -> Iterator[int]:
    """The positions of the bits that are set, from the highest bit of the first byte."""
    bitmap = bitmap.rstrip(b"\0")
    digits = f"{int.from_bytes(bitmap):0{8 * len(bitmap)}b}"
    at = digits.find("1")
    while at >= 0:
        yield at
        at = digits.find("1", at + 1)


class Counts:
    """The counts of a whole scope, by the documents' numbers. `blocks` has each block's bytes."""

    def __init__(self, blocks: dict[int, bytes] | None = None) -> None:
        self.blocks = blocks or {}
        self._lists: dict[int, dict[int, int]] = {}  # The blocks that are lists, once decoded.

    def include(self, counts: Mapping[int, int]) -> None:
        """Add the counts of documents that it does not have."""
        by_block: dict[int, dict[int, int]] = defaultdict(dict)
        for number, count in counts.items():
            by_block[number // BLOCK][number % BLOCK] = count
        for block, new in by_block.items():
            stored = self.blocks.get(block, b"")
            if sum(new.values()) <= _LONGEST_LIST:
                places = [place for place, count in new.items() for _ in range(count)]
                self.blocks[block] = with_places(stored, places)
            else:
                self.blocks[block] = with_counts(stored, new)
            self._lists.pop(block, None)

    def __len__(self) -> int:
        """How many documents have a count."""
        total = 0
        for block, stored in self.blocks.items():
            if len(stored) < PLANE:
                total += len(self._list(block))
                continue
            any_digit = 0
            for plane in _split(stored):
                any_digit |= int.from_bytes(plane)
            total += any_digit.bit_count()
        return total

    def of(self, number: int) -> int:
        block, place = divmod(number, BLOCK)
        stored = self.blocks.get(block, b"")
        if len(stored) < PLANE:
            return self._list(block).get(place, 0) if stored else 0
        count, shift = 0, 7 - (place & 7)
        for byte in stored[place >> 3 :: PLANE][::-1]:
            count = count << 1 | byte >> shift & 1
        return count

    def items(self) -> Iterator[tuple[int, int]]:
        """Each document's number and count, a block at a time in rising order."""
        for block, stored in sorted(self.blocks.items()):
            counts = self._list(block) if len(stored) < PLANE else decoded(stored)
            first = block * BLOCK
            yield from [(first + place, count) for place, count in counts.items()]

    def numbers(self, limit: int | None = None, besides: "Counts | None" = None) -> list[int]:
        """The oldest of the documents that have a count here, and none in `besides`."""
        found: list[int] = []
        for block, stored in sorted(self.blocks.items()):
            places = _places(stored)
            if besides is not None and block in besides.blocks:
                places -= _places(besides.blocks[block])
            first = block * BLOCK
            found += [first + place for place in sorted(places)]
            if limit is not None and len(found) >= limit:
                return found[:limit]
        return found

    def planes(self, blocks: Iterable[int]) -> list[int]:
        """A bitmap for each binary digit, lowest first, with these blocks end to end."""
        parts = [with_counts(self.blocks.get(block, b""), {}) for block in blocks]
        return [
            int.from_bytes(b"".join([part[at : at + PLANE] or _EMPTY for part in parts]))
            for at in range(0, max(map(len, parts), default=0), PLANE)
        ]

    def _list(self, block: int) -> dict[int, int]:
        if block not in self._lists:
            self._lists[block] = decoded(self.blocks[block])
        return self._lists[block]


def _places(stored: bytes) -> set[int]:
    if len(stored) < PLANE:
        return set(_listed(stored))
    return set().union(*map(ones, _split(stored)))


def _as_list(places: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(places)}H", *places)


def _listed(stored: bytes) -> tuple[int, ...]:
    if len(stored) % 2:
        raise damaged_index()
    return struct.unpack(f"<{len(stored) // 2}H", stored)


def _split(stored: bytes) -> list[bytes]:
    return [stored[at : at + PLANE] for at in range(0, len(stored), PLANE)]
