"""From a row of someone's file, with their names for things, to the arguments of `observe`."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..files.foreign import ForeignFile
from ..files.headings import Vocabulary, plain
from ..files.json_rows import Item, parse
from ..memory.fields import ObservationFields
from ..models import arguments as check
from ..models.errors import InvalidInput, unknown
from .entries import Entry, chat_around, chat_of_row
from .messages import convert_message, join_pieces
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
_USER_NAMES = ("user_id", "userid")


class Columns:
    """Turns the rows of one file into arguments of `observe`. A name with no field is metadata.

    `columns` gives some fields their names in the file. `defaults` has the `source` and `thread`
    for rows with none. `report` is told which names were kept as metadata or ignored. If the file
    `is_one_of_several`, it need not have the names that `columns` gives.
    """

    def __init__(
        self,
        columns: Mapping[str, str | Sequence[str]],
        defaults: Mapping[str, str | None],
        report: Imported,
        is_one_of_several: bool = False,
    ) -> None:
        choices = (*FIELDS, "scope")
        if not_fields := columns.keys() - set(choices):
            raise unknown("field", check.text("a column's field", not_fields.pop()), choices)
        self._scope_names: list[str] = []  # Such a column is still a field or metadata as well.
        self._chosen: dict[str, str] = {}  # The field for each name that `columns` gives.
        for field, given in columns.items():
            names = [given] if isinstance(given, str) else check.items(field, given)
            for name in names:
                if field == "scope":
                    self._scope_names.append(plain(check.text("a column", name)))
                else:
                    self._chosen[plain(check.text("a column", name))] = field
        self.unseen = {*self._chosen, *self._scope_names}  # The names that no row has had.
        self._is_one_of_several = is_one_of_several
        self.vocabulary = _vocabulary(self._chosen)
        # For a file that lacks the column which was named for the content of another.
        others = {name: field for name, field in self._chosen.items() if field != "content"}
        self.usual_vocabulary = _vocabulary(others)
        self._spare_content = {*self.vocabulary.content, "refusal"} - self._chosen.keys()
        self._has_had_content = False
        self._defaults = defaults
        self._report = report
        # Most rows have the names of the row before, so its mapping is kept.
        self._latest_names: tuple[str, ...] = ()
        self._latest_fields: dict[str, str] = {}
        self._latest_owners: list[str] = []  # Its names for a scope or a user.
        self._warned_of: set[str] = set()
        self._conversations = 0
        self._around: Mapping[str, Any] | None = None
        self._shared: dict[str, Any] = {}  # The arguments that stand beside the current list.

    def has_content(self, cells: Sequence[str]) -> bool:
        """Whether one of these headings or keys names the content."""
        return any(plain(cell) in self.vocabulary.content for cell in cells)

    def is_row(self, value: Mapping[str, Any]) -> bool:
        """Whether an object has content that can be stored as it stands."""
        names = self.vocabulary.content | self.usual_vocabulary.content
        has_role = "role" in map(plain, value)
        return any(
            plain(name) in names and (has_role or isinstance(each, str | dict))
            for name, each in value.items()
        )

    def is_explained(self, value: Mapping[str, Any]) -> bool:
        """Whether the user has said what one of an object's keys is, or it says who spoke."""
        speakers = () if "role" in value else ("speaker", *_ALIASES["speaker"])
        return any(name in self._chosen or name in speakers for name in map(plain, value))

    def see(self, names: Iterable[str]) -> None:
        """Note that the file has these names."""
        if self.unseen:
            self.unseen.difference_update(map(plain, names))

    @property
    def known_names(self) -> list[str]:
        """Those of the latest row."""
        return [plain(name) for name in self._latest_names]

    def check_all_seen(self) -> None:
        """Raise if `columns` gives a name that no row has had, and no other file can have."""
        if self.unseen and self._latest_names and not self._is_one_of_several:
            raise unknown("column", min(self.unseen), self.known_names)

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
            entry.assume("source", "imported table")
        self._find_owner(entry, values, {}, place)
        self._warn_if_undated(entry, values, fields, place)
        return entry

    def from_json(self, item: Item, file: str, is_role_assumed: bool = False) -> Entry | None:
        """What a JSON row asks for, or `None` for a chat message with no text.

        A conversation with no id is named after `file`. `is_role_assumed` is for a row that earlier
        releases read with no role.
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
            self._put_in_conversation(entry, item, around, file, is_role_assumed)
        is_empty = item.list_key == "messages" and entry.arguments["content"] == ""
        if is_empty and entry.arguments.keys().isdisjoint(_ORIGINS):
            return None  # No one said anything, as in Telegram's note that a call has ended.
        self._find_owner(entry, values, around or {}, item.place)
        self._warn_if_undated(entry, values, fields, item.place)
        return entry

    def _find_owner(
        self, entry: Entry, values: Mapping[str, Any], around: Mapping[str, Any], place: str
    ) -> None:
        """Give the entry the scope and the user that its row names, or else the list around it."""
        given = [(name, around[name]) for name in self._owner_names(around)]
        given += [(name, values.get(name)) for name in self._latest_owners]
        for name, value in given:
            if value is None or value == "":
                continue
            if plain(name) in self._scope_names:
                entry.scope = check.label(name[:40], str(value) if type(value) is int else value)
            else:
                entry.user = plain(name), str(value)
        if self._scope_names and entry.scope is None and "scope" not in self._warned_of:
            self._warned_of.add("scope")
            doubt = "rows such as this name no scope, so they went to that of the import"
            warn(self._report, f"{place}: {doubt}")

    def _owner_names(self, names: Iterable[str]) -> list[str]:
        users = [name for name in _USER_NAMES if name not in self._chosen]
        return [name for name in names if plain(name) in (*self._scope_names, *users)]

    def _put_in_conversation(
        self, entry: Entry, item: Item, around: Mapping[str, Any], file: str, is_role_assumed: bool
    ) -> None:
        name = next((around[key] for key in _THREAD_NAMES if around.get(key)), None)
        has_role = "role" in map(plain, item.value)
        if has_role and name:
            entry.arguments.setdefault("thread", str(name))
            message_id = str(entry.arguments.get("id", item.position))
            if message_id.isdigit() and not (is_role_assumed and "id" in entry.arguments):
                if "id" not in entry.arguments:
                    entry.assumed.add("id")
                # Numbers start again in each conversation.
                entry.arguments["id"] = f"{name}/{message_id}"
                entry.chat = None
                return
        elif has_role:
            entry.assume("thread", f"{file} {self._conversations}")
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
        self.see(around)
        unused = [name for name in names if name not in fields]
        _add_new(self._report.ignored, [n for n in unused if plain(n) not in self._scope_names])
        return {field: around[name] for name, field in fields.items() if field != "role"}

    def _fields(self, names: tuple[str, ...]) -> dict[str, str]:
        """The field for each of a row's names that has one."""
        if names != self._latest_names:
            self.see(names)
            self._latest_owners = self._owner_names(names)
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
        entry = Entry(arguments)
        if "role" in arguments:
            spare = [name for name in extras if plain(name) in self._spare_content]
            convert_message(entry, extras, spare, self._report)
            if arguments.get("content") in (None, ""):
                return None
        elif isinstance(arguments.get("content"), list):
            join_pieces(entry, self._report)
            if arguments["content"] == "":
                return None
        if "content" not in arguments:
            raise InvalidInput("the content is empty")
        entry.chat = chat_of_row(arguments, extras, self._defaults["thread"])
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

    def _no_content(self, values: Mapping[str, Any]) -> InvalidInput:
        seen = ", ".join(repr(name[:30]) for name in list(values)[:12])
        if not self._has_had_content and "content" not in self._chosen.values():
            if _holds_rows(values):
                return ForeignFile(f"we do not read this format. It is JSON with the keys {seen}")
            return InvalidInput(f"{_NO_CONTENT} If this row has no text, take it out of the file.")
        # --column would not help, since it names one key for all the rows.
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


def _holds_rows(values: Mapping[str, Any]) -> bool:
    """Whether an object's text is further in, where `--column` does not reach."""
    objects = [value for value in values.values() if isinstance(value, dict)]
    inner = [each for value in objects for each in value.values()]
    lists = [each for each in (*values.values(), *inner) if isinstance(each, list)]
    listed = [each for items in lists for each in items if isinstance(each, dict)]
    if any("text" in each and "type" in each for each in listed):
        return False  # These may be its own text, in pieces.
    own = sum(len(value) for value in values.values() if isinstance(value, str))
    return bool(listed) and len(str(listed)) > 2 * own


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
        # A field's own name is no misspelling, though `--column` has given the field to another.
        if name not in fields and plain(name) not in FIELDS:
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
