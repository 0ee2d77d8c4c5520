"""The keyword fields of `observe`, `update` and `correct`, and how each one is checked."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any, Literal, TypeAlias, TypedDict

from ..models import arguments as check
from ..models.errors import InvalidInput, unknown
from ..models.instants import optional_instant
from ..models.rows import GIVEN_TIMES
from ..models.states import FormLike, KindLike, UseLike
from .refs import Id, RefLike

Instant: TypeAlias = datetime | str
Content: TypeAlias = str | Mapping[str, Any]
Uses: TypeAlias = Iterable[UseLike] | Literal["all"]


class VersionFields(TypedDict, total=False):
    """What each version has, and so what a correction may give."""

    speaker: str | None
    observer: str | None
    source: str | None
    material: Mapping[str, str] | None
    confidence: float | None
    uncertainty: str | None
    alternatives: Sequence[Any] | None
    thread: str | None
    metadata: Mapping[str, Any] | None
    searchable: Iterable[str] | None
    occurred_at: Instant | None
    ended_at: Instant | None
    valid_from: Instant | None
    valid_to: Instant | None
    quotes: Iterable[RefLike] | None


class ObservationFields(VersionFields, total=False):
    """Those too that are fixed when the first version is written."""

    kind: KindLike | None
    form: FormLike | None
    consent: Uses | None
    derived_from: Iterable[RefLike] | None
    key: str | None
    replaces: Id | None
    label: Mapping[str, Any] | None


VERSION_FIELDS = tuple(VersionFields.__annotations__)
OBSERVATION_FIELDS = tuple(ObservationFields.__annotations__)


def _material(name: str, value: object) -> Any:
    material = check.json_object(name, value)
    keys = {"locator", "media_type", "sha256"}
    if material.keys() != keys or not all(isinstance(v, str) and v for v in material.values()):
        raise InvalidInput(f"{name} must have a locator, a media_type and a sha256, and no more")
    if not re.fullmatch(r"[0-9a-fA-F]{64}", material["sha256"]):
        raise InvalidInput(f"the sha256 of {name} must be 64 hexadecimal digits")
    if material["locator"].lower().startswith("data:"):
        raise InvalidInput(f"the locator of {name} must point at the bytes, not hold them")
    return material


# The fields that are part of a row's text, and so are withheld and erased with the content.
TEXT_FIELDS: dict[str, Callable[[str, object], Any]] = {
    "speaker": check.text,
    "observer": check.text,
    "source": check.text,
    "material": _material,
    "confidence": check.share,
    "uncertainty": check.text,
    "alternatives": lambda name, value: check.json_value(name, check.items(name, value)),
    "thread": check.text,
    "metadata": check.json_object,
    "key": check.text,
    "searchable": check.texts,
}


def text_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those of these fields that are text, checked. `None`, which clears a field, is kept."""
    return {
        name: None if value is None else TEXT_FIELDS[name](name, value)
        for name, value in fields.items()
        if name in TEXT_FIELDS
    }


def time_fields(fields: Mapping[str, Any], zone: tzinfo | None) -> dict[str, int | None]:
    """Those of these fields that are times, as instants. `None` is kept."""
    return {
        name: optional_instant(name, fields[name], zone) for name in GIVEN_TIMES if name in fields
    }


def require_known(given: Iterable[str], known: Sequence[str]) -> None:
    for name in given:
        if name in ("group", "position"):
            raise InvalidInput(f"{name} is set by observe_group")
        if name not in known:
            raise unknown("field", check.text("a field's name", name), known)
