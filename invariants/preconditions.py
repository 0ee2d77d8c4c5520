"""Guards on what is no transition: writing a record, and pointing at another one.

The facts come first, then the guards, and last the preconditions that group them.
"""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from ..fsm.guard import Precondition, guard_on
from ..fsm.memory.facts import Facts, VersionFacts
from ..fsm.memory.guards import corrects_latest, not_forgotten, not_outdated, not_rejected
from ..models.rows import Row
from ..models.states import Invariant, Kind
from .forms import form_problem, interprets


@frozen
class SourceFacts(VersionFacts):
    """A record that is to be a source, a member or evidence."""

    ambiguous: bool  # It has several versions, and the caller named none.
    unstated: bool  # It is a candidate that is not crystallized.
    consents: bool
    in_window: bool


@frozen
class ClaimFacts:
    """A new version of an observation."""

    kind: Kind
    has_origin: bool
    has_speaker: bool
    has_observer: bool
    has_confidence: bool
    has_uncertainty: bool
    fits_form: bool
    interprets: bool
    runs_backwards: bool


@frozen
class EndFacts(VersionFacts):
    """An observation whose window is to be ended or extended."""

    inside_window: bool
    labelled: bool


@frozen
class SuccessorFacts:
    has_successor: bool


@frozen
class ViewFacts:
    has_loss: bool


@frozen
class RelationFacts:
    same_ends: bool


def said(text: str | None) -> bool:
    """Whether a text was given and is not blank."""
    return text is not None and text.strip() != ""


def claims(row: Row, text: Mapping[str, Any]) -> ClaimFacts:
    """The facts about an observation whose text is `text`."""
    speaker, observer = said(text.get("speaker")), said(text.get("observer"))
    return ClaimFacts(
        kind=Kind(row.kind),
        has_origin=speaker or observer or said(text.get("source")) or bool(text.get("material")),
        has_speaker=speaker,
        has_observer=observer,
        has_confidence=text.get("confidence") is not None,
        has_uncertainty=said(text.get("uncertainty")),
        fits_form=form_problem(row.form, text.get("content")) is None,
        interprets=interprets(text.get("content")) or interprets(text.get("alternatives")),
        runs_backwards=_backwards(row.valid_from, row.valid_to)
        or _backwards(row.occurred_at, row.ended_at),
    )


def _backwards(start: int | None, end: int | None) -> bool:
    return start is not None and end is not None and end < start


@guard_on(VersionFacts, protects=Invariant.STALENESS)
def is_latest(facts: VersionFacts) -> bool:
    """The version named is the latest.

    It changed after you read it; read it again.
    """
    return facts.latest


@guard_on(VersionFacts, protects=Invariant.STALENESS)
def quote_is_traceable(facts: VersionFacts) -> bool:
    """A quoted candidate has not been reopened or dispersed since it said that.

    It no longer knows what that came from, so forgetting would miss the quote.
    """
    return facts.latest


@guard_on(SourceFacts, protects=Invariant.STALENESS)
def names_version(facts: SourceFacts) -> bool:
    """A source past version 1 is named with the version that was read.

    Pass the record itself, or (id, version).
    """
    return not facts.ambiguous


@guard_on(SourceFacts, protects=Invariant.STALENESS)
def is_crystallized(facts: SourceFacts) -> bool:
    """A candidate used as a source is crystallized."""
    return not facts.unstated


@guard_on(SourceFacts, protects=Invariant.CONSENT)
def consents(facts: SourceFacts) -> bool:
    """A source consents to `derive`, and a member to `assemble`."""
    return facts.consents


@guard_on(SourceFacts, protects=Invariant.VALIDITY)
def is_valid_now(facts: SourceFacts) -> bool:
    """The record is inside its validity window."""
    return facts.in_window


@guard_on(ClaimFacts, protects=Invariant.VALIDITY)
def runs_forwards(facts: ClaimFacts) -> bool:
    """Neither the window, narrowed to its sources', nor the event ends before it starts."""
    return not facts.runs_backwards


@guard_on(EndFacts, protects=Invariant.VALIDITY)
def ends_inside_window(facts: EndFacts) -> bool:
    """The instant at which it ends is inside its window.

    If something has taken over from it, update that; otherwise observe the new fact.
    """
    return facts.inside_window


@guard_on(EndFacts, protects=Invariant.VALIDITY)
def extends_in_time(facts: EndFacts) -> bool:
    """The record is inside its window, so that nothing expired comes back."""
    return facts.inside_window


@guard_on(EndFacts, protects=Invariant.LINEAGE)
def is_unlabelled(facts: EndFacts) -> bool:
    """The record has no label, which its successor would lack.

    Write the new value where this one was written, as with a ledger's `set`.
    """
    return not facts.labelled


@guard_on(SuccessorFacts, protects=Invariant.LINEAGE)
def has_no_successor(facts: SuccessorFacts) -> bool:
    """Nothing has taken over from it yet.

    Update or replace its successor.
    """
    return not facts.has_successor


@guard_on(ClaimFacts, protects=Invariant.PROVENANCE)
def has_origin(facts: ClaimFacts) -> bool:
    """The observation has a `speaker`, `observer`, `source` or `material`."""
    return facts.has_origin


@guard_on(ClaimFacts, protects=Invariant.PROVENANCE)
def report_has_speaker(facts: ClaimFacts) -> bool:
    """A self-report has a `speaker`."""
    return facts.has_speaker or facts.kind != Kind.USER_SELF_REPORT


@guard_on(ClaimFacts, protects=Invariant.PROVENANCE)
def recognition_has_observer(facts: ClaimFacts) -> bool:
    """A recognizer candidate has an `observer`."""
    return facts.has_observer or facts.kind != Kind.RECOGNIZER_CANDIDATE


@guard_on(ClaimFacts, protects=Invariant.UNCERTAINTY)
def recognition_has_confidence(facts: ClaimFacts) -> bool:
    """A recognizer candidate has a `confidence`."""
    return facts.has_confidence or facts.kind != Kind.RECOGNIZER_CANDIDATE


@guard_on(ClaimFacts, protects=Invariant.UNCERTAINTY)
def inference_is_hedged(facts: ClaimFacts) -> bool:
    """An inference has an `uncertainty` or a `confidence`."""
    return facts.has_confidence or facts.has_uncertainty or facts.kind != Kind.SYSTEM_INFERENCE


@guard_on(ClaimFacts, protects=Invariant.REPRESENTATION)
def measures_only(facts: ClaimFacts) -> bool:
    """Observed evidence and recognizer candidates have no interpretive key, such as `emotion`.

    Store the interpretation as a separate system_inference, with `derived_from`.
    """
    measured = facts.kind == Kind.OBSERVED_EVIDENCE or facts.kind == Kind.RECOGNIZER_CANDIDATE
    return not (measured and facts.interprets)


@guard_on(ClaimFacts, protects=Invariant.REPRESENTATION)
def fits_form(facts: ClaimFacts) -> bool:
    """The content fits its form."""
    return facts.fits_form


@guard_on(ViewFacts, protects=Invariant.REPRESENTATION)
def declares_loss(facts: ViewFacts) -> bool:
    """The view's `loss` says what it leaves out."""
    return facts.has_loss


@guard_on(RelationFacts, protects=Invariant.ORDERING)
def ends_differ(facts: RelationFacts) -> bool:
    """The two ends are different observations."""
    return not facts.same_ends


NEW_VERSION: Precondition[ClaimFacts] = Precondition(
    "write an observation",
    runs_forwards,
    report_has_speaker,
    recognition_has_observer,
    has_origin,
    recognition_has_confidence,
    inference_is_hedged,
    measures_only,
    fits_form,
)
NEW_VIEW: Precondition[ViewFacts] = Precondition("write a view", declares_loss)
NEW_RELATION: Precondition[RelationFacts] = Precondition("write a relation", ends_differ)
BUILD_ON: Precondition[SourceFacts] = Precondition(
    "use as a source, member or evidence",
    not_forgotten,
    not_rejected,
    not_outdated,
    is_latest,
    is_crystallized,
    names_version,
    consents,
    is_valid_now,
)
CITE: Precondition[VersionFacts] = Precondition(
    "cite as an objection", not_forgotten, not_outdated, is_latest
)
TIE: Precondition[VersionFacts] = Precondition("use as a relation's end", not_forgotten, is_latest)
QUOTE: Precondition[VersionFacts] = Precondition("quote", not_forgotten, quote_is_traceable)
END: Precondition[EndFacts] = Precondition(
    "end with no successor", not_forgotten, not_outdated, ends_inside_window, corrects_latest
)
HAND_OVER: Precondition[EndFacts] = Precondition(
    "end by an update",
    not_forgotten,
    not_outdated,
    ends_inside_window,
    corrects_latest,
    is_unlabelled,
)
EXTEND: Precondition[EndFacts] = Precondition(
    "extend", not_forgotten, not_outdated, extends_in_time, corrects_latest
)
TAKE_OVER: Precondition[SuccessorFacts] = Precondition(
    "take over from, or extend", has_no_successor
)
PIN_OR_WITHDRAW: Precondition[Facts] = Precondition(
    "pin as counterevidence, or withdraw", not_forgotten
)

PRECONDITIONS: tuple[Precondition[Any], ...] = (
    *(NEW_VERSION, NEW_VIEW, NEW_RELATION),
    *(BUILD_ON, CITE, TIE, QUOTE, END, HAND_OVER, EXTEND, TAKE_OVER, PIN_OR_WITHDRAW),
)
