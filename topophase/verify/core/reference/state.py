"""What the model stores, and the rules that need no other record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from .forms import fits, interprets
from .text import blank, words

Json = dict[str, Any]
Ref = tuple[str, int]

USES = frozenset({"retrieve", "present", "share", "derive", "assemble"})
# The uses that pass along every link that forgetting follows, since they are about the words.
USES_OF_WORDS = frozenset({"retrieve", "present", "share"})
# Where several refusals apply, the first of these is reported.
INVARIANTS = (
    "identity forget rejection staleness consent validity lineage restoration transition "
    "provenance uncertainty representation ordering"
).split()
TEXT_FIELDS = {
    "observation": (
        "content speaker observer source confidence uncertainty alternatives thread metadata "
        "group position searchable key material"
    ).split(),
    "view": ["body", "loss", "thread", "metadata"],
    "candidate": ["cue", "statement", "uncertainty", "falsifiers", "measurements"],
    "relation": ["note"],
}
# The numbers in the rules, which a run may change.
LIMITS = {
    "page_bytes": 500_000,
    "doubts_shown": 5,
    "matches_weighed": 20,
    "nearest_vectors": 100,
    "holders_of_rare_word": 10,
    "holders_looked_up": 1000,
    "read_outside_index": 1000,
    "summary_length": 120,
}


class TooCloseError(Exception):
    """The answer turns on rounding, or on an order that no rule fixes. Only a read raises it."""


class Refusal(Exception):
    """The rules forbid the operation, and nothing was changed."""

    def __init__(self, invariant: str) -> None:
        super().__init__(invariant)
        self.invariant = invariant


@dataclass
class Version:
    """One version of a record. `text` has its `TEXT_FIELDS`, and is emptied to erase them."""

    status: str
    text: Json
    valid_from: str | None = None
    valid_to: str | None = None
    occurred_at: str = ""
    ended_at: str | None = None
    quotes: list[Ref] = field(default_factory=list)
    written_at: str = ""  # of an observation or a view
    has_views: bool = False  # written while the record had `derive`


@dataclass
class Record:
    """One class for all four types of record: each leaves the others' fields empty."""

    id: str
    type: str
    versions: list[Version]
    kind: str = ""  # for a relation, its type
    form: str = ""
    consent: frozenset[str] = USES
    tier: str = "hot"
    created_at: str = ""
    idle_since: str = ""
    phase: str = "dispersed"  # an observation's is worked out on reading instead
    sources: list[Ref] = field(default_factory=list)
    members: list[Ref] = field(default_factory=list)
    evidence: list[Ref] = field(default_factory=list)
    counterevidence: list[Ref] = field(default_factory=list)
    label: Json = field(default_factory=dict)
    has_lost_a_use: bool = False
    predecessor: str | None = None
    ends: list[str] = field(default_factory=list)
    # A candidate can let go of records whose words were already copied out of it.
    inherited: set[str] = field(default_factory=set)  # every change to these reaches this record
    echoes: set[str] = field(default_factory=set)  # only forgetting these does
    # Status cannot tell these: a forgotten view is "stale", and a rejection outlives forgetting.
    forgotten: bool = False
    rejected: bool = False
    rejected_by: Ref | None = None
    ever_crystallized: bool = False
    ever_dispersed: bool = False

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    @property
    def ref(self) -> Ref:
        return self.id, len(self.versions)

    @property
    def stands(self) -> bool:
        return self.latest.status in ("current", "fresh", "live")


def refuse(faults: Iterable[str] = (), **applies: object) -> None:
    """Raise the first invariant that is among `faults` or is named with a true value."""
    found = [*faults, *(name for name, value in applies.items() if value)]
    if found:
        raise Refusal(min(found, key=INVARIANTS.index))


def ids(refs: Iterable[Ref]) -> set[str]:
    return {id for id, _ in refs}


def both_ways(ends: list[str]) -> list[tuple[str, str]]:
    """A relation's two ends, in each order."""
    a, b = ends
    return [(a, b), (b, a)]


def given(text: Json) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in text.items() if value is not None}


def closure(start: Iterable[str], step: Callable[[set[str]], set[str]]) -> set[str]:
    """`start`, with all that repeating `step` on what has been found adds to it."""
    found = set(start)
    while more := step(found) - found:
        found |= more
    return found


def all_words(versions: list[Version]) -> set[str]:
    """The words in any text field of these versions, with the keys inside their JSON."""
    return words([value for v in versions for value in v.text.values()], keys=True)


def narrow(consent: frozenset[str], version: Version, bases: list[Record]) -> frozenset[str]:
    """Shrink a window to fit what it is built on, and return the consent that is left."""
    windows = [version, *(base.latest for base in bases)]
    version.valid_from = max((w.valid_from for w in windows if w.valid_from), default=None)
    version.valid_to = min((w.valid_to for w in windows if w.valid_to), default=None)
    return consent.intersection(*(base.consent for base in bases))


def observation_faults(record: Record, v: Version) -> list[str]:
    """The invariants that a draft version breaks on its own."""
    kind, content = record.kind, v.text["content"]
    named = {name for name in ("speaker", "observer", "source") if not blank(v.text[name])}
    unrated = v.text["confidence"] is None
    measured = kind in ("observed_evidence", "recognizer_candidate")
    checks = [
        ("validity", v.valid_from and v.valid_to and v.valid_to < v.valid_from),
        ("validity", v.ended_at and v.ended_at < v.occurred_at),
        ("provenance", not named and not v.text["material"]),
        ("provenance", kind == "user_self_report" and "speaker" not in named),
        ("provenance", kind == "recognizer_candidate" and "observer" not in named),
        ("uncertainty", kind == "recognizer_candidate" and unrated),
        ("uncertainty", kind == "system_inference" and unrated and blank(v.text["uncertainty"])),
        ("representation", not fits(record.form, content)),
        ("representation", measured and interprets([content, v.text["alternatives"]])),
    ]
    return [invariant for invariant, broken in checks if broken]


def repeats(rejected: Record, statement: str, evidence: list[Ref]) -> bool:
    """Whether this is the rejected statement again, from evidence that overlaps."""
    before = rejected.latest.text.get("statement", "")
    same = "".join(before.casefold().split()) == "".join(statement.casefold().split())
    return same and bool(ids(rejected.evidence) & ids(evidence))
