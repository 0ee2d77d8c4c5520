"""From a row of someone's file, with their names for things, to the arguments of `observe`."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..files.headings import plain
from ..files.json_rows import parse
from ..memory.fields import ObservationFields
from ..models import arguments as check
from ..models.errors import InvalidInput, unknown
from .report import Imported

# Columns named `label` or `key` are common, and a label would outlive forgetting.
FIELDS = (
    "content",
    "id",
    "tier",
    "role",
    *(f for f in ObservationFields.__annotations__ if f not in ("label", "key")),
)
NO_CONTENT = "no column is named content, text or message; name it with --column content=NAME."
_ALIASES = {
    "content": ("text", "message", "body", "parts"),
    "speaker": ("author", "sender"),
    "thread": ("thread_id", "conversation_id", "conversation"),
    "occurred_at": ("timestamp", "created_at", "datetime", "date", "time"),
}
_ORIGINS = ("speaker", "observer", "source", "material")
_CONVERSATION_IDS = ("thread", *_ALIASES["thread"], "id")
_LISTS = ("consent", "quotes", "derived_from", "alternatives", "searchable")
_MOST_NAMES = 100


class Columns:
    """`columns` names some fields as the file does. A name with no field is metadata."""

    def __init__(
        self,
        columns: Mapping[str, str | Sequence[str]],
        defaults: Mapping[str, str | None],
        report: Imported,
    ) -> None:
        for field in columns.keys() - set(FIELDS):
            raise unknown("field", check.text("a column's field", field), FIELDS)
        self._named = {
            plain(check.text("a column", name)): field
            for field, names in columns.items()
            for name in ([names] if isinstance(names, str) else check.items(field, names))
        }
        self._shared: dict[str, Any] = {}
        self._defaults = defaults
        self._report = report
        self._plan: tuple[tuple[str, ...], dict[str, str]] = ((), {})
        self._unseen = set(self._named)
        self._conversations = 0

    def has_content(self, cells: Sequence[str]) -> bool:
        given = [name for name, field in self._named.items() if field == "content"]
        return bool({*map(plain, cells)} & {*(given or ["content", *_ALIASES["content"]])})

    def check_all_seen(self) -> None:
        if self._unseen and self._plan[0]:
            raise unknown("column", min(self._unseen), [*map(plain, self._plan[0])])

    def from_csv(self, cells: Mapping[str, str]) -> dict[str, Any] | None:
        plan = self._fields(tuple(cells))
        self.check_all_seen()
        values = {
            name: _from_cell(plan.get(name), cell) for name, cell in cells.items() if cell.strip()
        }
        has_origin = {*_ORIGINS, "role"} & {*plan.values()}
        return self._arguments(values, plan, plain, None if has_origin else "imported table")

    def from_json(
        self, row: object, around: Mapping[str, Any] | None, position: int, file: str
    ) -> dict[str, Any] | None:
        if not isinstance(row, dict):
            raise check.wrong_type("a row", "a JSON object", row)
        arguments = self._arguments(row, self._fields(tuple(row)), str, None)
        if around is not None and position == 1:
            self._conversations += 1
            self._shared = self._for_every_row(around)
        if arguments and around is not None:
            arguments = self._shared | arguments
        if arguments and around is not None and "role" in map(plain, row):
            name = next((around[key] for key in _CONVERSATION_IDS if around.get(key)), None)
            arguments.setdefault("thread", str(name or f"{file} {self._conversations}"))
            if name and str(arguments.get("id", position)).isdigit():
                # Numbers start again in each conversation.
                arguments["id"] = f"{name}/{arguments.get('id', position)}"
        return arguments

    def _for_every_row(self, around: Mapping[str, Any]) -> dict[str, Any]:
        """A field beside the rows, such as `consent`, holds for those that do not give it."""
        others = [name for name in around if name not in _CONVERSATION_IDS[1:]]
        plan = _planned(others, self._named)
        _extend(self._report.ignored, [name for name in others if name not in plan])
        return {field: around[name] for name, field in plan.items() if field != "role"}

    def _fields(self, names: tuple[str, ...]) -> dict[str, str]:
        if names != self._plan[0]:
            self._unseen.difference_update(map(plain, names))
            self._plan = names, _planned(names, self._named)
        return self._plan[1]

    def _arguments(
        self,
        values: Mapping[str, Any],
        plan: Mapping[str, str],
        spelt: Callable[[str], str],
        origin: str | None,
    ) -> dict[str, Any] | None:
        """`None` for a chat message with no text."""
        arguments: dict[str, Any] = {}
        others = {}
        for name, value in values.items():
            field = plan.get(name)
            if value is None or name == "#":
                continue
            if field is None:
                others[spelt(name)] = value
            elif field == "occurred_at" and field in arguments:
                pair = (arguments[field], value)
                arguments[field] = "{} {}".format(*pair[:: -1 if plain(name) == "date" else 1])
            else:
                is_number = type(value) is int and field in ("id", "thread", "speaker")
                arguments[field] = str(value) if is_number else value
        if "content" not in plan.values() and not others.keys() & {"tool_calls", "function_call"}:
            raise InvalidInput(NO_CONTENT)
        if "role" in arguments and not _as_message(arguments, others):
            return None
        if "content" not in arguments:
            raise InvalidInput("the content is empty")
        if others:
            _extend(self._report.kept_as_metadata, others)
            own = check.json_object("metadata", arguments.get("metadata", {}))
            for name in (name for name in others if own.get(name, others[name]) != others[name]):
                raise InvalidInput(f"{name[:40]!r} is given both beside the metadata and in it")
            arguments["metadata"] = others | own
        if (source := self._defaults["source"] or origin) and "source" not in arguments:
            arguments["source"] = source
        if self._defaults["thread"]:
            arguments.setdefault("thread", self._defaults["thread"])
        return arguments


def _extend(known: list[str], names: Iterable[str]) -> None:
    known += [name for name in names if name not in known][: _MOST_NAMES - len(known)]


def _planned(names: Sequence[str], named: Mapping[str, str]) -> dict[str, str]:
    plan = {name: named[plain(name)] for name in names if plain(name) in named}
    taken = set(plan.values()) - {"metadata"}
    free = [name for name in names if name not in plan]
    plan = {name: field for name, field in plan.items() if field != "metadata"}
    for field in (each for each in FIELDS if each not in taken):
        spellings = (field, *_ALIASES.get(field, ()))
        found = [name for spelling in spellings for name in free if plain(name) == spelling]
        if [*map(plain, found)] == ["date", "time"]:
            plan |= dict.fromkeys(found, field)
        elif len(found) == 1 or (found and plain(found[0]) == field != plain(found[1])):
            plan[found[0]] = field
        elif found:
            either = " or ".join(repr(name[:40]) for name in found)
            raise InvalidInput(f"{field} could be {either}; say which with --column {field}=NAME")
    unused = [field for field in FIELDS if field not in plan.values()]
    for name in (name for name in free[:_MOST_NAMES] if name not in plan):
        # A misspelt `consent` or `valid_to` must not quietly become metadata.
        for field in difflib.get_close_matches(plain(name[:40]), unused, n=1, cutoff=0.85):
            raise InvalidInput(
                f"{name[:40]!r} is no field; give --column {field}=NAME if it means {field}, or "
                "--column metadata=NAME to keep it as metadata"
            )
    return plan


def _as_message(arguments: dict[str, Any], others: dict[str, Any]) -> bool:
    """WriterLock `role` into provenance. False if the message has no text."""
    role = check.text("role", arguments.pop("role"))
    if isinstance(parts := arguments.get("content"), list):
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        arguments["content"] = "\n".join(text for text in texts if isinstance(text, str))
    if "speaker" not in arguments and isinstance(others.get("name"), str):
        arguments["speaker"] = others.pop("name")
    if arguments.setdefault("speaker", role) != role:
        others["role"] = role
    if role.casefold() in ("user", "human"):
        arguments.setdefault("kind", "user_self_report")
    return arguments.get("content") not in (None, "")


def _from_cell(field: str | None, cell: str) -> Any:
    text = cell.strip()
    if field in ("metadata", "material") or (field in _LISTS and text.startswith("[")):
        return parse(text, f" of {field}, which must be JSON")
    if field in ("kind", "form", "tier", "consent"):
        text = text.casefold() if field == "consent" else plain(text)
    if field in _LISTS and text != "all":
        return re.split(r"\s*[,;|]\s*" + r"|\s+" * (field == "consent"), text)
    if field == "confidence" and (
        number := re.fullmatch(r"(\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*(%?)", text[:40])
    ):
        return float(number[1].replace(",", ".")) / (100 if number[2] else 1)
    return cell if field == "content" else text
