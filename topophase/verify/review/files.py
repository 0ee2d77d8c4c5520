"""Spec files: JSON laid out to be read, with a digest of everything in it."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import msgspec

from ...models.errors import InvalidInput
from ..findings import Json
from .formats import FORMAT, as_format_1, digest_for
from .revisions import git

MAX_BYTES = 32 * 1024 * 1024
_LINE_WIDTH = 110

# The shape that a file must have to be read. A class cannot have the keys `if` and `from`.
_Conditions = TypedDict("_Conditions", {"if": list[str], "unless": list[str]}, total=False)
_Ends = TypedDict("_Ends", {"event": str, "from": Any, "to": Any})


class _Transition(_Ends, _Conditions):
    pass


class _Nested(TypedDict):
    kind: str
    states: list[str]
    initial: list[str]


class _Machine(TypedDict):
    words: str
    states: list[Any]
    initial: Any
    final: list[Any]
    transitions: list[_Transition]
    instances: NotRequired[int]  # Of a `Many`.
    nested: NotRequired[dict[str, _Nested]]


class _Rule(TypedDict):
    """A guard, effect or invariant."""

    words: str  # Its docstring.
    accepts: NotRequired[list[dict[str, list[Any]]] | None]  # When it is true; see `cases`.
    code: NotRequired[str]
    uses: NotRequired[dict[str, str]]  # See `fingerprint`.
    also_uses: NotRequired[dict[str, str]]  # See `full_fingerprint`.


class _Proofs(TypedDict):
    verdicts: dict[str, str]
    helping_facts: list[str]


class _Spec(TypedDict):
    name: str
    digest: str
    machines: dict[str, _Machine]
    gates: dict[str, _Conditions]  # The guards of whatever is no machine's transition.
    guards: dict[str, _Rule]
    effects: dict[str, _Rule]
    invariants: dict[str, _Rule]
    ranges: dict[str, list[Any]]  # The values that were declared for checking to try.
    variables: dict[str, list[Any]]  # The values over which `accepts` was tabulated.
    types: NotRequired[dict[str, dict[str, str]]]  # The ranges that are types, and what each uses.
    source: NotRequired[dict[str, dict[str, str]]]  # The core's; see `source_files`.
    declarations: NotRequired[dict[str, _Rule]]  # What the classes contribute beside the rules.
    callbacks: NotRequired[dict[str, _Rule]]  # A `System`'s. Those of a `Live` are its effects.
    vouched_for: NotRequired[list[str]]
    not_covered: NotRequired[list[str]]
    proofs: NotRequired[_Proofs]  # Outside the digest; see `formats`.


def default_path(name: str) -> Path:
    return Path("specs", f"{name}.spec.json")


def as_text(spec: Json) -> str:
    return _laid_out(spec, indent="") + "\n"


def _laid_out(value: Any, indent: str, key_width: int = 0) -> str:
    """JSON on one line if it fits after its indent and key, and otherwise an item to a line."""
    one_line = json.dumps(value, ensure_ascii=False)
    if len(indent) + key_width + len(one_line) <= _LINE_WIDTH:
        return one_line
    deeper = indent + "  "
    if isinstance(value, dict):
        lines = []
        for key, item in value.items():
            label = json.dumps(key, ensure_ascii=False) + ": "
            lines.append(deeper + label + _laid_out(item, deeper, key_width=len(label)))
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        lines = [deeper + _laid_out(item, deeper) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return one_line  # A single value, or a list of them, stays whole however long it is.


def read(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        message = f"cannot read {path}: {error.strerror}"
        if isinstance(error, FileNotFoundError):
            message += "; `topophase spec write` makes one"
        raise InvalidInput(message) from None


def read_from_git(revision: str, path: str) -> Json:
    """The spec file as it was at a revision. `path` is relative to the current folder."""
    name = f"{revision}:{path}"
    if revision.startswith("-"):  # Git would take it for an option.
        raise InvalidInput(f"{revision!r} is no git revision")
    return parse(git(f"{name}, which is no file here", "show", f"{revision}:./{path}"), name)


def parse(data: bytes, name: str) -> Json:
    """A spec file's content, once it is seen to be intact. `name` is for error messages."""
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name}: a spec can have at most {MAX_BYTES // 2**20} MiB")
    spec = _decoded(data, name)
    if not isinstance(spec, dict) or "format" not in spec:
        raise InvalidInput(f"{name}: this is not a spec; `topophase spec write` makes one")
    if spec["format"] not in (1, FORMAT):
        raise InvalidInput(
            f"{name}: it has format {spec['format']!r}, not 1 or {FORMAT}; upgrade topophase"
        )
    try:
        msgspec.convert(spec, _Spec)  # Only to validate: the result would lack any other keys.
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{name}: {error}") from None
    # The format is outside the digest, and a file that claimed an older one would be checked less.
    if digest_for(as_format_1(spec) if spec["format"] == 1 else spec) != spec["digest"]:
        raise InvalidInput(
            f"{name}: it does not match its own digest, so it was edited; write it again"
        )
    return spec


def _decoded(data: bytes, name: str) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        message = f"{name}:{error.lineno}: {error.msg}"
        if b"<<<<<<<" in data:
            message += "; it has an unresolved merge conflict"
        raise InvalidInput(message) from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"{name}: this is not JSON text") from None
