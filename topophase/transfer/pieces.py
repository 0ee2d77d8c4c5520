"""Joins text that comes in pieces, and counts the pieces that have none, such as pictures."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from ..models.errors import InvalidInput
from .report import Dropped, Imported, drop

_TEXT_KEYS = ("text", "content", "value", "refusal")
_DEEPEST = 4
# Types that mark up words within a sentence, as Telegram's do.
_INLINE = frozenset(
    "plain bold italic underline strikethrough spoiler link text_link mention mention_name "
    "hashtag cashtag bot_command email phone bank_card custom_emoji".split()
)
# The first of these words that a piece's type has says what it is.
_KINDS: dict[Dropped, tuple[str, ...]] = {
    "tool results": ("result", "response", "output"),
    "tool calls": ("tool", "call"),
    "reasoning": ("thinking", "reasoning", "thought"),
    "images": ("image",),
    "audio and video": ("audio", "video"),
    "attachments": ("file", "document", "inline"),
}


class Joined(NamedTuple):
    """`as_lines` has a line for each piece, which is what earlier releases stored."""

    text: str
    as_lines: str


class _Piece(NamedTuple):
    text: str
    type: str | None  # `None` for a bare string.
    is_cited: bool = False


def joined(parts: list[Any], report: Imported) -> Joined:
    """Blocks get a line each, and pieces of one sentence get nothing between them."""
    pieces = list(_pieces(parts, _DEEPEST, report))
    texts = [piece.text for piece in pieces]
    if _is_marked_up(pieces):
        return Joined("".join(texts), "\n".join(texts))
    rest = (b.text if _runs_on(a, b) else f"\n{b.text}" for a, b in pairwise(pieces))
    return Joined("".join([*texts[:1], *rest]), "\n".join(texts))


def kind_of(part: dict[str, Any]) -> Dropped:
    """What a piece with no text is. One with no type is known by its keys."""
    name = _type_name(part) or " ".join(part).casefold()
    kinds = (kind for kind, words in _KINDS.items() if any(word in name for word in words))
    return next(kinds, "other parts")


def _is_marked_up(pieces: list[_Piece]) -> bool:
    types = {piece.type for piece in pieces}
    is_among_strings = None in types and any(each and not _says_text(each) for each in types)
    return is_among_strings or not _INLINE.isdisjoint(types)


def _runs_on(before: _Piece, after: _Piece) -> bool:
    """A model's answer is cut into blocks wherever a citation starts or ends."""
    has_space = before.text.endswith(" ") or (after.text[:1] == " " and after.text[1:2] != " ")
    return has_space or (after.text[:1] in tuple(".,;:)") and before.is_cited)


def _pieces(part: object, depth: int, report: Imported) -> Iterator[_Piece]:
    """A picture, or a tool's call or result, has none. Text that cannot be read is an error."""
    if isinstance(part, str):
        yield _Piece(part, None)
    elif isinstance(part, list) and depth:
        for each in part:
            yield from _pieces(each, depth - 1, report)
    elif isinstance(part, dict) and depth:
        yield from _pieces_of_object(part, depth, report)
    elif part is not None:
        raise _unreadable()


def _pieces_of_object(part: dict[str, Any], depth: int, report: Imported) -> Iterator[_Piece]:
    type_name = _type_name(part)
    says_text = _says_text(type_name)
    keys = _TEXT_KEYS if says_text or not type_name else ("text",)
    given = [part[key] for key in keys if part.get(key) is not None]
    if not given and says_text and part.keys() - {"type", *keys}:
        raise _unreadable()
    if not given:
        drop(report, kind_of(part), bool(part) and not says_text)
        return
    value = next(filter(None, given), given[0])
    pieces = list(_pieces(value, depth - 1, report))
    if value and not pieces:
        raise _unreadable()
    for piece in pieces:
        yield _Piece(piece.text, type_name if part.get("type") else "", bool(part.get("citations")))


def _type_name(part: dict[str, Any]) -> str:
    return str(part.get("type") or part.get("content_type") or "").casefold()


def _says_text(type_name: str) -> bool:
    return type_name.endswith(("text", "refusal"))


def _unreadable() -> InvalidInput:
    return InvalidInput(
        "a part of this message has text in a shape that cannot be read; write the part as "
        '{"type": "text", "text": "..."}'
    )
