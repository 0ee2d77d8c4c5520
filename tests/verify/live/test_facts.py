"""Stand-ins for methods, and the precaution that asks for them."""

import contextlib
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from statemachine import State, StateChart, StateMachine

from topophase.fsm import DeclarationError


def no_database(*_):
    raise ConnectionError("there is no database")


class Parcel(StateMachine):
    waiting = State(initial=True)
    shipped = State(final=True)
    ship = waiting.to(shipped, cond="in_stock")


class AsMethod(Parcel):
    def in_stock(self):
        return no_database()


class AsProperty(Parcel):
    in_stock = property(no_database)


class AsCoroutine(Parcel):
    async def in_stock(self):
        return no_database()


class AsDecorated(StateMachine):
    waiting = State(initial=True)
    shipped = State(final=True)
    ship = waiting.to(shipped)

    @ship.cond
    def in_stock(self):
        return no_database()


class Stock:
    def in_stock(self):
        return no_database()


class OnAHelper(StateMachine):
    waiting = State(initial=True)
    shipped = State(final=True)
    ship = waiting.to(shipped, cond=lambda machine: machine.stock.in_stock())

    def __init__(self):
        self.stock = Stock()
        super().__init__()


@pytest.mark.parametrize(
    "make",
    [
        *(AsMethod, AsProperty, AsCoroutine, AsDecorated, OnAHelper),
        lambda: Parcel(Stock()),
        lambda: Parcel(listeners=[Stock()]),
    ],
)
def test_a_fact_replaces_a_method_wherever_it_is(check, make):
    def ships_only_what_is_there(before, event, after):
        return event.in_stock

    done = check(make, ships_only_what_is_there, facts={"in_stock": bool})
    assert (done.verdicts, done.states, done.warnings) == (["exhausted"], 2, "")
    assert done.notes == "Not run, but replaced by facts: in_stock."
    assert check(make, facts={"in_stock": [False]}).states == 1


def test_each_answer_is_tried_while_the_machine_is_built(check):
    class Priced(AsMethod):
        def __init__(self):
            self.price = self.look_up("tea")
            super().__init__()

        look_up = no_database

    done = check(Priced, lambda m: m.price > 0, facts={"look_up": [5, 0], "in_stock": bool})
    assert "start (look_up=0)" in done.story


def test_the_classes_and_the_library_are_left_as_they_were(check):
    before = dict(vars(AsMethod)), dict(vars(StateChart)), time.sleep
    check(AsMethod, facts={"in_stock": bool})
    assert (dict(vars(AsMethod)), dict(vars(StateChart)), time.sleep) == before
    with pytest.raises(ConnectionError):
        AsMethod().ship()


def swallows(path):
    with contextlib.suppress(BaseException):
        path.write_text("shipped")


@pytest.mark.parametrize("base", [StateMachine, StateChart])
@pytest.mark.parametrize(
    ("act", "what"),
    [
        (lambda path: socket.socket(), "opens a socket"),
        (lambda path: subprocess.run([sys.executable, "-V"]), "starts a process"),
        (lambda path: os.system(f"touch {path}"), "starts a process"),
        (lambda path: path.write_text("shipped"), "writes a file"),
        (lambda path: path.mkdir(), "writes a file"),
        (lambda path: sqlite3.connect(path), "writes a file"),
        (lambda path: threading.Thread(target=path.touch).start(), "starts a thread"),
        (swallows, "writes a file"),
    ],
)
def test_a_callback_that_reaches_outside_is_stopped(check, tmp_path, base, act, what):
    path = tmp_path / "label"

    class Labelled(base):
        waiting = State(initial=True)
        shipped = State(final=True)
        ship = waiting.to(shipped)

        def on_ship(self):
            act(path)

    with pytest.raises(
        DeclarationError, match=f'callback on_ship, which {what}.*facts={{"on_ship"'
    ):
        check(Labelled)
    assert not path.exists()
    assert check(Labelled, facts={"on_ship": [None]}).verdicts == ["exhausted"]
    path.write_text("The precaution is over.")


def test_reading_a_file_is_not_stopped(check):
    class Reads(Parcel):
        def in_stock(self):
            return bool(Path(__file__).read_text())

    assert check(Reads).states == 2


class Till(StateChart):
    unpaid = State(initial=True)
    paid = State(final=True)
    pay = unpaid.to(paid, cond="is_open")

    def __init__(self):
        self.is_open = True
        super().__init__()


def test_an_instance_attribute_can_be_a_fact(check):
    done = check(Till, facts={"is_open": bool})
    assert (done.verdicts, done.warnings) == (["exhausted"], "")


def looks_in_keywords(self, **given):
    self.amount = given.get("amount", 0)


def looks_in_event_data(self, event_data):
    self.has_amount = "amount" in event_data.trigger_data.kwargs


@pytest.mark.parametrize("on_pay", [looks_in_keywords, looks_in_event_data])
def test_an_argument_that_is_looked_for_and_never_given_is_warned_of(check, on_pay):
    till = type(Till)("Till", (Till,), {"on_pay": on_pay})
    assert "Only the default was tried for amount of on_pay" in check(till).warnings
    assert "amount" not in check(till, arguments={"pay": {"amount": [1]}}).warnings


def test_an_argument_that_nothing_takes_is_warned_of(check):
    class Sale(StateChart):
        unpaid = State(initial=True)
        paid = State(final=True)
        pay = unpaid.to(paid)

        def on_pay(self, amount):
            self.amount = amount

    listed = {"pay": {"amount": [1], "cuopon": ["a"]}}
    assert "no callback takes cuopon" in check(Sale, arguments=listed).warnings
