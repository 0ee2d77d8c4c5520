"""What the predicates on staleness come to, in a store of any size."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import z3

from .....invariants import of_prompts, of_records, of_steps
from .....invariants.subjects import Line, Linked, Prompt
from .....memory.decide import pinning
from .....memory.decide.draft import Draft
from .....models.errors import Refused
from .....models.operations import Pointer
from .....models.rows import RecordType, Role
from .....models.states import Invariant, Phase, Status, Use
from .. import terms
from ..claim import Formula, Goal, claim
from ..terms import AFTER, BEFORE, BEFORE_ALL_TIME, NOW, is_set, is_usable, one_of, reached
from ..tracing import when
from ..unknowns import AnyOperation, AnyRows, Number, unknown
from .chains import START, STORE, Hop, along_chains
from .commit import HOLDER, LINK
from .writes import holds, of_link, of_row, of_step


@claim(Invariant.STALENESS, "chains", explains=[of_records.usable_rests_on_usable])
def usable_rests_on_unchanged() -> Iterator[Goal]:
    """All that a usable record rests on, at any depth, is usable and at the version pinned."""

    def is_unchanged(hop: Hop) -> Formula:
        is_pinned = hop.link.version == hop.row.version
        return z3.And(is_usable(hop.row), z3.Not(terms.is_unstated(hop.row)), is_pinned)

    predicates = [of_records.usable_rests_on_usable]
    yield from along_chains(
        is_usable(START), terms.DEPENDS, predicates, is_unchanged, towards_holders=False
    )


@claim(Invariant.STALENESS, "chains", explains=[of_records.overtaking_follows_chains])
def overtaking_reaches_every_repeat() -> Iterator[Goal]:
    """Whatever is usable and repeats an overtaken record, at any distance, is overtaken too."""
    predicates = [
        of_records.overtaking_follows_chains,
        # These two carry it past a record in the chain that is no longer usable.
        of_records.quote_is_overtaken_in_time,
        of_records.usable_rests_on_usable,
    ]
    yield from along_chains(
        z3.And(NOW >= BEFORE_ALL_TIME, reached(START.overtaken_at, NOW)),
        terms.REPEATS,
        predicates,
        lambda hop: z3.Implies(is_usable(hop.row), reached(hop.row.overtaken_at, NOW)),
        towards_holders=True,
    )


@claim(
    Invariant.STALENESS,
    "links",
    explains=[
        of_records.quote_is_overtaken_in_time,
        of_records.note_is_about_latest,
        of_records.predecessor_is_marked,
    ],
)
def a_change_shows_on_what_points_at_it() -> Iterator[Goal]:
    """A quote of what has changed is overtaken, a note on it is gone, and a successor marks it."""
    holder, target = STORE.row(HOLDER), STORE.row(LINK.id)
    is_corrected = LINK.version != target.version
    is_reopened = z3.And(target.stated, one_of(target.phase, Phase.ASSEMBLING))
    has_let_go = z3.Or(is_reopened, one_of(target.phase, Phase.DISPERSED))
    has_changed = z3.Or(
        is_corrected,
        z3.Not(is_usable(target)),
        terms.is_replaced(target),
        z3.And(one_of(target.type, RecordType.CANDIDATE), has_let_go),
        reached(target.valid_to, NOW),
    )

    def good(role: Role, predicate: Any) -> list[Formula]:
        return [one_of(LINK.role, role), of_link(STORE, HOLDER, LINK, predicate)]

    quote = good(Role.QUOTE, of_records.quote_is_overtaken_in_time)
    given = [*quote, is_usable(holder), has_changed, NOW >= BEFORE_ALL_TIME]
    yield Goal("a quote", given, reached(holder.overtaken_at, NOW))
    note = good(Role.END, of_records.note_is_about_latest)
    yield Goal("a note", [*note, is_corrected], z3.Not(is_set(holder.text)))
    successor = good(Role.PREDECESSOR, of_records.predecessor_is_marked)
    yield Goal("a successor", successor, target.has_successor)


@claim(
    Invariant.STALENESS,
    "writes",
    explains=[of_steps.outdated_is_final, of_records.stale_view_has_no_text],
)
def outdated_is_for_good() -> Iterator[Goal]:
    """No write makes an outdated record usable or advances it, and a stale view has no text."""
    before, after = BEFORE.row(HOLDER), AFTER.row(HOLDER)
    is_outdated = [BEFORE.has(HOLDER), z3.Not(is_usable(before))]
    stays = z3.And(z3.Not(is_usable(after)), terms.same(before, after, ["phase", "version"]))
    yield Goal("any write", [*is_outdated, of_step(HOLDER, of_steps.outdated_is_final)], stays)
    given = [one_of(after.status, Status.STALE), of_row(after, of_records.stale_view_has_no_text)]
    yield Goal("a stale view", given, z3.Not(is_set(after.text)))


@claim(Invariant.STALENESS, "contexts", explains=[of_prompts.prompt_is_current])
def contexts_show_nothing_overtaken() -> Iterator[Goal]:
    """No line of a context, and nothing set against one, is overtaken or replaced."""
    ids = [terms.any_id(name) for name in ("first", "second", "against")]
    first, second, against = (unknown(id, str) for id in ids)
    lines = [Line(first, False, (), False), Line(second, False, (against,), False)]
    parts = lines, AnyRows(STORE), Number(NOW)
    passes = holds(Prompt, lambda: parts, of_prompts.prompt_is_current, for_each=True)
    is_stale = [
        z3.And(STORE.has(row.id), z3.Or(terms.is_replaced(row), reached(row.overtaken_at, NOW)))
        for row in map(STORE.row, ids)
    ]
    yield Goal("any line", [passes], z3.Not(z3.Or(is_stale)))


def _is_pinned(pin: Any) -> Formula:
    """When `pin` makes a link to the holder and no guard objects."""

    def run() -> bool:
        stand_ins: Any = (AnyOperation(), AnyRows(STORE, links=()), Number(NOW))
        draft = Draft(*stand_ins)
        try:
            pin(draft, [Pointer(unknown(HOLDER, str), unknown(terms.NAMED_VERSION, int | None))])
            draft.raise_if_refused()
        except Refused:
            return False
        return True

    with mock.patch.object(pinning, "once", tuple):
        return when(run)


@claim((Linked,), "guards")
def only_what_stands_is_built_on() -> Iterator[Goal]:
    """A new source or member has not ended, is at its latest version, consents and is valid."""
    row, named = STORE.row(HOLDER), terms.NAMED_VERSION
    ended = (Status.FORGOTTEN, Status.REJECTED, Status.INVALIDATED, Status.STALE)
    stands = [z3.Not(one_of(row.status, *ended)), terms.names_latest(named, row)]
    stands += [terms.is_valid(row), z3.Not(terms.is_unstated(row))]
    is_clear = z3.Or(is_set(named), row.version <= 1)
    as_source = z3.And(*stands, is_clear, terms.consents(row.consent, Use.DERIVE))
    yield Goal("a source", [_is_pinned(pinning.sources)], as_source)
    is_member = _is_pinned(lambda draft, refs: pinning.members(draft, refs, Role.MEMBER))
    yield Goal("a member", [is_member], z3.And(*stands, terms.consents(row.consent, Use.ASSEMBLE)))
