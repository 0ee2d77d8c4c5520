"""How an item is kept in an observation, with each part of its value stored once.

The content is the value, and `searchable` lists the fields to index. That will not do for a field
which is indexed only in part, since `searchable` names whole fields, or which holds a key such as
`mood`, since a guard refuses that in observed evidence. Such a field is split into its parts, and
each part is kept under its path:

    value    {"text": "Hi", "mood": "calm", "parts": [{"x": "a", "y": "b"}]}
    index    ["text", "parts[*].x"]
    content  {"text": "Hi", "$.mood": "calm", "$.parts[0].x": "a", "$.parts[0].y": "b"}

What content may not hold, such as a NaN, is kept as JSON text: `{"$[json].ratio": "NaN"}`.

The older layout, `{"json": <the value as text>, "text": <what is indexed>}`, is still read. It is
also written for a value that would have to be split into more parts than the limits allow.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from langgraph.store import base

from ...invariants.forms import interprets
from ...memory.text.records import plain
from ...models import arguments as check
from ...models.errors import InvalidInput
from ...models.records import Observation

Json = dict[str, Any]
Path = tuple[str | int, ...]

_LAYOUT = 2  # In the metadata. The older layout has no number.
_AS_TEXT = "$[json]"  # In place of the `$` that a path starts with.
_PATH_STARTS = ("$.", f"{_AS_TEXT}.")
_SPECIAL = re.compile(r"[.[\\]")
# One step of a path: `.name`, with a backslash before each special character, or `[number]`.
_STEP = re.compile(r"\.((?:[^.[\\]|\\.)*)|\[([0-9]{1,9})\]", re.DOTALL)


def key_prefix(namespace: tuple[str, ...]) -> str:
    """What the keys of all items under a namespace start with. Quoting keeps labels apart."""
    return "langgraph/" + "".join(
        f"{json.dumps(label, ensure_ascii=False)}/" for label in namespace
    )


def record_key(namespace: tuple[str, ...], key: str) -> str:
    """The `key` of the observation that holds an item."""
    return f"{key_prefix(namespace)}:{json.dumps(key, ensure_ascii=False)}"


def as_observation(op: base.PutOp, paths: Sequence[str]) -> tuple[Json, Json]:
    """The content for a put, and the fields of `observe` that index its text at `paths`."""
    metadata = {"namespace": op.namespace, "key": op.key, "ttl": op.ttl}
    try:
        as_text = json.dumps(dict(op.value or {}), ensure_ascii=False)
        parts = list(_fields(json.loads(as_text), paths))
    except (TypeError, ValueError, RecursionError):
        raise InvalidInput("the value must be JSON") from None
    content = {name: part for name, part, _ in parts}
    searchable = [name for name, part, is_indexed in parts if is_indexed and plain(part)]
    try:
        check.content("the value", content)
        check.texts("the indexed fields", searchable)
    except InvalidInput:
        text = plain([content[name] for name in searchable])
        content, searchable = {"json": as_text, "text": text}, ["text"] if text else []
    else:
        metadata["layout"] = _LAYOUT
    return content, {"searchable": searchable, "metadata": metadata}


def item_fields(record: Observation) -> Json:
    """The arguments for LangGraph's `Item`, from the observation that holds it."""
    stored = record.metadata or {}
    return {
        "namespace": tuple(stored["namespace"]),
        "key": stored["key"],
        "value": value_of(record),
        "created_at": record.occurred_at,
        "updated_at": record.recorded_at,
    }


def value_of(record: Observation) -> Any:
    try:
        if (record.metadata or {}).get("layout") == _LAYOUT:
            return _joined(record.content)
        return json.loads(record.content["json"])
    except (TypeError, ValueError, LookupError, AttributeError):
        return record.content  # It was corrected through the memory, and that stands.


def _fields(value: Json, paths: Sequence[str]) -> Iterator[tuple[str, Any, bool]]:
    """Each field of the content: its name, its part of the value, and whether it is indexed."""
    # LangGraph gives the text at a path, and not the place. So it is asked about a copy that has a
    # different number for each leaf.
    numbered = _numbered(value, count())
    texts = [text for path in paths for text in base.get_text_at_path(numbered, path)]
    indexed = {number for text in texts for number in _leaves(json.loads(text))}

    def split(path: Path, part: Any, numbers: Any) -> Iterator[tuple[str, Any, bool]]:
        chosen = {number in indexed for number in _leaves(numbers)}
        is_indexed, may_be_content = True in chosen, _may_be_content(part)
        if len(chosen) < 2 and may_be_content and not interprets(part):
            yield _name(path), part, is_indexed
        elif isinstance(part, dict | list) and (is_indexed or may_be_content):
            for step in part if isinstance(part, dict) else range(len(part)):
                yield from split((*path, step), part[step], numbers[step])
        else:
            yield _AS_TEXT + _steps(path), json.dumps(part, ensure_ascii=False), is_indexed

    for key, part in value.items():
        yield from split((key,), part, numbered[key])


def _may_be_content(part: Any) -> bool:
    try:
        check.content("the value", {"": part})
    except InvalidInput:
        return False
    return True


def _numbered(value: Any, numbers: Iterator[int]) -> Any:
    if isinstance(value, dict):
        return {key: _numbered(each, numbers) for key, each in value.items()}
    if isinstance(value, list):
        return [_numbered(each, numbers) for each in value]
    return next(numbers)


def _leaves(numbered: Any) -> Iterator[int]:
    if isinstance(numbered, int):
        yield numbered
        return
    for each in numbered.values() if isinstance(numbered, dict) else numbered:
        yield from _leaves(each)


def _name(path: Path) -> str:
    """A top-level key as it is, unless it would be refused or taken for a path."""
    first = str(path[0])
    if len(path) == 1 and not first.startswith(_PATH_STARTS) and not interprets({first: None}):
        return first
    return "$" + _steps(path)


def _steps(path: Path) -> str:
    return "".join(
        f"[{step}]" if isinstance(step, int) else "." + _SPECIAL.sub(r"\\\g<0>", step)
        for step in path
    )


def _path(name: str) -> Path:
    if not name.startswith(_PATH_STARTS):
        return (name,)
    return tuple(
        int(number) if number else re.sub(r"\\(.)", r"\1", key)
        for key, number in _STEP.findall(name)
    )


def _joined(content: Mapping[str, Any]) -> Json:
    """The value again. The parts of a list come in order, so a new place is always at its end."""
    value: Json = {}
    for name, stored in content.items():
        path = _path(name)
        part = json.loads(stored) if name.startswith(f"{_AS_TEXT}.") else stored
        parent: Any = value
        for step, following in zip(path, (*path[1:], None), strict=True):
            child = part
            if following is not None:
                child = [] if isinstance(following, int) else {}
            if isinstance(step, str):
                parent.setdefault(step, child)
            elif step == len(parent):
                parent.append(child)
            parent = parent[step]
    return value
