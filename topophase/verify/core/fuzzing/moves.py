"""Makes up the next step. Most aim at a record that suits them, and the rest at anything at all.

Every text is a marker such as `note7x`: a field's name and a number that is used once.

A seed's steps depend on the order of the random draws, even those whose results go unused. Adding,
dropping or moving one changes what every seed does.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from random import Random
from typing import Any

from ....models.states import Kind, RelationType, Tier, Use
from ...findings import Json
from .oracle import INSPECTIONS, READS

# The odds of each operation, for a step that can be of any. A new operation goes in here.
ODDS = {
    "observe": 9,
    "correct": 7,
    "update": 4,
    "extend": 2,
    "observe_group": 1,
    "gather": 3,
    "withdraw": 3,
    "forget": 4,
    "derive": 8,
    "relate": 5,
    "assemble": 6,
    "crystallize": 10,
    "reopen": 3,
    "disperse": 2,
    "reject": 4,
    "move": 6,
    "restore": 4,
    "rebalance": 2,
    "clock": 3,
    "batch": 0,
    "trace": 3,
    **dict.fromkeys([*READS, "disclose"], 1),
    **dict.fromkeys(INSPECTIONS, 0.5),
    "get": 3,
    "search": 2,
}


Predicate = Callable[[Json], bool]
_STANDING = ("current", "live", "fresh")
# A form and its content. The last three can break the `representation` invariant.
_MEASUREMENTS: list[tuple[str, Json]] = [
    ("pause", {"duration_ms": 400}),
    ("prosody", {"level_change": "drop"}),
    ("prosody", {"level_change": "rise", "loudness": 3}),
    ("structured", {"reading": {"Mood": 2}}),
    ("text", {"duration_ms": 400}),
]


def _stands(record: Json) -> bool:
    return record.get("status") in _STANDING


def _allows(record: Json, use: str) -> bool:
    is_valid = "expired" not in record["blocked"] and "not_yet_valid" not in record["blocked"]
    return _stands(record) and is_valid and use in record["consent"]


def _is_member(record: Json) -> bool:
    return _allows(record, "assemble")


def _is_source(record: Json) -> bool:
    stated = "members" not in record or record["phase"] == "crystallized"
    return stated and _allows(record, "derive")


def _is_observation(record: Json) -> bool:
    return "form" in record


def _is_report(record: Json) -> bool:
    return _stands(record) and record["kind"] == "user_self_report"


def _has_changed(record: Json) -> bool:
    return bool(record["version"] > 1 or record["status"] == "invalidated")


def _in_phase(*phases: str) -> Predicate:
    return lambda record: _stands(record) and record["phase"] in phases


class Moves:
    """The steps on offer in one scope, given its snapshot and the run's `past` steps.

    The method `_observe` makes the arguments of `observe`, and so on for each operation that has
    any. The helpers that they share come last.
    """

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

    def make(self, op: str) -> Json:
        """A step of this operation or, when nothing suits it yet, mostly one that leads there."""
        if self._chance(0.8 if self._candidates else 0.95):
            op = self._prerequisite(op)
        make_arguments = getattr(self, f"_{op}", None)
        if make_arguments is None:
            return {"op": op}
        return {"op": op, **make_arguments()}

    def _prerequisite(self, op: str) -> str:
        """The operation that makes what `op` needs to work on, or `op` if that is there."""

        def lacks(records: list[Json], suits: Predicate) -> bool:
            return not any(map(suits, records))

        candidates, observations = self._candidates, self._observations
        if op == "reject" and lacks(observations, _is_report):
            return "observe"
        if (
            op in ("reopen", "reject")
            and lacks(candidates, _in_phase("crystallized"))
            and (op == "reopen" or self._chance(0.5))
        ):
            op = "crystallize"
        if op == "crystallize" and lacks(candidates, _in_phase("assembling")):
            can_reopen = not lacks(candidates, _in_phase("crystallized"))
            op = "reopen" if can_reopen and self._chance(0.6) else "assemble"
        if op in ("disperse", "reject") and not candidates:
            op = "assemble"
        needs = {
            "assemble": _is_member,
            "derive": _is_source,
            "correct": _stands,
            "update": _stands,
        }
        if op in needs and lacks(observations, needs[op]):
            return "observe"
        if op == "gather" and not self._relations:
            op = "relate"
        return "observe" if op == "relate" and len(observations) < 2 else op

    def _observe(self) -> Json:
        step: Json = {"id": self._new_id("o"), "content": self._marker("content")}
        kind = self._random.choice([*Kind, Kind.USER_SELF_REPORT, Kind.SYSTEM_INFERENCE])
        if kind == Kind.USER_SELF_REPORT:
            needed: Json = {"speaker": self._marker("speaker")}
        elif kind == Kind.OBSERVED_EVIDENCE:
            needed = {"source": self._marker("source")}
        else:
            needed = {"observer": self._marker("observer"), "confidence": 0.5}
        if self._chance(0.08):
            # Leave out something that this kind needs, to meet the guards.
            del needed[self._random.choice(list(needed))]
            needed |= self._optional(source=(0.6, lambda: self._marker("source")))
        if kind == Kind.SYSTEM_INFERENCE and any(map(_is_source, self._with_text)):
            needed["derived_from"] = self._refs(self._with_text, self._preference(_is_source))
            needed |= self._optional(
                replaces=(0.15, lambda: self._pick(self._observations, _has_changed)["id"])
            )
        if self._chance(0.12):
            needed["form"], step["content"] = self._random.choice(_MEASUREMENTS)
        elif self._chance(0.1):
            step["content"] = {"said": [step["content"]]}
        step |= {"kind": str(kind), **needed, **self._version_fields()}
        return step | self._optional(
            consent=(0.15, lambda: self._uses(3, 4)),
            tier=(0.15, self._tier),
            label=(0.06, lambda: {"by": "app"}),
            key=(0.15, lambda: self._marker("key")),
        )

    def _correct(self) -> Json:
        tied = {relation[end] for relation in self._relations for end in "ab"}
        preferences: list[Predicate] = [
            _has_changed,
            _stands,
            _stands,
            lambda each: each["id"] in tied,
        ]
        target = self._pick(self._observations, self._random.choice(preferences))
        content: Any = self._marker("content")
        is_structured = target.get("form", "text") != "text"
        if self._chance(0.05):
            is_structured = not is_structured  # The wrong shape for the record's form.
        if is_structured:
            content = (
                {"said": content} if target.get("form") == "structured" else {"duration_ms": 9}
            )
        step = {"id": target["id"], "content": content, **self._version_fields()}
        return step | self._optional(
            quotes=(0.5 if target.get("quotes") else 0, list),  # That is, no quotes any more.
            version=(0.3, lambda: self._version(target, 0.5)),
            speaker=(0.1, lambda: self._random.choice([None, self._marker("speaker")])),
            valid_to=(0.05, lambda: None),
        )

    def _observe_group(self) -> Json:
        items = [self._observe() for _ in range(self._random.randint(1, 2))]
        first_keeps_id = self._chance(0.3)
        for item in items[1:] if first_keeps_id else items:
            del item["id"]
        # Now and then a lower number, which an earlier group may have.
        number = len(self._all) + 1 if self._chance(0.9) else len(self._all)
        return {"id": f"g{number}", "items": items}

    def _update(self) -> Json:
        def is_unusual(record: Json) -> bool:
            return _has_changed(record) or bool(record["successor"])

        target = self._pick(self._observations, is_unusual if self._chance(0.4) else _stands)
        fields = self._observe() if self._chance(0.2) else {"content": self._marker("content")}
        fields = {k: v for k, v in fields.items() if k not in ("valid_from", "replaces")}
        return {**fields, "id": target["id"], "new_id": self._new_id("o")} | self._optional(
            at=(0.5, lambda: self._time(-1, 0, 1, 2)),
            version=(0.3, lambda: self._version(target, 0.6)),
        )

    def _extend(self) -> Json:
        def has_end(record: Json) -> bool:
            return bool(record["valid_to"])

        target = self._pick(self._observations, _has_changed if self._chance(0.3) else has_end)
        step = {"id": target["id"], "until": None if self._chance(0.2) else self._time(0, 2, 3)}
        return step | self._optional(version=(0.4, lambda: self._version(target, 0.6)))

    def _keyed(self) -> Json:
        keys = [{"key": step["key"]} for step in self._past if "key" in step]
        return self._random.choice([*keys, {"key": "key", "prefix": True}])

    def _gather(self) -> Json:
        cues = {each[end] for each in self._relations if each["type"] == "cue" for end in "ab"}
        cue = self._pick(self._observations, lambda each: each["id"] in cues)
        step = {"cue": self._ref(cue), "id": self._new_id("c"), "at_least": 1}
        return step | self._random.choice([{}, {}, {"at_most": 1}, {"at_least": 2}])

    def _version_fields(self) -> Json:
        """Optional fields of a version, for an observation or a correction."""
        restated = [each for each in self._candidates if each["version"] > 1]
        if restated and self._chance(0.4):
            return {"quotes": [[restated[0]["id"], self._version(restated[0], 0.7)]]}
        return self._optional(
            valid_to=(0.25, lambda: self._time(0, 1, 1, 2)),
            valid_from=(0.08, lambda: self._time(-1, 0, 1)),
            occurred_at=(0.2, lambda: self._time(-1, 0, 1)),
            ended_at=(0.04, lambda: self._time(-1, 0, 1)),
            quotes=(
                0.2 if self._all else 0,
                lambda: self._refs(self._with_text, self._preference()),
            ),
            thread=(0.35, self._thread),
            metadata=(0.1, lambda: {"mood": self._marker("metadata")}),
            alternatives=(0.1, lambda: [self._marker("alternative")]),
            searchable=(0.08, lambda: self._random.choice([[], ["said"], ["other"]])),
            uncertainty=(0.1, lambda: self._marker("doubt")),
        )

    def _withdraw(self) -> Json:
        uses = "all" if self._chance(0.1) else self._uses(1, 2)
        return {"id": self._pick(self._observations)["id"], "uses": uses}

    def _forget(self) -> Json:
        # Records that forgetting must follow along an unusual path, which chance would seldom pick.
        rare = [ref[0] for each in self._versions for ref in each["quotes"]]
        rare += [each["id"] for each in self._observations if each["status"] == "invalidated"]
        dispersed = [each["id"] for each in self._candidates if each["phase"] == "dispersed"]
        let_go = [
            step["members"][0]
            for step in self._past
            if "members" in step and step["id"] in dispersed
        ]
        rare += [ref if isinstance(ref, str) else ref[0] for ref in let_go]
        rare += [ref[0] for each in self._candidates for ref in each["counterevidence"]]
        if rare and self._chance(0.5):
            id = self._random.choice(rare)
        else:
            id = self._pick(self._all)["id"]
        return {"id": id, **self._optional(dry_run=(0.15, lambda: True))}

    def _derive(self) -> Json:
        return {
            "id": self._new_id("v"),
            "kind": self._random.choice(["summary", "profile"]),
            "body": self._marker("body"),
            "sources": self._refs(self._with_text, self._preference(_is_source)),
            "loss": self._marker("loss", blank=0.05),
        } | self._optional(
            thread=(0.1, self._thread),
            replaces=(0.2 if self._views_made else 0, lambda: self._pick(self._views_made)["id"]),
        )

    def _relate(self) -> Json:
        a = self._pick(self._observations, _stands)
        b = self._pick(self._observations, lambda other: other is not a)
        kind = self._random.choice([*RelationType, RelationType.CONTRADICTION, RelationType.CUE])
        step = {"id": self._new_id("r"), "type": str(kind), "a": self._ref(a), "b": self._ref(b)}
        return step | self._optional(note=(0.8, lambda: self._marker("note")))

    def _assemble(self) -> Json:
        is_new = not self._candidates or self._chance(0.6)
        held = self._pick(self._candidates, _in_phase("dispersed", "assembling"))
        members = self._refs(self._observations, _is_member)
        if self._candidates and self._chance(0.35):
            others = self._random.choice(self._candidates)["members"]
            # Another candidate's members, alone or with more, to come near a rejected set.
            if self._chance(0.6):
                members = others + members
            elif others:
                members = list(others)
        step = {"id": self._new_id("c") if is_new else held["id"], "members": members}
        return step | self._optional(cue=(0.5, lambda: self._marker("cue")))

    def _crystallize(self) -> Json:
        target = self._pick(self._candidates, _in_phase("assembling"))
        members = [id for id, _ in target.get("members", [])]
        stated = [step["statement"] for step in self._past if "statement" in step]
        if stated and self._chance(0.5):
            # An earlier statement in other spacing and case, which still counts as the same.
            statement = f" {self._random.choice(stated).upper()}"
        else:
            statement = self._marker("statement")
        return {
            "id": target["id"],
            "statement": statement,
            "uncertainty": self._marker("doubt", blank=0.04),
            "falsifiers": [self._marker("falsifier", blank=0.04)],
        } | self._optional(
            evidence=(0.3, lambda: self._refs(self._observations, lambda o: o["id"] in members)),
            counterevidence=(0.2, lambda: self._refs(self._observations, bool)),
            measurements=(0.1, lambda: {"by": self._marker("measurement")}),
        )

    def _reopen(self) -> Json:
        return {"id": self._pick(self._candidates, _in_phase("crystallized"))["id"]}

    def _disperse(self) -> Json:
        phases = ["crystallized"]
        if self._random.randint(1, 2) == 2:
            phases.append("assembling")
        return {"id": self._pick(self._candidates, _in_phase(*phases))["id"]}

    def _reject(self) -> Json:
        preferences: list[Predicate] = [_is_report] * 6
        preferences += [_has_changed, lambda each: not _stands(each)]
        by = self._pick(self._observations, self._random.choice(preferences))
        return {"id": self._pick(self._candidates)["id"], "by": self._ref(by)}

    def _move(self) -> Json:
        barred = [each for each in self._observations if not _allows(each, "retrieve")]
        if barred and self._chance(0.3):
            return {"id": self._random.choice(barred)["id"], "tier": "cold"}
        return {"id": self._pick(self._tiered)["id"], "tier": self._tier()}

    def _restore(self) -> Json:
        def is_stuck(record: Json) -> bool:
            return record["tier"] == "cold" and not _allows(record, "retrieve")

        def is_due(record: Json) -> bool:
            return bool(record["tier"] == "cold" or record["version"] > 1)

        target = self._pick(self._tiered, is_stuck if any(map(is_stuck, self._tiered)) else is_due)
        return {"id": target["id"]} | self._optional(
            version=(0.5, lambda: self._version(target, 0.5)), tier=(0.4, lambda: "warm")
        )

    def _rebalance(self) -> Json:
        def threshold() -> int:
            return self._random.choice([0, 3600, 7200])

        return self._optional(
            warm_after=(0.6, threshold), cold_after=(0.6, threshold), where=(0.25, self._where)
        )

    def _get(self) -> Json:
        # Reading the same record again is what a cache could get wrong.
        again = [step for step in self._past if step["op"] == "get"]
        if again and self._chance(0.6):
            return {"id": again[-1]["id"]}
        target = self._pick(self._all)
        step = {"id": target["id"], **self._as_of()}
        return step | self._optional(version=(0.4, lambda: self._version(target, 0.5)))

    def _history(self) -> Json:
        return {"id": self._pick(self._all)["id"]}

    _connections = _history

    def _trace(self) -> Json:
        return {"id": self._pick(self._with_text, lambda each: not _is_observation(each))["id"]}

    def _views(self) -> Json:
        return self._history() | self._optional(kind=(0.4, lambda: "summary"))

    def _search(self) -> Json:
        return self._context() | self._optional(where=(0.4, self._where)) | self._as_of()

    def _context(self) -> Json:
        texts = [step[key] for step in self._past for key in ("content", "body") if key in step]
        words = [text for text in texts if isinstance(text, str)] or ["nothing"]
        return {"query": self._random.choice(words).upper()}

    def _records(self) -> Json:
        step = {"limit": 2, **self._as_of(), **self._optional(where=(0.6, self._where))}
        return step | self._optional(after=(0.4, lambda: self._pick(self._all)["id"]))

    def _timeline(self) -> Json:
        def bound() -> str:
            return self._time(-1, 0, 1)

        groups = [step["id"] for step in self._past if "items" in step]
        return self._as_of() | self._optional(
            start=(0.3, bound),
            end=(0.3, bound),
            thread=(0.3, self._thread),
            group=(0.4 if groups else 0, lambda: self._random.choice(groups)),
        )

    def _as_of(self) -> Json:
        return self._optional(as_of=(0.3, lambda: self._time(-2, -1, 1, 2)))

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

    def _clock(self) -> Json:
        if self._chance(0.3):  # As on a host that is behind, by up to and just past the limit.
            behind = timedelta(seconds=self._random.choice([1, 1, 60, 61]))
            return {"at": f"{datetime.fromisoformat(self._now) - behind:%Y-%m-%dT%H:%M:%SZ}"}
        return {"at": self._time(1, 1, 1, 2, -1, 10_000)}

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _optional(self, **options: tuple[float, Callable[[], Any]]) -> Json:
        """Some of these arguments. Each is given as its chance, and a function that makes it."""
        return {name: make() for name, (odds, make) in options.items() if self._chance(odds)}

    def _marker(self, field: str, blank: float = 0) -> str:
        """A text that no other step has or, with the chance `blank`, only a space."""
        return " " if self._chance(blank) else f"{field}{len(self._past) + 1}x"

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
        made = [each for each in self._with_text if not _is_observation(each) and suits(each)]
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
