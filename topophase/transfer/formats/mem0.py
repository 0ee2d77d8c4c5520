"""A memory from mem0's `get_all`, `search` or `add`, and the relations of its graph."""

from collections.abc import Iterator

from ...files.json_rows import Item
from ...models.errors import at
from ..report import Imported, drop, warn
from .found import Found, member, without

_BESIDE = frozenset({"hash", "user_id", "agent_id", "run_id", "event", "created_at", "score"})


def is_memory(item: Item) -> bool:
    value = item.value
    is_listed = item.list_key in ("results", "memories")
    return "memory" in value and (is_listed or "id" in value or not _BESIDE.isdisjoint(value))


def is_relation(item: Item) -> bool:
    return item.list_key == "relations" and {"source", "relationship"} <= item.value.keys()


def read_memory(item: Item, report: Imported) -> Iterator[Found]:
    value = item.value
    with at(item.place):
        text, role = member(value, "memory", str), member(value, "role", str)
        speaker = member(value, "actor_id", str) or role
        metadata = member(value, "metadata", dict)
    if value.get("event") == "DELETE":
        drop(report, "deleted memories")
        warn(
            report, "mem0 has deleted some memories; an import removes nothing, so forget any here"
        )
        return
    if not text.strip():
        report.without_text += 1
        return
    # A score is of one search. An old text would outlive the forgetting of its own record.
    row = without(value, "memory", "role", "score", "previous_memory", "metadata")
    row["content"] = text
    if speaker:
        row["speaker"] = speaker
    if role:
        metadata = {"role": role} | metadata
    if role == "user":
        row["kind"] = "user_self_report"
    if metadata:
        row["metadata"] = metadata
    yield Found(
        item._replace(value=row), origin={"source": "mem0"}, on_change="correct", is_private=True
    )


def read_relation(item: Item, report: Imported) -> Iterator[Found]:
    """It does not say whose it is, and it was drawn from the same messages as the memories."""
    drop(report, "graph relations")
    return iter(())
