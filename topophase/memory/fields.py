"""The keyword fields of `observe` and its kin, and the operations that they make."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any, Literal, TypeAlias, TypedDict

from attrs import evolve

from ..models import arguments as check
from ..models import operations as ops
from ..models.errors import InvalidInput, at, unknown
from ..models.instants import instant
from ..models.records import Hit, Record
from ..models.states import ALL_USES, Form, Kind, RelationType, Tier
from .refs import pointers, stored_id

Id: TypeAlias = str | Record | Hit
RefLike: TypeAlias = Id | tuple[str, int]
Instant: TypeAlias = datetime | str
Content: TypeAlias = str | Mapping[str, Any]
Uses: TypeAlias = Iterable[str] | Literal["all"]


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
    kind: str | None
    form: str | None
    consent: Uses | None
    derived_from: Iterable[RefLike] | None
    key: str | None
    replaces: Id | None
    label: Mapping[str, Any] | None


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
_TIMES = ("occurred_at", "ended_at", "valid_from", "valid_to")
_FIXED = {
    "kind": "observe it anew",
    "form": "observe it anew",
    "derived_from": "observe it anew",
    "replaces": "observe it anew",
    "key": "observe it anew",
    "label": "observe it anew",
    "consent": "use withdraw",
    "tier": "use move",
}


def text_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: None if value is None else TEXT_FIELDS[name](name, value)
        for name, value in fields.items()
        if name in TEXT_FIELDS
    }


def observation(
    id: str, content: object, tier: object, fields: Mapping[str, Any], zone: tzinfo | None
) -> ops.Observe:
    _known(fields, list(ObservationFields.__annotations__))
    given = {name: value for name, value in fields.items() if value is not None}
    kind = check.choice("kind", given.get("kind", Kind.OBSERVED_EVIDENCE), Kind)
    derived_from = pointers("derived_from", given.get("derived_from"))
    if derived_from and kind != Kind.SYSTEM_INFERENCE:
        raise InvalidInput("derived_from is for a system_inference; repeated text goes in quotes")
    replaces = stored_id(given["replaces"], "replaces") if "replaces" in given else None
    if replaces and not derived_from:
        raise InvalidInput("replaces is for an inference that is drawn again; else use update")
    inferred = Form.TEXT if isinstance(content, str) else Form.STRUCTURED
    return ops.Observe(
        id,
        {"content": check.content("content", content), **text_fields(given)},
        kind=kind,
        form=check.choice("form", given.get("form", inferred), Form),
        times=_times(given, zone),
        consent=check.uses("consent", given["consent"]) if "consent" in given else ALL_USES,
        tier=check.choice("tier", tier, Tier),
        derived_from=derived_from,
        quotes=pointers("quotes", given.get("quotes")),
        replaces=replaces,
        label=check.json_object("label", given["label"]) if "label" in given else None,
    )


def succession(
    id: str, new: ops.Observe, at: int | None, version: int | None, fields: Mapping[str, Any]
) -> ops.Update:
    if fields.get("valid_from") is not None or new.replaces:
        raise InvalidInput("an update cannot give valid_from or replaces; they are `at` and `id`")
    cleared = {name: None for name in TEXT_FIELDS if name in fields and fields[name] is None}
    successor = evolve(new, text={**new.text, **cleared})
    return ops.Update(id, successor, at, version, keeps_kind=fields.get("kind") is None)


def group(id: str, items: object, now: int, zone: tzinfo | None) -> list[ops.Observe | ops.Relate]:
    """Each item as an observation, and its tie to the first."""
    members = []
    for position, item in enumerate(check.items("items", items)):
        with at(f"items[{position}]"):
            if not isinstance(item, Mapping) or "content" not in item:
                raise InvalidInput("an item must be an object of `observe`'s arguments")
            fields = {check.text("a field's name", name): value for name, value in item.items()}
            own_id = stored_id(fields.pop("id", None) or f"{id}.{position}")
            content, tier = fields.pop("content"), fields.pop("tier", "hot")
            members.append(observation(own_id, content, tier, fields, zone))
    if not members:
        raise InvalidInput("items must hold at least one observation")
    times = [time for each in members if (time := each.times.get("occurred_at")) is not None]
    together = {"occurred_at": min(times, default=now)}
    first = ops.Pointer(members[0].id)
    return [
        *(
            evolve(
                each,
                text={**each.text, "group": id, "position": n},
                times={**together, **each.times},
            )
            for n, each in enumerate(members)
        ),
        *(
            ops.Relate(
                stored_id(f"{id}~{n}"), RelationType.SIMULTANEITY, first, ops.Pointer(each.id)
            )
            for n, each in enumerate(members[1:], 1)
        ),
    ]


def correction(
    id: str, content: object, version: object, fields: Mapping[str, Any], zone: tzinfo | None
) -> ops.Correct:
    for name, instead in _FIXED.items():
        if name in fields:
            raise InvalidInput(f"a correction cannot give {name}; {instead}")
    _known(fields, list(VersionFields.__annotations__))
    return ops.Correct(
        id,
        {"content": check.content("content", content), **text_fields(fields)},
        version=check.optional_count("version", version),
        times=_times(fields, zone),
        quotes=pointers("quotes", fields["quotes"]) if "quotes" in fields else None,
    )


def _known(fields: Iterable[str], names: list[str]) -> None:
    for name in fields:
        if name in ("group", "position"):
            raise InvalidInput(f"{name} is set by observe_group")
        if name not in names:
            raise unknown("field", name, names)


def _times(fields: Mapping[str, Any], zone: tzinfo | None) -> dict[str, int | None]:
    return {
        name: None if fields[name] is None else instant(name, fields[name], zone)
        for name in _TIMES
        if name in fields
    }
