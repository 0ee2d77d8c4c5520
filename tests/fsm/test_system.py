from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest
from statemachine import State, StateMachine

from topophase import InvalidInput
from topophase.fsm import DeclarationError, System


def test_a_step_gives_a_new_record_or_names_what_refused(example):
    orders, new = example.orders, example.orders.new(total=10)
    paid = orders.step(new, "pay")
    assert (new.payment, paid.payment) == ("unpaid", "paid")
    assert orders.step(paid, "refund", amount=7).refunded == 7
    assert orders.step(paid, "ship", in_stock=False).guard == "in_stock"
    no_edge = orders.step(paid, "pay")
    assert (bool(no_edge), no_edge.guard, no_edge.invariant) == (False, None, None)


def test_an_invariant_refuses_what_a_loose_guard_lets_through(example):
    repaid = example.Order(total=1, refunded=1, payment="repaid")
    refusal = example.orders_with_bug.step(repaid, "ship", in_stock=True)
    assert (refusal.guard, refusal.invariant) == (None, "refunded_never_ships")


def test_options_say_what_can_happen_and_why_not_the_rest(example):
    paid = example.Order(total=1, payment="paid")
    options = {option.event: option for option in example.orders.options(paid, in_stock=False)}
    assert [event for event in options if options[event].allowed] == ["refund"]
    assert options["refund"].arguments == ({"amount": 1},)
    assert options["ship"].guard == "in_stock"
    assert not any(each.allowed for each in example.orders.options(paid, in_stock=False, amount=9))


def test_threads_share_one_system(example):
    def refund(total):
        paid = example.Order(total=total, payment="paid")
        return example.orders.step(paid, "refund", amount=1 + total % 2 * (total - 1)).payment

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(refund, range(2, 4002))) == ["paid", "repaid"] * 2000


@pytest.mark.parametrize(
    ("payment", "event", "inputs", "message"),
    [
        ("paid", "shipp", {}, "did you mean 'ship'"),
        ("paid", "refund", {}, "refund needs amount"),
        ("paid", "refund", {"amonut": 1}, "did you mean 'amount'"),
        ("paid", "ship", {}, "pass in_stock="),
        ("payed", "pay", {}, "unknown payment state 'payed'"),
    ],
)
def test_a_malformed_call_is_an_error_and_not_a_refusal(example, payment, event, inputs, message):
    with pytest.raises(InvalidInput, match=message):
        example.orders.step(example.Order(total=1, payment=payment), event, **inputs)


class Lamp(StateMachine):
    off = State(initial=True)
    on = State()
    switch = off.to(on)
    reset = on.to(off)


@attrs.frozen
class Room:
    size: int = 1
    left: str = "off"
    right: str = "off"


def test_an_event_of_two_machines_moves_both_or_neither():
    room = System(Room, machines={"left": Lamp, "right": Lamp})
    assert room.step(Room(), "switch") == Room(1, "on", "on")
    assert not room.step(Room(right="on"), "switch")


@pytest.mark.parametrize(
    ("effect", "message"),
    [(lambda room: None, "must return"), (lambda room: Room(left="on"), "set left")],
)
def test_an_effect_cannot_do_a_transitions_job(effect, message):
    with pytest.raises(DeclarationError, match=message):
        System(Room, machines={"left": Lamp}, effects={"switch": effect}).step(Room(), "switch")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"record": dict}, "attrs.frozen"),
        ({"record": attrs.make_class("Open", ["left"])}, "can be changed"),
        (
            {"record": attrs.make_class("Bare", ["left", "size"], frozen=True)},
            "size has no default",
        ),
        ({"machines": {"lefft": Lamp}}, "did you mean 'left'"),
        ({"machines": [Lamp]}, "must be a dict"),
        ({"machines": {"size": Lamp}}, "must be 'off'"),
        ({"values": {"left": ["on"]}}, "unknown data field"),
        ({"values": {"size": 3}}, "must list values"),
        ({"values": {"size": range(10**9)}}, "1 to 1,000 values"),
        ({"values": {"size": [[1]]}}, "use a tuple"),
        ({"values": {"size": [1]}, "start": {"size": 2}}, "not among its `values`"),
        ({"arguments": {"swich": {}}}, "did you mean 'switch'"),
        ({"arguments": {"switch": {"source": [1]}}}, "rename yours"),
        ({"facts": {"size": bool}}, "also a field"),
        ({"effects": {"switch": lambda room, watts: room}}, "takes `watts`"),
        ({"invariants": [lambda before, after: True]}, r"\(before, event, after\)"),
        ({"invariants": lambda room: True}, "list of functions"),
        ({"independent": ["left", "right"]}, "must list pairs"),
        ({"independent": [("left", "right")]}, "unknown machine"),
    ],
)
def test_a_mistake_in_a_declaration_says_how_to_mend_it(mistake, message):
    with pytest.raises(DeclarationError, match=message):
        System(**{"record": Room, "machines": {"left": Lamp}, **mistake})
