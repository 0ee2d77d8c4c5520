"""Each kind of invariant and warning is seen both to hold and to fail."""

import enum
import io

import attrs
import pytest
from statemachine import State, StateMachine

from topophase.fsm import System
from topophase.fsm.system import declaration_of
from topophase.verify import as_test
from topophase.verify.campaign import campaign
from topophase.verify.systems.check import check_system
from topophase.verify.systems.fuzzing import SystemTarget
from topophase.verify.systems.lifting import guards_behind
from topophase.verify.systems.loading import Loaded
from topophase.verify.systems.tapes import SystemTapes


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@attrs.frozen
class Van:
    size: Size = Size.SMALL
    trips: int = 0
    door: str = "shut"
    engine: str = "off"


class Door(StateMachine):
    shut = State(initial=True)
    ajar = State()
    open = shut.to(ajar)
    close = ajar.to(shut)


def van(go=None, stop=None, **more):
    class Engine(StateMachine):
        off = State(initial=True)
        running = State()
        ignite = off.to(running, cond=go)
        halt = running.to(off, cond=stop)

    return System(Van, machines={"door": Door, "engine": Engine}, **more)


def checked(system, **options):
    return check_system(Loaded.of(system), **options)


def fails_on_replay(system, finding):
    runner = SystemTapes(declaration_of(system))
    lines = runner.read(io.BytesIO(finding.tape_text().encode()), "found")
    return any(played.mismatch for played in runner.play(lines))


COUNTING = {"effects": {"halt": lambda van: attrs.evolve(van, trips=van.trips + 1)}}
APART = {"independent": [("door", "engine")]}
STOPPABLE = {"stays_reachable": [lambda van: van.engine == "off"]}
SIZES = {"values": {"size": Size}}


@pytest.mark.parametrize(
    ("sound", "faulty", "events"),
    [
        (van(**APART), van(go="door == 'shut'", **APART), ["open", "ignite"]),
        (
            van(**STOPPABLE, **SIZES),
            van(stop=lambda model: model.size == Size.SMALL, **STOPPABLE, **SIZES),
            ["ignite"],
        ),
        (
            van(go="trips < 2", invariants=[lambda van: van.trips < 3], **COUNTING),
            van(go="trips < 3", invariants=[lambda van: van.trips < 3], **COUNTING),
            ["ignite", "halt"] * 3,
        ),
        (
            van(invariants=[lambda van: van.size == Size.SMALL]),
            van(invariants=[lambda van: van.size == Size.SMALL], **SIZES),
            [],
        ),
        (
            van(stop=lambda model: 1 / (model.trips + 1)),
            van(stop=lambda model: 1 / model.trips),
            ["ignite", "halt"],
        ),
    ],
    ids=["independent", "stays reachable", "on a state", "on a start", "exception"],
)
def test_a_fault_has_a_shortest_counterexample_that_replays(sound, faulty, events):
    assert set(checked(sound).verdicts.values()) <= {"exhausted"}
    (finding,) = checked(faulty).findings()
    assert [step["event"] for step in finding.steps] == events
    assert fails_on_replay(faulty, finding)


def test_the_fuzzer_alone_finds_dependence_and_shrinks_it():
    system = van(go="door == 'shut'", **APART)
    failure = campaign(SystemTarget(Loaded.of(system)), seconds=60, seed=0).failure
    assert len(failure.steps) == 2
    assert fails_on_replay(system, failure)
    assert "in the other order, ignite is" in failure.got


def test_an_event_of_both_machines_is_not_independent():
    record = attrs.make_class("Two", ["door", "engine"], frozen=True)
    system = System(record, machines={"door": Door, "engine": Door}, **APART)
    assert checked(system).findings()[0].got == "open moves both machines"


def test_what_is_never_true_is_not_reachable():
    goals = [lambda van: van.engine == "running", lambda van: van.trips > 0]
    assert list(checked(van(reachable=goals)).verdicts.values()) == ["exhausted", "violated"]


def test_a_step_invariant_sees_the_events_arguments():
    system = van(
        arguments={"ignite": {"key": ["own", "stolen"]}},
        invariants=[lambda before, event, after: event != "ignite" or event.key == "own"],
    )
    assert checked(system).findings()[0].steps == ({"event": "ignite", "with": {"key": "stolen"}},)


def test_a_search_that_does_not_end_is_unknown_and_names_the_field():
    result = checked(van(invariants=[lambda van: van.trips >= 0], **COUNTING), limit=500)
    assert list(result.verdicts.values()) == ["unknown"]
    assert "trips had the most values" in result.warnings[0]


def test_values_bound_the_search_and_the_fuzzer_goes_beyond():
    bounded = {"values": {"trips": range(2)}, "start": {"trips": 0}, **COUNTING}
    result = checked(
        van(
            invariants=[lambda van: van.trips >= 0],
            reachable=[lambda van: van.trips < 0],
            **bounded,
        )
    )
    assert list(result.verdicts.values()) == ["exhausted", "unknown"]
    assert "only fuzzed" in result.warnings[0]
    beyond = checked(van(invariants=[lambda van: van.trips < 4], **bounded))
    assert len(beyond.findings()[0].steps) == 8


def test_dead_ends_unreachable_transitions_and_idle_guards_are_reported():
    class Ticket(StateMachine):
        shut = State(initial=True)
        held = State()
        done = State(final=True)
        hold = shut.to(held, cond="trips >= 0")
        finish = held.to(done, cond="trips > 0")

    assert checked(System(Van, machines={"door": Ticket})).smells == {
        "dead_ends": ["size='SMALL', trips=0, door='held', engine='off', after hold()"],
        "unreachable_transitions": ["door: held -finish-> done"],
        "idle_guards": ["door: trips >= 0 on hold"],
    }


def test_an_invariant_depends_on_the_guards_that_it_breaks_without(example):
    needed = guards_behind(declaration_of(example.orders))
    assert needed["refunded_never_ships"] == ["is_paid on ship"]
    assert example.orders.step(example.Order(1), "ship", in_stock=True).guard == "is_paid"


def test_one_line_makes_a_test(example):
    as_test(example.orders, strict=True)()
    with pytest.raises(AssertionError, match=r"refunded_never_ships is broken by:\nstart"):
        as_test(example.orders_with_bug)()
    as_test(van(go="trips == 0"))()
    with pytest.raises(AssertionError, match="guard that never matters"):
        as_test(van(go="trips == 0"), strict=True)()
