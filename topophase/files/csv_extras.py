"""Notices lines below the header that are no rows: another header, or a rule."""

import re
from collections.abc import Sequence

from ..models.errors import InvalidInput
from .doubts import Doubts
from .headings import Vocabulary, plain

# Headings that mean nothing to us, but that a table of notes often has.
_COMMON = frozenset("name from to comment comments note notes subject topic".split())
_RULE = re.compile(r":?-{3,}:?|:-+:?|-+:")  # As under the header of a Markdown table.


class ExtraLines:
    """For a table whose header, at `place`, has these `cells`."""

    def __init__(
        self, place: str, cells: Sequence[str], vocabulary: Vocabulary, doubts: Doubts
    ) -> None:
        self._place = place
        self._header = _filled(cells)
        self._content = vocabulary.content
        self._ours = vocabulary.known | set(map(plain, self._header))
        self._doubts = doubts
        self._is_first = True
        self._is_after_gap = False

    def is_row(self, place: str, cells: Sequence[str]) -> bool:
        """Call it for each record in turn, empty ones too."""
        filled = _filled(cells)
        is_after_gap, self._is_after_gap = self._is_after_gap, not filled
        if not filled:
            return False
        is_first, self._is_first = self._is_first, False
        if filled == self._header:  # Joining two files repeats the header.
            if len(filled) == 1:
                self._doubts.add(place, "this row is the same as the header, and was left out")
            return False
        if (
            len(cells) > 1
            and len(filled) >= len(self._header)
            and all(map(_RULE.fullmatch, filled))
        ):
            if not is_first:
                self._doubts.add(place, "this row has only dashes, and was left out")
            return False
        self._check_header(place, filled, is_after_gap)
        return True

    def _check_header(self, place: str, filled: Sequence[str], is_after_gap: bool) -> None:
        words = [plain(cell) for cell in filled if len(cell) < 100]
        ours = self._ours.intersection(words)
        names = ours | _COMMON.intersection(words)
        has_content = not self._content.isdisjoint(ours)
        is_mostly_ours = len(ours) > 1 and 3 * len(ours) > 2 * len(filled)
        is_all_names = len(names) == len(filled) > 1
        if (has_content and is_mostly_ours) or (is_after_gap and is_all_names):
            raise InvalidInput(
                f"{place}: this looks like a header, unlike the one at {self._place}; "
                "give each table a file of its own, with no other header above it"
            )
        if (len(names) > 1 and 2 * len(names) > len(filled)) or (is_after_gap and names):
            self._doubts.add(place, "this was read as a row, but may be another table's header")


def _filled(cells: Sequence[str]) -> list[str]:
    trimmed = (cell.strip(" \t\n\ufeff\x1a") for cell in cells)
    return [cell.casefold() for cell in trimmed if cell]
