"""What a store must offer to be fuzzed."""

import hashlib
import math
import re
from collections.abc import Iterable
from typing import Any, Protocol

REQUIRED = ("add", "update", "delete", "get", "search")
DIMENSIONS = 64


class Adapter(Protocol):
    """What fuzzing asks of a store. It is made with an empty folder, once for each run.

    It may also have `history(user, id)`, `erase_user(user)`, `reopen()`, `files()` and `close()`.
    """

    def add(self, user: str, text: str) -> Any:
        """Store a new record, and return its id.

        Args:
            user: Whose it is. No other user may find it.
            text: One word.
        """

    def update(self, user: str, id: Any, text: str) -> object:
        """Replace a record's text.

        Args:
            user: Whose it is.
            id: What `add` returned.
            text: The new text.
        """

    def delete(self, user: str, id: Any) -> object:
        """Remove a record.

        Args:
            user: Whose it is.
            id: What `add` returned.
        """

    def get(self, user: str, id: Any) -> str | None:
        """A record's text, or `None` if it is gone.

        Args:
            user: Whose it is.
            id: What `add` returned.
        """

    def search(self, user: str, query: str) -> Iterable[str]:
        """The texts of the first ten hits or more.

        Args:
            user: Whose records to search.
            query: A text that was stored at some time, perhaps by another user.
        """


def hashed_words(texts: list[str]) -> list[list[float]]:
    """An embedder with no model, for a store that needs one. Texts that share words are near.

    Args:
        texts: What to make vectors of.
    """
    vectors = []
    for text in texts:
        digests = [
            hashlib.shake_128(word.encode()).digest(DIMENSIONS)
            for word in re.findall(r"\w+", text.lower()) or [""]
        ]
        sums = [sum(column) - 127.5 * len(digests) for column in zip(*digests, strict=True)]
        length = math.hypot(*sums) or 1
        vectors.append([each / length for each in sums])
    return vectors
