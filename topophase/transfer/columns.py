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
_ORIGINS = ("speaker", "observer", "source", "material", "role")
_THREAD_NAMES = ("thread", *_ALIASES["thread"], "id")  # Beside a list of messages, best first.
_LISTS = ("consent", "quotes", "derived_from", "alternatives", "searchable")
_CONFIDENCE = re.compile(r"(?P<number>\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*(?P<percent>%?)")
_MOST_NAMES = 100


class Columns:
    """Turns the rows of one file into arguments of `observe`. A name with no field is metadata.

    `columns` gives some fields their names in the file. `defaults` has the `source` and `thread`
    for rows with none. `report` is told which names were kept as metadata or ignored.
    """

    def __init__(
        self,
        columns: Mapping[str, str | Sequence[str]],
        defaults: Mapping[str, str | None],
        report: Imported,
    ) -> None:
        if not_fields := columns.keys() - set(FIELDS):
            raise unknown("field", check.text("a column's field", not_fields.pop()), FIELDS)
        self._chosen: dict[str, str] = {}  # The field for each name that `columns` gives.
        for field, given in columns.items():
            names = [given] if isinstance(given, str) else check.items(field, given)
            for name in names:
                self._chosen[plain(check.text("a column", name))] = field
        self._unseen = set(self._chosen)
        self._defaults = defaults
        self._report = report
        # Most rows have the names of the row before, so its mapping is kept.
        self._latest_names: tuple[str, ...] = ()
        self._latest_fields: dict[str, str] = {}
        self._conversations = 0
        self._shared: dict[str, Any] = {}  # The arguments that stand beside the current list.

    def has_content(self, cells: Sequence[str]) -> bool:
        """Whether one of these headings or keys names the content."""
        chosen = [name for name, field in self._chosen.items() if field == "content"]
        spellings = chosen or ["content", *_ALIASES["content"]]
        return any(plain(cell) in spellings for cell in cells)

    def check_all_seen(self) -> None:
        """Raise if `columns` gives a name that no row has had."""
        if self._unseen and self._latest_names:
            known = [plain(name) for name in self._latest_names]
            raise unknown("column", min(self._unseen), known)

    def from_csv(self, cells: Mapping[str, str]) -> dict[str, Any] | None:
        """The arguments for a row of a table, or `None` for a chat message with no text."""
        fields = self._fields(tuple(cells))
        self.check_all_seen()
        values = {
            name: _from_cell(fields.get(name), cell) for name, cell in cells.items() if cell.strip()
        }
        has_origin = any(field in _ORIGINS for field in fields.values())
        fallback_source = None if has_origin else "imported table"
        return self._arguments(values, fields, plain, fallback_source)

    def from_json(
        self, row: object, around: Mapping[str, Any] | None, position: int, file: str
    ) -> dict[str, Any] | None:
        """The arguments for a JSON row, or `None` for a chat message with no text.

        `around` and `position` are as in `json_rows.Item`. A conversation with no id is named
        after `file`.
        """
        if not isinstance(row, dict):
            raise check.wrong_type("a row", "a JSON object", row)
        arguments = self._arguments(row, self._fields(tuple(row)), str, None)
        if around is None:
            return arguments
        if position == 1:
            self._conversations += 1
            self._shared = self._shared_arguments(around)
        if arguments is None:
            return None
        arguments = self._shared | arguments
        if "role" in map(plain, row):
            name = next((around[key] for key in _THREAD_NAMES if around.get(key)), None)
            arguments.setdefault("thread", str(name or f"{file} {self._conversations}"))
            message_id = str(arguments.get("id", position))
            if name and message_id.isdigit():
                # Numbers start again in each conversation.
                arguments["id"] = f"{name}/{message_id}"
        return arguments

    def _shared_arguments(self, around: Mapping[str, Any]) -> dict[str, Any]:
        """A field beside the rows, such as `consent`, holds for those that do not give it."""
        # `thread` is a field like any other, but its other names only name a conversation.
        names = [name for name in around if name == "thread" or name not in _THREAD_NAMES]
        fields = _match_fields(names, self._chosen)
        _add_new(self._report.ignored, [name for name in names if name not in fields])
        return {field: around[name] for name, field in fields.items() if field != "role"}

    def _fields(self, names: tuple[str, ...]) -> dict[str, str]:
        """The field for each of a row's names that has one."""
        if names != self._latest_names:
            self._unseen.difference_update(map(plain, names))
            self._latest_fields = _match_fields(names, self._chosen)
            self._latest_names = names
        return self._latest_fields

    def _arguments(
        self,
        values: Mapping[str, Any],
        fields: Mapping[str, str],
        metadata_key: Callable[[str], str],
        fallback_source: str | None,
    ) -> dict[str, Any] | None:
        """`None` for a chat message with no text."""
        arguments, extras = _split_row(values, fields, metadata_key)
        is_tool_call = "tool_calls" in extras or "function_call" in extras
        if "content" not in fields.values() and not is_tool_call:
            raise InvalidInput(NO_CONTENT)
        if "role" in arguments:
            _convert_message(arguments, extras)
            if arguments.get("content") in (None, ""):
                return None
        if "content" not in arguments:
            raise InvalidInput("the content is empty")
        if extras:
            _add_new(self._report.kept_as_metadata, extras)
            arguments["metadata"] = _merge_metadata(arguments.get("metadata", {}), extras)
        if source := self._defaults["source"] or fallback_source:
            arguments.setdefault("source", source)
        if thread := self._defaults["thread"]:
            arguments.setdefault("thread", thread)
        return arguments


def _add_new(known: list[str], names: Iterable[str]) -> None:
    """Add the names that `known` lacks, while it has room."""
    new = [name for name in names if name not in known]
    room = _MOST_NAMES - len(known)
    known.extend(new[:room])


def _match_fields(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The field for each name that has one: as the user has chosen, or else by its spelling."""
    fields = {}
    free = []
    for name in names:
        choice = chosen.get(plain(name))
        if choice is None:
            free.append(name)
        elif choice != "metadata":
            fields[name] = choice
    for field in FIELDS:
        if field not in fields.values():
            for name in _names_for(field, free):
                fields[name] = field
    unused = [field for field in FIELDS if field not in fields.values()]
    for name in free[:_MOST_NAMES]:
        if name not in fields:
            _refuse_misspelling(name, unused)
    return fields


def _names_for(field: str, names: Sequence[str]) -> list[str]:
    """Which of `names` hold this field: none, one, or a date and a time."""
    spellings = (field, *_ALIASES.get(field, ()))
    found = [name for spelling in spellings for name in names if plain(name) == spelling]
    spelt = [plain(name) for name in found]
    if len(found) <= 1 or spelt == ["date", "time"]:
        return found
    if spelt.count(field) == 1:  # The field's own name beats its aliases.
        return [found[spelt.index(field)]]
    either = " or ".join(repr(name[:40]) for name in found)
    raise InvalidInput(f"{field} could be {either}; say which with --column {field}=NAME")


def _refuse_misspelling(name: str, fields: Sequence[str]) -> None:
    """A misspelt `consent` or `valid_to` must not quietly become metadata."""
    if close := difflib.get_close_matches(plain(name[:40]), fields, n=1, cutoff=0.85):
        field = close[0]
        raise InvalidInput(
            f"{name[:40]!r} is no field; give --column {field}=NAME if it means {field}, or "
            "--column metadata=NAME to keep it as metadata"
        )


def _split_row(
    values: Mapping[str, Any], fields: Mapping[str, str], metadata_key: Callable[[str], str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A row's values by field, and the extras that have no field."""
    arguments: dict[str, Any] = {}
    extras = {}
    for name, value in values.items():
        if value is None or name == "#":
            continue
        field = fields.get(name)
        if field is None:
            extras[metadata_key(name)] = value
        elif field == "occurred_at" and field in arguments:
            # The date and the time have a column each, in either order.
            if plain(name) == "date":
                arguments[field] = f"{value} {arguments[field]}"
            else:
                arguments[field] = f"{arguments[field]} {value}"
        elif field in ("id", "thread", "speaker") and type(value) is int:
            arguments[field] = str(value)
        else:
            arguments[field] = value
    return arguments, extras


def _merge_metadata(metadata: object, extras: dict[str, Any]) -> dict[str, Any]:
    own: dict[str, Any] = check.json_object("metadata", metadata)
    for name, value in extras.items():
        if own.get(name, value) != value:
            raise InvalidInput(f"{name[:40]!r} is given both beside the metadata and in it")
    return extras | own


def _convert_message(arguments: dict[str, Any], extras: dict[str, Any]) -> None:
    """Turn a chat message's `role` into provenance, and join the parts of its text, in place."""
    role = check.text("role", arguments.pop("role"))
    parts = arguments.get("content")
    if isinstance(parts, list):
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        arguments["content"] = "\n".join(text for text in texts if isinstance(text, str))
    if "speaker" not in arguments:
        has_name = isinstance(extras.get("name"), str)
        arguments["speaker"] = extras.pop("name") if has_name else role
    if arguments["speaker"] != role:
        extras["role"] = role
    if role.casefold() in ("user", "human"):
        arguments.setdefault("kind", "user_self_report")


def _from_cell(field: str | None, cell: str) -> Any:
    """A cell's text as the type that its field takes."""
    if field == "content":
        return cell
    text = cell.strip()
    if field in ("metadata", "material") or (field in _LISTS and text.startswith("[")):
        return parse(text, f" of {field}, which must be JSON")
    if field in ("kind", "form", "tier"):
        return plain(text)
    if field in _LISTS:
        separator = r"\s*[,;|]\s*"
        if field == "consent":  # Its items are single words, so a space can part them too.
            text = text.casefold()
            separator += r"|\s+"
        return text if text == "all" else re.split(separator, text)
    if field == "confidence" and (match := _CONFIDENCE.fullmatch(text[:40])):
        number = float(match["number"].replace(",", "."))
        return number / 100 if match["percent"] else number
    return text
