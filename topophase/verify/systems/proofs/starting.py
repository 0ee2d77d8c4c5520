"""Makes a starting record from unknown numbers, as its own constructor would."""

from collections.abc import Callable
from typing import Annotated, Any

from ....fsm import records
from ....fsm.declared import Declared
from ....fsm.value_types import ValueType, type_of, values_of_type


def starter(declared: Declared, given: dict[str, Any], unknown: list[str]) -> Callable[[], Any]:
    """A function for the record, or for `None` if a validator says that it is no start."""
    limits = _limits_of_a_model(declared.record, unknown)
    like = {name: getattr(declared.starts[0], name) for name in unknown}

    def start() -> Any:
        try:
            if limits is None:
                return declared.new(**given)
            # pydantic's constructor is not written in Python, so CrossHair cannot follow it.
            record = declared.new(**given | like)
        except (ValueError, AssertionError):
            return None
        if not all(kind.allows(given[name]) for name, kind in limits.items()):
            return None
        return declared.replace(record, **{name: given[name] for name in unknown})

    return start


def _limits_of_a_model(kind: Any, names: list[str]) -> dict[str, ValueType] | None:
    """`None` unless it is a pydantic model that only checks these fields, and changes none."""
    if not records.is_pydantic(kind) or _runs_own_code(kind):
        return None
    found = {}
    for name in names:
        field = kind.model_fields.get(name)
        if not field or field.annotation not in (int, int | None):
            return None
        notes = [note for note in field.metadata if type(note).__name__ != "Strict"]
        if any(type(note).__module__ != "annotated_types" for note in notes):
            return None
        if notes and (limits := type_of(values_of_type(name, Annotated[int, *notes]))):
            found[name] = limits
    return found


def _runs_own_code(model: Any) -> bool:
    hooks = model.__pydantic_decorators__
    kinds = (
        hooks.field_validators,
        hooks.model_validators,
        hooks.validators,
        hooks.root_validators,
    )
    fields = model.model_fields.values()
    return bool(
        any(kinds)
        or model.__pydantic_post_init__
        or model.__pydantic_custom_init__
        or any(getattr(field, "default_factory_takes_validated_data", False) for field in fields)
        or any(hasattr(note, "func") for field in fields for note in field.metadata)
    )
