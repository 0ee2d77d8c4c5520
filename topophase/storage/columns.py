"""A `Row` to and from the columns of `records` and `versions`."""

import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from ..models.errors import damaged
from ..models.rows import Link, RecordType, Row
from ..models.states import Form, Kind, Phase, RelationType, Status, Tier, Use
from .packing import pack, unpack

COLUMNS = (
    "id, version, type, kind, form, status, phase, tier, consent, recorded_at, touched_at, "
    "valid_from, valid_to, occurred_at, ended_at, has_views, stated, erased, links, text, "
    "packed, withheld, label, overtaken_at, has_successor, was_dispersed"
)
SCOPED_TABLES = (
    "records",
    "versions",
    "links",
    "audit",
    "vectors",
    "documents",
    "postings",
    "blocks",
)
PLACEHOLDERS = ", ".join("?" for _ in COLUMNS.split(","))

# The sorts of record that have a partial index. A query gets it by repeating the very condition.
# Inferences, and the views that nothing has replaced:
DERIVED = "(kind = 'system_inference' OR (type = 'view' AND NOT has_successor))"
# Every record with text that the word index lacks, and some others:
OUTSIDE_INDEX = (
    "(status != 'forgotten' AND (version > 1 OR text IS NOT NULL OR packed IS NOT NULL)"
    " AND (version > 1 OR tier = 'cold' OR status = 'invalidated'"
    " OR type = 'relation' OR type = 'candidate' OR (type = 'view' AND has_successor)"
    " OR consent NOT LIKE '%derive%retrieve%' OR text LIKE '%\"searchable\":%'))"
)
# Every record that may be readable but is not in the word index, and some others:
UNTAGGED = (
    "(text IS NOT NULL AND (type = 'relation' OR type = 'candidate'"
    " OR (type = 'view' AND has_successor) OR consent NOT LIKE '%derive%retrieve%'"
    " OR text LIKE '%\"searchable\":[]%'))"
)
# Most records are in none of the indexes below, so most writes do not pay for them.
USUAL_KIND = "observed_evidence"
UNUSUAL_KIND = f"kind != '{USUAL_KIND}'"
TIMED = "occurred_at IS NOT NULL AND tier != 'cold'"
TIMED_AND_COLD = "occurred_at IS NOT NULL AND tier = 'cold'"
RECORDED_APART = "(occurred_at IS NULL OR occurred_at != recorded_at)"

_KINDS = {"observation": frozenset(Kind), "relation": frozenset(RelationType)}
_LINKS = msgspec.json.Decoder(tuple[Link, ...])


def to_columns(row: Row, tier: Tier) -> tuple[Any, ...]:
    """The values for `COLUMNS`. A cold record's text is compressed, and goes in `packed`.

    `tier` is the record's present one, which an earlier version does not know.
    """
    links = msgspec.json.encode(row.links).decode() if row.links else None
    if row.text and tier == Tier.COLD:
        text, packed = None, pack(row.text)
    else:
        text, packed = row.text, None
    return (
        row.id, row.version, row.type, row.kind, row.form, row.status, row.phase, row.tier,
        _consent_column(row.consent), row.recorded_at, row.touched_at,
        row.valid_from, row.valid_to, row.occurred_at, row.ended_at,
        row.has_views, row.stated, row.erased, links, text, packed, row.withheld, row.label,
        row.overtaken_at, row.has_successor, row.was_dispersed,
    )  # fmt: skip


def from_columns(values: Sequence[Any]) -> Row:
    """The row that the values of `COLUMNS` hold. Raises `StorageError` if they are damaged."""
    id, version, type, kind, form, status, phase, tier, consent = values[:9]
    recorded_at, touched_at, valid_from, valid_to, occurred_at, ended_at = values[9:15]
    has_views, stated, erased, links, text, packed, withheld, label = values[15:23]
    overtaken_at, has_successor, was_dispersed = values[23:]
    try:
        if type in _KINDS and kind not in _KINDS[type]:
            raise ValueError
        type, form, status, phase, tier, consent = _states(type, form, status, phase, tier, consent)
        text = text if packed is None else unpack(packed)
        links = _LINKS.decode(links) if links else ()
        # By position, which takes half as long as by name.
        return Row(
            id, type, status, recorded_at, touched_at, text, version, kind, form, phase, tier,
            consent, valid_from, valid_to, occurred_at, ended_at, links,
            bool(has_views), bool(stated), bool(erased), bool(withheld), label,
            overtaken_at, bool(has_successor), bool(was_dispersed),
        )  # fmt: skip
    except (ValueError, TypeError, AttributeError, zlib.error, msgspec.DecodeError):
        raise damaged(id) from None


@cache
def _states(
    type: str, form: str | None, status: str, phase: str, tier: str, consent: str
) -> tuple[Any, ...]:
    """These columns as enums. Few combinations occur, so each is parsed only once."""
    return (
        RecordType(type),
        form and Form(form),
        Status(status),
        Phase(phase),
        Tier(tier),
        frozenset(map(Use, consent.split())),
    )


@cache
def _consent_column(consent: frozenset[Use]) -> str:
    return " ".join(sorted(consent))
