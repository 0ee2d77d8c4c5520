"""When a series of samples amounts to a sudden insight. It needs no store."""

from collections.abc import Iterable
from datetime import datetime

from attrs import field, frozen

from ..memory.refs import RefLike, pointer, pointers
from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.instants import instant, moment


def _share(value: float) -> float:
    return check.share("each of density, error, rise and fall", value)


def _at(value: datetime | str) -> datetime:
    return moment(instant("at", value))


def _evidence(refs: Iterable[RefLike]) -> tuple[RefLike, ...]:
    named = pointers("evidence", refs)
    return tuple(id if version is None else (id, version) for id, version, _ in named)


@frozen
class Sample:
    """How well some evidence supported an idea at one moment, and how wrong predictions were.

    Attributes:
        at: When it was measured, as a datetime or in ISO 8601.
        evidence: The observations that support the idea: records, ids or (id, version) pairs.
        density: Your own measure of how well they support it, from 0 to 1.
        error: Your own measure of how wrong predictions were, from 0 to 1.
    """

    at: datetime = field(converter=_at)
    evidence: tuple[RefLike, ...] = field(converter=_evidence)
    density: float = field(converter=_share)
    error: float = field(converter=_share)


@frozen(kw_only=True)
class Thresholds:
    """The least of each measurement. `rise` and `fall` are since the sample before.

    Attributes:
        evidence: How many different observations the sample must have as evidence.
        density: The density that it must reach, from 0 to 1.
        rise: How much the density must have risen, from 0 to 1.
        fall: How much the error must have fallen, from 0 to 1.
    """

    evidence: int = field(default=3, validator=lambda _, __, n: check.count("evidence", n))
    density: float = field(default=0.7, converter=_share)
    rise: float = field(default=0.3, converter=_share)
    fall: float = field(default=0.3, converter=_share)

    def unmet(self, measured: dict[str, float]) -> tuple[str, ...]:
        """The names of the thresholds that are not reached.

        Args:
            measured: A value for each threshold by its name, as `Decision.measurements` has.
        """
        return tuple(name for name in MEASURES if measured[name] < getattr(self, name))


MEASURES = ("evidence", "density", "rise", "fall")


def measure(previous: Sample, sample: Sample) -> dict[str, float]:
    """What thresholds are compared with, for a sample and the one before it."""
    if sample.at <= previous.at:
        raise InvalidInput("each sample must be later than the one before it")
    return {
        "evidence": len({pointer("evidence", ref).id for ref in sample.evidence}),
        "density": sample.density,
        "error": sample.error,
        # In binary, 0.7 - 0.4 falls short of 0.3.
        "rise": round(sample.density - previous.density, 12),
        "fall": round(previous.error - sample.error, 12),
    }
