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
    return tuple(id if version is None else (id, version) for id, version in named)


@frozen
class Sample:
    """How well some evidence supported an idea at one moment, and how wrong predictions were."""

    at: datetime = field(converter=_at)
    evidence: tuple[RefLike, ...] = field(converter=_evidence)
    density: float = field(converter=_share)
    error: float = field(converter=_share)


@frozen(kw_only=True)
class Thresholds:
    """The least of each measurement. `rise` and `fall` are since the sample before."""

    evidence: int = field(default=3, validator=lambda _, __, n: check.count("evidence", n))
    density: float = field(default=0.7, converter=_share)
    rise: float = field(default=0.3, converter=_share)
    fall: float = field(default=0.3, converter=_share)

    def unmet(self, measured: dict[str, float]) -> tuple[str, ...]:
        return tuple(name for name in MEASURES if measured[name] < getattr(self, name))


MEASURES = ("evidence", "density", "rise", "fall")


def measure(previous: Sample, sample: Sample) -> dict[str, float]:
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
