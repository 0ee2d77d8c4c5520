"""Slips in a declaration that would otherwise get a clean verdict."""

import datetime as dt
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import pydantic
import pytest
from statemachine import State, StateMachine

from topophase.fsm import DeclarationError, Live, System
from topophase.fsm.system import declaration_of
from topophase.verify import as_test
from topophase.verify.systems.constants import constants_in
from topophase.verify.systems.omissions import omissions
from topophase.verify.systems.search import Search


def door(cond=None, **members):
    opened, shut = State(initial=True), State(final=True)
    body = {"open": opened, "shut": shut, "close": opened.to(shut, cond=cond), **members}
    return type(StateMachine)("Door", (StateMachine,), body)


@dataclass(frozen=True)
class Room:
    status: str = "open"
    vip: bool = False

    def is_fine(self):
        return False


@pytest.mark.parametrize(
    ("invariant", "remedy"),
    [
        (lambda it: it.is_fine if isinstance(it, Room) else it.send, "call it"),
        (lambda it: (False, "never"), "make the message a docstring"),
        (lambda it: (each for each in [False]), "pass that to all"),
        (lambda it: [True, False], "pass that to all"),
    ],
)
def test_an_answer_that_is_always_true_is_an_error(invariant, remedy):
    system = System(Room, machines={"status": door()}, invariants=[invariant])
    for subject in (system, Live(door(), invariants=[invariant])):
        with pytest.raises(DeclarationError, match=remedy):
            as_test(subject)()


def test_a_collection_that_is_not_empty_is_still_true():
    system = System(Room, machines={"status": door()}, invariants=[lambda it: (0, 1)])
    assert system.step(system.new(), "close").status == "shut"


class Hall(pydantic.BaseModel, frozen=True):
    status: str = "open"
    count: int = 0

    @cached_property
    def is_empty(self):
        return self.status == "open" and not self.count


@pytest.mark.parametrize("effects", [{}, {"close": lambda it: it.model_copy(update={"count": 1})}])
def test_a_cached_property_is_not_carried_into_the_next_record(effects):
    system = System(
        Hall, machines={"status": door()}, effects=effects, invariants=[lambda it: it.is_empty]
    )
    with pytest.raises(AssertionError, match="is_empty is broken"):
        as_test(system)()


def test_an_effect_that_sets_no_field_is_an_error():
    effects = {"close": lambda it: it.model_copy(update={"cuont": 1})}
    system = System(Hall, machines={"status": door()}, effects=effects)
    with pytest.raises(DeclarationError, match="did you mean 'count'"):
        system.step(system.new(), "close")


@pytest.mark.parametrize(
    ("function", "constant"),
    [
        (lambda day: day < date(2026, 3, 1), date(2026, 3, 1)),
        (lambda day: day < dt.date.fromisoformat("2026-03-01"), date(2026, 3, 1)),
        (
            lambda at: at < dt.datetime(2026, 3, 1, tzinfo=dt.UTC),
            dt.datetime(2026, 3, 1, tzinfo=dt.UTC),
        ),
        (lambda age: age < timedelta(hours=1, minutes=30), timedelta(minutes=90)),
    ],
)
def test_a_date_or_a_duration_that_is_written_out_is_a_constant(function, constant):
    assert constant in constants_in([function])


def warnings_of(machine, **options):
    return omissions(Search(declaration_of(System(Room, machines={"status": machine}, **options))))


def test_a_class_attribute_that_hides_a_field_is_warned_of():
    [warning] = warnings_of(door("may", vip=False, may=lambda self: self.vip))
    assert warning.startswith("hidden field: a guard reads Door.vip, which is always False")
    assert warnings_of(door("may", vip=False, may=lambda self: self.model.vip)) == []


def test_a_fact_that_misses_its_parameter_is_warned_of():
    machine = door("may", may=lambda self, override=False: override)
    [warning] = warnings_of(machine, facts={"overide": bool})
    assert warning == "misspelt name: nothing reads overide, and nothing supplies override"
    assert warnings_of(machine, facts={"override": bool}) == []


class TestInAClass:
    test_as_a_method = as_test(System(Room, machines={"status": door()}))
