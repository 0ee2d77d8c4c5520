"""A class written for python-statemachine alone behaves the same under a `System`."""

import functools
import itertools
from types import SimpleNamespace

import attrs
import pytest
from statemachine import Event, State, StateChart, StateMachine
from statemachine.exceptions import TransitionNotAllowed

from topophase.fsm import DeclarationError, Refusal, System

FIRED = []


@attrs.frozen
class Expense:
    amount: int
    vip: bool
    receipt: str | None
    status: str = "draft"

    @property
    def is_small(self):
        return self.amount < 100

    def is_round(self):
        return self.amount % 100 == 0


def not_the_author(model, approver):
    return approver != "author"


class Base(StateMachine):
    def within(self, limit):
        return self.model.amount <= limit


class Approval(Base):
    LIMIT = 1000

    draft = State(initial=True)
    review = State()
    approved = State()
    paid = State(final=True)
    withdrawn = State(final=True)

    submit = (
        draft.to(review, cond="amount > 500 and not vip")
        | draft.to(approved, cond=["has_receipt", "receipt_is_signed"], unless="is_small")
        | draft.to(approved, cond="is_small v is_round")
    )
    approve = review.to(approved, cond=["within_limit", not_the_author])
    comment = Event(
        review.to.itself(internal=True, cond=lambda model, source: source.id == "review")
    )
    pay = approved.to(paid, cond="In('approved')", unless=["frozen"])
    withdraw = withdrawn.from_.any(unless="is_settled")

    @pay.cond
    def goes_to_paid(self, event, target, **others):
        return event == "pay" and target.id == "paid" and others["model"].amount > 0

    def has_receipt(self):
        return self.model.receipt is not None

    def receipt_is_signed(self):
        return self.model.receipt.startswith("signed")

    def within_limit(self):
        return super().within(self.LIMIT) or self.model.vip

    @property
    def frozen(self):
        return self.model.amount == 600 and self.has_receipt()

    def is_settled(self):
        return self.approved.is_active and self.current_state_value == "approved"

    def is_round(self):
        """The record has one too, and the library wants both."""
        return self.model.amount > 100

    def on_approve(self):
        FIRED.append("approve")

    def on_enter_paid(self):
        FIRED.append("paid")


VALUES = {
    "amount": [0, 50, 100, 200, 250, 600, 2000],
    "vip": bool,
    "receipt": [None, "scan", "signed"],
}


def by_library(record, event, inputs):
    members = {name: vars(Expense)[name] for name in ("is_small", "is_round")}
    model = type("Mutable", (SimpleNamespace,), members)(**attrs.asdict(record))
    try:
        Approval(model, state_field="status").send(event, **inputs)
    except TransitionNotAllowed:
        return None
    return model.status


def test_every_state_event_and_value_agrees_with_the_library_and_fires_no_callback():
    arguments = {"approve": {"approver": ["author", "boss"]}}
    system = System(Expense, machines={"status": Approval}, values=VALUES, arguments=arguments)
    calls = [(event, {}) for event in ("submit", "comment", "pay", "withdraw")]
    calls += [("approve", {"approver": who}) for who in ("author", "boss")]
    cases = [
        (attrs.evolve(start, status=state.value), event, inputs)
        for start, state, (event, inputs) in itertools.product(
            system._declared.starts, Approval.states, calls
        )
    ]
    FIRED.clear()
    results = [system.step(record, event, **inputs) for record, event, inputs in cases]
    assert FIRED == []
    ours = [None if isinstance(result, Refusal) else result.status for result in results]
    assert ours == [by_library(*case) for case in cases]
    assert set(FIRED) == {"approve", "paid"}
    assert set(ours) == {None, "review", "approved", "paid", "withdrawn"}


@attrs.frozen
class Job:
    tries: int = 0
    status: str = "new"


def machine(base=StateMachine, cond=None, options=None, **members):
    new, done = State(initial=True), State(final=True)
    finish = new.to(done, cond=cond, **(options or {}))
    return type(base)("Flow", (base,), {"new": new, "done": done, "finish": finish, **members})


def test_a_fact_stands_in_for_a_method_or_property_that_would_look_outside():
    class Flow(StateMachine):
        new = State(initial=True)
        done = State(final=True)
        finish = new.to(done, cond=["is_up", "is_ready"])

        def is_up(self):
            raise AssertionError("asked the network")

        @functools.cached_property
        def load(self):
            return self.connection.load()

        def is_ready(self):
            return self.is_up() and self.load < 2

    system = System(Job, machines={"status": Flow}, facts={"is_up": bool, "load": [1, 2]})
    assert system.step(Job(), "finish", is_up=True, load=1).status == "done"
    assert system.step(Job(), "finish", is_up=True, load=2).guard == "is_ready"
    assert list(system._declared.inputs["finish"]) == ["is_up", "load"]


class KeepsItsOwnData(StateMachine):
    new = State(initial=True)
    done = State(final=True)
    finish = new.to(done, cond="has_tried")

    def __init__(self):
        self.tries = 0
        super().__init__()

    def has_tried(self):
        return self.tries > 0


def test_data_kept_on_the_machine_is_read_from_the_field_of_that_name():
    system = System(Job, machines={"status": KeepsItsOwnData})
    assert [bool(system.step(Job(tries), "finish")) for tries in (0, 1)] == [False, True]
    with pytest.raises(DeclarationError, match="make tries a field of Expense"):
        System(Expense, machines={"status": KeepsItsOwnData}, values=VALUES)


async def slow(self):
    return True


def sends(self):
    self.send("finish")


def peeks(self):
    return self.tries > 0


def starts_elsewhere(self):
    StateMachine.__init__(self, start_value="done")


def asks_library(self):
    return self.allowed_events


def nested():
    class Flow(StateChart):
        class new(State.Compound):
            inner = State(initial=True)

        done = State(final=True)
        finish = new.to(done)

    return Flow


def eventless():
    class Flow(StateMachine):
        new = State(initial=True)
        done = State(final=True)
        new.to(done)

    return Flow


def delayed():
    class Flow(StateMachine):
        new = State(initial=True)
        done = State(final=True)
        finish = Event(new.to(done), delay=100)

    return Flow


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (nested, "machine of their own"),
        (eventless, "assign it to a name"),
        (delayed, "send it when it is due"),
        (lambda: machine(options={"validators": "check"}), "as `cond` guards"),
        (lambda: machine(options={"after": "finish"}), "sends another event"),
        (lambda: machine(on_enter_done=sends), "on_enter_done sends another event"),
        (lambda: machine(on_invoke_new=peeks), "invoke is not supported"),
        (lambda: machine(prepare_event=peeks), "declare `facts` instead"),
        (lambda: machine(send=peeks), "overrides send"),
        (lambda: machine(__init__=starts_elsewhere), "sets its own state"),
        (lambda: machine(listeners=[object]), "pass them to the instance"),
        (lambda: machine(cond="slow", slow=slow), "is async"),
        (lambda: machine(cond="peeks", peeks=peeks), "did you mean self.model.tries"),
        (lambda: machine(cond="asks", asks=asks_library), "needs a running machine"),
        (lambda: machine(cond="sends", sends=sends), "may not send events"),
        (lambda: machine(cond="triess > 1"), "no `triess` on Flow or Job"),
        (lambda: machine(cond="tries + 1 > 2"), "Write anything else as a method"),
        (lambda: machine(cond=lambda job: True), "The record is called `model`"),
        (lambda: machine(cond=lambda event_data=None: True), "nothing supplies"),
        (lambda: machine()(), "class, not an object"),
    ],
)
def test_what_is_not_supported_is_an_error_that_says_how_to_mend_it(make, message):
    with pytest.raises(DeclarationError, match=message):
        System(Job, machines={"status": make()})
