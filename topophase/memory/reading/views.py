"""The views made from a record. Built-in ones, but for the vector, are computed when read."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from ...invariants.neighbours import referring
from ...models.errors import NotFound
from ...models.records import Ref, View
from ...models.rows import RecordType, Role, Row
from ...models.states import Blocked, Invariant, Status
from ..lookup import find
from ..policy import built_in_view_blocked
from ..text.records import plain, row_terms
from ..text.words import words
from ..view_ids import BuiltIn
from .reader import Reader, times

SUMMARY_LENGTH = 120


class Recipe(NamedTuple):
    """A kind of built-in view: what it leaves out, and how its body is made from the content."""

    loss: str
    body: Callable[[Any, Row, Reader], Any]


def _text(content: Any, row: Row, reader: Reader) -> str:
    return content if isinstance(content, str) else msgspec.json.encode(content).decode()


def _summary(content: Any, row: Row, reader: Reader) -> str:
    text = " ".join(_text(content, row, reader).split())
    return text if len(text) <= SUMMARY_LENGTH else text[: SUMMARY_LENGTH - 1] + "…"


def _graph(content: Any, row: Row, reader: Reader) -> dict[str, Any]:
    edges = [{"type": "derived_from", "to": link.id} for link in row.linked(Role.SOURCE)]
    edges += [{"type": "quotes", "to": link.id} for link in row.linked(Role.QUOTE)]
    for relation in referring(reader.rows, [row.id], [Role.END]):
        if not relation.forgotten:
            edges += [{"type": relation.kind, "to": id} for id in relation.ids(Role.END) - {row.id}]
    return {"node": row.id, "edges": edges}


def _tokens(content: Any, row: Row, reader: Reader) -> list[str]:
    return words(plain(content))


def _term_counts(content: Any, row: Row, reader: Reader) -> dict[str, int]:
    return dict(Counter(row_terms(row)))


def _vector(content: Any, row: Row, reader: Reader) -> list[float] | None:
    return reader.vector_of(row.id) if reader.vector_of else None


RECIPES = {
    "text": Recipe("provenance and timing", _text),
    "summary": Recipe(f"everything after {SUMMARY_LENGTH} characters", _summary),
    "tokens": Recipe("case, accents and punctuation", _tokens),
    "search_index": Recipe("word order and endings", _term_counts),
    "graph": Recipe("all content", _graph),
    "vector": Recipe("the wording", _vector),
}


def _kinds(reader: Reader) -> list[str]:
    return [kind for kind in RECIPES if kind != "vector" or reader.vector_of]


def built_in_views(reader: Reader, latest: Row, kind: str | None = None) -> list[View]:
    if latest.type != RecordType.OBSERVATION:
        return []
    kinds = [each for each in _kinds(reader) if kind in (None, each)]
    return [
        view for row in reader.versions(latest) for view in _of_version(reader, row, latest, kinds)
    ]


def built_in_view(reader: Reader, operation: str, wanted: BuiltIn) -> View:
    id, version = wanted.source
    latest = find(reader.rows, operation, id, RecordType.OBSERVATION, version=version)
    row = reader.rows.earlier(id, version) or latest
    if wanted.kind not in _kinds(reader) or not row.has_views:
        raise NotFound(operation, Invariant.IDENTITY, f"this scope has no view {wanted.id!r}")
    return _of_version(reader, row, latest, [wanted.kind])[0]


def views(reader: Reader, latest: Row, kind: str | None) -> list[View]:
    found = built_in_views(reader, latest, kind)
    for row in referring(reader.rows, [latest.id], [Role.SOURCE]):
        if row.type == RecordType.VIEW and kind in (None, row.kind):
            found.append(reader.view(row))
    return sorted(found, key=lambda view: dict(view.sources)[latest.id])


def _of_version(reader: Reader, row: Row, latest: Row, kinds: list[str]) -> list[View]:
    if not row.has_views:
        return []
    blocked = built_in_view_blocked(row, latest, reader.now)
    content = None if blocked else row.fields()["content"]
    source, shared = Ref(row.id, row.version), times(row)
    return [
        View(
            id=BuiltIn(source, kind).id,
            kind=kind,
            body=None if blocked else RECIPES[kind].body(content, row, reader),
            loss=None if blocked else RECIPES[kind].loss,
            status=Status.STALE if Blocked.STALE in blocked else Status.FRESH,
            blocked=blocked,
            sources=(source,),
            consent=latest.consent,
            **shared,
        )
        for kind in kinds
    ]
