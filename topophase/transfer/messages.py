"""A chat message: its `role` as provenance, and its text from wherever the log keeps that."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..models import arguments as check
from ..models.errors import InvalidInput

_TEXT_KEYS = ("text", "content", "value", "refusal")
_DEEPEST = 4


def convert_message(
    arguments: dict[str, Any], extras: dict[str, Any], spare_names: Sequence[str]
) -> None:
    """In place. `spare_names` are the extras that have the text if the content has none."""
    role = check.text("role", arguments.pop("role"))
    arguments["content"] = _joined(arguments.get("content"))
    for name in spare_names:
        if arguments["content"] in (None, ""):
            arguments["content"] = _joined(extras.pop(name))
    if "speaker" not in arguments:
        has_name = isinstance(extras.get("name"), str)
        arguments["speaker"] = extras.pop("name") if has_name else role
    if arguments["speaker"] != role:
        extras["role"] = role
    if role.casefold() in ("user", "human"):
        arguments.setdefault("kind", "user_self_report")


def _joined(content: object) -> object:
    return "\n".join(_texts(content, _DEEPEST)) if isinstance(content, list) else content


def _texts(part: object, depth: int) -> Iterator[str]:
    """A picture, or a tool's call or result, has none. Text that cannot be read is an error."""
    if isinstance(part, str):
        yield part
    elif isinstance(part, list) and depth:
        for each in part:
            yield from _texts(each, depth - 1)
    elif isinstance(part, dict) and depth:
        yield from _texts_of_object(part, depth)
    elif part is not None:
        raise _unreadable()


def _texts_of_object(part: dict[str, Any], depth: int) -> Iterator[str]:
    type_name = str(part.get("type") or part.get("content_type") or "").casefold()
    says_text = type_name.endswith(("text", "refusal"))
    keys = _TEXT_KEYS if says_text or not type_name else ("text",)
    given = [part[key] for key in keys if part.get(key) is not None]
    if not given and says_text and part.keys() - {"type", *keys}:
        raise _unreadable()
    if not given:
        return
    value = next(filter(None, given), given[0])
    texts = list(_texts(value, depth - 1))
    if value and not texts:
        raise _unreadable()
    yield from texts


def _unreadable() -> InvalidInput:
    return InvalidInput(
        "a part of this message has text in a shape that cannot be read; write the part as "
        '{"type": "text", "text": "..."}'
    )
