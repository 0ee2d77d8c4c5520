"""Makes up a `where`, on any field and with any operator, from values that the records have."""

from typing import Any

from ....models.states import Use
from ...findings import Json
from ..reference.filters import field_of
from .draws import Draws

_STATES = ("record", "form", "status", "phase", "tier")
_TIMES = ("occurred_at", "ended_at", "recorded_at", "valid_from", "valid_to")
_OTHERS = (
    *("id", "version", "kind", "label", "label.by", "key", "speaker", "observer", "source"),
    *("thread", "group", "confidence", "content", "content.said", "content.said.deeper"),
    *("metadata", "metadata.mood", "metadata.size", "metadata.tags", "metadata.inner.size"),
)
_INDEXED = ("speaker", "thread", "source", "metadata.mood", "kind", "occurred_at", "recorded_at")
_NEARLY = (0, 1, 1.0, True, False, 2, "1", "", None)  # JSON tells these apart, and Python may not.
MALFORMED: tuple[Any, ...] = (
    "tier",
    {"colour": 1},
    {"speaker.name": 1},
    {"speaker": {"$like": "a"}},
    {"speaker": {"$eq": "a", "like": "a"}},
    {"speaker": {"$gt": None}},
    {"speaker": {"$gt": True}},
    {"speaker": {"$prefix": 1}},
    {"speaker": {"$exists": "yes"}},
    {"speaker": {"$in": "a"}},
    {"tier": "tepid"},
    {"tier": {"$lt": "warm"}},
    {"valid_to": "soon"},
    {"$or": [None]},
)


class Filtering(Draws):
    def _where(self) -> Json:
        one, other = self._condition(), self._condition()
        if self._chance(0.7):
            return one
        several = [one, other, self._condition()]
        return self._random.choice(
            [one | other, several[2] | one | other, {"$or": several}, {"$and": several}]
        )

    def _condition(self) -> Json:
        if self._observations and self._chance(0.3):
            # A value that an index is asked for, best of a record that the word index lacks.
            record = self._pick(self._observations, lambda each: len(each["consent"]) < len(Use))
            if had := [field for field in _INDEXED if field_of(record, field) is not None]:
                field = self._random.choice(had)
                return {field: self._operand(field, [field_of(record, field)])}
        # Mostly a field that some record has, since a filter on any other tells none apart.
        for _ in range(3):
            field = self._random.choice([*_STATES, *_STATES, *_TIMES, *_OTHERS])
            if self._values_of(field):
                break
        return self._condition_on(field)

    def _values_of(self, field: str) -> list[Any]:
        return [each for r in self._all if (each := field_of(r, field)) is not None]

    def _condition_on(self, field: str) -> Json:
        values = self._values_of(field)
        if self._chance(0.25):
            return {field: self._operand(field, values)}
        tests = [self._test(field, values) for _ in range(self._random.choice([1, 1, 1, 2, 3]))]
        return {field: dict(tests)}

    def _operand(self, field: str, values: list[Any]) -> Any:
        if values and self._chance(0.85):
            value = self._random.choice(values)
            is_opened = isinstance(value, list) and value and self._chance(0.7)
            value = self._random.choice(value) if is_opened else value
            is_one = value == 1 and field.startswith("metadata")
            return self._random.choice([1, 1.0, True]) if is_one else value
        return self._random.choice(_NEARLY) if field in _OTHERS else None

    def _test(self, field: str, values: list[Any]) -> tuple[str, Any]:
        operand = self._operand(field, values)
        operators = ["$eq", "$ne", "$in", "$nin", "$exists"]
        if type(operand) in (str, int, float) and field not in _STATES:
            operators += ["$gt", "$gte", "$lt", "$lte"]
        if isinstance(operand, str) and field not in _TIMES:
            operators += ["$prefix"]
        match how := self._random.choice(operators):
            case "$exists":
                return how, self._chance(0.5)
            case "$prefix":
                start = self._random.choice([0, 0, 0, 1])
                return how, operand[start : start + self._random.choice([1, 3, 50])]
            case "$in" | "$nin":
                count = self._random.choice([0, 1, 2, 3, 4])
                return how, [self._operand(field, values) for _ in range(count)]
        return how, operand
