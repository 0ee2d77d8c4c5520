"""Judges when thresholds fire on labelled series, and finds the thresholds that do best."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from statistics import median_low
from typing import TypeVar

from attrs import evolve, field, frozen

from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.instants import instant, moment
from .samples import MEASURES, Sample, Thresholds, measure

T = TypeVar("T")
_SHARES = [step / 50 for step in range(51)]  # The values tried for a threshold from 0 to 1.
_ROUNDS = 4  # How often the search goes through all the thresholds.


class Timing(StrEnum):
    """When an insight came, against when it should have."""

    PREMATURE = "premature"
    ON_TIME = "on_time"
    LATE = "late"
    MISSED = "missed"


def _window(given: Sequence[datetime | str] | None) -> tuple[datetime, datetime] | None:
    if given is None:
        return None
    times = [moment(instant("expected", each)) for each in check.items("expected", given)]
    if len(times) != 2 or times[0] > times[1]:
        raise InvalidInput("expected must be the first and the last instant that are on time")
    return times[0], times[1]


def _list_of(given: Iterable[T], kind: type[T]) -> list[T]:
    """The items as a list, each checked to be of this kind. What is not iterable is one item."""
    every = list(given) if isinstance(given, Iterable) else [given]
    for each in every:
        if not isinstance(each, kind):
            raise check.wrong_type("each item", f"a {kind.__name__}", each)
    return every


def _samples(given: Iterable[Sample]) -> tuple[Sample, ...]:
    return tuple(_list_of(given, Sample))


@frozen
class Series:
    """Samples, and when the insight should come: from and to, or `None` if it never should.

    Attributes:
        samples: The samples, each later than the one before it.
        expected: The first and the last instant that are on time, or `None`.
    """

    samples: tuple[Sample, ...] = field(converter=_samples)
    expected: tuple[datetime, datetime] | None = field(converter=_window)

    @cached_property
    def _steps(self) -> list[tuple[datetime, dict[str, float]]]:
        """The time and the measurements of each sample but the first."""
        return [(later.at, measure(earlier, later)) for earlier, later in pairwise(self.samples)]


def timing(fired_at: datetime | None, expected: Sequence[datetime | str] | None) -> Timing:
    """Judges one firing. Where none is expected, silence is on time and firing premature.

    Args:
        fired_at: When the insight came, or `None` if it never did.
        expected: The first and the last instant that are on time, or `None` if none is.
    """
    window = _window(expected)
    if fired_at is None:
        return Timing.MISSED if window else Timing.ON_TIME
    at = moment(instant("fired_at", fired_at))
    if window is None or at < window[0]:
        return Timing.PREMATURE
    return Timing.LATE if at > window[1] else Timing.ON_TIME


def score(thresholds: Thresholds, series: Iterable[Series]) -> Counter[Timing]:
    """How many of these series get each timing.

    Args:
        thresholds: What to judge. They fire at the first sample that meets them all.
        series: The labelled series to judge them on.
    """
    return Counter(
        timing(_first_firing(thresholds, one), one.expected) for one in _list_of(series, Series)
    )


def _first_firing(thresholds: Thresholds, series: Series) -> datetime | None:
    for at, measured in series._steps:  # noqa: SLF001
        if not thresholds.unmet(measured):
            return at
    return None


def fit(series: Iterable[Series]) -> Thresholds:
    """A local search for the most series on time, one threshold at a time.

    Args:
        series: The labelled series. At least one must have a sample, other than its first,
            inside its expected window.
    """
    every = _list_of(series, Series)
    leaps = _expected_leaps(every)
    if not leaps:
        raise InvalidInput("fitting needs a series with a later sample inside its expected window")
    most_evidence = int(max(leap["evidence"] for leap in leaps))
    counts = list(range(1, most_evidence + 2))
    # A local search can get stuck, so it starts from the defaults, from thresholds that pass
    # nearly anything, and from the smallest and the median leaps.
    starts = [Thresholds(), Thresholds(evidence=1, density=0, rise=0, fall=0)]
    for pick in (min, median_low):
        shares = {
            name: max(0, pick([leap[name] for leap in leaps]))
            for name in ("density", "rise", "fall")
        }
        starts.append(Thresholds(evidence=1, **shares))
    ends = [_climb(start, every, counts) for start in starts]
    return max(ends, key=lambda end: score(end, every)[Timing.ON_TIME])


def _expected_leaps(series: list[Series]) -> list[dict[str, float]]:
    """The measurements of the largest change inside each series' expected window."""
    leaps = []
    for one in series:
        if one.expected is None:
            continue
        first, last = one.expected
        inside = [step for at, step in one._steps if first <= at <= last]  # noqa: SLF001
        if inside:
            leaps.append(max(inside, key=lambda step: step["rise"] + step["fall"]))
    return leaps


def _climb(best: Thresholds, series: list[Series], counts: list[int]) -> Thresholds:
    """Give each threshold in turn its best value. `counts` are those to try for `evidence`."""
    for _ in range(_ROUNDS):
        for name in MEASURES:
            grid = counts if name == "evidence" else _SHARES
            values = sorted({getattr(best, name), *grid})
            tried = [evolve(best, **{name: value}) for value in values]
            scores = [score(each, series)[Timing.ON_TIME] for each in tried]
            top = max(scores)
            ties = [each for each, found in zip(tried, scores, strict=True) if found == top]
            best = ties[(len(ties) - 1) // 2]  # The middle is furthest from both kinds of mistake.
    return best


def cross_validate(series: Iterable[Series], folds: int = 5) -> Counter[Timing]:
    """Scores each series with thresholds that were fitted without it.

    Args:
        series: The labelled series, which are dealt to the folds in turn.
        folds: How many parts to split them into, from 2 to the number of series.
    """
    every = _list_of(series, Series)
    if not 2 <= check.count("folds", folds) <= len(every):
        raise InvalidInput("folds must be at least 2, and no more than there are series")
    total: Counter[Timing] = Counter()
    for fold in range(folds):
        others = [one for n, one in enumerate(every) if n % folds != fold]
        total += score(fit(others), every[fold::folds])
    return total
