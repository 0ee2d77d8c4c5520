"""Turns the times of a row or a tape's line, as the file spells them, into datetimes."""

from datetime import UTC, tzinfo

from ..files.dates import may_be_span, read_time
from ..models.errors import InvalidInput
from ..models.rows import GIVEN_TIMES
from .entries import Entry

_TIMES = (*GIVEN_TIMES, "at", "until")


def read_times(entry: Entry, dates: str | None, zone: tzinfo | None) -> list[str]:
    """In place. `dates` is the order of day and month. Returns any doubts, as warnings."""
    doubts = []
    for name in _TIMES:
        if (value := entry.arguments.get(name)) is None:
            continue
        found = read_time(name, value, dates)
        if found.tzinfo is None and name in entry.in_utc:
            found = found.replace(tzinfo=UTC)
        if found.tzinfo is None and zone is None:
            raise InvalidInput(
                f"{name} {str(value)[:40]!r} has no UTC offset; say where it was written with "
                "--timezone, such as UTC or Europe/Paris"
            )
        entry.arguments[name] = found
        if may_be_span(value):
            doubts.append(
                f"in rows such as this, what follows the dash in {name} was read as a UTC "
                "offset; if it is the end of a span, give it as ended_at"
            )
    return doubts
