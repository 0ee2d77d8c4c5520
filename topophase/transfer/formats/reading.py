"""Puts each value of a JSON file to the table of formats, and makes entries of what is found."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from ...files import json_rows
from ...files.json_rows import Item
from ...files.source import Source
from ...models.exports import HEADER_KEY
from ..columns import Columns
from ..entries import Entry
from ..report import Imported
from . import responses
from .found import Found, digest
from .table import FORMATS, LARGE, LISTS, Format

_OWN_LISTS = ("messages", "observations")
_MOST_HELD = 20


class FormatReader:
    """For one file. `thread` is the one that the user gave, if any."""

    def __init__(
        self, source: Source, naming: Columns, thread: str | None, report: Imported
    ) -> None:
        self._naming = naming
        self._thread = thread
        self._report = report
        shapes = json_rows.Shapes(self._is_known, self._lists_known, LISTS, LARGE)
        self.items = json_rows.items(source, _OWN_LISTS, naming.has_content, shapes)
        self._around: dict[str, Any] | None = None
        self._lists = 0
        self._so_far = digest(thread, 0)

    def rows(self) -> Iterator[Item | Found]:
        """A value of no format comes as it is. Nothing is then held, so `items` can be read on."""
        return _with_chunks_joined(self._rows())

    def finish(self, entry: Entry, found: Found) -> None:
        """Give the entry what the reader knows of it."""
        entry.assumed |= found.assumed
        entry.on_change = found.on_change
        if "source" not in entry.arguments:
            for field, value in found.origin.items():
                entry.assume(field, value)
        if found.item.around is not self._around:
            self._around, self._lists = found.item.around, self._lists + 1
            self._so_far = digest(self._thread, self._lists)
        if "id" not in entry.arguments:
            # "Yes" is said in many chats, so a message is known by those before it too.
            self._so_far = digest(self._so_far, found.item.value)
            entry.assume("id", f"row-{self._so_far}")

    def _rows(self) -> Iterator[Item | Found]:
        # A log of Responses items can start with messages that have only a role and content.
        held: list[Item] = []
        is_responses = None
        for item in self.items:
            format = self._format(item)
            is_bare = format is None and _is_bare_message(item)
            if is_responses is None:
                if is_bare and len(held) < _MOST_HELD:
                    held.append(item)
                    continue
                is_responses = bool(format) and (
                    responses.is_message(item) or responses.is_step(item)
                )
                yield from (_as_message(each) if is_responses else each for each in held)
                held.clear()
            if format:
                self._naming.see(item.value)
                yield from format.read(item, self._report)
            else:
                yield _as_message(item) if is_bare and is_responses else item
        yield from held

    def _format(self, item: Item) -> Format | None:
        value = item.value
        if not isinstance(value, dict) or "op" in value or HEADER_KEY in value:
            return None
        format = next((each for each in FORMATS if each.knows(item)), None)
        if format and item.list_key not in LISTS and self._naming.is_row(value):
            return format if format.has_content and not self._naming.is_explained(value) else None
        return format

    def _is_known(self, value: dict[str, Any]) -> bool:
        """As an entity is, though it has `observations` as a list of our own rows has."""
        lists = [value[key] for key in _OWN_LISTS if isinstance(value.get(key), list)]
        has_rows = any(isinstance(each, dict) for rows in lists for each in rows)
        return not has_rows and self._format(Item("", value)) is not None

    def _lists_known(self, value: dict[str, Any]) -> bool:
        """Whether the lists in this object are empty, or one starts with a known format."""
        firsts = [
            Item("", value[key][0], list_key=key)
            for key in LISTS
            if isinstance(value.get(key), list) and value[key]
        ]
        if "op" in value or "#" in value:
            return False
        objects = [each for each in firsts if isinstance(each.value, dict)]
        return not firsts or any(format.knows(each) for each in objects for format in FORMATS)


def _is_bare_message(item: Item) -> bool:
    return isinstance(item.value, dict) and item.value.keys() == {"role", "content"}


def _as_message(item: Item) -> Found:
    return Found(item, assumed=frozenset())


def _with_chunks_joined(rows: Iterator[Item | Found]) -> Iterator[Item | Found]:
    chunks: list[Found] = []
    for row in rows:
        id = row.item.value.get("id") if isinstance(row, Found) and row.is_chunk else None
        if chunks and id != chunks[0].item.value["id"]:
            yield _joined(chunks)
            chunks = []
        if isinstance(row, Found) and id:
            chunks.append(row)
        else:
            yield row
    if chunks:
        yield _joined(chunks)


def _joined(chunks: list[Found]) -> Found:
    first = chunks[0].item
    text = "".join(chunk.item.value["content"] for chunk in chunks)
    return evolve(chunks[0], item=first._replace(value=first.value | {"content": text}))
