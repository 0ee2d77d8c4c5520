"""What has changed since the old spec, by kind."""

from attrs import frozen

from ... import reading
from ...change import HEADINGS, Change
from ...reading import Detail
from ..driving.replays import Replays
from ..evidence import Evidence


@frozen
class ChangeCard:
    summary: str
    details: list[Detail]
    has_trace: bool
    replay: int | None  # Its number, unless it has no trace or is too large to be played.


@frozen
class ChangeGroup:
    kind: str
    heading: str
    cards: list[ChangeCard]


@frozen
class Changes:
    old_digest: str
    groups: list[ChangeGroup]
    notes: list[str]


def changes(evidence: Evidence, replays: Replays) -> Changes | None:
    if evidence.old is None:
        return None
    groups = []
    for kind, alike in reading.by_kind(evidence.changes):
        cards = [_card(change, replays) for change in alike]
        groups.append(ChangeGroup(kind, HEADINGS[kind], cards))
    return Changes(evidence.old["digest"], groups, evidence.how_compared)


def _card(change: Change, replays: Replays) -> ChangeCard:
    replay = replays.add_change(change) if change.trace else None
    return ChangeCard(change.summary, reading.details(change), bool(change.trace), replay)
