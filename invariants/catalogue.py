"""The seventeen invariants, in the order in which refusals are reported.

Each has a statement for people, and predicates for the checkers. A predicate is listed with the
kind of subject, from `subjects.py`, that it is asked about.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from attrs import frozen

from ..models.states import Invariant
from . import of_prompts as prompts
from . import of_reads as reads
from . import of_records as records
from . import of_steps as steps
from .subjects import Call, Linked, Prompt, Read, Replaced, Step, Stored

S = TypeVar("S")
Predicate = Callable[[Any], bool]


@frozen
class Check(Generic[S]):
    """`predicate` must hold of every `subject`. The type checker sees that the two fit."""

    subject: type[S]
    predicate: Callable[[S], bool]


@frozen
class Entry:
    id: Invariant
    statement: str
    checks: Sequence[Check[Any]]

    @property
    def predicates(self) -> list[Predicate]:
        return [check.predicate for check in self.checks]


CATALOGUE = (
    Entry(
        Invariant.IDENTITY,
        "An id names one record for good, and every ref leads to one.",
        [
            Check(Step, steps.id_is_not_reused),
            Check(Stored, records.links_resolve),
            Check(Linked, records.link_fits_type),
        ],
    ),
    Entry(
        Invariant.FORGET,
        "No read shows forgotten text, and nothing made from it keeps it.",
        [
            Check(Stored, records.forgotten_has_no_text),
            Check(Replaced, records.versions_are_forgotten_together),
            Check(Linked, records.forgetting_follows_text),
            Check(Step, steps.forgotten_is_final),
            Check(Step, steps.named_sources_are_linked),
            Check(Step, steps.trails_are_laid),
            Check(Step, steps.trails_are_kept),
            Check(Read, reads.forgotten_is_hidden),
        ],
    ),
    Entry(
        Invariant.REJECTION,
        "What the user rejected does not come back.",
        [
            Check(Stored, records.rejected_is_not_restated),
            Check(Step, steps.rejection_is_final),
            Check(Step, steps.rejected_sets_are_not_reused),
            Check(Read, reads.rejected_is_hidden),
        ],
    ),
    Entry(
        Invariant.STALENESS,
        "Whatever can be used was made from sources that have not changed since, and what only "
        "repeats something that has changed does not pass for current.",
        [
            Check(Linked, records.usable_rests_on_usable),
            Check(Stored, records.stale_view_has_no_text),
            Check(Linked, records.note_is_about_latest),
            Check(Linked, records.quote_is_overtaken_in_time),
            Check(Linked, records.overtaking_follows_chains),
            Check(Linked, records.predecessor_is_marked),
            Check(Step, steps.outdated_is_final),
            Check(Read, reads.outdated_is_hidden),
            Check(Prompt, prompts.prompt_is_current),
            Check(Prompt, prompts.old_turn_follows_new_fact),
        ],
    ),
    Entry(
        Invariant.CONSENT,
        "An observation never regains a use, and every use is consented to.",
        [
            Check(Linked, records.consent_within_sources),
            Check(Linked, records.consent_within_what_is_repeated),
            Check(Step, steps.consent_only_shrinks),
            Check(Read, reads.reads_have_consent),
        ],
    ),
    Entry(
        Invariant.VALIDITY,
        "A record is served and built on only inside its window.",
        [
            Check(Stored, records.times_run_forwards),
            Check(Linked, records.window_within_sources),
            Check(Step, steps.built_inside_windows),
            Check(Step, steps.successor_takes_over),
            Check(Step, steps.ending_closes_the_window),
            Check(Step, steps.earlier_versions_end_too),
            Check(Read, reads.served_inside_window),
        ],
    ),
    Entry(
        Invariant.LINEAGE,
        "Versions are numbered from 1 without gaps, and none but the last is current.",
        [
            Check(Stored, records.latest_is_not_superseded),
            Check(Replaced, records.earlier_is_not_current),
            Check(Step, steps.versions_count_up),
        ],
    ),
    Entry(
        Invariant.RESTORATION,
        "Coming back from cold brings back neither an old value nor a lost use.",
        [
            Check(Step, steps.restore_revives_nothing),
            Check(Read, reads.cold_waits_for_restore),
        ],
    ),
    Entry(
        Invariant.TRANSITION,
        "Status, phase and tier change only along declared edges.",
        [
            Check(Step, steps.changes_are_declared_edges),
        ],
    ),
    Entry(
        Invariant.PROVENANCE,
        "Observations name their origin, insights their evidence, rejections their objection.",
        [
            Check(Stored, records.origin_is_recorded),
            Check(Stored, records.insight_has_evidence),
            Check(Linked, records.objection_is_self_report),
        ],
    ),
    Entry(
        Invariant.UNCERTAINTY,
        "Every guess and insight carries its doubt.",
        [
            Check(Stored, records.guess_is_hedged),
            Check(Stored, records.insight_is_hedged),
            Check(Step, steps.doubt_is_not_blank),
        ],
    ),
    Entry(
        Invariant.REPRESENTATION,
        "A measurement is kept apart from its interpretation, and a view says what it drops.",
        [
            Check(Stored, records.content_is_plain),
            Check(Stored, records.view_declares_loss),
        ],
    ),
    Entry(
        Invariant.ORDERING,
        "Records that coincide or conflict stay separate and within reach.",
        [
            Check(Stored, records.relation_has_two_ends),
            Check(Step, steps.opposed_stay_in_reach),
            Check(Prompt, prompts.doubt_is_carried),
        ],
    ),
    Entry(
        Invariant.INDEPENDENCE,
        "Phase and tier never change or refuse each other.",
        [
            Check(Step, steps.tier_step_keeps_phase),
            Check(Step, steps.phase_step_keeps_tier),
        ],
    ),
    Entry(
        Invariant.ATOMICITY,
        "A write happens whole or not at all.",
        [
            Check(Call, reads.failure_leaves_no_trace),
        ],
    ),
    Entry(
        Invariant.ISOLATION,
        "A scope neither sees nor changes another.",
        [
            Check(Call, reads.other_scopes_are_untouched),
        ],
    ),
    Entry(
        Invariant.AVAILABILITY,
        "Whatever no rule blocks can be read and found, so hiding everything fails.",
        [
            Check(Stored, records.overtaken_has_a_cause),
            Check(Stored, records.marked_has_a_successor),
            Check(Step, steps.no_bystander_is_ended),
            Check(Read, reads.unblocked_is_served),
        ],
    ),
)


def _by_subject() -> dict[type, list[tuple[Invariant, Predicate]]]:
    found: dict[type, list[tuple[Invariant, Predicate]]] = {}
    for entry in CATALOGUE:
        for check in entry.checks:
            found.setdefault(check.subject, []).append((entry.id, check.predicate))
    return found


BY_SUBJECT = _by_subject()
RANK = {entry.id: rank for rank, entry in enumerate(CATALOGUE)}
