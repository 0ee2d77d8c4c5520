"""From what the application's `extract` answers to inferences that are drawn from the turn."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from ..invariants.neighbours import existing
from ..memory.everyday import is_everyday
from ..memory.memory import Memory, engine_of
from ..memory.policy import changed_facts, may_be_in_prompt
from ..memory.refs import any_id
from ..memory.searching import MAX_QUERY
from ..memory.words import plain, telling_terms
from ..models import arguments as check
from ..models.errors import InvalidInput, at, unknown
from ..models.records import Observation, Record
from ..models.states import Kind, Use

Extract: TypeAlias = Callable[[Observation, list[Observation]], Iterable[Mapping[str, Any]] | None]

_MOST_MATCHES, _MOST_FACTS = 20, 50
_FIELDS = ("confidence", "uncertainty", "metadata", "valid_to")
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
            usable = [
                row
                for row in rows
                if may_be_in_prompt(row, reader.now) and Use.DERIVE in row.consent
            ]
            return {
                row.id: reader.observation(row) for row in [*dict.fromkeys(usable)][:_MOST_FACTS]
            }

    def _apply(
        self, change: dict[str, Any], turn: Observation, known: dict[str, Observation]
    ) -> None:
        op, text, id = change.pop("op"), change.pop("text", ""), change.pop("id", None)
        memory, fact = self._memory, known.get(id)
        if fact and op == "end":
            memory.end(fact, **change)
            return
        sources = [turn, *_borrowed_from(text, turn, [f for f in known.values() if f is not fact])]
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
        change["id"] = any_id(change["id"])
        if change["id"] not in known:
            raise InvalidInput(f"{change['id']!r} is not one of the facts that it was given")
    return change


def _is_only_from(record: Record, turn: Observation) -> bool:
    is_open = isinstance(record, Observation) and record.successor is None
    return is_open and {ref.id for ref in getattr(record, "derived_from", ())} == {turn.id}


def _borrowed_from(text: str, turn: Observation, facts: list[Observation]) -> list[Observation]:
    """The facts that alone have a word of this new one, which the turn lacks."""
    terms = {fact.id: telling_terms(plain(fact.content)) for fact in facts}
    found = {}
    for term in sorted(telling_terms(text) - telling_terms(turn.content)):
        holders = [fact for fact in facts if term in terms[fact.id]]
        if len(holders) == 1 and not is_everyday(term):
            found[holders[0].id] = holders[0]
    return list(found.values())
