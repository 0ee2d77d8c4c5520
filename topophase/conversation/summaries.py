"""A summary for every few turns, made again when one of its turns changes.

Each covers its own turns and no earlier summary. A change then costs one call of `summarise`, and
forgetting a turn erases one summary.
"""

import logging
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import TypeAlias

from ..invariants.neighbours import existing, referring
from ..memory.memory import Memory, engine_of
from ..memory.refs import new_or_given
from ..models import arguments as check
from ..models.errors import Refused
from ..models.records import Observation, Record
from ..models.rows import Role
from ..models.states import Use

Summarise: TypeAlias = Callable[[list[Observation]], str]

_log = logging.getLogger("topophase")
TURNS = 10
# A stale view has lost its thread, and the application may have summaries of its own. An id stays.
_PREFIX = "chat_summary"


class Summaries:
    def __init__(self, memory: Memory, thread: str, summarise: Summarise) -> None:
        self._memory = memory
        self._thread = thread
        self._summarise = summarise

    def refresh(self) -> None:
        with engine_of(self._memory).reading() as (reader, transaction):
            ended = [row.id for row in transaction.ended(reader.now) if _is_ours(row.id)]
        for id in ended:
            for item in self._memory.outdated(id):
                if turns := self._usable(item.sources):
                    self._write(turns, replaces=id)
        # More than one summary's worth, to catch up after `summarise` has failed.
        recent = self._memory.timeline(thread=self._thread, limit=3 * TURNS, latest=True)
        turns = self._usable(self._unsummarised(recent))
        if len(turns) >= TURNS:
            self._write(turns, replaces=None)

    def _unsummarised(self, turns: list[Observation]) -> list[Observation]:
        """Those after the last that has ever had a summary."""
        with engine_of(self._memory).reading() as (_, rows):

            def has_none(turn: Observation) -> bool:
                return not any(
                    _is_ours(row.id) for row in referring(rows, [turn.id], [Role.SOURCE])
                )

            return list(takewhile(has_none, reversed(turns)))[::-1]

    def _usable(self, records: Iterable[Record]) -> list[Observation]:
        """Those that are this thread's turns, readable, current and may be drawn on."""
        turns = (each for each in records if isinstance(each, Observation))
        own = (turn for turn in turns if turn.thread == self._thread)
        return [turn for turn in own if not turn.overtaken and self._may_draw_on(turn)]

    def _may_draw_on(self, turn: Observation) -> bool:
        """The engine does not pass a withdrawal of `derive` on to a quote, so this looks."""
        with engine_of(self._memory).reading() as (_, rows):
            quoted = existing(rows, [ref.id for ref in turn.quotes])
        return Use.DERIVE in turn.consent and all(Use.DERIVE in row.consent for row in quoted)

    def _write(self, turns: list[Observation], replaces: str | None) -> None:
        try:
            answer = self._summarise(list(turns))
        except Exception as error:
            # The chat can go on without it. The error's own words might repeat a turn.
            _log.warning("summarise raised %s, and will be tried again", type(error).__name__)
            return
        body = check.text("what summarise returns", answer)
        try:
            self._memory.derive(
                "summary",
                body,
                sources=turns,
                loss="detail",
                id=new_or_given(None, _PREFIX),
                thread=self._thread,
                replaces=replaces,
            )
        except Refused:
            # A turn changed meanwhile, or another worker was first. The next call sees which.
            return


def _is_ours(id: str) -> bool:
    return id.startswith(f"{_PREFIX}_")
