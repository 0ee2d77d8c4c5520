"""What the makers of steps share: tests of a shown record, and the random draws.

A text is made of markers such as `note7x`: a field's name and the number of the step that first
used it. Most are used once, so that a marker which leaks can have come from only one record.

A seed's steps depend on the order of the random draws, even those whose results go unused. Adding,
dropping or moving one changes what every seed does.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from random import Random
from typing import Any, Self
from zlib import crc32

from attrs import frozen

from ....models.states import Tier, Use
from ...findings import Json
from .markers import markers

Predicate = Callable[[Json], bool]
_STANDING = ("current", "live", "fresh")
_BLANKS = ("", " ", "\n", "\t", "\u00a0", " \r\n")
# A word that a search ignores, everyday ones, two with one stem, and two that are very short.
_PLAIN_WORDS = ("the", "plan", "plans", "photo", "a7", "\u0436\u0437")
# What could pass for the end of a note, or the start of a line, in a context.
_ODD_CHARACTERS = ("(", ")", "[", "]", "\uff09", ";", "\uff1b", "\u061b", "\n", "\u200f", "\u2028")


@frozen
class Style:
    """How one run makes up its arguments. The fractions are chances."""

    longest_list: int = 3
    favourites: int | None = None  # Decides which optional arguments are nearly always given.
    wordy: float = 0.2  # That a text has words of earlier texts.
    focus: float = 0.2  # That a step is about the record that the last write was about.
    odd: float = 0.05  # That an id is long, or a name has characters that need escaping.
    same_speaker: float = 0.5
    same_statement: float = 0.5
    careless: float = 1  # A factor on the chance of naming a record or version that does not suit.
    aim: str | None = None  # The id of a record to name wherever its type fits, suitable or not.

    @classmethod
    def drawn(cls, random: Random) -> Self:
        return cls(
            longest_list=random.choice([2, 3, 4, 6, 12]),
            favourites=random.choice([None, *random.sample(range(2**32), 2)]),
            wordy=random.choice([0.05, 0.3, 0.8]),
            focus=random.choice([0, 0.2, 0.6]),
            odd=random.choice([0, 0.05, 0.4]),
            same_speaker=random.choice([0.1, 0.8]),
            same_statement=random.choice([0.3, 0.95]),
            careless=random.choice([0.2, 1]),
        )

    def favours(self, name: str) -> bool:
        """True of one name in six. Two rare arguments seldom meet, unless a run insists on both."""
        if self.aim:
            return name == "version"
        return self.favourites is not None and crc32(f"{self.favourites}{name}".encode()) % 6 == 0


def stands(record: Json) -> bool:
    return record.get("status") in _STANDING


def allows(record: Json, use: str) -> bool:
    is_valid = "expired" not in record["blocked"] and "not_yet_valid" not in record["blocked"]
    return stands(record) and is_valid and use in record["consent"]


def is_member(record: Json) -> bool:
    return allows(record, "assemble")


def is_source(record: Json) -> bool:
    stated = "members" not in record or record["phase"] == "crystallized"
    return stated and allows(record, "derive")


def is_observation(record: Json) -> bool:
    return "form" in record


def is_report(record: Json) -> bool:
    return stands(record) and record["kind"] == "user_self_report"


def has_changed(record: Json) -> bool:
    return bool(record["version"] > 1 or record["status"] == "invalidated")


def in_phase(*phases: str) -> Predicate:
    return lambda record: stands(record) and record["phase"] in phases


def is_inference(record: Json) -> bool:
    return record.get("kind") == "system_inference"


class Draws:
    """Draws arguments for one scope, given its snapshot and the run's `past` steps."""

    def __init__(
        self, random: Random, snapshot: Json, now: str, past: list[Json], style: Style
    ) -> None:
        self._random = random
        self._style = style
        self._now = now
        self._past = past
        self._observations = list({each["id"]: each for each in snapshot["observations"]}.values())
        self._versions = snapshot["observations"]
        self._candidates = snapshot["candidates"]
        self._tiered = self._observations + self._candidates
        self._with_text = self._tiered + snapshot["views"]
        self._views_made, self._relations = snapshot["views"], snapshot["relations"]
        self._all = self._with_text + snapshot["relations"]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _optional(self, **options: tuple[float, Callable[[], Any]]) -> Json:
        """Some of these arguments. Each is given as its chance, and a function that makes it."""
        return {
            name: make()
            for name, (odds, make) in options.items()
            if odds and self._chance(0.85 if self._style.favours(name) else odds)
        }

    def _marker(self, field: str, blank: float = 0) -> str:
        """A text that no other step has or, with the chance `blank`, a blank one."""
        if self._chance(blank):
            return self._random.choice(_BLANKS)
        return f"{field}{len(self._past) + 1}x"

    def _name(self, field: str, blank: float = 0.02) -> str:
        """A marker for a context to show in a note."""
        name = self._marker(field, blank)
        if name.strip() and self._chance(self._style.odd):
            name += "".join(self._random.sample(_ODD_CHARACTERS, 3))
        return name

    def _speaker(self) -> str:
        earlier = [step["speaker"] for step in self._past if step.get("speaker")][:3]
        if earlier and self._chance(self._style.same_speaker):
            return str(self._random.choice(earlier))
        return self._name("speaker")

    def _markers_of(self, field: str) -> list[str]:
        """Those in this field of the last few steps that have it."""
        return markers([step[field] for step in self._past if field in step][-8:])

    def _said(self) -> list[Json]:
        """The earlier steps, in any scope, whose content is a text."""
        return [step for step in self._past if isinstance(step.get("content"), str)]

    def _text(self, field: str) -> str:
        """A new marker or, now and then, an earlier step's content, alone or with a new marker."""
        new = self._marker(field)
        if self._chance(0.06) and (said := self._said()):
            old: str = self._random.choice(said)["content"]
            return self._random.choice([old, old, f"{old} {new}"])
        if self._chance(0.12):  # Search weighs a turn by whether it asks, and says when.
            new += self._random.choice(["?", "? plan", " today"])
        if not self._chance(self._style.wordy):
            return new
        pool = [*self._markers_of("content") * 2, *self._markers_of("speaker")[:2], *_PLAIN_WORDS]
        others = self._random.choices(pool, k=self._random.choice([1, 1, 2, 3, 5, 14]))
        gap = self._random.choice([" ", " ", " ", ",  ", "\n ", "\r\n ", "\u2028 "])
        return gap.join([new, *others] if self._chance(0.8) else others)

    def _new_id(self, letter: str) -> str:
        """An id for a new record or, rarely, one that is taken."""
        if self._slips(0.03):
            return str(self._pick(self._all)["id"])
        # Counted within the scope, so that different scopes come to have the same ids.
        id = f"{letter}{len(self._all) + 1}"
        if self._chance(self._style.odd):
            return self._random.choice([id.ljust(16, "-"), id.ljust(17, "-"), f"{id} ]"])
        return id

    def _slips(self, probability: float) -> bool:
        return self._chance(probability * self._style.careless)

    def _misnames(self, probability: float) -> bool:
        """Whether to get a version wrong."""
        if self._style.aim:
            return self._chance(0.7)
        is_favoured = self._style.favours("version")
        return self._chance(probability) if is_favoured else self._slips(probability)

    def _pick(self, records: list[Json], suits: Predicate = bool) -> Json:
        """Mostly one of these records that suits, and rarely any record or one that is missing."""
        aimed = [each for each in records if each["id"] == self._style.aim]
        if aimed and self._chance(0.8):
            return aimed[0]
        if self._slips(0.04) or not records:
            return self._random.choice([*self._all, {"id": "nobody"}])
        if not self._slips(0.2):
            records = [record for record in records if suits(record)] or records
        if self._past and self._chance(self._style.focus):
            last = self._past[-1].get("new_id") or self._past[-1].get("id")
            records = [record for record in records if record["id"] == last] or records
        # Favouring the end of the list builds chains.
        return records[-1] if self._chance(0.3) else self._random.choice(records)

    def _preference(self, suits: Predicate = bool) -> Predicate:
        """Observations are plentiful, so half the time prefer what is made from them."""
        made = [each for each in self._with_text if not is_observation(each) and suits(each)]
        return made.__contains__ if made and self._chance(0.5) else suits

    def _version(self, record: Json, wrong: float) -> int:
        """The record's latest version or, with up to the chance `wrong`, a guess at another."""
        latest: int = record.get("version", 1)
        if self._misnames(wrong) and (latest > 1 or self._chance(0.2)):
            return self._random.choice([1, 1, max(1, latest - 1), latest + 1])
        return latest

    def _ref(self, record: Json) -> Any:
        """A bare id, or an id with a version."""
        if self._chance(0.7) if record.get("version", 1) == 1 else self._slips(0.3):
            return record["id"]
        return [record["id"], self._version(record, 0.35)]

    def _refs(self, records: list[Json], suits: Predicate) -> list[Any]:
        picked = [self._pick(records, suits)]
        if self._chance(0.45):
            suitable = [each for each in records if suits(each)]
            most = self._style.longest_list - 1
            more = self._random.choice([most, self._random.randint(1, most)])
            # The first can come again, and the last need not suit, as a loop may stop too soon.
            picked += self._random.sample(suitable, min(more, len(suitable)))
            if self._slips(0.15):
                picked.append(self._pick(records))
        return list(map(self._ref, picked))

    def _uses(self, fewest: int, most: int) -> list[str]:
        return self._random.sample([str(use) for use in Use], self._random.randint(fewest, most))

    def _tier(self) -> str:
        return str(self._random.choice(list(Tier)))

    def _thread(self) -> str:
        """A thread's name. Each earlier use is twice as likely as a new name."""
        used = [step["thread"] for step in self._past if step.get("thread")]
        return self._random.choice([*used, *used, self._marker("thread")])

    def _time(self, *hours: int) -> str:
        """The instant that is one of these numbers of hours from now."""
        moved = datetime.fromisoformat(self._now) + timedelta(hours=self._random.choice(hours))
        return moved.strftime("%Y-%m-%dT%H:%M:%SZ")
