"""Questions about the rows around a row, for both deciding and checking."""

from collections.abc import Collection, Iterable

from ..models.rows import Role, Row, Rows
from ..models.states import RelationType

_OPPOSING = (RelationType.CONTRADICTION, RelationType.POTENTIAL_FALSIFIER)


def existing(rows: Rows, ids: Iterable[str]) -> list[Row]:
    return [row for id in ids if (row := rows.latest(id)) is not None]


def referring(rows: Rows, ids: Iterable[str], roles: Collection[Role]) -> list[Row]:
    """The records that link to any of these ids in any of these roles, each once."""
    return existing(rows, dict.fromkeys(other for id in ids for other in rows.referrers(id, roles)))


def opponents(rows: Rows, id: str) -> set[str]:
    """The observations tied to this one as a contradiction or a potential falsifier."""
    return tied(rows, id, _OPPOSING)


def tied(rows: Rows, id: str, types: Collection[RelationType]) -> set[str]:
    return {
        other
        for relation in referring(rows, [id], [Role.END])
        if relation.kind in types and not relation.forgotten
        for other in relation.ids(Role.END) - {id}
    }


def successor(rows: Rows, id: str) -> Row | None:
    """The record that took over from this one, be it forgotten since."""
    return next(reversed(referring(rows, [id], [Role.PREDECESSOR])), None)


def same_statement(one: str | None, other: str | None) -> bool:
    if one is None or other is None:
        return False
    return "".join(one.casefold().split()) == "".join(other.casefold().split())


def restating(rows: Rows, statement: str | None, evidence: Collection[str]) -> list[Row]:
    """The candidates that say the same from overlapping evidence."""
    return [
        candidate
        for candidate in referring(rows, sorted(evidence), [Role.EVIDENCE])
        if same_statement(statement, candidate.fields().get("statement"))
    ]


def was_rejected(candidate: Row) -> bool:
    """The link, unlike the status, outlives forgetting."""
    return bool(candidate.linked(Role.REJECTED_BY))


def set_was_rejected(rows: Rows, role: Role, ids: frozenset[str]) -> bool:
    """Whether a rejected candidate had exactly these members, or exactly this evidence."""
    holders = referring(rows, sorted(ids)[:1], [role])
    return any(was_rejected(holder) and holder.ids(role) == ids for holder in holders)
