"""Dates as people and spreadsheets write them. What could mean two days is never guessed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time

from ..models.errors import InvalidInput

ORDERS = ("dmy", "mdy", "ymd")
MONTHS = (
    "january february march april may june july august september october november december"
).split()
_WRITTEN = re.compile(
    r"""(?: (?:mon|tue|wed|thu|fri|sat|sun) [a-z]* \.? ,? [ ] )?
    (?P<first>  \d{1,4} | [a-z]{3,9} ) (?:st|nd|rd|th)? [-/., ]+
    (?P<middle> \d{1,2} | [a-z]{3,9} ) (?:st|nd|rd|th)? [-/., ]+
    (?P<last>   \d{1,4} ) \.?
    (?: (?: t | ,? [ ] (?:at[ ])? )
        (?P<hour> \d\d? ) (?P<mark> : | (?<=[ ]\d)\. | (?<=[ ]\d\d)\. ) (?P<minute> \d\d )
        (?: (?P=mark) (?P<second> \d\d (?:[.,]\d+)? ) )?
        [ ]? (?: (?P<meridiem> [ap] ) \.? m \.? )?
        [ ]? (?P<utc> z|utc|gmt )? (?P<offset> [-+]\d\d (?: :? \d\d )? )?
    )?""",
    re.VERBOSE | re.ASCII,
)
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?", re.ASCII)
# Python would read the 45 of "2026-01-05 14.45" as part of a second.
_FRACTION_BEFORE_SECONDS = re.compile(r"[\dW-]{7,10}\D\d\d(:?\d\d)?[.,]")
_DATE_AND_HOUR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])")
_SPAN = re.compile(
    r" (?P<start>\d\d?:\d\d)(?P<seconds>:\d\d)? ?-(?P<end>\d\d:\d\d(?(seconds):\d\d))$"
)
_WESTERN_OFFSET = re.compile(r"(0\d|1[0-2]):00|0[2349]:30")
_LONGER_THAN_ANY = 100


def read_time(name: str, value: object, order: str | None) -> datetime:
    """The time that `value` spells, with no offset if none was written.

    `name` is what errors call it. `order`, one of `ORDERS`, says how to read 01/02/2026.
    """
    text = " ".join(str(value).split())[:_LONGER_THAN_ANY]
    shown = f"{name} {text[:40]!r}"
    is_compact_date = len(text) == 8 and text.isdigit()  # Such as 20260501.
    # As Unix times these are all after 2030, which suits the end of a window but not an event.
    if name == "occurred_at" and _DATE_AND_HOUR.fullmatch(text):
        raise InvalidInput(
            f"{shown} could be a date and an hour, or a Unix time; write it like "
            "2026-05-01T09:00:00Z"
        )
    if _NUMBER.fullmatch(text) and not is_compact_date:
        return _unix_time(shown, float(text))
    if (span := _SPAN.search(text)) and not _WESTERN_OFFSET.fullmatch(span["end"]):
        raise InvalidInput(f"{shown} looks like a span; give its end as ended_at, or leave it out")
    if not _FRACTION_BEFORE_SECONDS.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if written := _WRITTEN.fullmatch(text.lower()):
        day = _day(shown, written.group("first", "middle", "last"), order)
        with suppress(ValueError):
            return datetime.combine(day, _time_of_day(written))
    raise InvalidInput(f"{shown} is not a time; write it like 2026-05-01T09:00:00Z")


def may_be_span(value: object) -> bool:
    """Whether a time such as "2026-01-05 09:00-10:00" may have an end where we read an offset."""
    span = _SPAN.search(str(value).strip()[:_LONGER_THAN_ANY])
    return span is not None and span["start"].zfill(5) < span["end"]


def looks_like_time(value: object) -> bool:
    """Whether `value` has the form of a time, even one that needs an order to be read."""
    if not isinstance(value, str | int | float) or len(str(value)) > _LONGER_THAN_ANY:
        return False
    if sum(map(str.isdigit, str(value))) < 3:  # Most values, and far quicker than trying.
        return False
    for order in ORDERS:
        with suppress(InvalidInput):
            read_time("", value, order)
            return True
    return False


def _unix_time(shown: str, number: float) -> datetime:
    """From seconds, milliseconds, microseconds or nanoseconds since 1970."""
    # Nothing before 2001, since twelve digits may be a date and time run together.
    for per_second in (1, 10**3, 10**6, 10**9):
        seconds = number / per_second
        if 10**9 <= seconds < 10**10:
            return datetime.fromtimestamp(seconds, UTC)
    raise InvalidInput(
        f"{shown} is no Unix time since 2001; in a spreadsheet, format the column as dates"
    )


def _day(shown: str, parts: tuple[str, ...], order: str | None) -> date:
    """The one day that the three parts of a date can mean."""
    readings = set()
    for possible_order in _possible_orders(parts, order):
        if reading := _read_in_order(parts, possible_order):
            readings.add(reading)
    if len(readings) > 1:
        days = " or ".join(map(str, sorted(readings)))
        raise InvalidInput(f"{shown} is ambiguous: {days}; say which with --dates dmy, mdy or ymd")
    if not readings:
        message = f"{shown} is no day of the calendar"
        if order:
            message += f" as {order}"
        raise InvalidInput(message)
    return readings.pop()


def _possible_orders(parts: tuple[str, ...], order: str | None) -> Sequence[str]:
    first, _, last = parts
    if len(first) == 4 and first.isdigit():
        return ["ymd"]
    if order is None:
        return ORDERS if len(last) == 2 else ["dmy", "mdy"]
    if all(part.isdigit() for part in parts):
        return [order]
    # A month's name shows where the month is, so `order` only says where the year is.
    if order == "ymd" and len(last) != 4:
        return ["ymd"]
    return ["dmy", "mdy"]


def _read_in_order(parts: tuple[str, ...], order: str) -> date | None:
    """`None` if there is no such day."""
    written = dict(zip(order, parts, strict=True))
    try:
        year = int(written["y"])
        if len(written["y"]) == 2:
            year += 2000 if year < 69 else 1900  # As POSIX reads it.
        if year < 1000:
            return None
        return date(year, _month(written["m"]), int(written["d"]))
    except ValueError:
        return None


def _month(text: str) -> int:
    """From a number, or the start of a name. Anything else raises ValueError."""
    for number, name in enumerate(MONTHS, 1):
        if name.startswith(text):
            return number
    return int(text)


def _time_of_day(written: re.Match[str]) -> time:
    """Midnight if none was written. An impossible time raises ValueError."""
    hour = int(written["hour"] or 0)
    if written["meridiem"]:
        if not 1 <= hour <= 12:
            raise ValueError("not an hour of the 12-hour clock")
        hour %= 12
        if written["meridiem"] == "p":
            hour += 12
    minute = written["minute"] or "00"
    second = written["second"] or "00"
    zone = written["offset"] or ""
    if written["utc"] and not zone:
        zone = "Z"
    return time.fromisoformat(f"{hour:02}:{minute}:{second}{zone}")
