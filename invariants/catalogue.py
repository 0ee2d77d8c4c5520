"""The seventeen invariants. A predicate's annotation says what it is asked about."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from attrs import frozen

from ..models.states import Invariant
from . import of_reads as reads
from . import of_records as records
from . import of_steps as steps

Predicate = Callable[[Any], bool]


@frozen
class Entry:
    id: Invariant
    statement: str
    predicates: tuple[Predicate, ...]


def _entry(id: Invariant, statement: str, *predicates: Predicate) -> Entry:
    return Entry(id, statement, predicates)


CATALOGUE = (
    _entry(
        Invariant.IDENTITY,
        "An id names one record for good, and every ref leads to one.",
        steps.id_is_not_reused,
        records.links_resolve,
        records.link_fits_type,
    ),
    _entry(
        Invariant.FORGET,
        "No read shows forgotten text, and nothing made from it keeps it.",
        records.forgotten_has_no_text,
        records.versions_are_forgotten_together,
        records.forgetting_follows_text,
        steps.forgotten_is_final,
        steps.trails_are_laid,
        steps.trails_are_kept,
        reads.forgotten_is_hidden,
    ),
    _entry(
        Invariant.REJECTION,
        "What the user rejected does not come back.",
        records.rejected_is_not_restated,
        steps.rejection_is_final,
        steps.rejected_sets_are_not_reused,
        reads.rejected_is_hidden,
    ),
    _entry(
        Invariant.STALENESS,
        "Whatever can be used was made from sources that have not changed since.",
        records.usable_rests_on_usable,
        records.stale_view_has_no_text,
        records.note_is_about_latest,
        steps.outdated_is_final,
        reads.outdated_is_hidden,
    ),
    _entry(
        Invariant.CONSENT,
        "An observation never regains a use, and every use is consented to.",
        records.consent_within_sources,
        steps.consent_only_shrinks,
        reads.reads_have_consent,
    ),
    _entry(
        Invariant.VALIDITY,
        "A record is served and built on only inside its window.",
        records.times_run_forwards,
        records.window_within_sources,
        steps.built_inside_windows,
        steps.successor_takes_over,
        reads.served_inside_window,
    ),
    _entry(
        Invariant.LINEAGE,
        "Versions are numbered from 1 without gaps, and none but the last is current.",
        records.latest_is_not_superseded,
        records.earlier_is_not_current,
        steps.versions_count_up,
    ),
    _entry(
        Invariant.RESTORATION,
        "Coming back from cold brings back neither an old value nor a lost use.",
        steps.restore_revives_nothing,
        reads.cold_waits_for_restore,
    ),
    _entry(
        Invariant.TRANSITION,
        "Status, phase and tier change only along declared edges.",
        steps.changes_are_declared_edges,
    ),
    _entry(
        Invariant.PROVENANCE,
        "Observations name their origin, insights their evidence, rejections their objection.",
        records.origin_is_recorded,
        records.insight_has_evidence,
        records.objection_is_self_report,
    ),
    _entry(
        Invariant.UNCERTAINTY,
        "Every guess and insight carries its doubt.",
        records.guess_is_hedged,
        records.insight_is_hedged,
    ),
    _entry(
        Invariant.REPRESENTATION,
        "A measurement is kept apart from its interpretation, and a view says what it drops.",
        records.content_is_plain,
        records.view_declares_loss,
    ),
    _entry(
        Invariant.ORDERING,
        "Records that coincide or conflict stay separate and within reach.",
        records.relation_has_two_ends,
        steps.opposed_stay_in_reach,
    ),
    _entry(
        Invariant.INDEPENDENCE,
        "Phase and tier never change or refuse each other.",
        steps.tier_step_keeps_phase,
        steps.phase_step_keeps_tier,
    ),
    _entry(
        Invariant.ATOMICITY,
        "A write happens whole or not at all.",
        reads.failure_leaves_no_trace,
    ),
    _entry(
        Invariant.ISOLATION,
        "A scope neither sees nor changes another.",
        reads.other_scopes_are_untouched,
    ),
    _entry(
        Invariant.AVAILABILITY,
        "Whatever no rule blocks can be read and found, so hiding everything fails.",
        steps.no_bystander_is_ended,
        reads.unblocked_is_served,
    ),
)

RANK = {entry.id: rank for rank, entry in enumerate(CATALOGUE)}

BY_SUBJECT: dict[type, list[tuple[Invariant, Predicate]]] = defaultdict(list)
for _each in CATALOGUE:
    for _predicate in _each.predicates:
        BY_SUBJECT[_predicate.__annotations__["it"]].append((_each.id, _predicate))
