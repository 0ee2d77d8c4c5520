"""Turns the refs that a caller gave into links, through the precondition that their role has."""

from collections.abc import Iterable
from functools import reduce

from attrs import evolve

from ...fsm.guard import Precondition
from ...fsm.memory.facts import Facts, VersionFacts
from ...invariants.neighbours import existing, successor
from ...invariants.preconditions import (
    BUILD_ON,
    PIN_OR_WITHDRAW,
    QUOTE,
    TAKE_OVER,
    SourceFacts,
    SuccessorFacts,
)
from ...models.operations import Pointer
from ...models.rows import Link, RecordType, Role, Row
from ...models.states import Phase, Status, Use
from ..policy import consent_within
from .draft import Draft

_WITH_TEXT = (RecordType.OBSERVATION, RecordType.VIEW, RecordType.CANDIDATE)


def once(links: Iterable[Link]) -> tuple[Link, ...]:
    """Without repeats, in the same order."""
    return tuple(dict.fromkeys(links))


def recast(role: Role, links: Iterable[Link]) -> list[Link]:
    """Links to the same versions, in another role."""
    return [link._replace(role=role) for link in links]


def sources(draft: Draft, pointers: Iterable[Pointer]) -> tuple[Link, ...]:
    """A candidate can let go of what it rests on, so that is linked to as well."""
    links = []
    for pointer in pointers:
        row = draft.find(pointer.id, *_WITH_TEXT, version=pointer.version)
        unstated = row.type == RecordType.CANDIDATE and row.phase != Phase.CRYSTALLIZED
        ambiguous = pointer.version is None and row.version > 1
        links.append(_build_on(draft, Role.SOURCE, pointer, row, Use.DERIVE, ambiguous, unstated))
        links += recast(Role.BASIS, row.linked(Role.MEMBER))
        links += recast(Role.ECHO, row.linked(Role.COUNTEREVIDENCE))
    return once(links)


def members(draft: Draft, pointers: Iterable[Pointer], role: Role) -> tuple[Link, ...]:
    """Members or evidence. They are observations, and a bare id means the latest version."""
    links = []
    for pointer in pointers:
        row = _observation(draft, pointer)
        links.append(
            _build_on(draft, role, pointer, row, Use.ASSEMBLE, ambiguous=False, unstated=False)
        )
    return once(links)


def quotes(draft: Draft, pointers: Iterable[Pointer]) -> tuple[Link, ...]:
    links = []
    for pointer in pointers:
        row = draft.find(pointer.id, *_WITH_TEXT, version=pointer.version)
        traceable = row.type != RecordType.CANDIDATE or _still_holds_what_was_read(pointer, row)
        status = Status.FORGOTTEN if row.forgotten else row.status
        draft.require(QUOTE, VersionFacts(status, traceable), row.id)
        links.append(_link(Role.QUOTE, pointer, row))
        links += recast(Role.ECHO, row.linked(Role.MEMBER, Role.COUNTEREVIDENCE))
    return once(links)


def _still_holds_what_was_read(pointer: Pointer, candidate: Row) -> bool:
    """Dispersing and assembling again keep the version, so that alone does not tell."""
    if candidate.taken_back or not _is_latest(pointer, candidate):
        return False
    if pointer.members is not None:
        return pointer.members <= candidate.ids(Role.MEMBER)
    may_be_remade = candidate.was_dispersed and candidate.phase == Phase.ASSEMBLING
    return pointer.version is None or not may_be_remade


def counterevidence(draft: Draft, pointers: Iterable[Pointer]) -> tuple[Link, ...]:
    links = []
    for pointer in pointers:
        row = _observation(draft, pointer)
        draft.require(PIN_OR_WITHDRAW, Facts(row.status), row.id)
        links.append(_link(Role.COUNTEREVIDENCE, pointer, row))
    return once(links)


def predecessor(draft: Draft, id: str | None, type: RecordType) -> tuple[Link, ...]:
    if id is None:
        return ()
    row = draft.find(id, type)
    draft.require(TAKE_OVER, SuccessorFacts(successor(draft, id) is not None), id)
    return (Link(Role.PREDECESSOR, id, row.version),)


def latest_of(
    draft: Draft, pointer: Pointer, role: Role, precondition: Precondition[VersionFacts]
) -> Link:
    """A link to an observation that must be named at its latest version."""
    row = _observation(draft, pointer)
    draft.require(precondition, VersionFacts(row.status, _is_latest(pointer, row)), row.id)
    return _link(role, pointer, row)


def narrowed(draft: Draft, row: Row) -> Row:
    """The row with no more consent, and no wider a window, than what it is built on."""
    bases = existing(draft, row.ids(Role.SOURCE, Role.MEMBER))
    if not bases:
        return row
    starts = [each.valid_from for each in (row, *bases) if each.valid_from is not None]
    ends = [each.valid_to for each in (row, *bases) if each.valid_to is not None]
    return evolve(
        row,
        consent=reduce(consent_within, (base.consent for base in bases), row.consent),
        valid_from=max(starts, default=None),
        valid_to=min(ends, default=None),
    )


def _build_on(
    draft: Draft,
    role: Role,
    pointer: Pointer,
    row: Row,
    use: Use,
    ambiguous: bool,
    unstated: bool,
) -> Link:
    facts = SourceFacts(
        status=row.status,
        latest=_is_latest(pointer, row),
        ambiguous=ambiguous,
        unstated=unstated,
        consents=use in row.consent,
        in_window=row.in_window(draft.now),
    )
    draft.require(BUILD_ON, facts, row.id)
    return _link(role, pointer, row)


def _observation(draft: Draft, pointer: Pointer) -> Row:
    return draft.find(pointer.id, RecordType.OBSERVATION, version=pointer.version)


def _is_latest(pointer: Pointer, row: Row) -> bool:
    return pointer.version in (None, row.version)


def _link(role: Role, pointer: Pointer, row: Row) -> Link:
    return Link(role, row.id, pointer.version or row.version)
