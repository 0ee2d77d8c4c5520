"""What belongs to a state, and what keeps a verdict from being `exhausted`."""

import functools
import itertools
import random
import sqlite3
import time
import uuid
from collections import Counter, defaultdict, deque
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace
from unittest import mock

import attrs
import pydantic
import pytest
from statemachine import State, StateMachine

from topophase.verify.live.search import Bounds

SMALL = Bounds(states=200, values=50, seconds=60)


def counter(bump, start=None, has_room=lambda self: True):
    """A machine with one event, whose guard and callback are given."""

    class Counter(StateMachine):
        running = State(initial=True)
        tick = running.to.itself(cond="may_tick")
        may_tick, on_tick = has_room, bump

        def __init__(self, model=None, **options):
            vars(self).update(start() if start else {})
            super().__init__(model, **options)

    return Counter


class Plain:
    count, state = 0, None


class Slotted:
    __slots__ = ("count", "state")

    def __init__(self):
        self.count, self.state = 0, None


@dataclass
class Data:
    count: int = 0
    state: str | None = None


@attrs.define
class Attrs:
    count: int = 0
    state: str | None = None


class Pydantic(pydantic.BaseModel):
    count: int = 0
    state: str | None = None


class Private(pydantic.BaseModel):
    _count: int = 0
    state: str | None = None
    count = property(lambda self: self._count)

    @count.setter
    def count(self, value):
        self._count = value

    model_config = pydantic.ConfigDict(ignored_types=(property,))


def add_one(self):
    self.model.count += 1


@pytest.mark.parametrize("model", [Plain, Slotted, Data, Attrs, Pydantic, Private])
def test_each_kind_of_model_is_followed(check, model):
    machine = counter(add_one, has_room=lambda self: self.model.count < 3)
    done = check(lambda: machine(model()))
    assert (done.verdicts, done.states) == (["exhausted"], 4)
    assert check(lambda: machine(model()), lambda m: m.model.count < 3).events == ["tick"] * 3


@pytest.mark.parametrize(
    ("empty", "add"),
    [
        (list, lambda held: held.append(0)),
        (deque, lambda held: held.appendleft(0)),
        (set, lambda held: held.add(len(held))),
        (dict, lambda held: held.update({len(held): []})),
        (Counter, lambda held: held.update([len(held)])),
        (lambda: defaultdict(list), lambda held: held[len(held)].append(0)),
        (bytearray, lambda held: held.append(0)),
    ],
)
def test_a_container_that_is_changed_in_place_is_followed_and_put_back(check, empty, add):
    class Filler(StateMachine):
        running = State(initial=True)
        one = running.to.itself(cond="has_room", on="fill")
        other = running.to.itself(cond="has_room", on="fill")

        def has_room(self):
            return len(self.model.deep[0]["held"]) < 2

        def fill(self):
            add(self.model.deep[0]["held"])

    done = check(lambda: Filler(SimpleNamespace(deep=({"held": empty()},))))
    assert (done.verdicts, done.states) == (["exhausted"], 3)


def test_a_shared_list_is_told_from_two_equal_ones(check):
    class Sharing(StateMachine):
        running = State(initial=True)
        share = running.to.itself()
        add = running.to.itself(unless="mine")

        def __init__(self):
            self.mine, self.yours = [], []
            super().__init__()

        def on_share(self):
            self.yours = self.mine if not self.mine else self.yours

        def on_add(self):
            self.mine.append(1)

    assert check(Sharing, lambda m: not m.yours).events == ["share", "add"]


def test_values_that_python_finds_equal_are_told_apart(check):
    def change(self):
        self.value = 1.0 if self.value is True else True

    assert check(counter(change, lambda: {"value": 1})).states == 3


def test_a_step_cannot_spoil_a_listed_argument(check):
    def take(self, basket):
        self.last = basket.pop()

    done = check(counter(take), arguments={"tick": {"basket": [["tea"]]}})
    assert done.verdicts == ["exhausted"]


def test_data_that_grows_without_end_is_named_and_only_sampled(check):
    done = check(lambda: counter(add_one)(Data()), bounds=SMALL)
    assert (done.verdicts, done.result.is_complete) == (["sampled"], False)
    assert "model.count took over 50 values" in done.warnings
    assert 'ignore=["count"]' in done.warnings


def test_data_that_doubles_is_stopped_before_it_fills_the_memory(check):
    done = check(counter(lambda self: self.log.extend(self.log), lambda: {"log": [0]}))
    assert done.verdicts == ["sampled"]
    assert "log grew by over 10,000" in done.warnings


def test_what_is_not_reached_before_a_bound_is_unknown(check):
    machine, far = counter(add_one), lambda m: m.model.count == 10**6
    assert check(lambda: machine(Data()), reachable=[far], bounds=SMALL).verdicts[1] == "unknown"


@pytest.mark.parametrize("name", ["count", "model.count"])
def test_an_ignored_attribute_is_no_part_of_the_state(check, name):
    machine = counter(add_one)
    done = check(lambda: machine(Data()), ignore=[name])
    assert (done.verdicts, done.states, done.notes) == (["exhausted"], 1, f"Not compared: {name}.")


def test_ignoring_what_decides_something_is_never_exhausted(check):
    machine = counter(add_one)
    done = check(lambda: machine(Data()), lambda m: m.model.count < 10**6, ignore=["count"])
    assert done.verdicts == ["sampled"]
    assert "count is in `ignore`, but the code reads it" in done.warnings


def test_a_name_in_ignore_that_is_never_met_is_warned_of(check):
    assert "`ignore` names lgo" in check(counter(lambda self: None), ignore=["lgo"]).warnings


NUMBERS = itertools.count()
TOTALS = {"ticks": 0}


class Tally:
    ticks = 0


def takes_a_number(self):
    self.side = next(NUMBERS) % 2


def counts_in_a_global(self):
    TOTALS["ticks"] += 1
    self.is_late = TOTALS["ticks"] > 10**9


def counts_on_the_class(self):
    Plain.ticks = getattr(Plain, "ticks", 0) + 1
    self.is_late = Plain.ticks > 10**9


def counts_on_a_class_that_has_a_count(self):
    Tally.ticks += 1
    self.is_late = Tally.ticks > 10**9


def is_rarely_lucky(self):
    self.is_lucky = random.random() < 1e-12


def reads_the_date(self):
    self.is_late = datetime.now(UTC).year > 3000


def reads_the_clock(self):
    self.is_late = time.monotonic() < 0


@functools.cache
def the_tally():
    return Tally()


def counts_in_a_singleton(self):
    the_tally().ticks += 1
    self.is_late = the_tally().ticks > 10**9


def counts_on_a_state(self):
    state = next(iter(self.configuration))
    state.ticks = getattr(state, "ticks", 0) + 1
    self.is_late = state.ticks > 10**9


ASKS = mock.Mock(return_value=False)


def calls_a_librarys_object(self):
    self.is_late = ASKS()


def draws_an_id(self):
    self.is_lucky = uuid.uuid4().int == 0


def reads_a_clock_that_it_holds(self):
    self.clock = time.time
    self.is_late = self.clock() < 0


@pytest.mark.parametrize(
    ("callback", "warning"),
    [
        (takes_a_number, "gave two results from one state"),
        (counts_in_a_global, "TOTALS is changed and read"),
        (counts_on_the_class, "A new attribute of Plain is changed and read"),
        (counts_on_a_class_that_has_a_count, "Tally.ticks is changed and read"),
        (counts_in_a_singleton, "the_tally() is changed and read"),
        (counts_on_a_state, "An attribute of state"),
        (calls_a_librarys_object, "ASKS, a Mock outside the machine"),
        (draws_an_id, "draws at random"),
        (reads_a_clock_that_it_holds, "clock reads the clock"),
        (is_rarely_lucky, "draws at random"),
        (reads_the_date, "reads the clock"),
        (reads_the_clock, "reads the clock"),
    ],
)
def test_what_is_outside_the_state_is_never_exhausted(check, callback, warning):
    done = check(counter(callback, lambda: {"is_late": False, "is_lucky": False}))
    assert (done.verdicts, done.result.is_complete) == (["sampled"], False)
    assert warning in done.warnings


def test_a_make_that_varies_is_never_exhausted(check):
    done = check(counter(lambda self: None, lambda: {"serial": next(NUMBERS)}))
    assert done.verdicts == ["sampled"]
    assert "`make` gave two results" in done.warnings


def test_an_object_that_cannot_be_saved_is_never_exhausted(check):
    with closing(sqlite3.connect(":memory:")) as database:
        machine = counter(lambda self: None, lambda: {"database": database})
        done = check(machine)
        assert done.verdicts == ["sampled"]
        assert "database holds a Connection" in done.warnings
        assert check(machine, ignore=["database"]).verdicts == ["exhausted"]


def test_a_listeners_data_counts_only_if_it_is_read(check):
    class Logs:
        def __init__(self):
            self.lines = []

        def after_tick(self):
            self.lines.append("tick")

    class Limits(Logs):
        def before_tick(self):
            if len(self.lines) == 2:
                raise ValueError("enough")

    machine = counter(lambda self: None)
    assert check(lambda: machine(listeners=[Logs()])).states == 1
    assert check(lambda: machine(listeners=[Limits()])).states == 3


class RetriesError(Exception):
    ticks = 0


def new_function():
    def function():
        pass

    function.ticks = 0
    return function


@pytest.mark.parametrize("holder", [RetriesError, new_function])
def test_the_attributes_of_an_exception_or_a_function_are_data(check, holder):
    def tick(self):
        self.held.ticks = min(self.held.ticks + 1, 3)

    assert check(counter(tick, lambda: {"held": holder()})).states == 4


def test_decimals_that_are_equal_but_written_differently_are_told_apart(check):
    def tick(self):
        self.price = self.price.quantize(Decimal("0.01"))

    assert check(counter(tick, lambda: {"price": Decimal(1)})).states == 2


def test_all_the_fields_of_a_listener_that_is_a_record_count(check):
    @attrs.define
    class Seen:
        has_ticked: bool = False

        def after_tick(self):
            self.has_ticked = True

    machine = counter(lambda self: None)
    assert check(lambda: machine(listeners=[Seen()])).states == 2
