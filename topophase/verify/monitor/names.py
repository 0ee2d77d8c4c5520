"""Matches names as a log spells them with names as a program does."""

import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from ...files.headings import plain
from ...models.errors import InvalidInput

_SEPARATORS = str.maketrans("", "", string.punctuation + string.whitespace + "\ufeff")


def letters(name: str) -> str:
    """What "Create Fine", "CreateFine" and "create_fine" have in common."""
    return unicodedata.normalize("NFKC", name).casefold().translate(_SEPARATORS)


class Names:
    """Known names, which errors call `what`: "events", say."""

    def __init__(self, what: str, names: Iterable[str]) -> None:
        self._what = what
        self._by_letters: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._by_letters[letters(name)].append(name)

    def match(self, written: str) -> str | None:
        """The name that is spelt most like this. Raises `InvalidInput` if two are equally so."""
        alike = self._by_letters.get(letters(written), [])
        if written in alike:
            return written
        closest = [name for name in alike if plain(name) == plain(written)] or alike
        if len(closest) > 1:
            raise InvalidInput(
                f"{written[:40]!r} could be any of the {self._what} "
                f"{', '.join(map(repr, closest))}; use the exact spelling of one"
            )
        return closest[0] if closest else None
