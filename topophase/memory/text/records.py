"""Which parts of a record are searched, and what the index holds of them."""

import zlib
from collections.abc import Iterator
from typing import Any

from ...models.rows import RecordType, Row
from ...models.states import Form
from ...storage.protocol import Entry
from .terms import terms

MAIN_FIELD = {
    RecordType.OBSERVATION: "content",
    RecordType.VIEW: "body",
    RecordType.CANDIDATE: "statement",
}
_MAIN_FIELDS = (*MAIN_FIELD.values(), "cue", "note")
TAGGED_FIELDS = ("speaker", "thread", "source", "metadata")


def plain(value: Any) -> str:
    """The strings and numbers inside a JSON value, as one text."""
    return value if isinstance(value, str) else " ".join(_leaves(value))


def main_text(row: Row) -> str:
    """What a record of any type says, whether or not search reads it."""
    fields = row.fields()
    return " ".join(plain(fields[name]) for name in _MAIN_FIELDS if name in fields)


def searched(row: Row, fields: dict[str, Any]) -> Any:
    """The part of the main text that words and vectors are made from."""
    main, keys = fields.get(MAIN_FIELD[row.type]), fields.get("searchable")
    if keys is None or not isinstance(main, dict):
        return main
    return [{key: main[key]} for key in keys if key in main]


def row_terms(row: Row) -> list[str]:
    """The words by which it is ranked."""
    length, every = index_entry(row)
    return every[:length]


def index_entry(row: Row) -> Entry:
    """The terms of what it says, of its keys and of its speaker; and then its tags."""
    fields = row.fields()
    main = searched(row, fields)
    said = terms(plain(main))
    # The keys of a measured form, such as `duration_ms`, are ours and say nothing of the record.
    speaker = terms(fields.get("speaker", ""))
    around = speaker.copy()
    if row.form in (None, Form.STRUCTURED):
        around += terms(" ".join(keys_in(main)))
    tags = [unsaid(term) for term in sorted(set(around).difference(said))]
    tags += map(spoken, speaker)
    for name in TAGGED_FIELDS:
        if name in fields:
            tags += _tags(name, fields[name])
    return Entry(len(said) + len(around), [*said, *around, *tags])


def unsaid(term: str) -> str:
    """The tag of the records that have this term only in a key or as their speaker."""
    return f"@{term}"


def spoken(term: str) -> str:
    """The tag of the records whose speaker has this term in their name."""
    return f"~{term}"


def tag(path: str, value: str | float | bool) -> str:
    """The tag of the records with this value at a path such as `metadata.room`.

    Others may have the same tag, so a filter still has to test each record.
    """
    if not isinstance(value, str | bool):
        value = float(value) + 0.0  # 1 is 1.0, and -0.0 is 0.
    return f"={zlib.crc32(f'{path}={value}'.encode()):x}"


def _tags(path: str, value: Any) -> list[str]:
    """A filter reaches into objects by their keys, and matches a list by each of its items."""
    if isinstance(value, dict):
        return [each for key, inner in value.items() for each in _tags(f"{path}.{key}", inner)]
    items = value if isinstance(value, list) else [value]
    return [tag(path, each) for each in items if isinstance(each, str | int | float)]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def keys_in(value: Any) -> Iterator[str]:
    """Those of every object inside a JSON value."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from keys_in(part)
