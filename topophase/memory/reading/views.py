"""The views made from a record. Built-in ones, but for the vector, are computed when read."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from ...invariants.neighbours import referring
from ...models.errors import NotFound
from ...models.records import Ref, View
from ...models.rows import RecordType, Role, Row
from ...models.states import Blocked, Invariant, Status, Use
from ..lookup import find
from ..view_ids import BuiltIn
from ..words import plain, row_terms, words
from .reader import Reader, in_order, times

SUMMARY_LENGTH = 120


class Recipe(NamedTuple):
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


RECIPES = {
    "text": Recipe("provenance and timing", _text),
    "summary": Recipe(f"everything after {SUMMARY_LENGTH} characters", _summary),
    "tokens": Recipe("case, accents and punctuation", lambda content, *_: words(plain(content))),
    "search_index": Recipe(
        "word order and endings", lambda _, row, __: {**Counter(row_terms(row))}
    ),
    "graph": Recipe("all content", _graph),
    "vector": Recipe(
        "the wording", lambda _, row, reader: reader.vector_of and reader.vector_of(row.id)
    ),
}


def _kinds(reader: Reader) -> list[str]:
    return [kind for kind in RECIPES if kind != "vector" or reader.vector_of]


def built_in_views(reader: Reader, latest: Row, kind: str | None = None) -> list[View]:
    if latest.type != RecordType.OBSERVATION:
        return []
    kinds = [each for each in _kinds(reader) if kind in (None, each)]
    return [view for row in reader.versions(latest) for view in _of(reader, row, latest, kinds)]


def built_in_view(reader: Reader, operation: str, wanted: BuiltIn) -> View:
    id, version = wanted.source
    latest = find(reader.rows, operation, id, RecordType.OBSERVATION, version=version)
    row = reader.rows.earlier(id, version) or latest
    if wanted.kind not in _kinds(reader) or not row.has_views:
        raise NotFound(operation, Invariant.IDENTITY, f"this scope has no view {wanted.id!r}")
    return _of(reader, row, latest, [wanted.kind])[0]


def views(reader: Reader, latest: Row, kind: str | None) -> list[View]:
    found = built_in_views(reader, latest, kind)
    for row in referring(reader.rows, [latest.id], [Role.SOURCE]):
        if row.type == RecordType.VIEW and kind in (None, row.kind):
            found.append(reader.view(row))
    return sorted(found, key=lambda view: dict(view.sources)[latest.id])


def _of(reader: Reader, row: Row, latest: Row, kinds: list[str]) -> list[View]:
    if not row.has_views:
        return []
    fresh = row.usable and Use.DERIVE in latest.consent
    blocked = reader.access(row, latest).blocked
    blocked = blocked if fresh else in_order([*blocked, Blocked.STALE])
    content = None if blocked else row.fields()["content"]
    source, shared = Ref(row.id, row.version), times(row)
    return [
        View(
            id=BuiltIn(source, kind).id,
            kind=kind,
            body=None if blocked else RECIPES[kind].body(content, row, reader),
            loss=None if blocked else RECIPES[kind].loss,
            status=Status.FRESH if fresh else Status.STALE,
            blocked=blocked,
            sources=(source,),
            consent=latest.consent,
            **shared,
        )
        for kind in kinds
    ]
