"""The reader looks at a row's text only when the read policy allows, and at no tier for a phase."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import z3

from .....invariants.subjects import Read
from .....memory import policy
from .....memory.reading import reader, views
from .....models.rows import Link, RecordType, Role
from .....models.states import Invariant, Phase
from .. import terms
from ..claim import Formula, Goal, NotFollowedError, claim
from ..syntax import words_in
from ..terms import AFTER, BEFORE, NOW, RowTerm, Store, one_of
from ..tracing import built, trace
from ..unknowns import AnyRow, AnyRows, Name, Number, ask
from .chains import STORE
from .commit import HOLDER, VERSION
from .independence import PHASE_DEPENDS_ON
from .reads import LATEST, ROW, Reasons, with_answers

# What `other_records_need_no_less` says of these is not needed here, only that they are obeyed.
_record_allowed = z3.Function("record_blocked is empty", terms.ROW, z3.BoolSort())
_insight_allowed = z3.Function("candidate_blocked is empty", terms.ROW, z3.IntSort(), z3.BoolSort())
_view_allowed = z3.Function("built_in_view_blocked is empty", terms.ROW, terms.ROW, z3.BoolSort())
_ENDS = (Link(Role.END, "a", 1), Link(Role.END, "b", 1))


def _nothing(*_: Any) -> Any:
    return None


def _no_times(row: Any, names: Any = ("recorded_at", "valid_from", "valid_to")) -> dict[str, None]:
    return dict.fromkeys(names)


@contextmanager
def _structure_left_out(referring: Callable[..., Any]) -> Iterator[None]:
    """A record's refs, times and kind are made without its text, and would multiply the paths."""
    for name in ("times", "_refs"):
        if words_in(vars(reader)[name]) & {"text", "fields", "key"}:
            raise NotFollowedError(f"{name} may read a row's text")
    with (
        with_answers(),
        mock.patch.multiple(reader, times=_no_times, referring=referring, _refs=lambda *_: ()),
        mock.patch.multiple(
            reader, moment=_nothing, successor=_nothing, Kind=_nothing, RelationType=_nothing
        ),
        mock.patch.multiple(
            policy,
            version_is_overtaken=_nothing,
            record_blocked=lambda row, *_: Reasons(built(_record_allowed, row.term.term)),
            candidate_blocked=lambda row, version, now: Reasons(
                built(_insight_allowed, row.term.term, version.term)
            ),
        ),
    ):
        yield


def _watched(looked_at: list[RowTerm]) -> dict[str, Any]:
    """Parts of a row, such that any look at its text is noted."""

    def look(row: AnyRow) -> None:
        looked_at.append(row.term)

    def fields(row: AnyRow) -> Callable[[], Any]:
        def decoded() -> Any:
            look(row)
            return defaultdict(str)

        return decoded

    structure = {"ids": lambda *_: (), "linked": lambda *_: _ENDS, "labels": dict}
    return {"text": property(look), "fields": property(fields), **structure}


def _reader(store: Store, **fixed: Any) -> Any:
    stand_ins: Any = AnyRows(store, **fixed), Number(NOW)
    return reader.Reader(*stand_ins)


@claim((Read,), "reader")
def blocked_text_is_not_read() -> Iterator[Goal]:
    """A record or built-in view has its text just when the policy gives no reason against it."""
    latest = STORE.row(HOLDER)

    def of_record() -> list[RowTerm]:
        looked_at: list[RowTerm] = []
        fixed = _watched(looked_at)
        _reader(STORE, **fixed).record(AnyRow(latest, **fixed), Number(VERSION))
        return looked_at

    with _structure_left_out(lambda *_: []):
        paths = trace(of_record)
    is_earlier = z3.And(terms.is_observation(latest), latest.version > VERSION)
    is_earlier = z3.And(is_earlier, STORE.has_earlier(HOLDER, VERSION))
    row = RowTerm(z3.If(is_earlier, STORE.earlier(HOLDER, VERSION).term, latest.term))
    is_candidate = one_of(latest.type, RecordType.CANDIDATE)
    other = z3.If(is_candidate, _insight_allowed(row.term, VERSION), _record_allowed(row.term))
    allowed = z3.If(terms.is_observation(latest), terms.may_show(row, latest), other)
    no_other = paths.where(lambda rows: z3.And([each.term == row.term for each in rows]))
    yield Goal("a record", [VERSION >= 1], z3.And(paths.where() == allowed, no_other))
    is_allowed = z3.And(ROW.has_views, _view_allowed(ROW.term, LATEST.term))
    yield Goal("a built-in view", [], _built_in_view_reads_text() == is_allowed)


def _built_in_view_reads_text() -> Formula:
    looked_at: list[Any] = []

    def run() -> bool:
        looked_at.clear()
        row, of_version = AnyRow(ROW, **_watched(looked_at)), vars(views)["_of_version"]
        of_version(_reader(STORE), row, AnyRow(LATEST), list(recipes))
        return bool(looked_at)

    def blocked(row: AnyRow, latest: AnyRow, now: Number) -> Reasons:
        return Reasons(built(_view_allowed, row.term.term, latest.term.term))

    recipes = {kind: views.Recipe("", lambda *_: looked_at.append(ROW)) for kind in views.RECIPES}
    with mock.patch.multiple(
        views, RECIPES=recipes, built_in_view_blocked=blocked, times=_no_times
    ):
        return trace(run).where()


@claim(Invariant.INDEPENDENCE, "reader", only_for="an observation that up to two records hold")
def a_derived_phase_ignores_tiers() -> Iterator[Goal]:
    """An observation's phase depends only on fields that a tier operation keeps."""
    ids = [terms.any_id(name) for name in ("one holder", "another holder")]

    def holders(rows: AnyRows, *_: Any) -> list[AnyRow | None]:
        return [rows.latest(Name(id)) for id in ids if ask(BEFORE.has, id)]

    def run() -> Phase:
        row = AnyRow(built(Store.row, BEFORE, HOLDER), **_watched([]), form=None)
        return Phase(str(_reader(BEFORE).observation(row).phase))

    with _structure_left_out(holders):
        paths = trace(run)
    rows = [(BEFORE.row(id), AFTER.row(id)) for id in (HOLDER, *ids)]
    swaps = [(old.term, new.term) for old, new in rows]
    has_phase = [paths.where(phase.__eq__) for phase in Phase]
    yield Goal(
        "any tiers",
        [terms.same(old, new, PHASE_DEPENDS_ON) for old, new in rows],
        z3.And([each == z3.substitute(each, *swaps) for each in has_phase]),
    )
