"""The knowledge graph of the reference MCP memory server: its entities and their relations."""

from collections.abc import Iterator
from typing import Any

from ...files.json_rows import Item
from ...models import arguments as check
from ...models.errors import InvalidInput, at
from ..report import Imported
from .found import Found, digest, member, type_of, without


def is_entity(item: Item) -> bool:
    value = item.value
    is_typed = "entityType" in value or type_of(value) == "entity"
    return is_typed and ("observations" in value or value.keys() <= {"type", "name", "entityType"})


def is_relation(item: Item) -> bool:
    return "relationType" in item.value and not item.value.keys().isdisjoint(("from", "to"))


def read_entity(item: Item, report: Imported) -> Iterator[Found]:
    """Each observation is a record, so that it can be found and forgotten by itself."""
    value = item.value
    with at(item.place):
        name, entity_type = _needed(value, "name"), member(value, "entityType", str)
        listed = member(value, "observations", list)
        observations = [check.text("each of 'observations'", each) for each in listed]
    said = [each for each in observations if each.strip()]
    report.without_text += len(observations) - len(said)
    beside = without(value, "type", "name", "entityType", "observations")
    beside |= {"entity": name, "entity_type": entity_type or None}
    for text in said or [entity_type]:  # Of an entity with no observations, that is all we know.
        yield _row(item, f"{name}: {text}" if text else name, digest(name, text), beside)


def read_relation(item: Item, report: Imported) -> Iterator[Found]:
    with at(item.place):
        start, relation, end = (_needed(item.value, key) for key in ("from", "relationType", "to"))
    beside = without(item.value, "type", "from", "relationType", "to")
    beside |= {"entity": start, "relation": relation, "other_entity": end}
    text = f"{start} {relation.replace('_', ' ')} {end}"
    yield _row(item, text, digest(start, relation, end), beside)


def _row(item: Item, text: str, fingerprint: str, beside: dict[str, Any]) -> Found:
    row = beside | {"id": f"mcp-{fingerprint}", "content": text}
    return Found(item._replace(value=row), origin={"source": "MCP memory server"})


def _needed(value: dict[str, Any], key: str) -> str:
    if not (text := member(value, key, str)):
        raise InvalidInput(f"this entity or relation has no {key!r}")
    return text
