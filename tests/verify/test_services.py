import asyncio
import itertools
import runpy
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from dataclasses import make_dataclass
from decimal import Decimal
from enum import Enum, IntEnum
from pathlib import Path
from types import SimpleNamespace

import pytest
from attrs import evolve, frozen
from statemachine import State, StateMachine

from topophase import InvalidInput
from topophase.fsm import System
from topophase.fsm.system import declaration_of
from topophase.verify import as_test, testing
from topophase.verify.services import walk
from topophase.verify.services.campaign import compare
from topophase.verify.services.comparing import MISSING, differences, field_of, same
from topophase.verify.services.implementation import Implementation

shop = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "fixtures/systems/shop.py"))
Service, require = shop.Service, shop.require


def compared(service, system=shop.cards, seconds=60, seed=0, random_steps=3000):
    implementation = Implementation(declaration_of(system), service)
    return compare(implementation, seconds, seed, random_steps=random_steps)


def events(report):
    return " ".join(step["event"] for step in report.failure.steps)


class Overdraws(Service):
    def spend(self, amount, online):
        require(self.status == "active" and online and amount <= self.balance + 1)
        self.balance -= amount


class IgnoresAFact(Service):
    def spend(self, amount):
        super().spend(amount, online=True)


class ClosedOnHolidays(Service):
    def lock(self, holiday=False):
        require(not holiday)
        super().lock()


class ReadsAFactFromKeywords(Service):
    def lock(self, **facts):
        require(not facts["holiday"])
        super().lock()


class StopsShortOfTheLimit(Service):
    def load(self, amount):
        require(self.balance + amount < 6)
        super().load(amount)


class LoadsOne(Service):
    def load(self, amount):
        super().load(amount)
        self.balance -= amount - 1


class LockEmpties(Service):
    def lock(self):
        super().lock()
        self.balance = 0


class ChangesAndThenRefuses(Service):
    def end(self):
        require(self.status == "active")
        self.status = "ended"
        require(self.balance == 0)


class UnlocksTwice(Service):
    def unlock(self):
        if self.status != "active":
            super().unlock()


class SaysNoWithFalse(Service):
    def unlock(self):
        return self.status == "locked" and super().unlock()


class CrashesInsteadOfRefusing(Service):
    def unlock(self):
        self.status = {"locked": "active"}[self.status]


class Exits(Service):
    def lock(self):
        sys.exit(0)


class DropsTheTier(Service):
    def __init__(self, card):
        super().__init__(evolve(card, tier=shop.Tier.BASIC))


class LosesAField(Service):
    def end(self):
        super().end()
        del self.balance


class StoresText(Service):
    def state(self):
        return vars(self) | {"balance": str(self.balance) if self.balance else 0}


class FailsToClose(Service):
    def close(self):
        assert self.status != "locked"


class AsyncAndWrong(Service):
    async def lock(self):
        await asyncio.sleep(0)
        super().lock()
        self.balance = 0


class ThirdSpendIsFree(Service):
    spent = 0

    def spend(self, amount, online):
        super().spend(amount, online)
        self.spent += 1
        if self.spent == 3:
            self.balance += amount


class EighthLockSticks(Service):
    locks = 0

    def lock(self):
        super().lock()
        self.locks += 1

    def unlock(self):
        require(self.locks < 8)
        super().unlock()


class RefusedLoadComesLater(Service):
    pending = 0

    def load(self, amount):
        self.pending = amount
        super().load(amount)
        self.pending = 0

    def unlock(self):
        super().unlock()
        self.balance += self.pending


# Each with what it breaks, the fewest steps that show it, and part of the story.
PLANTED = [
    (Overdraws, walk.REFUSES, "spend", "success, with balance=-1"),
    (IgnoresAFact, walk.REFUSES, "load spend", "guard `online` is false"),
    (ClosedOnHolidays, walk.ACCEPTS, "lock", "lock(holiday=True)"),
    (ReadsAFactFromKeywords, walk.ACCEPTS, "lock", "holiday=True"),
    (StopsShortOfTheLimit, walk.ACCEPTS, "load load load", "NotAllowed: no (shop.py, line"),
    (LoadsOne, walk.APPLIES, "load", "expected balance=2\ngot      balance=1"),
    (LockEmpties, walk.APPLIES, "load lock", "got      balance=0"),
    (ChangesAndThenRefuses, walk.UNCHANGED, "load end", "status='ended', after NotAllowed"),
    (UnlocksTwice, walk.REFUSES, "unlock", "success, and no change"),
    (SaysNoWithFalse, walk.REFUSES, "unlock", "raise one of `refusals`"),
    (CrashesInsteadOfRefusing, walk.NO_CRASH, "unlock", "KeyError: 'active'"),
    (Exits, walk.NO_CRASH, "lock", "SystemExit"),
    (DropsTheTier, walk.STARTS, "", "expected tier='GOLD'\ngot      tier='BASIC'"),
    (LosesAField, walk.APPLIES, "end", "got      no balance"),
    (StoresText, walk.APPLIES, "load", "expected balance=1\ngot      balance='1'"),
    (FailsToClose, walk.NO_CRASH, "lock", "no exception from close()"),
    (AsyncAndWrong, walk.APPLIES, "load lock", "got      balance=0"),
    (ThirdSpendIsFree, walk.APPLIES, "load load spend spend spend", "5. spend(amount=1"),
    (EighthLockSticks, walk.ACCEPTS, " ".join(["lock unlock"] * 8), "16. unlock()"),
    (RefusedLoadComesLater, walk.APPLIES, "lock load unlock", "2. load(amount=1) is refused"),
]


@pytest.mark.parametrize(
    ("service", "duty", "steps", "told"), PLANTED, ids=[each[0].__name__ for each in PLANTED]
)
def test_a_planted_bug_is_caught_and_shrunk(service, duty, steps, told):
    report = compared(service)
    assert (report.failure.invariant, report.at_fault, report.limits) == (duty, "service", [])
    assert Counter(events(report).split()) == Counter(steps.split())
    assert told in "\n".join(report.failure.story())


def test_the_tour_makes_every_move_in_every_state():
    seen = set()

    class Watched(Service):
        def __getattribute__(self, name):
            method = super().__getattribute__(name)
            if name not in ("load", "spend", "lock", "unlock", "end"):
                return method

            def watched(*, amount=None, online=None):
                given = {"amount": amount, "online": online}
                given = {key: given[key] for key in method.__code__.co_varnames if key in given}
                seen.add((self.tier, self.balance, self.status, name, *given.values()))
                method(**given)

            return watched

    report = compared(Watched, random_steps=0)
    states = 2 * 4 + 1 + 2 * 7 + 1  # For each tier: every balance, active and locked; and ended.
    assert (report.failure, report.is_complete, report.limits) == (None, True, [])
    assert (report.states, len(seen), report.counts.random_steps) == (states, states * 9, 0)
    assert report.counts.toured == report.tour_steps


def test_the_same_seed_gives_the_same_steps():
    one, again, other = (compared(Service, seed=n, random_steps=500).counts for n in (1, 1, 2))
    assert one == again != other
    assert one.random_steps >= 500


def test_a_correct_async_service_runs_on_one_loop_and_is_closed():
    loops, closed = set(), []

    class Async(Service):
        async def lock(self):
            loops.add(asyncio.get_running_loop())
            super().lock()

        async def state(self):
            return vars(self)

        async def close(self):
            closed.append(self)

    async def make(card):
        return Async(card)

    assert compared(make, random_steps=100).failure is None
    assert (len(loops), len(closed) > 1) == (1, True)


@pytest.mark.parametrize("base", [Service, Overdraws, Exits, DropsTheTier, ThirdSpendIsFree])
def test_every_service_is_closed_once(base):
    made, closed = [], []

    class Counted(base):
        def __init__(self, card):
            super().__init__(card)
            made.append(self)

        def close(self):
            closed.append(self)

    compared(Counted, random_steps=300)
    assert made == closed != []


def test_an_interrupt_closes_the_service():
    closed = []

    class Interrupted(Service):
        def lock(self):
            self.status = "interrupted"
            raise KeyboardInterrupt

        def close(self):
            closed.append(self.status)

    with pytest.raises(KeyboardInterrupt):
        compared(Interrupted)
    assert closed[-1] == "interrupted"


def test_a_failing_close_does_not_hide_the_first_failure():
    class Both(Overdraws):
        def close(self):
            assert self.balance >= 0

    assert compared(Both).failure.invariant == walk.REFUSES


def test_a_machine_of_the_library_can_be_the_service():
    class Running(shop.Status):
        refusals = shop.Status.TransitionNotAllowed

        def __init__(self, card):
            super().__init__(SimpleNamespace(tier=card.tier, balance=card.balance, state=None))

        def online(self, **facts):
            return facts["online"]

        def on_load(self, amount):
            self.model.balance += amount

        def on_spend(self, amount):
            self.model.balance -= 1

        def state(self):
            return vars(self.model) | {"status": self.model.state}

    assert compared(Running).failure.story()[-3:] == [
        "2. spend(amount=2, online=True, holiday=False) → balance=0",
        "expected balance=0",
        "got      balance=1",
    ]


def test_only_random_walks_find_what_takes_many_repeats():
    assert compared(EighthLockSticks, random_steps=0).failure is None
    assert compared(EighthLockSticks).counts.random_steps > 0


def door_system(event):
    @frozen
    class Door:
        status: str = "ajar"

    ajar, shut = State(initial=True), State(final=True)
    machine = type(StateMachine)(
        "M", (StateMachine,), {"ajar": ajar, "shut": shut, event: ajar.to(shut)}
    )
    return System(Door, machines={"status": machine})


def test_an_event_called_close_is_only_an_event():
    class Door:
        refusals = shop.NotAllowed

        def __init__(self, door):
            self.status = door.status

        def close(self):
            require(self.status == "ajar")
            self.status = "shut"

        def state(self):
            return self

    report = compared(Door, door_system("close"), random_steps=10)
    assert (report.failure, report.counts.toured) == (None, 2)
    with pytest.raises(InvalidInput, match="needs the name `refusals`"):
        compared(Door, door_system("refusals"))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"refusals": (Exception,)}, "has Exception, so every crash would pass"),
        ({"refusals": [shop.NotAllowed, BaseException]}, "has BaseException"),
        ({"refusals": None}, "must be the exception types"),
        ({"refusals": ("NotAllowed",)}, "must be the exception types"),
        ({"lock": None, "end": None}, "no method lock, end"),
        ({"state": property(vars)}, "no method state"),
        ({"state": lambda self: {"tier": 1}}, "has no balance, status"),
        ({"state": lambda self: 1 / 0}, "raised ZeroDivisionError"),
        ({"load": lambda self, amuont: None}, "takes `amuont`.* amount, online, holiday"),
        ({"load": lambda self, amount, /: None}, "by keyword"),
        ({"__init__": lambda self: None}, "calling Odd with a record raised TypeError"),
    ],
)
def test_a_class_that_cannot_be_driven_is_bad_input(members, message):
    with pytest.raises(InvalidInput, match=message):
        compared(type("Odd", (Service,), members))


def test_an_instance_is_no_implementation():
    with pytest.raises(InvalidInput, match="must be a class, not a Service"):
        compared(Service(shop.cards.new(tier=shop.Tier.GOLD)))


def test_a_system_that_breaks_its_invariant_is_at_fault_itself():
    def stays_small(card):
        return card.balance < 5

    report = compared(Overdraws, shop.declare(invariants=[stays_small]))
    assert (report.at_fault, report.failure.invariant, report.steps) == ("system", "stays_small", 0)
    # Beyond the listed values only a random walk meets it.
    bounded = shop.declare(
        values={"tier": list(shop.Tier), "balance": [0, 1]}, invariants=[stays_small]
    )
    report = compared(Service, bounded)
    assert (report.at_fault, report.failure.invariant) == ("system", "stays_small")
    assert set(events(report).split()) == {"load"}


def test_a_flaky_service_is_called_so():
    calls = itertools.count(1)

    class Flaky(Service):
        def lock(self):
            require(next(calls) % 5)
            super().lock()

    report = compared(Flaky)
    assert report.failure.invariant == walk.ACCEPTS
    assert "flaky: these steps failed in 2 of 10 replays" in report.limits[0]


def test_a_tour_that_was_cut_short_says_so_and_still_checks_something():
    report = compared(Service, seconds=1e-6, random_steps=None)
    assert 0 < report.counts.toured < report.tour_steps == 216
    assert (report.is_complete, report.counts.random_steps > 0) == (False, True)
    assert report.limits == [f"Time ran out after {report.counts.toured} of the tour's 216 steps."]


def test_a_search_that_was_cut_short_says_so():
    class Endless(shop.Status):
        def has_room(self, amount):
            return True

    class Unlimited(Service):
        def load(self, amount):
            require(self.status == "active")
            self.balance += amount

    report = compared(Unlimited, shop.declare(machines={"status": Endless}), seconds=0.01)
    assert (report.failure, report.is_complete) == (None, False)
    assert f"The search explored {report.states:,} of the 1,0" in report.limits[-1]


def test_steps_out_of_the_listed_values_are_toured_and_named():
    bounded = shop.declare(values={"tier": list(shop.Tier), "balance": [0]})
    assert events(compared(LoadsOne, bounded, random_steps=0)) == "load"
    assert (
        "balance outside the listed values" in compared(Service, bounded, random_steps=0).limits[0]
    )


def test_as_test_compares_the_implementation():
    as_test(shop.cards, implementation=Service, strict=True)()
    with pytest.raises(AssertionError, match=r"by the service(?s:.*)2\. lock\(\)"):
        as_test(shop.cards, implementation=LockEmpties)()


def test_as_test_tells_of_a_partial_tour(monkeypatch):
    monkeypatch.setattr(testing, "_SERVICE_SECONDS", 1e-6)
    with pytest.warns(UserWarning, match="partly compared.*Time ran out"):
        as_test(shop.cards, implementation=Service)()
    with pytest.raises(AssertionError, match="Time ran out"):
        as_test(shop.cards, implementation=Service, strict=True)()


Colour = Enum("Colour", {"RED": "red", "BLUE": "blue"})
Size = IntEnum("Size", ["SMALL", "LARGE"])
Reversed = IntEnum("Reversed", ["LARGE", "SMALL"])
Crossed = Enum("Crossed", {"A": "B", "B": "A"})


@frozen
class Line:
    item: str
    count: int


@pytest.mark.parametrize(
    ("expected", "got", "is_same"),
    [
        (Colour.RED, "red", True),
        ("red", Colour.RED, True),
        (Colour.RED, "RED", True),
        (Colour.RED, "blue", False),
        (Colour.RED, Colour.BLUE, False),
        (Size.SMALL, 1, True),
        (Size.SMALL, Reversed.SMALL, True),
        (Size.SMALL, Reversed.LARGE, False),
        (Crossed.A, "A", False),
        ((1, (Colour.RED,)), [1, ["red"]], True),
        ((1, 2), [2, 1], False),
        ((1, 2), [1], False),
        (("a", "b"), "ab", False),
        ((1,), {1}, False),
        (frozenset({Colour.RED, Colour.BLUE}), ["blue", "red"], True),
        (frozenset({1}), [1, 1], False),
        (frozenset({1, 2}), [1, 1], False),
        (3, Decimal("3.00"), True),
        (Decimal("0.1"), 0.1, False),
        (Decimal(3), "3", False),
        (True, 1, True),
        (True, 2, False),
        (False, None, False),
        (float("nan"), float("nan"), True),
        ({"a": (1,)}, {"a": [1]}, True),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ((Line("tea", 2),), [{"item": "tea", "count": 2}], True),
        (Line("tea", 2), SimpleNamespace(item="tea", count=3), False),
        (make_dataclass("Tag", ["name"])("new"), {"name": "new"}, True),
        (None, MISSING, False),
    ],
)
def test_how_values_compare(expected, got, is_same):
    assert same(expected, got) is is_same


def test_values_that_differ_are_not_shown_alike():
    record = SimpleNamespace(total=Decimal(3))
    assert differences(record, {"total": "3"}) == ("total=Decimal('3')", "total='3'")


def test_a_row_of_sqlite_is_a_mapping():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        row = connection.execute("select 3 as total").fetchone()
    assert (field_of(row, "total"), field_of(row, "other")) == (3, MISSING)
