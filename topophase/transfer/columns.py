"""From a row of someone's file, with their names for things, to the arguments of `observe`."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..files.headings import Vocabulary, plain
from ..files.json_rows import Item, parse
from ..memory.fields import ObservationFields
from ..models import arguments as check
from ..models.errors import InvalidInput, unknown
from .entries import Entry, chat_around, chat_of_row
from .messages import convert_message
from .report import Imported, warn
from .times import inferred_time, is_time_name, may_be_time, says_utc

# Columns named `label` or `key` are common, and a label would outlive forgetting.
FIELDS = (
    "content",
    "id",
    "tier",
    "role",
    *(f for f in ObservationFields.__annotations__ if f not in ("label", "key")),
)
_NO_CONTENT = "no column is named content, text or message; name it with --column content=NAME."
_ALIASES = {
    "content": ("text", "message", "body", "parts"),
    "speaker": ("author", "sender"),
    "thread": ("thread_id", "conversation_id", "conversation"),
    "occurred_at": ("timestamp", "created_at", "datetime", "date", "time"),
}
_ORIGINS = ("speaker", "observer", "source", "material", "role")
_THREAD_NAMES = ("thread", *_ALIASES["thread"], "id")  # Beside a list of messages, best first.
_LISTS = ("consent", "quotes", "derived_from", "alternatives", "searchable")
_CONFIDENCE = re.compile(r"(?P<number>(?:\d*+[.,])?\d++(?:[eE][-+]?\d+)?)\s*(?P<percent>%?)")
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
        self.vocabulary = _vocabulary(self._chosen)
        self._spare_content = {*self.vocabulary.content, "refusal"} - self._chosen.keys()
        self._has_had_content = False
        self._defaults = defaults
        self._report = report
        # Most rows have the names of the row before, so its mapping is kept.
        self._latest_names: tuple[str, ...] = ()
        self._latest_fields: dict[str, str] = {}
        self._warned_of: set[str] = set()
        self._conversations = 0
        self._around: Mapping[str, Any] | None = None
        self._shared: dict[str, Any] = {}  # The arguments that stand beside the current list.

    def has_content(self, cells: Sequence[str]) -> bool:
        """Whether one of these headings or keys names the content."""
        return any(plain(cell) in self.vocabulary.content for cell in cells)

    def check_all_seen(self) -> None:
        """Raise if `columns` gives a name that no row has had."""
        if self._unseen and self._latest_names:
            known = [plain(name) for name in self._latest_names]
            raise unknown("column", min(self._unseen), known)

    def from_csv(self, cells: Mapping[str, str], place: str) -> Entry | None:
        """What a row of a table asks for, or `None` for a chat message with no text."""
        fields = self._fields(tuple(cells))
        self.check_all_seen()
        values = {
            name: _from_cell(fields.get(name), cell) for name, cell in cells.items() if cell.strip()
        }
        entry = self._entry(values, fields, plain)
        if entry is None:
            return None
        if not any(field in _ORIGINS for field in fields.values()):
            _assume(entry, "source", "imported table")
        self._warn_if_undated(entry, values, fields, place)
        return entry

    def from_json(self, item: Item, file: str) -> Entry | None:
        """What a JSON row asks for, or `None` for a chat message with no text.

        A conversation with no id is named after `file`.
        """
        row, around = item.value, item.around
        if not isinstance(row, dict):
            raise check.wrong_type("a row", "a JSON object", row)
        fields = self._fields(tuple(row))
        values = {name: value for name, value in row.items() if name != "#" or name in fields}
        entry = self._entry(values, fields, str)
        if around is not None and around is not self._around:
            self._conversations += 1
            self._around, self._shared = around, self._shared_arguments(around)
        if entry is None:
            return None
        if around is not None:
            if entry.time_column and "occurred_at" in self._shared:
                entry.assumed.add("occurred_at")  # Earlier releases gave it the list's time.
            entry.arguments = self._shared | entry.arguments
            self._put_in_conversation(entry, item, around, file)
        self._warn_if_undated(entry, values, fields, item.place)
        return entry

    def _put_in_conversation(
        self, entry: Entry, item: Item, around: Mapping[str, Any], file: str
    ) -> None:
        name = next((around[key] for key in _THREAD_NAMES if around.get(key)), None)
        has_role = "role" in map(plain, item.value)
        if has_role and name:
            entry.arguments.setdefault("thread", str(name))
            message_id = str(entry.arguments.get("id", item.position))
            if message_id.isdigit():
                if "id" not in entry.arguments:
                    entry.assumed.add("id")
                # Numbers start again in each conversation.
                entry.arguments["id"] = f"{name}/{message_id}"
                entry.chat = None
                return
        elif has_role:
            _assume(entry, "thread", f"{file} {self._conversations}")
        if item.list_key == "messages" or has_role:
            named = [chat for chat in (chat_around(around, _THREAD_NAMES), entry.chat) if chat]
            entry.chat = max(named, key=lambda chat: chat.is_certain, default=None)

    def _warn_if_undated(
        self, entry: Entry, values: Mapping[str, Any], fields: Mapping[str, str], place: str
    ) -> None:
        """Once for each name that might have given this row a time."""
        if "occurred_at" in entry.arguments:
            return
        for name in self._latest_names:
            if name in self._warned_of or self._chosen.get(plain(name)) == "metadata":
                continue
            is_empty = name not in fields and values.get(name) in (None, "")
            if fields.get(name) == "occurred_at" or (is_empty and is_time_name(name)):
                cause = "is empty"
            elif name not in fields and name in values and may_be_time(name, values[name]):
                cause = "was not used; if it is their time, give --column occurred_at=NAME"
            else:
                continue
            self._warned_of.add(name)
            message = f"rows such as this are dated with the time of the import, as {name[:40]!r}"
            warn(self._report, f"{place}: {message} {cause}")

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

    def _entry(
        self,
        values: Mapping[str, Any],
        fields: Mapping[str, str],
        metadata_key: Callable[[str], str],
    ) -> Entry | None:
        """`None` for a chat message with no text."""
        arguments, extras = _split_row(values, fields, metadata_key)
        is_tool_call = "tool_calls" in extras or "function_call" in extras
        if "content" not in fields.values() and not is_tool_call:
            raise self._no_content(values)
        self._has_had_content = True
        if "role" in arguments:
            spare = [name for name in extras if plain(name) in self._spare_content]
            convert_message(arguments, extras, spare)
            if arguments.get("content") in (None, ""):
                return None
        if "content" not in arguments:
            raise InvalidInput("the content is empty")
        entry = Entry(arguments, chat_of_row(arguments, extras, self._defaults["thread"]))
        if extras:
            _add_new(self._report.kept_as_metadata, extras)
            arguments["metadata"] = _merge_metadata(arguments.get("metadata", {}), extras)
            self._infer_time(entry, values, fields)
        entry.in_utc = {field for name, field in fields.items() if says_utc(name)}
        if entry.time_column and says_utc(entry.time_column):
            entry.in_utc.add("occurred_at")
        for field, default in self._defaults.items():
            if default:
                arguments.setdefault(field, default)
        return entry

    def _no_content(self, names: Iterable[str]) -> InvalidInput:
        if not self._has_had_content and "content" not in self._chosen.values():
            return InvalidInput(f"{_NO_CONTENT} If this row has no text, take it out of the file.")
        # --column would not help, since it names one key for all the rows.
        seen = ", ".join(repr(name[:30]) for name in list(names)[:12])
        return InvalidInput(
            f"this row lacks the key for content, and has only {seen or 'nothing'}. Put its text "
            "under that key or, if it has no text, take it out of the file."
        )

    def _infer_time(
        self, entry: Entry, values: Mapping[str, Any], fields: Mapping[str, str]
    ) -> None:
        if "occurred_at" in entry.arguments or "occurred_at" in self._chosen.values():
            return
        free = {
            name: value
            for name, value in values.items()
            if name not in fields and not (self._chosen and plain(name) in self._chosen)
        }
        if found := inferred_time(free):
            entry.time_column, entry.arguments["occurred_at"] = found


def _vocabulary(chosen: Mapping[str, str]) -> Vocabulary:
    content = [name for name, field in chosen.items() if field == "content"]
    aliases = [alias for names in _ALIASES.values() for alias in names]
    return Vocabulary(
        content=frozenset(content or ["content", *_ALIASES["content"]]),
        chosen=frozenset(chosen),
        known=frozenset([*FIELDS, *aliases, *chosen]),
        advice=_NO_CONTENT,
    )


def _assume(entry: Entry, field: str, value: str) -> None:
    if field not in entry.arguments:
        entry.arguments[field] = value
        entry.assumed.add(field)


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
    extras: dict[str, Any] = {}
    for name, value in values.items():
        if value is None:
            continue
        field = fields.get(name)
        if field in ("id", "thread", "speaker") and type(value) is int:
            value = str(value)
        if field is None:
            key = metadata_key(name)
            if key in extras and extras[key] != value:
                raise InvalidInput(f"two columns are both read as {key[:40]!r}; rename one")
            extras[key] = value
        elif field == "occurred_at" and field in arguments:
            # The date and the time have a column each, in either order.
            if plain(name) == "date":
                arguments[field] = f"{value} {arguments[field]}"
            else:
                arguments[field] = f"{arguments[field]} {value}"
        elif field in arguments and arguments[field] != value:
            raise InvalidInput(f"{name[:40]!r} and another column both give {field}; choose one")
        else:
            arguments[field] = value
    return arguments, extras


def _merge_metadata(metadata: object, extras: dict[str, Any]) -> dict[str, Any]:
    own: dict[str, Any] = check.json_object("metadata", metadata)
    for name, value in extras.items():
        if own.get(name, value) != value:
            raise InvalidInput(f"{name[:40]!r} is given both beside the metadata and in it")
    return extras | own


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
    if field == "confidence" and (match := _CONFIDENCE.fullmatch(text)):
        number = float(match["number"].replace(",", "."))
        return number / 100 if match["percent"] else number
    return text
