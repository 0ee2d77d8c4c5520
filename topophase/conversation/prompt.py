"""Lays out a conversation's context: what is known, what is relevant, and the recent turns."""

from collections.abc import Iterable
from typing import NamedTuple

from ..memory.filters import Filter
from ..memory.memory import Memory, engine_of
from ..memory.policy import Indexing, indexing, is_overtaken, may_be_in_prompt
from ..memory.reading import timeline
from ..memory.reading.context import HasContext, Page, joined, of_others, room_after
from ..memory.reading.entries import Entries, Entry, repeat_key
from ..memory.reading.reader import Reader
from ..memory.searching import MAX_QUERY, Searcher, searching
from ..memory.text.records import plain
from ..models.records import Context
from ..models.rows import RecordType, Row
from .repeating import Quotable, of_row, of_tables

_KNOWN, _RELEVANT, _RECENT = "Known:", "Relevant:", "Recent turns:"
_MOST_RECENT, _MOST_KNOWN = 10, 200
_SHARE = 3  # Ledgers, facts and recent turns each take up to a third. Matches have the rest.
_SPARE = 8  # Characters for each recent line, whose labels are longer at the end of a full page.


class _Turn(NamedTuple):
    entry: Entry
    longest: int


def prompt(
    memory: Memory,
    thread: str,
    assistant: str,
    max_chars: int,
    others: Iterable[HasContext],
    min_similarity: float | None,
) -> tuple[Context, list[Quotable]]:
    """The context, and what a reply to it might repeat."""
    engine = engine_of(memory)
    tables = of_others(others, max_chars // _SHARE)
    room = room_after(tables, max_chars)
    turns = memory.timeline(thread=thread, limit=_MOST_RECENT, latest=True)
    heard = [turn for turn in turns if turn.speaker != assistant][-1:]
    query = plain([turn.content for turn in heard])[:MAX_QUERY]
    with searching(engine, query, min_similarity) as searcher:
        page = Page(searcher.reader, engine.zone)
        recent, reserved = _recent(searcher, thread, room, Page(searcher.reader, engine.zone))
        _fill(page, _KNOWN, _known(searcher), min(room // _SHARE, room - reserved))
        said = {repeat_key(row) for row in [*page.rows, *(turn.entry.row for turn in recent)]}

        def is_news(reader: Reader, row: Row) -> bool:
            return repeat_key(row) not in said

        _fill(page, _RELEVANT, searcher.entries(room, Filter(is_news)), room - reserved)
        heading = _RECENT
        for turn in recent:
            if page.add(turn.entry, room, heading, turn.longest):
                heading = ""
        # The model has had the last turn from the application, even if no context may show it.
        last = searcher.transaction.by_time(None, None, {"thread": thread}, 1, backwards=True)
        answered = [row for row in last if row.text and not is_overtaken(row, searcher.reader.now)]
        found = page.context()
    shown = [of_row(row, assistant) for row in dict.fromkeys([*page.rows, *answered])]
    return joined(tables, found), [*shown, of_tables(tables)]


def _recent(searcher: Searcher, thread: str, room: int, trial: Page) -> tuple[list[_Turn], int]:
    """As many of the last turns as fit, oldest first, and the room that they need."""
    reader, within = searcher.reader, {"thread": thread}
    rows = timeline.readable(reader, searcher.transaction, None, None, within, _MOST_RECENT, True)
    entries = Entries(reader.rows, reader.now)
    turns: list[_Turn] = []
    spare = len(_RECENT) + 2
    for entry in filter(None, (entries.of([row], is_recent=True) for row in reversed(rows))):
        # The last turn is what the prompt is for, so it may take more than the others' share.
        share = room // _SHARE if turns else room
        turn = _Turn(entry, longest=share // 2)
        if not trial.add(entry, share - spare - _SPARE, longest=turn.longest):
            break
        turns.append(turn)
        spare += _SPARE
    return turns[::-1], trial.size + spare if turns else 0


def _known(searcher: Searcher) -> Iterable[Entry]:
    """The views of kind `profile`, and then the facts, newest first."""
    reader = searcher.reader
    rows = searcher.transaction.standing("profile", reader.now, _MOST_KNOWN)
    repeats: dict[object, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row.type != RecordType.VIEW):
        if may_be_in_prompt(row, reader.now) and indexing(row) != Indexing.NOT_AT_ALL:
            repeats.setdefault(repeat_key(row), []).insert(0, row)
    return filter(None, map(Entries(reader.rows, reader.now).of, repeats.values()))


def _fill(page: Page, heading: str, entries: Iterable[Entry], max_chars: int) -> None:
    for entry in entries:
        if page.add_match(entry, max_chars, heading):
            heading = ""
