"""Spec files: JSON laid out to be read, with a digest of everything in it."""

import json
import subprocess
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import msgspec

from ...models.errors import InvalidInput
from ..findings import Json
from .fingerprint import digest_of

FORMAT = 1
MAX_BYTES = 32 * 1024 * 1024
_WIDTH = 110

_Conditions = TypedDict("_Conditions", {"if": list[str], "unless": list[str]}, total=False)
_Ends = TypedDict("_Ends", {"event": str, "from": Any, "to": Any})


class _Transition(_Ends, _Conditions):
    pass


class _Machine(TypedDict):
    words: str
    states: list[Any]
    initial: Any
    final: list[Any]
    transitions: list[_Transition]


class _Rule(TypedDict):
    words: str
    accepts: NotRequired[list[dict[str, list[Any]]] | None]
    code: NotRequired[str]
    uses: NotRequired[dict[str, str]]


class _Spec(TypedDict):
    name: str
    digest: str
    machines: dict[str, _Machine]
    gates: dict[str, _Conditions]
    guards: dict[str, _Rule]
    effects: dict[str, _Rule]
    invariants: dict[str, _Rule]
    ranges: dict[str, list[Any]]
    variables: dict[str, list[Any]]


def sealed(name: str, **content: Any) -> Json:
    """The name is left out of the digest: it is only what the system happens to be called."""
    content = json.loads(json.dumps(content))
    digest = digest_of(json.dumps(content, sort_keys=True), 32)
    return {"format": FORMAT, "name": name, "digest": digest, **content}


def default_path(name: str) -> Path:
    return Path("specs", f"{name}.spec.json")


def as_text(spec: Json) -> str:
    return _laid_out(spec, "", 0) + "\n"


def _laid_out(value: Any, indent: str, taken: int) -> str:
    flat = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict | list) or len(indent) + taken + len(flat) <= _WIDTH:
        return flat
    deeper = indent + "  "
    if isinstance(value, list):
        if not any(isinstance(each, dict | list) for each in value):
            return flat
        return (
            "[\n"
            + ",\n".join(deeper + _laid_out(each, deeper, 0) for each in value)
            + f"\n{indent}]"
        )
    keys = [json.dumps(key, ensure_ascii=False) + ": " for key in value]
    lines = (
        deeper + k + _laid_out(v, deeper, len(k)) for k, v in zip(keys, value.values(), strict=True)
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def read(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        hint = "; `topophase spec write` makes one" * isinstance(error, FileNotFoundError)
        raise InvalidInput(f"cannot read {path}: {error.strerror}{hint}") from None


def read_from_git(revision: str, path: str) -> Json:
    """`path` is relative to the current folder."""
    name = f"{revision}:{path}"
    if revision.startswith("-"):
        raise InvalidInput(f"{revision!r} is no git revision")
    try:
        shown = subprocess.run(["git", "show", f"{revision}:./{path}"], capture_output=True)
    except OSError as error:
        raise InvalidInput(f"cannot run git to read {name}: {error.strerror}") from None
    if shown.returncode:
        cause = shown.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InvalidInput(f"cannot read {name}, which is no file here; git says: {cause}")
    return parse(shown.stdout, name)


def parse(data: bytes, name: str) -> Json:
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name}: a spec can have at most {MAX_BYTES >> 20} MiB")
    try:
        spec = json.loads(data)
    except json.JSONDecodeError as error:
        hint = "; it has an unresolved merge conflict" * (b"<<<<<<<" in data)
        raise InvalidInput(f"{name}:{error.lineno}: {error.msg}{hint}") from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"{name}: this is not JSON text") from None
    if not isinstance(spec, dict) or "format" not in spec:
        raise InvalidInput(f"{name}: this is not a spec; `topophase spec write` makes one")
    if spec["format"] != FORMAT:
        raise InvalidInput(
            f"{name}: it has format {spec['format']!r}, not {FORMAT}; upgrade topophase"
        )
    try:
        msgspec.convert(spec, _Spec)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{name}: {error}") from None
    content = {key: value for key, value in spec.items() if key not in ("format", "name", "digest")}
    if sealed(spec["name"], **content)["digest"] != spec["digest"]:
        raise InvalidInput(
            f"{name}: it does not match its own digest, so it was edited; write it again"
        )
    return spec
