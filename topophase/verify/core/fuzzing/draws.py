"""What the makers of steps share: tests of a shown record, and the random draws.

A text is made of markers such as `note7x`: a field's name and the number of the step that first
used it. Most are used once, so that a marker which leaks can have come from only one record.

A seed's steps depend on the order of the random draws, even those whose results go unused. Adding,
dropping or moving one changes what every seed does.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from random import Random
from typing import Any

from ....models.states import Tier, Use
from ...findings import Json

Predicate = Callable[[Json], bool]
_STANDING = ("current", "live", "fresh")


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

    def __init__(self, random: Random, snapshot: Json, now: str, past: list[Json]) -> None:
        self._random = random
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
        return {name: make() for name, (odds, make) in options.items() if self._chance(odds)}

    def _marker(self, field: str, blank: float = 0) -> str:
        """A text that no other step has or, with the chance `blank`, only a space."""
        return " " if self._chance(blank) else f"{field}{len(self._past) + 1}x"

    def _said(self) -> list[Json]:
        """The earlier steps, in any scope, whose content is a text."""
        return [step for step in self._past if isinstance(step.get("content"), str)]

    def _text(self, field: str) -> str:
        """A new marker or, now and then, an earlier step's content, alone or with a new marker."""
        new = self._marker(field)
        if self._chance(0.06) and (said := self._said()):
            old: str = self._random.choice(said)["content"]
            return self._random.choice([old, old, f"{old} {new}"])
        return new

    def _new_id(self, letter: str) -> str:
        """An id for a new record or, rarely, one that is taken."""
        if self._chance(0.03):
            return str(self._pick(self._all)["id"])
        # Counted within the scope, so that different scopes come to have the same ids.
        return f"{letter}{len(self._all) + 1}"

    def _pick(self, records: list[Json], suits: Predicate = bool) -> Json:
        """Mostly one of these records that suits, and rarely any record or one that is missing."""
        if self._chance(0.04) or not records:
            return self._random.choice([*self._all, {"id": "nobody"}])
        if self._chance(0.8):
            records = [record for record in records if suits(record)] or records
        # Favouring the end of the list builds chains.
        return records[-1] if self._chance(0.3) else self._random.choice(records)

    def _preference(self, suits: Predicate = bool) -> Predicate:
        """Observations are plentiful, so half the time prefer what is made from them."""
        made = [each for each in self._with_text if not is_observation(each) and suits(each)]
        return made.__contains__ if made and self._chance(0.5) else suits

    def _version(self, record: Json, wrong: float) -> int:
        """The record's latest version or, with up to the chance `wrong`, a guess at another."""
        latest: int = record.get("version", 1)
        if self._chance(wrong) and (latest > 1 or self._chance(0.2)):
            return self._random.choice([1, 1, max(1, latest - 1), latest + 1])
        return latest

    def _ref(self, record: Json) -> Any:
        """A bare id, or an id with a version."""
        if self._chance(0.7 if record.get("version", 1) == 1 else 0.2):
            return record["id"]
        return [record["id"], self._version(record, 0.35)]

    def _refs(self, records: list[Json], suits: Predicate) -> list[Any]:
        count = 2 if self._chance(0.3) else 1
        return [self._ref(self._pick(records, suits)) for _ in range(count)]

    def _uses(self, fewest: int, most: int) -> list[str]:
        return self._random.sample([str(use) for use in Use], self._random.randint(fewest, most))

    def _tier(self) -> str:
        return str(self._random.choice(list(Tier)))

    def _thread(self) -> str:
        """A thread's name. Each earlier use is twice as likely as a new name."""
        used = [step["thread"] for step in self._past if "thread" in step]
        return self._random.choice([*used, *used, self._marker("thread")])

    def _time(self, *hours: int) -> str:
        """The instant that is one of these numbers of hours from now."""
        moved = datetime.fromisoformat(self._now) + timedelta(hours=self._random.choice(hours))
        return moved.strftime("%Y-%m-%dT%H:%M:%SZ")

    def _where(self) -> Json:
        conditions: list[Json] = [
            {"thread": self._thread()},
            {"thread": {"$ne": self._thread()}},
            {"speaker": {"$exists": self._chance(0.5)}},
            {"metadata.mood": {"$exists": self._chance(0.5)}},
            {"kind": {"$in": ["user_self_report", "summary"]}},
            {"tier": self._tier()},
            {"phase": {"$ne": "dispersed"}},
            {"occurred_at": {self._random.choice(["$gte", "$lt"]): self._time(0, 1)}},
        ]
        one, other = self._random.sample(conditions, 2)
        return self._random.choice([one, one, one | other, {"$or": [one, other]}])
