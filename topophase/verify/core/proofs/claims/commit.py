"""The commit asks the catalogue about all that a write could affect, and obeys the answer.

Each claim runs the shipped code on a write to one or two arbitrary records in an arbitrary store.
`for_each` carries that to a write of any size. `writes.py` builds on the formulas named `..._due`.
"""

# ruff: noqa: SLF001

import dis
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any
from unittest import mock

import z3

from .....invariants import checking
from .....invariants.catalogue import BY_SUBJECT, CATALOGUE, Predicate
from .....invariants.subjects import Linked, Prompt, Replaced, Step, Stored
from .....memory import commit
from .....memory.decide.draft import Draft
from .....memory.reading import context
from .....models import operations as ops
from .....models.errors import Refused
from .....models.states import Invariant
from .. import terms
from ..claim import Formula, Goal, Method, NotFollowedError, claim, predicates_on
from ..syntax import require_for_each
from ..terms import AFTER, BEFORE, NOW, RowTerm, Store
from ..tracing import Paths, built, decide, trace
from ..unknowns import AnyOperation, AnyRow, AnyRows, Name, Number, Unknown, Version, ask

WRITES = (Step, Stored, Linked, Replaced)
HOLDER, LINK, VERSION = terms.any_id("holder"), terms.any_link(), z3.Int("version")


def standing_fields() -> list[str]:
    """The fields that `_standing` returns just as they are."""
    steps = [each.opname for each in dis.get_instructions(checking._standing)]
    if any("JUMP" in step or ("CALL" in step and "INTRINSIC" not in step) for step in steps):
        raise NotFollowedError("_standing does more than list fields")
    fields: Any = SimpleNamespace(**{name: Unknown(name) for name in terms.FIELDS})
    listed: Any = checking._standing(fields)
    return [each.term for each in listed if type(each) is Unknown]


def is_altered(id: Formula) -> Formula:
    is_alike = terms.same(BEFORE.row(id), AFTER.row(id), standing_fields())
    return z3.And(BEFORE.has(id), z3.Not(is_alike))


def link_is_due() -> Formula:
    has_changed = z3.Or(AFTER.has_own(HOLDER), is_altered(LINK.id))
    return z3.And(AFTER.holds(HOLDER, LINK), AFTER.has(LINK.id), has_changed)


def version_is_due() -> Formula:
    before, after = BEFORE.row(HOLDER), AFTER.row(HOLDER)
    first = z3.If(terms.is_forgotten(after), 1, before.version)
    is_affected = z3.And(is_altered(HOLDER), first <= VERSION, after.version > VERSION)
    is_rewritten = z3.And(AFTER.has_own_earlier(HOLDER, VERSION), AFTER.has(HOLDER))
    return z3.Or(is_rewritten, z3.And(terms.is_observation(after), is_affected))


def step_is_due(id: Formula) -> Formula:
    return z3.Or(AFTER.has_own(id), z3.And(BEFORE.has(id), terms.is_to_be_forgotten(id)))


class _Standing(Unknown):
    """For the result of `_standing`, which would fork on every field of both rows."""

    def __init__(self, row: AnyRow, fields: list[str]) -> None:
        self.term, self.fields = row.term, fields

    def __eq__(self, other: Any) -> bool:
        return ask(terms.same, self.term, other.term, self.fields)


def _draft(ids: Sequence[Formula], with_version: bool = False) -> Any:
    """A write that may have changed each of these records, and an earlier version of the holder."""
    stand_ins: Any = (AnyOperation(HOLDER), AnyRows(BEFORE, [LINK], HOLDER), Number(NOW))
    draft: Any = Draft(*stand_ins)
    for id in ids:
        if ask(AFTER.has_own, id):
            draft.written[Name(id)] = AnyRow(built(Store.own, AFTER, id), [LINK])
    if with_version and ask(AFTER.has_own_earlier, HOLDER, VERSION):
        earlier = AnyRow(built(Store.own_earlier, AFTER, HOLDER, VERSION))
        draft.replaced[Name(HOLDER), Version(VERSION)] = earlier
    return draft


def _some_range(start: Any, stop: Any) -> list[Version]:
    """One arbitrary version stands for all those in the range."""
    return [version for version in [Version(VERSION)] if start <= version < stop]


def _asked(
    make: Callable[[], Any], matches: Callable[[Any, Any], Any], *unrelated: tuple[Any, str]
) -> Formula:
    """When `enforce` hands on the answer about a subject that matches.

    The `unrelated` checks are left out, since each would multiply the paths. What they find is only
    added to the rest.
    """
    fields, subjects = standing_fields(), list[Any]()

    def run() -> tuple[Any, list[Any]]:
        subjects.clear()
        draft = make()
        commit.enforce(draft.steps(), draft)
        return draft, list(subjects)

    with ExitStack() as stack:
        for module, name, stand_in in [
            (checking, "violations", lambda subject, id: [subject]),
            (checking, "refuse", lambda operation, found: subjects.extend(found)),
            (checking, "_standing", lambda row: _Standing(row, fields)),
            (checking, "range", _some_range),
            *((module, name, lambda *_, **__: ()) for module, name in unrelated),
        ]:
            stack.enter_context(mock.patch.object(module, name, stand_in, create=name == "range"))
        paths = trace(run, for_each=True)
    return paths.where(lambda end: z3.Or([matches(each, end[0]) for each in end[1]]))


def _is(row: AnyRow, expected: RowTerm) -> Formula:
    return z3.And(row.term.term == expected.term, row.term.id == expected.id)


@claim(WRITES, "commit", keeps=predicates_on(Step))
def written_rows_are_asked() -> Iterator[Goal]:
    """Each row that a write changes, and each target of a forget, is put to the catalogue."""
    before, after = BEFORE.row(HOLDER), AFTER.row(HOLDER)

    def is_step(it: Any, draft: Any) -> Formula:
        if type(it) is not Step:
            return False
        step: Any = it
        is_whole = step.operation is draft.operation and step.now is draft.now
        is_whole &= step.taken == () or any(step.taken is each for each in draft.taken.values())
        old = z3.And(BEFORE.has(HOLDER), _is(step.before, before)) if step.before else None
        is_before = z3.Not(BEFORE.has(HOLDER)) if old is None else old
        return z3.And(is_whole and step.rows is draft, is_before, _is(step.after, after))

    def is_row(it: Any, draft: Any) -> Formula:
        stored: Any = it
        return type(it) is Stored and stored.rows is draft and _is(stored.row, after)

    unrelated = (checking, "_of_versions"), (checking, "_of_links")
    steps, rows = (_asked(lambda: _draft([HOLDER]), each, *unrelated) for each in (is_step, is_row))
    yield Goal("steps", [step_is_due(HOLDER)], steps)
    yield Goal("rows", [AFTER.has_own(HOLDER)], rows)


@claim(WRITES, "commit")
def affected_links_are_asked() -> Iterator[Goal]:
    """A link is asked about again if its holder was written, or its target's standing changed."""
    holder, target = AFTER.row(HOLDER), AFTER.row(LINK.id)

    def is_link(it: Any, draft: Any) -> Formula:
        link: Any = it
        if type(it) is not Linked or link.link.term is not LINK.term:
            return False
        return z3.And(built(_is, link.holder, holder), built(_is, link.target, target))

    unrelated = (checking, "_of_versions"), (commit, "_of_spared")
    asked = _asked(lambda: _draft([HOLDER, LINK.id]), is_link, *unrelated)
    yield Goal("from a written row", [link_is_due(), AFTER.has_own(HOLDER)], asked)
    yield Goal("to a written row", [link_is_due(), z3.Not(AFTER.has_own(HOLDER))], asked)


def offered_version() -> RowTerm:
    """The earlier version as the catalogue is given it: the latest, if it is missing."""
    is_there, latest = AFTER.has_earlier(HOLDER, VERSION), AFTER.row(HOLDER)
    term = z3.If(is_there, AFTER.earlier(HOLDER, VERSION).term, latest.term)
    return RowTerm(term, id=HOLDER, version=z3.If(is_there, VERSION, latest.version))


@claim(WRITES, "commit")
def affected_versions_are_asked() -> Iterator[Goal]:
    """So is an earlier version that is new or rewritten, and every one of a forgotten record."""
    earlier, latest = offered_version(), AFTER.row(HOLDER)

    def is_version(it: Any, draft: Any) -> Formula:
        pair: Any = it
        return type(it) is Replaced and z3.And(_is(pair.earlier, earlier), _is(pair.latest, latest))

    unrelated = (checking, "_of_links"), (commit, "_of_spared")
    asked = _asked(lambda: _draft([HOLDER], with_version=True), is_version, *unrelated)
    is_rewritten = AFTER.has_own_earlier(HOLDER, VERSION)
    yield Goal("rewritten", [version_is_due(), is_rewritten], asked)
    yield Goal("left as it was", [version_is_due(), z3.Not(is_rewritten)], asked)


def _saying_no(subject: type, culprit: Predicate, asked: list[Any]) -> Any:
    """For a while, this one predicate says no to everything, and the others say yes."""

    def no(it: Any) -> bool:
        asked.append(it)
        return False

    spies = [(id, no if each is culprit else lambda it: True) for id, each in BY_SUBJECT[subject]]
    return mock.patch.dict(BY_SUBJECT, {subject: spies})


def _is_refused(call: Callable[[], object]) -> bool:
    try:
        call()
    except Refused:
        return True
    return False


@claim(WRITES, "commit", Method.ENUMERATION)
def any_objection_refuses() -> Iterator[str]:
    """Whichever predicate of the catalogue says no, the answer is a refusal."""
    for function in (checking.violations, checking.first, checking.refuse):
        require_for_each(function.__code__, vars(checking))

    def ask_about(subject: type) -> None:
        # Nothing can be read of these, so only the predicates can sway the answer.
        name: Any = Unknown()
        checking.refuse(name, checking.violations(object.__new__(subject), name))

    for check in (check for entry in CATALOGUE for check in entry.checks):
        with _saying_no(check.subject, check.predicate, []):
            if not _is_refused(lambda: ask_about(check.subject)):  # noqa: B023
                yield check.predicate.__name__


class _Recorder(Unknown):
    """A transaction that lists the rows put into it."""

    def __init__(self) -> None:
        self.latest: list[AnyRow] = []
        self.earlier: list[AnyRow] = []
        self.put, self.put_earlier = self.latest.append, self.earlier.append
        self.log = self.mark_erasure_pending = lambda *_: None


def _committed() -> Paths[tuple[bool, bool, Any]]:
    """Whether the draft was checked first, whether it passed, and what was put."""
    checked: list[tuple[Any, ...]] = []
    transactions: list[Any] = []
    passes = z3.Bool("the draft passes")
    refusal = Refused("write", Invariant.FORGET, "a predicate says no")

    def enforce(steps: list[Step], draft: Draft) -> None:
        is_untouched = not (transactions[-1].latest or transactions[-1].earlier)
        checked.append((is_untouched, id(draft), *(id(step.after) for step in steps)))
        if not decide(passes):
            raise refusal.with_traceback(None)

    def run() -> tuple[bool, bool, Any]:
        checked.clear()
        transactions.append(_Recorder())
        draft = _draft([HOLDER, LINK.id], with_version=True)
        expected = (True, id(draft), *map(id, draft.written.values()))
        _is_refused(lambda: commit.commit(draft, transactions[-1]))
        return checked == [expected], decide(passes), transactions[-1]

    # The index, the receipt and the audit line hold no rows.
    with (
        mock.patch.multiple(
            commit, enforce=enforce, update_index=lambda *_: None, changed=lambda _: ()
        ),
        mock.patch.multiple(ops, named_ids=lambda _: ()),
    ):
        return trace(run, for_each=True)


@claim(WRITES, "commit")
def only_what_passed_is_stored() -> Iterator[Goal]:
    """A commit checks first. Then it stores nothing if refused, and else all that it checked."""
    paths, written = _committed(), AFTER.own(HOLDER)
    rewritten = AFTER.own_earlier(HOLDER, VERSION)

    def has_all(put: Any) -> Formula:
        has_row = z3.Or([_is(row, written) for row in put.latest])
        has_version = z3.Or([_is(row, rewritten) for row in put.earlier])
        is_drafted = [z3.Or(_is(row, written), _is(row, AFTER.own(LINK.id))) for row in put.latest]
        return z3.And(
            has_row,
            has_version == AFTER.has_own_earlier(HOLDER, VERSION),
            *is_drafted,
            *(_is(row, rewritten) for row in put.earlier),
        )

    passes = paths.where(lambda end: end[1])
    is_empty = paths.where(lambda end: not (end[2].latest or end[2].earlier))
    yield Goal("checks first", [], paths.where(lambda end: end[0]))
    yield Goal("refused", [z3.Not(passes)], is_empty)
    yield Goal("passed", [passes, AFTER.has_own(HOLDER)], paths.where(lambda end: has_all(end[2])))


@claim(
    Invariant.STALENESS,
    "contexts",
    Method.ENUMERATION,
    keeps=predicates_on(Prompt, Invariant.STALENESS),
)
def contexts_are_asked() -> Iterator[str]:
    """A context is put to the predicates on staleness, and is refused if any says no."""
    require_for_each(context.enforce.__code__, vars(context))
    for predicate in predicates_on(Prompt, Invariant.STALENESS):
        # Nothing can be read of these, so the answer is the same for every page.
        reader: Any = SimpleNamespace(rows=Unknown(), now=Unknown())
        outline: Any = Unknown()
        page, asked = context.Page(reader, None), list[Any]()
        vars(page)["_written"] = SimpleNamespace(outline=outline, lines=[], shown={})
        with _saying_no(Prompt, predicate, asked):
            is_refused = _is_refused(page.context)
        parts = [(id(each.lines), id(each.rows), id(each.now)) for each in asked]
        if not is_refused or parts != [(id(outline), id(reader.rows), id(reader.now))]:
            yield predicate.__name__
