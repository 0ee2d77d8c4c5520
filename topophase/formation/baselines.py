"""Two simpler ways to gather for a cue, to compare `Memory.gather` with. Neither writes."""

from datetime import timedelta

from ..memory.memory import Memory
from ..memory.refs import Id
from ..memory.text.records import plain
from ..memory.text.terms import query_terms
from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.instants import duration
from ..models.records import Observation
from ..models.states import Use


def recent_window(memory: Memory, cue: Id, *, within: timedelta | float) -> list[Observation]:
    """What occurred in this long before the cue, oldest first.

    Args:
        memory: The scope to look in.
        cue: An observation that can be read, or its id.
        within: How far back from the cue to look, as a timedelta or in seconds.
    """
    found = _readable(memory, cue)
    window = timedelta(microseconds=duration("within", within))
    return [
        each
        for each in _others(memory, found)
        if timedelta(0) <= found.occurred_at - each.occurred_at <= window
    ]


def word_overlap(memory: Memory, cue: Id, *, at_least: int = 1) -> list[Observation]:
    """What shares this many words with the cue, not counting the commonest, oldest first.

    Args:
        memory: The scope to look in.
        cue: An observation that can be read, or its id.
        at_least: How many different words an observation must share with the cue.
    """
    found = _readable(memory, cue)
    at_least = check.count("at_least", at_least)
    asked = set(query_terms(plain(found.content)))
    return [
        each
        for each in _others(memory, found)
        if len(asked.intersection(query_terms(plain(each.content)))) >= at_least
    ]


def _readable(memory: Memory, cue: Id) -> Observation:
    found = memory.get(cue)
    if not isinstance(found, Observation) or found.blocked:
        raise InvalidInput(f"the cue {found.id!r} must be an observation that can be read")
    return found


def _others(memory: Memory, cue: Observation) -> list[Observation]:
    """The timeline's other observations that consent to being assembled."""
    return [
        each for each in memory.timeline() if each.id != cue.id and Use.ASSEMBLE in each.consent
    ]
