"""From what the application's `extract` answers to inferences that are drawn from the turn."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeAlias

from ..invariants.neighbours import existing
from ..memory.memory import Memory, engine_of
from ..memory.policy import changed_facts, may_be_in_prompt
from ..memory.reading.entries import repeat_key
from ..memory.refs import any_id
from ..memory.searching import MAX_QUERY
from ..models import arguments as check
from ..models.errors import InvalidInput, at, unknown
from ..models.records import Observation, Record
from ..models.rows import Row
from ..models.states import Kind, Use

Extract: TypeAlias = Callable[[Observation, list[Observation]], Iterable[Mapping[str, Any]] | None]

_MOST_MATCHES, _MOST_FACTS = 20, 50
_MOST_STANDING = 10_000
_FIELDS = ("confidence", "uncertainty", "metadata", "valid_to", "derived_from")
# For each change, the keys that it needs and those that it may have.
_KEYS = {
    "add": (("text",), _FIELDS),
    "update": (("id", "text"), ("at", *_FIELDS)),
    "correct": (("id", "text"), _FIELDS),
    "end": (("id",), ("at",)),
}


class Facts:
    def __init__(self, memory: Memory, extract: Extract) -> None:
        self._memory = memory
        self._extract = extract

    def draw_from(self, turn: Observation, ended: Iterable[str] = ()) -> None:
        """Make all the changes or none. `ended` has what correcting the turn has just ended."""
        if turn.blocked or Use.DERIVE not in turn.consent:
            return
        known = self._related(turn)
        # The function may be slow, so it is called before the write lock is taken.
        answer = self._extract(turn, list(known.values()))
        changes = []
        for n, given in enumerate(check.items("what extract returns", answer)):
            with at(f"change {n + 1} from extract"):
                changes.append(_checked(given, known))
        old = [each for each in map(self._memory.get, ended) if _is_only_from(each, turn)]
        # With more than one of either, there is no telling which stands in for which.
        if len(old) == 1 and [change["op"] for change in changes] == ["add"]:
            changes[0]["replaces"] = old[0]
        with self._memory.batch():
            for n, change in enumerate(changes):
                with at(f"change {n + 1} from extract"):
                    self._apply(change, turn, known)

    def have_changed(self, turn: Record) -> bool:
        """Whether a fact that was drawn from this turn has been corrected, updated or ended."""
        with engine_of(self._memory).reading() as (reader, rows):
            return any(changed_facts(row, rows, reader.now) for row in existing(rows, [turn.id]))

    def _related(self, turn: Observation) -> dict[str, Observation]:
        """The best matches, and then the newest: "I moved" shares no word with "Lives in Oslo"."""
        where = {"kind": Kind.SYSTEM_INFERENCE, "record": "observation"}
        hits = self._memory.search(turn.content[:MAX_QUERY], limit=_MOST_MATCHES, where=where)
        with engine_of(self._memory).reading() as (reader, transaction):
            rows = existing(transaction, [hit.id for hit in hits])
            rows += transaction.standing("", reader.now, _MOST_FACTS)
            distinct: dict[Hashable, Row] = {}
            for row in rows:
                if may_be_in_prompt(row, reader.now) and Use.DERIVE in row.consent:
                    distinct.setdefault(repeat_key(row), row)
            return {row.id: reader.observation(row) for row in [*distinct.values()][:_MOST_FACTS]}

    def _apply(
        self, change: dict[str, Any], turn: Observation, known: dict[str, Observation]
    ) -> None:
        op, text, id = change.pop("op"), change.pop("text", ""), change.pop("id", None)
        memory, fact = self._memory, known.get(id)
        sources = [turn, *(known[each] for each in change.pop("derived_from", ()))]
        if fact:
            for twin in self._twins(fact):
                memory.end(twin, change.get("at"))
        if fact and op == "end":
            memory.end(fact, **change)
            return
        if fact and op == "correct":
            memory.correct(fact, text, quotes=sources, **change)
            return
        if "confidence" not in change:
            change = {"confidence": None, "uncertainty": "unconfirmed", **change}
        if fact:
            memory.update(fact, text, derived_from=sources, **change)
        else:
            memory.observe(
                text, kind=Kind.SYSTEM_INFERENCE, observer="extract", derived_from=sources, **change
            )

    def _twins(self, fact: Observation) -> list[str]:
        """The other current facts that say the same. Each stands for a turn that said it again."""
        with engine_of(self._memory).reading() as (reader, transaction):
            (own,) = existing(transaction, [fact.id])
            rows = transaction.standing("", reader.now, _MOST_STANDING)
            others = [row for row in rows if row.id != fact.id and row.in_window(reader.now)]
            return [row.id for row in others if repeat_key(row) == repeat_key(own)]


def _checked(given: object, known: Mapping[str, Observation]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise check.wrong_type("it", 'a dict, such as {"op": "add", "text": "Likes tea"}', given)
    # A model that fills in a schema gives null for the keys that it has no use for.
    change = {str(key): value for key, value in given.items() if value is not None}
    op = check.text("op", change.get("op"))
    if op not in _KEYS:
        raise unknown("op", op, list(_KEYS))
    needed, optional = _KEYS[op]
    if missing := [key for key in needed if key not in change]:
        raise InvalidInput(f"{op} needs {' and '.join(missing)}")
    if strangers := change.keys() - {"op", *needed, *optional}:
        raise unknown(f"key for {op}", min(strangers), [*needed, *optional])
    if "text" in change and not check.text("text", change["text"]).strip():
        raise InvalidInput("text must not be blank")
    if "id" in change:
        change["id"] = _given_fact(change["id"], known)
    if "derived_from" in change:
        listed = check.items("derived_from", change["derived_from"])
        ids = [_given_fact(each, known) for each in listed]
        # A fact that was drawn from the one that it changes would end with that.
        change["derived_from"] = [id for id in ids if id != change.get("id")]
    return change


def _given_fact(value: object, known: Mapping[str, Observation]) -> str:
    id = any_id(value)
    if id not in known:
        raise InvalidInput(f"{id!r} is not one of the facts that it was given")
    return id


def _is_only_from(record: Record, turn: Observation) -> bool:
    is_open = isinstance(record, Observation) and record.successor is None
    return is_open and {ref.id for ref in getattr(record, "derived_from", ())} == {turn.id}
