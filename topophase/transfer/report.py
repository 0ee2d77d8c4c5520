"""What an import did."""

from typing import Literal, TypeAlias

from attrs import define, field

_MOST_WARNINGS = 100

# A fixed list, so that nothing from a file reaches a terminal by way of it.
Dropped: TypeAlias = Literal[
    "tool calls",
    "tool results",
    "reasoning",
    "images",
    "audio and video",
    "attachments",
    "citations",
    "other parts",
    "hidden messages",
    "system messages",
    "messages on other branches",
    "deleted memories",
    "graph relations",
    "changed texts",
]


@define(kw_only=True)
class Imported:
    """What an import did. `forgotten` was left out, since it or its source is forgotten here.

    Attributes:
        added: How many rows were added, or lines of a tape applied.
        already_there: How many were skipped because the scope had them.
        forgotten: The ids that were left out.
        without_text: How many chat messages only call a tool or carry an image.
        kept_as_metadata: The columns or keys that are no field.
        ignored: The keys of the object around the rows that are no field.
        scopes: Those that were written to. A tape's lines can name their own.
        erased: The ids that a tape's `forget` lines erased.
        warnings: What may not be as you meant, in sentences that name the place. One says when
            rows without ids may have brought forgotten text back.
        dropped: How much of each kind was left out, as in `{"tool calls": 2, "images": 1}`. It
            counts the parts of messages that were kept, too.
    """

    added: int = 0
    already_there: int = 0
    forgotten: list[str] = field(factory=list)
    without_text: int = 0
    kept_as_metadata: list[str] = field(factory=list)
    ignored: list[str] = field(factory=list)
    scopes: list[str] = field(factory=list)
    erased: list[str] = field(factory=list)
    warnings: list[str] = field(factory=list)
    dropped: dict[str, int] = field(factory=dict)


def drop(report: Imported, kind: Dropped, count: int = 1) -> None:
    if count > 0:
        report.dropped[kind] = report.dropped.get(kind, 0) + count


def warn(report: Imported, message: str) -> None:
    """Add a warning, unless it is there or there are so many that no one would read it."""
    if len(report.warnings) < _MOST_WARNINGS and message not in report.warnings:
        report.warnings.append(message)
