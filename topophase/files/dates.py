"""Dates as people and spreadsheets write them. What could mean two days is never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time

from ..models.errors import InvalidInput

ORDERS = ("dmy", "mdy", "ymd")
MONTHS = (
    "january february march april may june july august september october november december"
).split()
_WRITTEN = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?
    (\d{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/., ]+ (\d{1,2}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/., ]+
    (\d{1,4}) \.?
    (?: (?:t|,?\ (?:at\ )?) (\d\d?) : (\d\d) (?: : (\d\d (?:[.,]\d+)?) )? \ ? (?:([ap])\.?m\.?)?
        \ ? (z|utc|gmt)? ([-+]\d\d(?::?\d\d)?)? )?""",
    re.VERBOSE | re.ASCII,
)
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?", re.ASCII)


def read_time(name: str, value: object, order: str | None) -> datetime:
    """It has no offset if none was written. `order` says how to read a date like 01/02/2026."""
    text = " ".join(str(value)[:100].split())
    shown = f"{name} {text[:40]!r}"
    if _NUMBER.fullmatch(text) and not (len(text) == 8 and text.isdigit()):
        return _since_1970(shown, float(text))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if match := _WRITTEN.fullmatch(text.lower()):
        day = _day(shown, match.group(1, 2, 3), order)
        with suppress(ValueError):
            return datetime.combine(day, _time_of_day(*match.groups()[3:]))
    raise InvalidInput(f"{shown} is not a time; write it like 2026-05-01T09:00:00Z")


def _since_1970(shown: str, number: float) -> datetime:
    # Nothing before 2001, since twelve digits may be a date and time run together.
    for per_second in (1, 1000):
        if 10**9 <= number / per_second < 10**10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise InvalidInput(
        f"{shown} is no Unix time since 2001; in a spreadsheet, format the column as dates"
    )


def _day(shown: str, parts: tuple[str, ...], order: str | None) -> date:
    starts_with_year = len(parts[0]) == 4 and parts[0].isdigit()
    if starts_with_year:
        orders = ["ymd"]
    elif order is None or not "".join(parts).isdigit():
        orders = ["dmy", "mdy"] if len(parts[2]) == 4 or order != "ymd" else ["ymd"]
        orders += ["ymd"] * (len(parts[2]) == 2 and order is None)
    else:
        orders = [order]
    readings = {
        found for each in orders if (found := _reading(dict(zip(each, parts, strict=True))))
    }
    if len(readings) > 1:
        days = " or ".join(map(str, sorted(readings)))
        raise InvalidInput(f"{shown} is ambiguous: {days}; say which with --dates dmy, mdy or ymd")
    if not readings:
        raise InvalidInput(f"{shown} is no day of the calendar" + f" as {order}" * bool(order))
    return readings.pop()


def _reading(parts: dict[str, str]) -> date | None:
    month = next((n for n, name in enumerate(MONTHS, 1) if name.startswith(parts["m"])), None)
    try:
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            year += 2000 if year < 69 else 1900  # As POSIX reads it.
        return date(year, month or int(parts["m"]), int(parts["d"])) if year > 999 else None
    except ValueError:
        return None


def _time_of_day(*parts: str | None) -> time:
    hour, minute, second, half, universal, offset = parts
    hours = int(hour or 0)
    if half:
        if not 1 <= hours <= 12:
            raise ValueError
        hours = hours % 12 + 12 * (half == "p")
    zone = offset or "Z" * bool(universal)
    return time.fromisoformat(f"{hours:02}:{minute or '00'}:{second or '00'}{zone}")
