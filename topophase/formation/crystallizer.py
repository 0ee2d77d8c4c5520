"""Watches samples, and crystallizes a candidate when they leap."""

from collections.abc import Iterable

from attrs import asdict, frozen

from ..concurrency.locks import Lock
from ..invariants.preconditions import said
from ..memory.memory import Memory, engine_of
from ..memory.refs import Id, stored_id
from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.records import Candidate
from ..models.serialization import to_json
from ..storage.protocol import BatchToken
from .samples import Sample, Thresholds, measure


@frozen
class Decision:
    """What came of a sample: the `candidate` if it fired, or else what was `unmet`.

    Attributes:
        candidate: The insight, if this sample crystallized it.
        unmet: The thresholds that were not reached; or `previous_sample`, for the first sample;
            or `already_fired`.
        measurements: What was compared with the thresholds.
    """

    candidate: Candidate | None
    unmet: tuple[str, ...]
    measurements: dict[str, float]


class Crystallizer:
    """Crystallizes a candidate once, when its samples leap. It writes nothing until then.

    Args:
        memory: The scope that has the evidence.
        id: The candidate, which need not exist yet.
        statement: The insight to state.
        uncertainty: How unsure it is, in words.
        falsifiers: At least one thing that would show it wrong.
        thresholds: How large a leap must be.
    """

    def __init__(
        self,
        memory: Memory,
        id: Id,
        statement: str,
        *,
        uncertainty: str,
        falsifiers: Iterable[str],
        thresholds: Thresholds = Thresholds(),  # noqa: B008 (It is frozen.)
    ) -> None:
        if not isinstance(thresholds, Thresholds):
            raise check.wrong_type("thresholds", "a Thresholds", thresholds)
        self._memory = memory
        self._id = stored_id(id)
        self._statement = check.text("statement", statement)
        self._uncertainty = check.text("uncertainty", uncertainty)
        self._falsifiers = check.texts("falsifiers", falsifiers)
        if not (said(statement) and said(uncertainty) and any(map(said, self._falsifiers))):
            raise InvalidInput("an insight needs a statement, an uncertainty and a falsifier")
        self._thresholds = thresholds
        self._previous: Sample | None = None
        self._has_fired = False
        self._fired_in: BatchToken | None = None
        self._lock = Lock()

    def feed(self, sample: Sample) -> Decision:
        """If the memory refuses the insight, this raises and the sample does not count.

        Args:
            sample: It must be later than the one before it.
        """
        if not isinstance(sample, Sample):
            raise check.wrong_type("sample", "a Sample", sample)
        with self._lock.held():
            batch = engine_of(self._memory).store.open_batch()
            if self._fired_in and not self._fired_in.is_committed and self._fired_in is not batch:
                self._has_fired, self._fired_in = False, None  # That batch was undone.
            measured = measure(self._previous, sample) if self._previous else {}
            unmet = self._unmet(measured)
            candidate = None if unmet else self._fire(sample, measured)
            if candidate:
                self._has_fired, self._fired_in = True, batch
            self._previous = sample
        return Decision(candidate, unmet, measured)

    def _unmet(self, measured: dict[str, float]) -> tuple[str, ...]:
        if self._has_fired:
            return ("already_fired",)
        if not measured:
            return ("previous_sample",)
        return self._thresholds.unmet(measured)

    def _fire(self, sample: Sample, measured: dict[str, float]) -> Candidate:
        limits = {"at": to_json(sample.at), "thresholds": asdict(self._thresholds)}
        with self._memory.batch():
            self._memory.assemble(sample.evidence, id=self._id)
            return self._memory.crystallize(
                self._id,
                self._statement,
                uncertainty=self._uncertainty,
                falsifiers=self._falsifiers,
                evidence=sample.evidence,
                measurements=measured | limits,
            )
