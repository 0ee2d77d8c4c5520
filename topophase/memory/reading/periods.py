"""The years, months and day that a query names, and how well a record's time suits them."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import product

from attrs import frozen

from ...files.dates import MONTHS
from ...models.instants import instant, moment
from ...storage.protocol import Span

OTHER_TIME = 0.3  # Another month or year.
OTHER_DAY = 0.5
_TOLD_WITHIN = range(-1, 4)  # Days after the one named. People speak of what has just happened.
_YEARS = range(1900, 2100)

_YEAR = re.compile(r"(?<![a-z\d])(?:19|20)\d\d(?![a-z\d])")
_ORDINAL = r"(\d\d?)(?:st|nd|rd|th)?\b"
_ANY_MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
_NAME = re.compile(rf"\b(?:{_ANY_MONTH})\b", re.IGNORECASE)
# "May", "march" and "Jan" are also verbs and names, so they need one of these beside them.
_BEFORE_A_MONTH = re.compile(r"(?:\b(?:in|of)|\b\d\d?(?:st|nd|rd|th)?|\b\d{4}) \Z")
_AFTER_A_MONTH = re.compile(r"\.?,? \d")
_BETWEEN_MONTHS = (" or ", " and ", ", ")
_DAY = re.compile(rf"\b{_ORDINAL},? (?:of )?(?:{_ANY_MONTH})\b|\b(?:{_ANY_MONTH})\.? {_ORDINAL}")
_IN_DIGITS = re.compile(r"\b\d{4}-(0\d|1[0-2])(?:-(\d\d))?(?!\d)|(\d\d?)[月월] ?(?:(\d\d?)[日일])?")
# It then names one end of a span, and what it wants is outside the date.
_BOUND = re.compile(rf"\b(?:before|after|since|until) (?:the )?(?:\d|(?:{_ANY_MONTH})\b)")


@frozen
class Period:
    years: set[int]
    months: set[int]
    day: int | None
    zone: tzinfo

    def weight(self, occurred_at: int | None) -> float:
        """A record with no time of its own, such as a view, suits any period."""
        if occurred_at is None:
            return 1
        try:
            when = moment(occurred_at).astimezone(self.zone).date()
            nearby = [when - timedelta(days) for days in _TOLD_WITHIN] if self.day else []
        except OverflowError:  # At the very start or end of the calendar.
            return OTHER_TIME
        if any(each.day == self.day and self._has(each) for each in nearby):
            return 1
        return (1 if self._has(when) else OTHER_TIME) * (OTHER_DAY if self.day else 1)

    def spans(self, earliest: int, latest: int) -> Iterator[Span]:
        """These cover all that suits it fully between two instants, in any time zone."""
        between = range(moment(earliest).year - 1, moment(latest).year + 2)
        years = self.years or [year for year in _YEARS if year in between]
        length = 1 if self.day else 31 if self.months else 366
        for year, month in product(years, self.months or [1]):
            start = datetime(year, month, 1, tzinfo=UTC) + timedelta((self.day or 1) - 1)
            low, high = start - timedelta(2), start + timedelta(length + _TOLD_WITHIN[-1] + 1)
            yield Span("occurred_at", instant("a date", low), instant("a date", high))

    def _has(self, day: date) -> bool:
        return day.month in (self.months or {day.month}) and day.year in (self.years or {day.year})


def period_in(query: str, zone: tzinfo | None) -> Period | None:
    """The dates are those of `zone`, or else of UTC."""
    query = query.lower()
    months, years = set(_months(query)), set(map(int, _YEAR.findall(query)))
    days = [found[1] or found[2] for found in _DAY.finditer(query)]
    for found in _IN_DIGITS.finditer(query):
        if 1 <= (month := int(found[1] or found[3])) <= len(MONTHS):
            months.add(month)
            days += filter(None, [found[2], found[4]])
    if not (months or years) or _BOUND.search(query):
        return None
    day = int(days[0]) if len(days) == len(months) == 1 else None
    return Period(years, months, day, zone or UTC)


def _months(query: str) -> Iterator[int]:
    """Those that are named in English."""
    end_of_last = None
    for name in _NAME.finditer(query):
        start, end = name.span()
        if (
            (name[0] in MONTHS and name[0] not in ("may", "march"))
            or _BEFORE_A_MONTH.search(query, max(0, start - 6), start)
            or _AFTER_A_MONTH.match(query, end)
            or (end_of_last is not None and query[end_of_last:start] in _BETWEEN_MONTHS)
        ):
            end_of_last = end
            yield next(n for n, month in enumerate(MONTHS, 1) if month.startswith(name[0]))
