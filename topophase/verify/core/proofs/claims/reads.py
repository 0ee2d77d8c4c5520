"""The read policy hides what the predicates mark.

`version_access` is proved equal to plain statements about fields. The functions that call it are
then traced with `_Answer` in its place, which gives what those statements say in far fewer paths.
"""

from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import z3

from .....invariants import of_reads
from .....invariants.catalogue import Predicate
from .....invariants.subjects import Read
from .....memory import policy
from .....models.rows import RecordType, Role
from .....models.states import Blocked, Invariant, Status, Tier, Use
from .. import terms
from ..claim import Formula, Goal, Test, claim, predicates_on
from ..terms import NOW, RowTerm, consents, is_usable, may_find, may_show, one_of
from ..tracing import built, decide, require_for_each_mode, trace, when
from ..unknowns import AnyRow, AnyRows, Choice, Number, Unknown, ask
from .chains import STORE
from .writes import holds

ROW, LATEST = terms.any_row("row"), terms.any_row("latest")
shipped: Any = policy  # Its functions are given stand-ins, which are not of the declared types.
_reason = z3.Function("a reason", terms.ROW, terms.SORTS[Blocked])


def _of_access(invariant: Invariant, says: Callable[[Formula, Formula], Formula]) -> Formula:
    """The invariant's predicates hold of `access`, and so does `says(shown, found)`."""
    row = AnyRow(ROW)

    def asked() -> tuple[Any, ...]:
        return row.status, row.tier, row.consent, row.valid_from, row.valid_to, Number(NOW)

    paths = trace(lambda: shipped.access(*asked(), row.withheld))
    shown, found = paths.where(lambda it: not it.blocked), paths.where(lambda it: it.findable)
    predicates = predicates_on(Read, invariant)
    kept = holds(Read, lambda: (*asked(), decide(shown), decide(found)), *predicates)
    return z3.And(kept, says(shown, found))


def _hidden(invariant: Invariant, if_so: Formula) -> Iterator[Goal]:
    hides = _of_access(
        invariant, lambda shown, found: z3.Implies(if_so, z3.Not(z3.Or(shown, found)))
    )
    yield Goal("any record", [], hides)


def _on_reads(invariant: Invariant, explains: Predicate) -> Callable[[Test], Test]:
    keeps = predicates_on(Read, invariant)
    return claim(invariant, "read policy", keeps=keeps, explains=[explains])


@_on_reads(Invariant.FORGET, of_reads.forgotten_is_hidden)
def forgotten_is_unreadable() -> Iterator[Goal]:
    """Nothing forgotten is shown or found."""
    return _hidden(Invariant.FORGET, one_of(ROW.status, Status.FORGOTTEN))


@_on_reads(Invariant.REJECTION, of_reads.rejected_is_hidden)
def rejected_is_unreadable() -> Iterator[Goal]:
    """Nothing rejected is shown or found."""
    return _hidden(Invariant.REJECTION, one_of(ROW.status, Status.REJECTED))


@_on_reads(Invariant.STALENESS, of_reads.outdated_is_hidden)
def stale_is_unreadable() -> Iterator[Goal]:
    """Nothing stale or invalidated is shown or found."""
    return _hidden(Invariant.STALENESS, one_of(ROW.status, Status.STALE, Status.INVALIDATED))


@_on_reads(Invariant.VALIDITY, of_reads.served_inside_window)
def untimely_is_unreadable() -> Iterator[Goal]:
    """Nothing is shown or found outside its window."""
    return _hidden(Invariant.VALIDITY, z3.Not(terms.is_valid(ROW)))


@_on_reads(Invariant.RESTORATION, of_reads.cold_waits_for_restore)
def cold_is_unreadable() -> Iterator[Goal]:
    """Nothing cold is shown or found."""
    return _hidden(Invariant.RESTORATION, one_of(ROW.tier, Tier.COLD))


@_on_reads(Invariant.CONSENT, of_reads.reads_have_consent)
def unconsented_is_unreadable() -> Iterator[Goal]:
    """Nothing is shown without `present`, or found without `retrieve`."""

    def has_consent(shown: Formula, found: Formula) -> Formula:
        may_be_shown = z3.Implies(shown, consents(ROW.consent, Use.PRESENT))
        return z3.And(may_be_shown, z3.Implies(found, consents(ROW.consent, Use.RETRIEVE)))

    yield Goal("any record", [], _of_access(Invariant.CONSENT, has_consent))


@_on_reads(Invariant.AVAILABILITY, of_reads.unblocked_is_served)
def unblocked_is_readable() -> Iterator[Goal]:
    """What no rule blocks is shown and found, unless an import left its text out."""

    def is_served(shown: Formula, found: Formula) -> Formula:
        return z3.And(z3.Implies(may_show(ROW, ROW), shown), z3.Implies(may_find(ROW, ROW), found))

    yield Goal("any record", [z3.Not(ROW.withheld)], _of_access(Invariant.AVAILABILITY, is_served))


@claim((Read,), "read policy")
def any_version_is_judged_by_its_fields() -> Iterator[Goal]:
    """A version is shown and found just as its window, `withheld` and the latest row allow."""
    paths = trace(lambda: shipped.version_access(AnyRow(ROW), AnyRow(LATEST), Number(NOW)))
    yield Goal("shown", [], paths.where(lambda it: it.blocked == ()) == may_show(ROW, LATEST))
    yield Goal("found", [], paths.where(lambda it: it.findable) == may_find(ROW, LATEST))
    is_only_cold = paths.where(lambda it: it.blocked == (Blocked.COLD,))
    yield Goal("only cold", [], is_only_cold == terms.is_only_cold(ROW, LATEST))


class Reasons(Unknown):
    """Why text is blocked. There are some unless `term` holds."""

    def __bool__(self) -> bool:
        return not decide(self.term)

    def __contains__(self, reason: Blocked) -> bool:
        return bool(self) and ask(z3.Bool, reason)


class _Blocked(Reasons):
    def __init__(self, row: RowTerm, latest: RowTerm) -> None:
        self.term, self._rows = built(may_show, row, latest), (row, latest)

    def __eq__(self, other: Any) -> bool:
        if other == (Blocked.COLD,):
            return ask(terms.is_only_cold, *self._rows)
        return not self if other == () else self.refuse()

    def __iter__(self) -> Iterator[Choice]:
        require_for_each_mode()
        return iter([Choice(built(_reason, self._rows[0].term), Blocked)] if self else [])


class _Answer:
    def __init__(self, row: AnyRow, latest: AnyRow, now: Number) -> None:
        if now.term is not NOW:
            now.refuse()
        self._rows = row.term, latest.term
        self.blocked = _Blocked(*self._rows)

    @property
    def findable(self) -> bool:
        return ask(may_find, *self._rows)


def with_answers() -> Any:
    return mock.patch.object(policy, "version_access", _Answer)


def _when(function: Callable[[], Any], for_each: bool = False) -> Formula:
    with with_answers():
        return when(function, for_each)


def _relation() -> tuple[AnyRow, Formula, Callable[[Callable[[RowTerm], Formula]], Formula]]:
    """A row with two ends, that it has them, and a way to say something of both."""
    ends = [terms.any_link(name) for name in ("one end", "the other end")]
    has_ends = [
        z3.And(terms.has_link(ROW.links, end.term), one_of(end.role, Role.END), STORE.has(end.id))
        for end in ends
    ]
    rows = [STORE.row(end.id) for end in ends]
    return AnyRow(ROW, ends), z3.And(has_ends), lambda says: z3.And(list(map(says, rows)))


@claim((Read,), "read policy")
def other_records_need_no_less() -> Iterator[Goal]:
    """A note needs both ends, an insight its latest version, a built-in view its version too."""
    (row, has_ends, of_both), now = _relation(), Number(NOW)
    is_shown = _when(lambda: not shipped.record_blocked(row, AnyRows(STORE), now), for_each=True)
    is_relation = one_of(ROW.type, RecordType.RELATION)
    may_note = z3.And(z3.Not(terms.is_forgotten(ROW)), of_both(lambda end: may_show(end, end)))
    yield Goal("a relation", [is_relation, has_ends], is_shown == may_note)
    yield Goal("any other", [z3.Not(is_relation)], is_shown == may_show(ROW, ROW))
    version = z3.Int("version")
    is_shown = _when(lambda: not shipped.candidate_blocked(row, Number(version), now), True)
    yield Goal("a candidate", [], is_shown == z3.And(may_show(ROW, ROW), version == ROW.version))
    is_shown = _when(lambda: not shipped.built_in_view_blocked(row, AnyRow(LATEST), now), True)
    is_fresh = z3.And(is_usable(ROW), consents(LATEST.consent, Use.DERIVE))
    yield Goal("a built-in view", [], is_shown == z3.And(may_show(ROW, LATEST), is_fresh))


def _may_share(row: RowTerm, latest: RowTerm) -> Formula:
    is_readable = z3.Or(may_show(row, latest), terms.is_only_cold(row, latest))
    return z3.And(is_readable, consents(latest.consent, Use.SHARE))


@claim((Read,), "read policy")
def exports_need_consent() -> Iterator[Goal]:
    """An export has text only with consent to `share`, and if nothing but cold blocks it."""
    (row, has_ends, of_both), rest = _relation(), (AnyRow(LATEST), AnyRows(STORE), Number(NOW))
    is_exported = _when(lambda: shipped.may_export(row, *rest), for_each=True)
    yield Goal("a note", [has_ends], is_exported == of_both(lambda end: _may_share(end, end)))
    is_exported = _when(lambda: shipped.may_export(AnyRow(ROW), *rest), for_each=True)
    yield Goal("any other text", [], is_exported == _may_share(ROW, LATEST))


@claim((Read,), "read policy")
def hits_and_prompts_are_current() -> Iterator[Goal]:
    """A hit is findable and not replaced. In a prompt it is also readable and not overtaken."""
    is_unsearchable, now = z3.Bool("it has no searchable keys"), Number(NOW)
    row = AnyRow(ROW, fields=lambda: {"searchable": [] if decide(is_unsearchable) else None})
    is_hit = _when(lambda: shipped.may_be_hit(row, _Answer(row, row, now)))
    is_current = z3.And(may_find(ROW, ROW), z3.Not(terms.is_replaced(ROW)))
    yield Goal("a hit", [is_hit], z3.And(is_current, z3.Not(terms.is_unstated(ROW))))
    is_overtaken = terms.reached(ROW.overtaken_at, NOW)
    may_be_in = z3.And(is_current, may_show(ROW, ROW), z3.Not(is_overtaken))
    yield Goal("a prompt", [], _when(lambda: shipped.may_be_in_prompt(row, now)) == may_be_in)
