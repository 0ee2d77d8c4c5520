"""The export format: a header, a line for each version of each record, and a count.

A record's latest version comes first, and its earlier ones follow. The fields are spelt out, and
not taken from `Row`, so that a change to `Row` cannot change the format unnoticed.
"""

from typing import Annotated, Any

import msgspec

from .rows import Link, RecordType
from .states import Form, Phase, Status, Tier, Use

HEADER_KEY = "topophase_export"
FORMAT_VERSION = 1


class ExportLine(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """The fields of `Row`, with times as text."""

    id: str
    version: Annotated[int, msgspec.Meta(ge=1, le=2**62)]
    earlier: bool = False
    type: RecordType
    kind: str = ""
    form: Form | None = None
    text: dict[str, Any] | None
    withheld: bool = False
    status: Status
    phase: Phase = Phase.DISPERSED
    tier: Tier
    consent: list[Use]
    links: tuple[Link, ...] = ()
    recorded_at: str
    touched_at: str
    occurred_at: str | None = None
    ended_at: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    has_views: bool = False
    stated: bool = False
    erased: bool = False
    label: dict[str, Any] | None = None


ROW_FIELDS = [name for name in ExportLine.__struct_fields__ if name != "earlier"]
