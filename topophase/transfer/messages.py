"""A chat message: its `role` as provenance, and its text from wherever the log keeps that."""

from collections.abc import Sequence
from typing import Any

from ..models import arguments as check
from .entries import Entry
from .pieces import joined, kind_of
from .report import Imported, drop


def convert_message(
    entry: Entry, extras: dict[str, Any], spare_names: Sequence[str], report: Imported
) -> None:
    """In place. `spare_names` are the extras that have the text if the content has none."""
    arguments = entry.arguments
    role = check.text("role", arguments.pop("role"))
    calls_before = report.dropped.get("tool calls", 0)
    _set_text(entry, arguments.get("content"), report)
    for name in spare_names:
        if arguments["content"] in (None, ""):
            _set_text(entry, extras.pop(name), report)
    if arguments["content"] in (None, ""):
        # Beside text these are kept as metadata. Some logs list a call among the parts as well.
        calls = extras.get("tool_calls") or extras.get("function_call")
        count = len(calls) if isinstance(calls, list) else bool(calls)
        drop(report, "tool calls", count - (report.dropped.get("tool calls", 0) - calls_before))
    if "speaker" not in arguments:
        has_name = isinstance(extras.get("name"), str)
        arguments["speaker"] = extras.pop("name") if has_name else role
    if arguments["speaker"] != role:
        extras["role"] = role
    if role.casefold() in ("user", "human"):
        arguments.setdefault("kind", "user_self_report")


def join_pieces(entry: Entry, report: Imported) -> None:
    """In place, for a row with no role. A list of other things is left, for `observe` to refuse."""
    parts = entry.arguments["content"]
    if all(isinstance(part, str) or _is_piece(part) for part in parts):
        _set_text(entry, parts, report)


def _is_piece(part: object) -> bool:
    return isinstance(part, dict) and (
        "text" in part or "type" in part or kind_of(part) != "other parts"
    )


def _set_text(entry: Entry, content: object, report: Imported) -> None:
    if isinstance(content, list):
        content, entry.earlier_content = joined(content, report)
    entry.arguments["content"] = content
