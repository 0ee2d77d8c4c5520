"""Predicates that are too intricate to trace, each compared with a plain rule on small cases.

That these predicates hold is proved for any size, since a commit or a context is refused if one
does not. Only the check of what they mean is bounded, and the output says so.
"""

from collections.abc import Collection, Iterator
from itertools import permutations, product
from typing import Any

from attrs import evolve

from .....fsm.memory.machines import MACHINES, OBSERVATION, VIEW
from .....invariants import of_prompts, of_steps
from .....invariants.subjects import Line, Prompt, Step, Taken
from .....memory.reading.context import Page
from .....memory.reading.entries import Entry
from .....memory.reading.reader import Reader
from .....models import operations as ops
from .....models.rows import Link, RecordType, Role, Row, as_text
from .....models.states import Invariant, Kind, RelationType, Status
from ..claim import Method, claim
from ..terms import MAY_HOLD_TEXT


class Scope:
    """A few rows that read like `Rows`."""

    def __init__(self, *rows: Row) -> None:
        self._rows = {row.id: row for row in rows}

    def latest(self, id: str) -> Row | None:
        return self._rows.get(id)

    def earlier(self, id: str, version: int) -> Row | None:
        return None

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        rows = self._rows.values()
        return [row.id for row in rows if any(to == id and r in roles for r, to, _ in row.links)]

    def ids(self) -> list[str]:
        return list(self._rows)


def _row(id: str, *links: tuple[Role, str], **more: Any) -> Row:
    row = Row(id, RecordType.OBSERVATION, Status.CURRENT, 0, 0, as_text({"content": f"<{id}>"}))
    linked = tuple(Link(role, to, 1) for role, to in links)
    return evolve(evolve(row, kind=Kind.OBSERVED_EVIDENCE, occurred_at=0, links=linked), **more)


@claim(
    Invariant.FORGET,
    "links",
    Method.ENUMERATION,
    explains=[of_steps.named_sources_are_linked],
    only_for="a write that names up to four records in one role",
)
def what_is_named_is_linked() -> Iterator[object]:
    """A write passes only if it links to every record that the caller named."""
    for count in range(1, 5):
        ids = "abcd"[:count]
        named = tuple(map(ops.Pointer, ids))
        insight = ops.Crystallize("r", "", "", ())
        cases: list[tuple[ops.Operation, Role]] = [
            (ops.Observe("r", {}, derived_from=named), Role.SOURCE),
            (ops.Observe("r", {}, quotes=named), Role.QUOTE),
            (ops.Update("old", ops.Observe("r", {}, derived_from=named)), Role.SOURCE),
            (ops.Update("old", ops.Observe("r", {}, quotes=named)), Role.QUOTE),
            (ops.Correct("r", {}, quotes=named), Role.QUOTE),
            (ops.Derive("r", "summary", {}, named), Role.SOURCE),
            (ops.Assemble("r", named), Role.MEMBER),
            (evolve(insight, evidence=named), Role.EVIDENCE),
            (evolve(insight, counterevidence=named), Role.COUNTEREVIDENCE),
        ]
        if count == 2:
            cases.append((ops.Relate("r", RelationType.CUE, named[0], named[1]), Role.END))
        for (operation, role), missing in product(cases, [None, *ids]):
            row = _row("r", *((role, id) for id in ids if id != missing))
            step = Step(operation, 0, None, row, (), Scope(row))
            if of_steps.named_sources_are_linked(step) != (missing is None):
                yield operation, missing


@claim(
    Invariant.FORGET,
    "links",
    Method.ENUMERATION,
    explains=[of_steps.trails_are_laid],
    only_for="a record with two links, to a candidate with one",
)
def what_is_behind_a_candidate_is_linked() -> Iterator[object]:
    """What is made from a candidate, or quotes it, passes only with a link to what is behind it."""
    for uses, holds, trail in product(Role, Role, [None, *Role]):
        row = _row("r", (uses, "c"), *([(trail, "m")] if trail else []))
        scope = Scope(row, _row("c", (holds, "m")), _row("m"))
        is_needed = uses in (Role.SOURCE, Role.QUOTE)
        is_needed &= holds in (Role.MEMBER, Role.COUNTEREVIDENCE)
        passes = of_steps.trails_are_laid(Step(ops.Observe("r", {}), 0, None, row, (), scope))
        if passes != (not is_needed or trail in MAY_HOLD_TEXT):
            yield uses, holds, trail


@claim(
    Invariant.TRANSITION,
    "writes",
    Method.ENUMERATION,
    explains=[of_steps.changes_are_declared_edges],
    only_for="a write that changes one state of a record, and takes at most one edge",
)
def a_change_needs_its_edge() -> Iterator[object]:
    """A write that changes a status, phase or tier passes only if it took that very edge."""
    statuses = {OBSERVATION: RecordType.OBSERVATION, VIEW: RecordType.VIEW}
    edges = [Taken("r", m.name, e.source, e.event, e.target) for m in MACHINES for e in m.edges]
    for table in MACHINES:
        field = table.name.split()[-1]
        row = _row("r", type=statuses.get(table, RecordType.CANDIDATE))
        for (old, new), edge in product(permutations(table.states, 2), [None, *edges]):
            before, after = evolve(row, **{field: old}), evolve(row, **{field: new})
            step = Step(ops.Forget("r"), 0, before, after, [edge] if edge else [], Scope(after))
            is_it = edge is not None and (edge.machine, edge.source, edge.target) == (
                table.name,
                old,
                new,
            )
            if of_steps.changes_are_declared_edges(step) != is_it:
                yield table.name, old, new, edge


@claim(
    Invariant.STALENESS,
    "contexts",
    Method.ENUMERATION,
    explains=[of_prompts.old_turn_follows_new_fact],
    only_for="a turn with one fact, which is corrected or updated once",
)
def an_old_turn_needs_its_mark() -> Iterator[object]:
    """A turn whose fact has changed passes only marked, and after what holds now."""
    fact = _row("fact", (Role.SOURCE, "turn"), kind=Kind.SYSTEM_INFERENCE)
    successor = _row("new", (Role.PREDECESSOR, "fact"))
    histories = {
        None: [fact],
        "fact": [evolve(fact, version=2)],
        "new": [evolve(fact, valid_to=1, has_successor=True), successor],
    }
    for (current, rows), is_marked in product(histories.items(), [False, True]):
        turn, other = Line("turn", is_marked, (), False), Line(current or "fact", False, (), False)
        against = other._replace(against=("turn",))
        for lines in ([turn], [turn, other], [other, turn], [against]):
            prompt = Prompt(lines, Scope(_row("turn"), *rows), now=1)
            is_in_order = is_marked and lines == [other, turn]
            if of_prompts.old_turn_follows_new_fact(prompt) != (current is None or is_in_order):
                yield current, lines


@claim(
    Invariant.STALENESS,
    "contexts",
    Method.ENUMERATION,
    only_for="an entry with up to two replacements, and three records against it",
)
def a_context_is_checked_as_written() -> Iterator[object]:
    """The outline that a context is checked by has the records of its text, in order, and marks."""
    rows = [_row(id) for id in "abcdef"]
    for has_changed, replacements, against in product([False, True], range(3), range(4)):
        earlier = tuple(Entry(row, (), 0) for row in rows[4 : 4 + replacements])
        page = Page(Reader(Scope(*rows), 0), None)
        page.add(Entry(rows[0], tuple(rows[1 : 1 + against]), 0, has_changed, earlier), 10_000)
        written = [
            ("".join(row.id for row in rows if f"<{row.id}>" in line), "since changed" in line)
            for line in page.text.splitlines()
        ]
        outlined = [
            each
            for line in vars(page)["_written"].outline
            for each in [(line.id, line.is_marked), *((id, False) for id in line.against)]
        ]
        if written != outlined:
            yield written
