"""What a class declares that no code has to name: defaults, options, validators and bases."""

import dataclasses
import types
import typing
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

import attrs

from ...fsm import records

_ATTRS_OPTIONS = {"eq": True, "init": True, "eq_key": None, "order_key": None, "on_setattr": None}
_DATACLASS_OPTIONS = {"compare": True, "init": True}
_PYDANTIC_OPTIONS = {"validation_alias": None, "validate_default": None}
_PYDANTIC_HOOKS = (
    *("field_validators", "model_validators", "validators", "root_validators"),
    *("computed_fields", "field_serializers", "model_serializers"),
)


def declared_by(kind: Any) -> dict[str, Any]:
    """By a name for people. Each is a value or a function, for a fingerprint to be taken of."""
    name = kind.__name__
    found: dict[str, Any] = {}
    if bases := [base.__name__ for base in kind.__bases__ if base is not object]:
        found[f"bases of {name}"] = bases
    if issubclass(kind, Enum):
        for member_name, member in kind.__members__.items():
            held = {key: each for key, each in vars(member).items() if not key.startswith("_")}
            if held or member_name != member.name:  # The second is an alias.
                found[f"member {name}.{member_name}"] = [member.name, held]
    if not records.is_record(kind):
        if "__match_args__" in vars(kind):
            found[f"{name}.__match_args__"] = kind.__match_args__
        return found
    fields = records.fields_of(kind)
    found[f"fields of {name}"] = list(fields)
    for field in fields.values():
        if isinstance(field.default, attrs.Factory):  # type: ignore[arg-type]
            found[f"default of {name}.{field.name}"] = ["made by", field.default.factory]
        elif field.default is not attrs.NOTHING:
            found[f"default of {name}.{field.name}"] = field.default
    for field_name, options in _field_options(kind):
        if options:
            found[f"options of {name}.{field_name}"] = options
    # attrs and dataclasses generate these, or not, as their options say.
    found[f"comparisons of {name}"] = [
        each for each in ("__eq__", "__lt__") if getattr(kind, each) is not getattr(object, each)
    ]
    if records.is_pydantic(kind):
        found[f"configuration of {name}"] = dict(sorted(kind.model_config.items()))
        for hooks in _PYDANTIC_HOOKS:
            for hook_name, hook in getattr(kind.__pydantic_decorators__, hooks).items():
                applies_to = list(getattr(hook.info, "fields", ()))
                found[f"{name}.{hook_name}"] = [
                    hook.func,
                    getattr(hook.info, "mode", None),
                    applies_to,
                ]
    return found


def _field_options(kind: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    if records.is_attrs(kind):
        yield from ((each.name, _unusual(each, _ATTRS_OPTIONS)) for each in attrs.fields(kind))
    elif dataclasses.is_dataclass(kind):
        for each in dataclasses.fields(kind):
            yield each.name, _unusual(each, _DATACLASS_OPTIONS)
    # Only pydantic acts on annotations. Its own dataclasses have these fields too.
    for name, field in getattr(kind, "__pydantic_fields__", {}).items():
        checks = {"type": annotation_parts(field.annotation), "checks": list(field.metadata)}
        yield name, checks | _unusual(field, _PYDANTIC_OPTIONS)


def _unusual(field: Any, usual: dict[str, Any]) -> dict[str, Any]:
    given = {name: getattr(field, name) for name in usual}
    found = {name: value for name, value in given.items() if value is not usual[name]}
    is_mapping = isinstance(field.metadata, Mapping)  # pydantic's is the list of its checks.
    return found | ({"metadata": field.metadata} if is_mapping and field.metadata else {})


def annotation_parts(annotation: Any) -> Any:
    """Taken apart, since each version of Python prints some annotations in its own way."""
    origin = typing.get_origin(annotation)
    if origin is None:
        return annotation
    name = "Union" if origin is types.UnionType else getattr(origin, "__name__", str(origin))
    return [name, *map(annotation_parts, typing.get_args(annotation))]
