"""The years, months and day that a query names, and how well a record's time suits them."""

import re
from datetime import UTC, date, timedelta, tzinfo

from attrs import frozen

from ...files.dates import MONTHS
from ...models.instants import moment

OTHER_TIME = 0.3  # Another month or year.
OTHER_DAY = 0.5
_TOLD_WITHIN = range(-1, 4)  # Days after the one named. People speak of what has just happened.

_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_ORDINAL = r"(\d\d?)(?:st|nd|rd|th)?\b"
_ANY_MONTH = "|".join(MONTHS)
# "May" and "march" are also verbs, so they count only after "in" or "of", or beside a number.
_BEFORE_A_MONTH = r"(?<=\bin )|(?<=\bof )|(?<=\b\d )|(?<=\b\d\d )|(?<=\b\d{4} )"
_MONTH = re.compile(
    rf"\b(?!may|march)(?:{_ANY_MONTH})\b|(?:{_BEFORE_A_MONTH})(?:may|march)\b"
    r"|\b(?:may|march)(?=,? \d)"
)
_DAY = re.compile(rf"\b{_ORDINAL},? (?:of )?(?:{_ANY_MONTH})\b|\b(?:{_ANY_MONTH}) {_ORDINAL}")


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

    def _has(self, day: date) -> bool:
        return day.month in (self.months or {day.month}) and day.year in (self.years or {day.year})


def period_in(query: str, zone: tzinfo | None) -> Period | None:
    """Months are in English. The dates are those of `zone`, or else of UTC."""
    query = query.lower()
    months = {MONTHS.index(name) + 1 for name in _MONTH.findall(query)}
    years = set(map(int, _YEAR.findall(query)))
    if not months and not years:
        return None
    found = _DAY.search(query) if len(months) == 1 else None
    return Period(years, months, int(found[1] or found[2]) if found else None, zone or UTC)
