"""A row whose text the other program has changed since an earlier export, under the same id.

A person can mend such a row in a file of their own, so there it is an error. No one can be asked to
edit an export, and one changed row must not keep out all the new ones.
"""

from datetime import UTC, datetime
from typing import Any, Literal

from ..files.dates import looks_like_time, read_time
from ..models.errors import Refused
from ..models.rows import RecordType, Row
from .differences import is_dated
from .entries import Entry
from .forgotten import time_gap
from .history import History
from .targets import Target

_NEVER = datetime.min.replace(tzinfo=UTC)


def revise(
    target: Target, entry: Entry, history: History
) -> Literal["corrected", "already there", "kept"] | None:
    """What was done, or `None` if the row is no revision and is to go the usual way."""
    versions = _versions(entry.arguments["id"], target)
    text, metadata = entry.arguments["content"], entry.arguments.get("metadata") or {}
    if not versions:
        return None
    if len(versions) == 1 and versions[0].fields()["content"] == text:
        # What mem0's `add` returns has no time, and a later list of the same memories has.
        return None if is_dated(versions[0]) else "already there"
    stored = _metadata(versions[-1])
    user = stored.get("user_id")
    if time_gap(entry, versions[0], history) or metadata.get("user_id", user) != user:
        return None  # It only has the same id.
    if any(version.fields()["content"] == text for version in versions):
        is_back = versions[-1].fields()["content"] != text and _updated(metadata) > _updated(stored)
        if not is_back:
            return "already there"
    # A correction by hand carries the metadata over, and it is not for an import to undo.
    is_by_hand = len(versions) > 1 and _metadata(versions[-2]) == stored
    if entry.on_change == "keep" or is_by_hand or _updated(metadata) < _updated(stored):
        return "kept"
    try:
        target.call(
            "correct", {"id": versions[-1].id, "content": text, "metadata": metadata or None}
        )
    except Refused:  # It has been withdrawn, say.
        return "kept"
    return "corrected"


def _versions(id: object, target: Target) -> list[Row]:
    """Oldest first. None unless an earlier write made an observation that still has its text."""
    if not isinstance(id, str) or not id.isprintable():
        return []
    with target.reading() as transaction:
        latest = transaction.latest(id)
        if latest is None or latest.type != RecordType.OBSERVATION:
            return []
        earlier = (transaction.earlier(id, number) for number in range(1, latest.version))
        versions = [*filter(None, earlier), latest]
    return versions if all("content" in version.fields() for version in versions) else []


def _metadata(row: Row) -> dict[str, Any]:
    return row.fields().get("metadata") or {}


def _updated(metadata: dict[str, Any]) -> datetime:
    value = metadata.get("updated_at")
    if not looks_like_time(value):
        return _NEVER
    time = read_time("updated_at", value, "ymd")
    return time if time.tzinfo else time.replace(tzinfo=UTC)
