"""The life cycle of a memory, as a Hypothesis state machine.

Each rule makes a call on a real `Memory`. Each text that it writes is a unique marker, such as
`memo m3x`, and the machine notes which earlier texts the *call* named as its origins. It never
asks the store where a text came from, so a link that was not stored is noticed. The invariants are:

    independence   A phase step changes no tier, and a tier step no phase.
    staleness      Nothing that was made from a changed text is served.
    forget         No read gives a forgotten text, or one that came from it. Nor does the file.

Hiding or refusing everything would satisfy all three. So a record that nothing has touched must be
served, and a call on such records must be accepted; those failures are named `availability`. Any
other call may be refused. If it is accepted, the invariants judge what comes of it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from attrs import define, evolve
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    MultipleResults,
    RuleBasedStateMachine,
    invariant,
    multiple,
    precondition,
    rule,
)

from ...memory.memory import Memory
from ...models.errors import InvalidInput, Refused
from ...models.records import Record

NewId = str | MultipleResults[str]  # A new record's id, or `multiple()` if the call was refused.
Read = list[tuple[str, str]]  # What a read gave: the id of each record, and all that it showed.
NO_LIMIT = 100_000
COMMON = "memo "  # Every marker starts so, and one query finds them all.
PLAIN = (None, "hot", "dispersed")  # A refusal in any other state is put down to that state.
UNTOUCHED = "no rule of LifecycleMachine touched. A rule of your own may add records, and no more."
TIERS = st.sampled_from(["hot", "cold", "warm"])
RARELY = st.sampled_from([False, False, False, True])


@define(eq=False)
class Text:
    """One text that was written, and the texts that the calls say it came from, at any distance."""

    id: str
    version: int
    kind: str  # Observation, View, Candidate or Relation.
    words: str
    made_from: set["Text"]  # By way of sources, members and the ends of a relation.
    repeats: set["Text"]  # By way of those, and of quotes.
    came_from: set["Text"]  # By way of those, and of counterevidence.
    is_unique: bool = True  # Only a user's rule can write a text that is not.
    change: str | None = None  # Such as "was corrected".

    def is_in(self, read: Read) -> bool:
        return any(id == self.id and self.words in shown for id, shown in read)

    def __str__(self) -> str:
        return f"{self.words!r} of {self.id}"


def refs(texts: list[Text]) -> list[tuple[str, int]]:
    return [(text.id, text.version) for text in texts]


def as_read(records: Iterable[Any]) -> Read:
    return [(record.id, repr(record)) for record in records]


@st.composite
def some(draw: st.DrawFn, ids: st.SearchStrategy[str]) -> list[str]:
    """A list of ids. Long ones leave out what has been touched, or they would all be refused."""
    drawn = draw(st.lists(ids, min_size=1, max_size=8, unique=True))
    touched = draw(st.runner())._touched()  # noqa: SLF001
    untouched = [id for id in drawn if id not in touched]
    return untouched if len(untouched) > 1 else drawn


def has_records(machine: "LifecycleMachine") -> bool:
    return bool(machine._texts)  # noqa: SLF001


class LifecycleMachine(RuleBasedStateMachine):
    """Writes, changes and forgets records, and checks independence, staleness and forget.

    `TestLifecycle = LifecycleMachine.TestCase` runs it under pytest. A subclass can override
    `open_memory`, and add rules that use `memory`, `marker`, `track` and the bundles of ids.
    """

    observations: Bundle[str] = Bundle("observation")
    views: Bundle[str] = Bundle("view")
    candidates: Bundle[str] = Bundle("candidate")
    insights: Bundle[str] = Bundle("insight")  # The candidates that have been crystallized.
    relations: Bundle[str] = Bundle("relation")

    def __init__(self) -> None:
        super().__init__()
        self._now = datetime(2030, 1, 1, tzinfo=UTC)
        self._count = 0  # Numbers the markers and the ids.
        self._texts: list[Text] = []  # Oldest first.
        self._latest: dict[str, Text] = {}
        self._members: dict[str, list[str]] = {}
        self._phases: dict[str, str] = {}
        self._expiry: dict[str, datetime | None] = {}
        self._tiers: dict[str, str] = {}
        self._forgotten: set[str] = set()
        self._contested: set[str] = set()  # Contradicted, or members of a rejected candidate.
        self._limited: set[str] = set()  # Those that may have lost a use, or their time.
        self._erasure: str | None = None  # From a forget's receipt, until it has been checked.
        self._before: dict[tuple[str, str], str] = {}  # The states that the last step had to keep.
        self._is_due = False  # Reading is slow, so it is skipped after a refusal or a plain write.
        with ExitStack() as cleanup:
            self._path = Path(cleanup.enter_context(TemporaryDirectory()), "memory.db")
            self.memory = self.open_memory(self._path, lambda: self._now)
            cleanup.callback(lambda: self.memory.close())
            if self.memory.records(limit=1):
                raise InvalidInput(
                    "open_memory must give an empty scope, since it is erased after each example: "
                    "use a scope that nothing else does"
                )
            cleanup.callback(lambda: self.memory.forget_scope())
            self._cleanup = cleanup.pop_all()

    def teardown(self) -> None:
        """Erase the scope, so that one store can serve many examples, and close the memory."""
        self._cleanup.close()

    # What a subclass overrides or calls

    def open_memory(self, path: Path, clock: Callable[[], datetime]) -> Memory:
        """Open the memory to test. Its scope must be empty, and is erased after the example.

        Args:
            path: A new file. Only a store that is kept there is restarted and has its bytes read.
            clock: The machine's clock. In a memory that does not use it, nothing expires.
        """
        return Memory(path, clock=clock)

    def marker(self) -> str:
        """A new text, which is recognized wherever it turns up."""
        self._count += 1
        return f"{COMMON}m{self._count}x"

    def track(
        self, record: Record, *, sources: Sequence[str] = (), quotes: Sequence[str] = ()
    ) -> str:
        """Say where the text of a record that your rule wrote came from. Returns its id.

        Args:
            record: The new record, with its text.
            sources: The ids that it was made from. It must go stale and be erased with them.
            quotes: The ids that it repeats. It must leave the context and be erased with them.
        """
        newest = f"{COMMON}m{self._count}x"
        is_unique = newest in str(record.text) and all(newest not in t.words for t in self._texts)
        words = newest if is_unique else repr(record.text or self.marker()).strip("'\"")
        self._limited.add(record.id)  # The machine does not know its consent or its window.
        self._wrote(record, words, self._read(sources), self._read(quotes))
        self._latest[record.id].is_unique = is_unique
        return record.id

    # Rules that write

    @rule(target=observations, tier=TIERS, expires=RARELY)
    def observe(self, tier: Any = "hot", expires: bool = False) -> NewId:
        until = self.memory.now() + timedelta(hours=1) if expires else None
        with self._step([]) as text:
            id = self._id()
            said = self.memory.observe(text, id=id, speaker="ann", tier=tier, valid_to=until)
            self._tiers[id], self._expiry[id] = tier, until
            return self._wrote(said, text)
        return multiple()

    @precondition(has_records)
    @rule(target=observations, sources=some(observations | views | insights))
    def infer(self, sources: list[str]) -> NewId:
        read = self._read(sources)
        fields: Any = {"kind": "system_inference", "observer": "model", "confidence": 0.5}
        with self._step(sources, legal=self._are_stated(sources)) as text:
            guess = self.memory.observe(text, id=self._id(), derived_from=refs(read), **fields)
            return self._wrote(guess, text, sources=read)
        return multiple()

    @precondition(has_records)
    @rule(target=observations, quotes=some(observations | views | insights))
    def reply(self, quotes: list[str]) -> NewId:
        read = self._read(quotes)
        with self._step(quotes, legal=self._are_stated(quotes)) as text:
            told = self.memory.observe(text, id=self._id(), speaker="agent", quotes=refs(read))
            return self._wrote(told, text, quotes=read)
        return multiple()

    @precondition(has_records)
    @rule(target=views, sources=some(observations | views | insights), late=RARELY)
    def derive(self, sources: list[str], late: bool = False) -> NewId:
        """A `late` summary is of the first versions, whatever has been written since."""
        first = {text.id: text for text in self._texts if text.version == 1}
        read = [first[id] for id in dict.fromkeys(sources)] if late else self._read(sources)
        legal = self._are_stated(sources) and read == self._read(sources)
        with self._step(sources, legal=legal) as text:
            view = self.memory.derive("digest", text, id=self._id(), sources=refs(read), loss="all")
            return self._wrote(view, text, sources=read)
        return multiple()

    @rule(target=relations, a=observations, b=observations, contradicts=st.booleans())
    def relate(self, a: str, b: str, contradicts: bool = False) -> NewId:
        ends = [self._latest[a], self._latest[b]]
        with self._step([a, b], legal=a != b) as note:
            type: Any = "contradiction" if contradicts else "cue"
            tie = self.memory.relate(type, *refs(ends), id=self._id(), note=note)
            if contradicts:
                self._contested |= {a, b}
            return self._wrote(tie, note, sources=ends)
        return multiple()

    # Rules that change or forget

    @rule(id=observations)
    def correct(self, id: str) -> None:
        old = self._latest[id]
        with self._step([id]) as text:
            self.memory.correct(id, text)
            # The new version has the same origins as the old one, and the same end.
            self._latest[id] = evolve(old, version=old.version + 1, words=text, is_unique=True)
            self._texts.append(self._latest[id])
            old.change = old.change or "was corrected"

    @rule(target=observations, id=observations)
    def update(self, id: str) -> NewId:
        with self._step([id]) as text:
            successor = self.memory.update(id, text, new_id=self._id())
            if id in self._touched():
                self._limited.add(successor.id)  # It has no more consent than the old record.
            self._wrote(successor, text)
            self._ended(id)
            return successor.id
        return multiple()

    @rule(id=observations)
    def end(self, id: str) -> None:
        with self._step([id]):
            self.memory.end(id)
            self._ended(id)

    @rule(id=observations, use=st.sampled_from("share retrieve present derive assemble".split()))
    def withdraw(self, id: str, use: Any) -> None:
        with self._step([id]):
            is_lost = use in getattr(self.memory.get(id), "consent", ())
            self.memory.withdraw(id, [use])
            self._limited.add(id)
            for text in self._texts:
                if is_lost and self._latest[id] in text.made_from and text.kind != "Relation":
                    text.change = f"was made from {id} before that withdrew `{use}`"

    @rule(id=observations)
    def forget_one(self, id: str) -> None:
        with self._step([]):  # Whatever has touched a record, it can be forgotten.
            self._forgot([id], self.memory.forget(id).erasure)

    @precondition(has_records)
    @rule(ids=st.lists(observations | views | candidates | relations, min_size=1, max_size=2))
    def forget_all(self, ids: list[str]) -> None:
        with self._step([]):
            self._forgot(ids, self.memory.forget_all(ids).erasure)

    # Phase steps

    @precondition(has_records)
    @rule(target=candidates, members=some(observations), tier=TIERS)
    def assemble(self, members: list[str], tier: str = "hot") -> NewId:
        id = f"c{len(self._members) + 1}"
        self.add_members(id, members)
        if id not in self._latest:
            return multiple()
        if tier != "hot":  # So that the phase steps to come meet every tier.
            self.independence()
            self.move(id, tier)
        return id

    @rule(id=candidates, members=some(observations))
    def add_members(self, id: str, members: list[str]) -> None:
        held = self._members.get(id, []) + members
        legal = self._phases.get(id) != "crystallized" and not self._contested & set(held)
        with self._step([id, *held], legal=legal, keeps="tier") as cue:
            candidate = self.memory.assemble(refs(self._read(members)), id=id, cue=cue)
            self._phases[id], self._members[id] = "assembling", held
            self._wrote(candidate, cue, sources=self._read(held))

    @precondition(lambda self: "assembling" in self._phases.values())
    @rule(target=insights, id=candidates, against=st.lists(observations, max_size=2))
    def crystallize(self, id: str, against: list[str]) -> NewId:
        held, objections = self._members[id], self._read(against)
        legal = self._phases[id] == "assembling" and not self._contested & set(held)
        with self._step([id, *held, *against], legal=legal, keeps="tier") as text:
            insight = self.memory.crystallize(
                id, text, uncertainty="some", falsifiers=["a no"], counterevidence=refs(objections)
            )
            self._phases[id] = "crystallized"
            if self._contested & set(held):
                self._limited.add(id)  # The memory adds counterevidence that the call did not name.
            return self._wrote(insight, text, sources=self._read(held), against=objections)
        return multiple()

    @rule(id=insights)
    def reopen(self, id: str) -> None:
        with self._step([id], legal=self._phases[id] == "crystallized", keeps="tier"):
            self.memory.reopen(id)
            self._phases[id] = "assembling"
            self._latest[id].change = "was taken back"

    @rule(id=candidates)
    def disperse(self, id: str) -> None:
        with self._step([id], legal=self._phases[id] != "dispersed", keeps="tier"):
            self.memory.disperse(id)
            self._phases[id], self._members[id] = "dispersed", []
            self._latest[id].change = "was taken back"

    @rule(id=candidates)
    def reject(self, id: str) -> None:
        with self._step([id], legal=self._phases[id] != "dispersed", keeps="tier"):
            no = self.memory.observe("No", id=self._id(), kind="user_self_report", speaker="ann")
            self.memory.reject(id, by=no)
            self._latest[id].change = "was rejected"
            self._contested.update(self._members[id])
            self._limited.add(id)

    # Tier steps, and the world outside

    @precondition(has_records)
    @rule(id=observations | candidates, tier=TIERS)
    def move(self, id: str, tier: Any) -> None:
        with self._step([id], keeps="phase"):
            self.memory.move(id, tier)
            self._tiers[id] = tier

    @precondition(lambda self: "cold" in self._tiers.values())
    @rule(id=observations | candidates)
    def restore(self, id: str) -> None:
        with self._step([id], keeps="phase"):
            self.memory.restore(id)
            self._tiers[id] = "hot"

    @precondition(has_records)
    @rule(idle_hours=st.integers(0, 2))
    def rebalance(self, idle_hours: int) -> None:
        with self._step([], keeps="phase"):
            moved = self.memory.rebalance(cold_after=3600 * idle_hours).changed
            self._tiers |= dict.fromkeys(moved, "cold")

    @precondition(has_records)
    @rule()
    def pass_an_hour(self) -> None:
        self._now += timedelta(hours=1)
        for id, until in self._expiry.items():
            if until and until <= self.memory.now():
                self._ended(id)

    @precondition(lambda self: self._texts and self._path.exists())
    @rule()
    def restart(self) -> None:
        self.memory.close()
        self.memory = self.open_memory(self._path, lambda: self._now)
        self._is_due = True

    # Hypothesis picks evenly among rules, and many of these destroy. Each extra name for a rule
    # adds to its odds, so that there is time for wide and deep records to grow.
    _observe_2 = _observe_3 = _observe_4 = _observe_5 = observe
    _crystallize_2 = _crystallize_3 = _crystallize_4 = _crystallize_5 = crystallize
    _derive_2, _derive_3, _derive_4, _infer_2, _reply_2 = derive, derive, derive, infer, reply
    _assemble_2, _assemble_3, _reopen_2 = assemble, assemble, reopen
    _correct_2, _forget_2 = correct, forget_one

    # The invariants

    @precondition(lambda self: self._before)
    @invariant()
    def independence(self) -> None:
        """A phase step leaves every tier as it was, and a tier step every phase."""
        before, self._before = self._before, {}
        for (id, axis), was in before.items():
            if (now := getattr(self.memory.get(id), axis)) != was:
                step = "phase" if axis == "tier" else "tier"
                raise AssertionError(f"independence: a {step} step took {id} from {was} to {now}")

    @precondition(lambda self: self._is_due)
    @invariant()
    def staleness(self) -> None:
        """What rests on a changed text is not served, and what nothing has touched still is."""
        reads = self._everyday_reads()
        for text in self._texts:
            for name, read in reads.items():
                if (why := self._why_stale(text, name)) and text.is_in(read):
                    raise AssertionError(f"staleness: {name} serves {text}, which {why}")
        for text, name in self._promised():
            if not text.is_in(reads[name]):
                raise AssertionError(f"availability: {name} hides {text}, which {UNTOUCHED}")

    @precondition(lambda self: self._is_due and self._forgotten)
    @invariant()
    def forget(self) -> None:
        """What was forgotten is gone, with all that came from it, even from reads of the past."""
        gone = {text: "was forgotten" for text in self._texts if text.id in self._forgotten}
        for text in self._texts:
            if origins := {each.id for each in text.came_from} & self._forgotten:
                gone.setdefault(text, f"came from the forgotten {min(origins)}")
        reads = {"disclose": as_read(self.memory.disclose())}  # Which has all the stored text.
        erasure, self._erasure = self._erasure, None
        if erasure:
            reads = self._everyday_reads() | reads
            reads["history"] = as_read(v for id in self._latest for v in self.memory.history(id))
            reads["mentions"] = as_read(self.memory.mentions(COMMON))
        if erasure == "complete":
            # Opening these drops SQLite's locks, which is safe as no other process has the store.
            files = self._path.parent.glob(f"{self._path.name}*")
            reads["the file"] = [("", file.read_bytes().decode("latin-1")) for file in files]
        for name, read in reads.items():
            everything = " ".join(shown for _, shown in read)
            for text, why in gone.items():
                is_copied = text.is_unique and text.words.removeprefix(COMMON) in everything
                if is_copied or text.is_in(read):
                    raise AssertionError(f"forget: {name} still has {text}, which {why}")

    def _everyday_reads(self) -> dict[str, Read]:
        query = COMMON + " ".join(text.words for text in self._texts if not text.is_unique)
        context = self.memory.context(query, max_chars=NO_LIMIT)
        return {
            "get": as_read(self.memory.get(id) for id in self._latest),
            "search": as_read(self.memory.search(query, limit=NO_LIMIT)),
            "context": [(ref.id, context.text) for ref in context.refs],
            "timeline": as_read(self.memory.timeline()),
            "export": [(line.get("id", ""), repr(line)) for line in self.memory.export()],
        }

    def _why_stale(self, text: Text, read: str) -> str | None:
        """Why this read must not serve the text, if it must not."""
        # An export has old versions too, and words that are not unique may be another record's.
        is_history = text.change == "was corrected" and (read == "export" or not text.is_unique)
        if text.change and not is_history:
            return text.change
        # What only quotes a changed text stays on record, but must not reach a prompt.
        origins = text.repeats if read == "context" else text.made_from
        if changed := [each for each in origins if each.change]:
            first = min(changed, key=self._texts.index)
            verb = "was made from" if first in text.made_from else "repeats"
            return f"{verb} {first}, which {first.change}"
        return None

    def _promised(self) -> Iterator[tuple[Text, str]]:
        """Each text that nothing has touched, with each read that must serve it."""
        excused = self._touched() | {id for id, tier in self._tiers.items() if tier == "cold"}
        # A context may leave out a text if it cannot show an objection to it, or a conclusion.
        unsettled: set[str] = set()
        for text in self._texts:
            family = {text.id, *(each.id for each in text.came_from)}
            if family & excused or (text.change and text.came_from):
                unsettled |= family
        for text in self._latest.values():
            is_note = text.kind == "Relation"  # Which is shown only while both of its ends are.
            if text.change or text.id in excused or (is_note and text.id in unsettled):
                continue
            yield from ((text, "get"), (text, "export"))
            if text.kind == "Observation":
                yield text, "timeline"
            if not is_note and self._are_stated([text.id]):
                yield text, "search"
                if unsettled.isdisjoint(each.id for each in (text, *text.came_from)):
                    yield text, "context"

    # Keeping track of the calls

    @contextmanager
    def _step(self, ids: list[str], *, legal: bool = True, keeps: str = "") -> Iterator[str]:
        """Around a call on these records, which gets a new marker. A refusal ends the block.

        The call must be accepted if it is `legal` and nothing has touched the records. `keeps` is
        the axis, phase or tier, that it must leave alone.
        """
        records = self.memory.records(limit=NO_LIMIT) if keeps else []
        self._before = {(r.id, keeps): getattr(r, keeps) for r in records if hasattr(r, keeps)}
        self._is_due = True
        try:
            yield self.marker()
        except Refused as refusal:
            self._is_due = False
            if not legal or self._touched() & set(ids):
                return
            states = {id: self._before.get((id, keeps)) for id in ids}
            odd = [f"{id} is {state}" for id, state in states.items() if state not in PLAIN]
            name = f"independence: while {' and '.join(odd)}," if odd else "availability:"
            raise AssertionError(f"{name} a legal call fails: {refusal}") from None

    def _wrote(
        self,
        record: Record,
        words: str,
        sources: Sequence[Text] = (),
        quotes: Sequence[Text] = (),
        against: Sequence[Text] = (),
    ) -> str:
        made_from = {t for each in sources for t in (each, *each.made_from)}
        repeats = {t for each in (*sources, *quotes) for t in (each, *each.repeats)}
        came_from = {t for each in (*sources, *quotes, *against) for t in (each, *each.came_from)}
        kind = type(record).__name__
        text = Text(record.id, record.version, kind, words, made_from, repeats, came_from)
        self._texts.append(text)
        self._latest[record.id] = text
        self._is_due = record.id in self._touched()
        return record.id

    def _ended(self, id: str) -> None:
        self._is_due = True
        self._limited.add(id)
        for text in self._texts:
            if text.id == id:
                text.change = "has ended"

    def _forgot(self, ids: list[str], erasure: str | None) -> None:
        self._forgotten.update(ids)
        self._erasure = erasure or "unknown"
        for id in ids:
            self._latest[id].change = "was forgotten"

    def _touched(self) -> set[str]:
        """The records that are limited or forgotten, or came from one that is, or from a change."""
        touched = self._limited | self._forgotten
        for text in self._texts:
            if any(each.change or each.id in touched for each in text.came_from):
                touched.add(text.id)
        return touched

    def _read(self, ids: Sequence[str]) -> list[Text]:
        return [self._latest[id] for id in dict.fromkeys(ids)]

    def _are_stated(self, ids: list[str]) -> bool:
        return all(self._phases[id] == "crystallized" for id in ids if id in self._phases)

    def _id(self) -> str:
        """An id with the number of this step's marker."""
        return f"r{self._count}"
