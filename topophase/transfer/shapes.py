"""Whether a row is one that a write could have made. For rows from an export or a damaged file.

The catalogue takes this for granted, as it does well-formed arguments.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..fsm.memory.machines import CANDIDATE, OBSERVATION, VIEW
from ..memory.fields import TEXT_FIELDS
from ..memory.refs import stored_id
from ..models import arguments as check
from ..models.errors import InvalidInput, unknown
from ..models.instants import is_instant
from ..models.rows import TIMES, RecordType, Role, Row
from ..models.states import Kind, Phase, RelationType, Status, Tier

Check = Callable[[str, object], Any]


class _Shape(NamedTuple):
    """What a type of record may have. `needed` is the text field that it cannot do without."""

    statuses: tuple[Status, ...]
    roles: tuple[Role, ...]
    text: Mapping[str, Check]
    needed: str | None = None


_BUILT = (Role.SOURCE, Role.BASIS, Role.ECHO, Role.PREDECESSOR)
_SHAPES = {
    RecordType.OBSERVATION: _Shape(
        tuple(OBSERVATION.states),
        (*_BUILT, Role.QUOTE),
        {"content": check.content, "group": check.text, "position": check.count, **TEXT_FIELDS},
        needed="content",
    ),
    RecordType.VIEW: _Shape(
        tuple(VIEW.states),
        _BUILT,
        {
            "body": check.json_value,
            "loss": check.text,
            "thread": check.text,
            "metadata": check.json_object,
        },
        needed="body",
    ),
    RecordType.CANDIDATE: _Shape(
        tuple(CANDIDATE.states),
        (Role.MEMBER, Role.EVIDENCE, Role.COUNTEREVIDENCE, Role.REJECTED_BY),
        {
            **dict.fromkeys(["cue", "statement", "uncertainty"], check.text),
            "falsifiers": check.texts,
            "measurements": check.json_object,
        },
    ),
    RecordType.RELATION: _Shape((Status.LIVE,), (Role.END,), {"note": check.text}),
}


def checked_text(type: RecordType, fields: object) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise check.wrong_type("the text", "a JSON object", fields)
    checks = _SHAPES[type].text
    if strangers := fields.keys() - checks.keys():
        raise unknown(f"field of a {type}", min(strangers), list(checks))
    return {name: checks[name](name, value) for name, value in fields.items()}


def check_shape(row: Row) -> None:
    """Raises `InvalidInput`."""
    shape, fields = _SHAPES[row.type], checked_text(row.type, row.fields())
    is_observation = row.type == RecordType.OBSERVATION
    is_candidate = row.type == RecordType.CANDIDATE
    stored_id(row.id)
    check.json_object("label", row.labels())
    if is_observation or row.type == RecordType.RELATION:
        check.choice("kind", row.kind, Kind if is_observation else RelationType)
    elif row.kind or not is_candidate:
        check.label("kind", row.kind)
    needed = "statement" if row.phase == Phase.CRYSTALLIZED else shape.needed
    has_lost_text = row.withheld or row.forgotten or row.status == Status.STALE
    faults = {
        f"the status {row.status}": row.status not in shape.statuses,
        "links in those roles": any(link.role not in shape.roles for link in row.links),
        "other than two ends": row.type == RecordType.RELATION and len(row.links) != 2,
        "a label": row.label is not None and not is_observation,
        "a phase": not is_candidate and (row.stated or row.phase != Phase.DISPERSED),
        "an unstated insight": row.phase == Phase.CRYSTALLIZED and not row.stated,
        "a tier or a second version": not (is_observation or is_candidate)
        and (row.tier, row.version) != (Tier.HOT, 1),
        "that form or time": is_observation == (row.form is None or row.occurred_at is None),
        "a time outside the years 1 to 9999": not all(
            is_instant(getattr(row, name) or 0) for name in TIMES
        ),
        f"no {needed}": needed and not has_lost_text and fields.get(needed) is None,
        "text that is withheld": row.withheld and row.text is not None,
        "that mark of erasure": row.erased and (is_observation or is_candidate),
    }
    for fault, applies in faults.items():
        if applies:
            raise InvalidInput(f"a record of type {row.type} cannot have {fault}")
