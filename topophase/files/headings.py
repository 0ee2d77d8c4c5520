"""Headings and keys, which people spell in many ways."""

import re
from typing import NamedTuple


class Vocabulary(NamedTuple):
    """The names by which a table's header is known, each spelt as `plain` gives it.

    Attributes:
        content: A header has one of these.
        chosen: Those that the user has said are columns.
        known: Every name that means something, with the two sets above.
        advice: What to say of a table that has no such header.
    """

    content: frozenset[str]
    chosen: frozenset[str]
    known: frozenset[str]
    advice: str


def plain(name: str) -> str:
    """The spelling by which names are compared: "Occurred At" gives "occurred_at"."""
    return re.sub(r"[\s-]+", "_", name.strip().casefold())
