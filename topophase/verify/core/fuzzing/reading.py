"""Makes up the steps that read."""

from ...findings import Json
from .draws import is_observation
from .filtering import MALFORMED, Filtering
from .markers import markers

_BUILT_IN = ("text", "summary", "tokens", "search_index", "graph", "vector", "other")
_ASIDES = (
    "the",
    "in january",
    "february",
    "in may",
    "may",
    "2026",
    "2025 november",
    "2027",
    "june july january",
    "2023 2024 2025",
    "1 january",
    "31 december",
    "28 december 2025",
    "3 january 2026",
)


def _as_query(text: object) -> str:
    return text if isinstance(text, str) else " ".join(markers(text)) or "a7"


class Reading(Filtering):
    """The method `_get` makes the arguments of `get`, and so on."""

    def _get(self) -> Json:
        # Reading the same record again is what a cache could get wrong.
        again = [step for step in self._past if step["op"] == "get"]
        if again and self._chance(0.5):
            return {"id": self._random.choice(again[-3:])["id"], **self._as_of()}
        if self._chance(0.2):
            return self._built_in() | self._optional(
                version=(0.2, lambda: self._random.randint(1, 2))
            )
        target = self._pick(self._all)
        step = {"id": target["id"], **self._as_of()}
        return step | self._optional(version=(0.4, lambda: self._version(target, 0.5)))

    def _built_in(self) -> Json:
        source = self._pick(self._observations)
        return {
            "id": f"{source['id']}@{self._version(source, 0.6)}#{self._random.choice(_BUILT_IN)}"
        }

    def _connections(self) -> Json:
        return {"id": self._pick(self._all)["id"]}

    def _history(self) -> Json:
        return self._built_in() if self._chance(0.1) else self._connections()

    def _trace(self) -> Json:
        if self._chance(0.1):
            return self._built_in()
        return {"id": self._pick(self._with_text, lambda each: not is_observation(each))["id"]}

    def _views(self) -> Json:
        kind = self._optional(kind=(0.4, lambda: self._random.choice(["summary", "profile"])))
        made_from = {
            id for r in self._all for id, _ in r.get("sources") or r.get("derived_from") or ()
        }
        return {"id": self._pick(self._all, lambda each: each["id"] in made_from)["id"], **kind}

    def _search(self) -> Json:
        cold = [each["id"] for each in self._tiered if each["tier"] == "cold"]
        if self._chance(0.8 if cold else 0.1):
            step: Json = {"query": self._query(cold), "include_cold": True}
        else:
            step = {"query": self._query([])}
        step |= self._optional(limit=(0.4, lambda: self._random.choice([0, 1, 2, 3, 5, 1000])))
        return step | self._narrowing(0.25) | self._as_of()

    def _context(self) -> Json:
        # Asking for one record's words shows what it brings in, which asking for all would hide.
        sources = [ref for each in self._observations for ref in each["derived_from"]]
        leaning = [each["id"] for each in self._observations if each["quotes"]]
        leaning += [each["id"] for each in self._views_made] + [id for id, _ in sources]
        leaning += [each[end] for each in self._relations for end in "ab"]
        leaning += [each["id"] for each in self._candidates]
        step = {"query": self._query(leaning)} | self._narrowing(0.1)
        room = self._random.choice([120, 250, 600])
        return step | self._optional(max_chars=(0.5, lambda: self._random.randrange(room)))

    def _query(self, preferred: list[str]) -> str:
        """The main text of some earlier steps, mostly of those that wrote these records."""
        texts = [
            (step.get("new_id") or step.get("id"), _as_query(step[field]))
            for step in self._past
            for field in ("content", "body", "statement")
            if field in step
        ]
        if self._chance(0.7):
            texts = [(id, text) for id, text in texts if id in preferred] or texts
        count = self._random.choice([1, 1, 1, 2, 4])
        parts = [text for _, text in self._random.sample(texts, min(count, len(texts)))]
        if (speakers := self._markers_of("speaker")) and self._chance(0.35):
            parts = [*parts[: self._random.choice([0, 4, 4, 4])], self._random.choice(speakers)]
        if not parts or self._chance(0.3):
            parts.append(self._random.choice(_ASIDES))
        query = " ".join(["when", *parts] if self._chance(0.15) else parts)
        return self._random.choice([query, query.upper(), query.capitalize()])

    def _narrowing(self, filtered: float) -> Json:
        return self._optional(
            where=(filtered, self._where),
            min_similarity=(0.15, lambda: self._random.choice([0, 0.3, 0.55, 0.9])),
        )

    def _mentions(self) -> Json:
        # Two markers of one step are mostly in one version, and two of different steps are not.
        written = [found for step in self._past if (found := markers(step))]
        written = written or [[self._marker("content")]]
        first = self._random.choice(written)
        second = self._random.choice([[], [], first, first, self._random.choice(written)])
        query = " ".join(self._random.choice(each) for each in (first, second) if each)
        return {"query": query.upper() if self._chance(0.3) else query}

    def _outdated(self) -> Json:
        def is_derived(record: Json) -> bool:
            return bool(record.get("sources") or record.get("derived_from"))

        return self._optional(id=(0.3, lambda: self._pick(self._all, is_derived)["id"]))

    def _records(self) -> Json:
        step = {"limit": self._random.choice([1, 2, 100, 100]), **self._as_of()}
        return step | self._optional(
            where=(0.85, self._where), after=(0.2, lambda: self._pick(self._all)["id"])
        )

    def _timeline(self) -> Json:
        def bound() -> str:
            return self._time(-1, 0, 1)

        groups = [step["id"] for step in self._past if step["op"] == "observe_group"]
        return self._as_of() | self._optional(
            start=(0.3, bound),
            end=(0.3, bound),
            thread=(0.3, self._thread),
            group=(0.4 if groups else 0, lambda: self._random.choice(groups)),
            limit=(0.5, lambda: self._random.randint(1, 3)),
            latest=(0.4, lambda: True),
        )

    def _keyed(self) -> Json:
        key = self._random.choice([step["key"] for step in self._past if "key" in step] or ["key"])
        start = "".join(key.partition("/")[:2])
        asked = self._random.choice([key, key, start, start, "key"])
        return {"key": asked} | self._optional(
            prefix=(0.7, lambda: True),
            after=(0.3, lambda: self._pick(self._observations)["id"]),
            limit=(0.3, lambda: self._random.randint(1, 2)),
        )

    def _misfilter(self) -> Json:
        return {"op": "records", "where": self._random.choice(MALFORMED), "malformed": True}

    def _as_of(self) -> Json:
        return self._optional(as_of=(0.3, lambda: self._time(-2, -1, 1, 2)))
