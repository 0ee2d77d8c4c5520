"""Every predicate holds of a real history, and objects to some corruption of it."""

import itertools
from datetime import timedelta
from pathlib import Path

import pytest
from attrs import evolve

from topophase import Invariant, Memory, Phase, Refused, Status, Tier, Use
from topophase.invariants import preconditions
from topophase.invariants.catalogue import BY_SUBJECT, CATALOGUE
from topophase.invariants.subjects import Call, Line, Linked, Prompt, Read, Replaced, Step, Stored
from topophase.memory.decide import propagation, records, succession
from topophase.models import operations as ops
from topophase.models.rows import Link, RecordType, Role, Row
from topophase.tapes.lines import read_tape
from topophase.verify.core.mutation.patching import rewritten
from topophase.verify.core.player import Player
from topophase.verify.core.search.world import State, World

TAPES = sorted((Path(__file__).parents[1] / "fixtures").glob("tape-*.jsonl"))
CORRUPTIONS = [
    *({"status": status} for status in Status),
    *({"phase": phase} for phase in Phase),
    *({"tier": tier} for tier in Tier),
    *({"text": text} for text in (None, '{"content": {"mood": "low"}}')),
    *({"consent": consent} for consent in (frozenset(), frozenset(Use))),
    *({"valid_from": 2, "valid_to": 1}, {"valid_to": None}, {"version": 9}, {"id": "other"}),
    *({"links": ()}, {"links": (Link(Role.SOURCE, "nobody", 1),)}),
    *({"overtaken_at": 1}, {"has_successor": True}, {"has_successor": False}),
    *({"type": RecordType.RELATION}, {"kind": "observed_evidence"}),
]


def corrupted(row):
    return [evolve(row, **change) for change in CORRUPTIONS]


@pytest.fixture(scope="module")
def history():
    """Each write of the tape, as steps in a world of their own."""
    steps = []

    def record(draft):
        latest = [draft.latest(id) for id in draft.ids()]
        earlier = [draft.earlier(row.id, n) for row in latest for n in range(1, row.version)]
        world = World(State(draft.now, frozenset(latest), frozenset(filter(None, earlier))))
        steps.extend(evolve(step, rows=world) for step in draft.steps())

    for tape in TAPES:
        with tape.open("rb") as file, Player(on_draft=record) as player:
            for line in read_tape(file, tape.name):
                player.play(line)
    return steps


def prompts(history):
    """From the tape of a conversation, at the step that ends its trip."""
    (step,) = [each for each in history if each.operation.name == "end" and each.after.id == "trip"]

    def prompt(*lines):
        return Prompt(lines, step.rows, step.now)

    new, old = Line("porto", False, ("faro",), False), Line("said", True, (), False)
    unsound = [
        prompt(old, new),
        prompt(new, old._replace(is_marked=False)),
        prompt(new._replace(against=())),
        prompt(Line("reply", False, (), False)),
    ]
    for each in unsound:
        assert not all(predicate(each) for _, predicate in BY_SUBJECT[Prompt])
    yield prompt(new, old), unsound


def subjects(history):
    """Pairs of a sound subject and its corruptions."""
    for step in history:
        row, world = step.after, step.rows
        others = [ops.Assemble(row.id, ()), ops.Rebalance()]
        yield (
            step,
            [evolve(step, after=bad) for bad in corrupted(row)]
            + [evolve(step, now=10**18), evolve(step, after=evolve(row, links=row.links[:1]))]
            + [evolve(step, operation=op, after=evolve(row, tier=Tier.COLD)) for op in others],
        )
        if row.version > 1 and row.type == RecordType.OBSERVATION:
            yield step, [evolve(step, operation=ops.End(row.id, at=0))]
        revived = [evolve(each, status=Status.LIVE) for each in world.rows.values()]
        yield (
            Stored(row, world),
            [Stored(bad, world) for bad in corrupted(row)]
            + [Stored(row, World(State(0, frozenset(revived))))],
        )
        for link in row.links:
            sound = Linked(row, link, world.latest(link.id))
            yield sound, [evolve(sound, target=bad) for bad in corrupted(sound.target)]
        if earlier := world.earlier(row.id, 1):
            yield Replaced(earlier, row), [Replaced(bad, row) for bad in corrupted(earlier)]
    yield from prompts(history)
    readable = Read(Status.CURRENT, Tier.HOT, frozenset(Use), None, None, 5, True, True)
    wrong = [{"status": status} for status in Status]
    wrong += [{"tier": Tier.COLD}, {"consent": ()}, {"valid_to": 5}, {"found": False}]
    yield readable, [evolve(readable, **change) for change in wrong]
    yield Call(True, 1, 1, 2, 2), [Call(True, 1, 0, 2, 2), Call(False, 1, 1, 2, 0)]


def test_the_catalogue_has_the_seventeen_invariants_in_the_order_of_refusal():
    assert [entry.id for entry in CATALOGUE] == list(Invariant)
    assert len(CATALOGUE) == 17
    assert set(BY_SUBJECT) == {Step, Stored, Linked, Replaced, Read, Prompt, Call}


def test_every_predicate_holds_of_what_is_sound_and_fails_on_something(history):
    objected = set()
    for sound, unsound in subjects(history):
        for _, predicate in BY_SUBJECT[type(sound)]:
            assert predicate(sound), predicate.__name__
            if not all(map(predicate, unsound)):
                objected.add(predicate)
    every = itertools.chain.from_iterable(entry.predicates for entry in CATALOGUE)
    assert [predicate.__name__ for predicate in every if predicate not in objected] == []


@pytest.mark.parametrize(
    ("function", "old", "new", "invariant"),
    [
        (propagation.reach, "queue.append(row.id)", "pass", "staleness"),
        (records.correct, "draft.put(new)", "draft.put(evolve(new, tier='cold'))", "transition"),
    ],
)
def test_a_faulty_draft_is_never_committed(memory, function, old, new, invariant):
    fact = memory.observe("fact", source="form")
    summary = memory.derive("summary", "short", sources=[fact], loss="detail")
    memory.derive("summary", "shorter", sources=[summary], loss="more")
    before = memory.snapshot()
    with rewritten(function, old, new), pytest.raises(Refused, match="bug in TopoPhase") as caught:
        memory.correct(fact, "other")
    assert caught.value.invariant == invariant
    assert memory.snapshot() == before


def derive_from_three(memory):
    sources = [memory.observe(text, source="form") for text in "abc"]
    memory.derive("summary", "short", sources=sources, loss="detail")


def update_a_third_version(memory):
    fact = memory.observe("first", source="form")
    memory.correct(fact.id, "second")
    memory.correct(fact.id, "third")
    memory.update(fact.id, "another")


def crystallize_with_a_blank(memory):
    candidate = memory.assemble([memory.observe("fact", source="form")])
    memory.crystallize(candidate, "a pattern", uncertainty="\n", falsifiers=["a denial"])


def guess_with_a_blank(memory):
    memory.observe("guess", kind="system_inference", source="model", uncertainty="\n")


def build_on_the_future(memory):
    fact = memory.observe("fact", source="form", valid_from=memory.now() + timedelta(days=1))
    memory.derive("summary", "short", sources=[fact], loss="detail")


BLANK_IS_SAID = (preconditions.said, "strip()", "strip(' ')")


@pytest.mark.parametrize(
    ("fault", "calls", "predicate"),
    [
        ((records.derive, "op.sources", "op.sources[:2]"), derive_from_three, "named_sources"),
        ((succession._end, "range(1,", "range(2,"), update_a_third_version, "earlier_versions"),
        (BLANK_IS_SAID, crystallize_with_a_blank, "doubt_is_not_blank"),
        (BLANK_IS_SAID, guess_with_a_blank, "doubt_is_not_blank"),
        ((Row.in_window, "self.valid_from", "None"), build_on_the_future, "built_inside_windows"),
    ],
)
def test_a_commit_sees_what_the_stored_rows_alone_do_not_show(fault, calls, predicate):
    with Memory() as memory, rewritten(*fault), pytest.raises(Refused, match=predicate):
        calls(memory)
