"""What the library does in a step, and what a check makes of it."""

import asyncio
import warnings

import pytest
from statemachine import HistoryState, State, StateChart, StateMachine
from statemachine.contrib.weighted import weighted_transitions
from statemachine.io import load

from topophase.fsm import DeclarationError, Live, System
from topophase.verify import as_test

AMOUNTS = {"withdraw": {"amount": [20, 50]}}


class Account(StateMachine):
    active = State(initial=True)
    closed = State(final=True)
    withdraw = active.to.itself(cond="can_afford")
    close = active.to(closed)

    def __init__(self, **options):
        self.balance = 50
        super().__init__(**options)

    def can_afford(self, amount):
        return self.balance >= amount

    def on_withdraw(self, amount):
        self.balance -= amount


class Overdraws(Account):
    def can_afford(self):
        return self.balance > 0


def is_in_credit(machine):
    return machine.balance >= 0


def test_a_sound_class_is_exhausted(check):
    done = check(Account, is_in_credit, arguments=AMOUNTS)
    assert (done.verdicts, done.states, done.warnings) == (["exhausted"], 8, "")


def test_a_callback_that_breaks_an_invariant_is_caught_by_the_shortest_way(check):
    done = check(Overdraws, is_in_credit, arguments=AMOUNTS)
    assert done.verdicts == ["violated"]
    assert "2. withdraw(amount=50) → balance=-20" in done.story


def test_a_step_invariant_gets_two_machines_and_the_arguments(check):
    def takes_what_was_asked(before, event, after):
        assert before.active.is_active
        assert "close" in before.enabled_events(amount=20)
        return before.balance - after.balance == (event.amount if event == "withdraw" else 0)

    class TakesAFee(Account):
        def after_withdraw(self):
            self.balance -= self.balance == 10

    assert check(Account, takes_what_was_asked, arguments=AMOUNTS).verdicts == ["exhausted"]
    assert check(TakesAFee, takes_what_was_asked, arguments=AMOUNTS).events == ["withdraw"] * 2


def test_the_start_is_checked_and_start_value_is_where_it_starts(check):
    done = check(lambda: Account(start_value="closed"), lambda m: m.active.is_active)
    assert (done.events, done.states) == ([], 1)


def test_reachability_is_judged_both_ways(check):
    goals = [lambda m: m.balance == 10, lambda m: m.balance == 20]
    lasting = [lambda m: m.closed.is_active, lambda m: m.balance == 0]
    done = check(Account, arguments=AMOUNTS, reachable=goals, stays_reachable=lasting)
    assert done.verdicts[1:] == ["exhausted", "violated", "exhausted", "violated"]


def test_an_invariant_that_changes_the_machine_changes_nothing_for_the_search(check):
    def meddles(machine):
        machine.balance = 1000
        return True

    assert check(Account, meddles, arguments=AMOUNTS).states == 8


def test_async_callbacks_are_awaited(check):
    class Slow(Overdraws):
        async def on_withdraw(self, amount):
            await asyncio.sleep(3600)
            self.balance -= amount

    assert check(Slow, is_in_credit, arguments=AMOUNTS).events == ["withdraw"] * 2


def test_a_listener_runs(check):
    class Fee:
        def after_close(self, machine):
            machine.balance -= 1

    done = check(lambda: Account(listeners=[Fee()]), is_in_credit, arguments=AMOUNTS)
    assert done.events == ["withdraw", "close"]


def test_an_event_that_a_callback_sends_is_part_of_the_step(check):
    class ClosesItself(Account):
        def after_withdraw(self):
            if not self.balance:
                self.send("close")

    def empty_means_closed(machine):
        return machine.balance or machine.closed.is_active

    assert check(ClosesItself, empty_means_closed, arguments=AMOUNTS).verdicts == ["exhausted"]


def test_history_is_part_of_the_state(check):
    class Wizard(StateChart):
        class editing(State.Compound):
            first = State(initial=True)
            second = State()
            last_page = HistoryState()
            turn = first.to(second) | second.to(first)

        paused = State()
        pause = editing.to(paused)
        resume = paused.to(editing.last_page)

    done = check(Wizard, lambda before, event, after: event != "resume" or after.first.is_active)
    assert done.events == ["turn", "pause", "resume"]


class Vetoes(Overdraws):
    def before_withdraw(self, amount):
        if amount > self.balance:
            raise ValueError("not enough")


def test_a_veto_is_a_refusal_and_is_named(check):
    done = check(Vetoes, is_in_credit, arguments=AMOUNTS)
    assert done.verdicts == ["exhausted"]
    assert "Taken as refusals: ValueError from before_withdraw." in done.notes


def test_a_veto_that_comes_after_a_change_is_checked_and_warned_of(check):
    class Late(Overdraws):
        def on_withdraw(self, amount):
            self.balance -= amount
            if self.balance < 0:
                raise ValueError("not enough")

    assert "is refused, and yet → balance=-20" in check(Late, is_in_credit, arguments=AMOUNTS).story
    assert "refusal that changes data" in check(Late, arguments=AMOUNTS).warnings


@pytest.mark.parametrize("name", ["before_close", "on_close", "after_close"])
def test_a_slip_is_no_veto(check, name):
    machine = type("Slips", (Account,), {name: lambda self: 1 / self.balance})
    done = check(machine, arguments=AMOUNTS)
    assert (done.failure.invariant, done.events) == ("no exception", ["withdraw", "close"])
    assert done.verdicts[0] == "unknown"


def test_an_error_event_is_followed_or_else_warned_of(check):
    class Loses(StateChart):
        idle = State(initial=True)
        done = State(final=True)
        work = idle.to(done)

        def on_work(self):
            raise OSError("disk full")

    class Handles(StateChart):
        idle = State(initial=True)
        busy = State()
        failed = State(final=True)
        work = idle.to(busy, on=lambda: 1 / 0)
        error_execution = busy.to(failed)

    assert "lost error: in work(), on_work raised OSError" in check(Loses).warnings
    assert check(Handles, lambda m: not m.failed.is_active).events == ["work"]


def test_a_machine_that_never_rests_is_a_failure(check, monkeypatch):
    class Spins(StateChart):
        idle = State(initial=True)
        ping = State()
        pong = State()
        go = idle.to(ping)
        ping.to(pong)
        pong.to(ping)

    monkeypatch.setattr("topophase.verify.live.engine.MAX_TRANSITIONS", 50)
    assert "had not come to rest" in check(Spins).story


def test_each_weighted_branch_is_taken_however_rare(check):
    class Lottery(StateChart):
        playing = State(initial=True)
        lost = State(final=True)
        won = State(final=True)
        draw = weighted_transitions(playing, (lost, 1_000_000), (won, 1))

    assert (check(Lottery).verdicts, check(Lottery).states) == (["exhausted"], 3)
    assert check(Lottery, lambda m: not m.won.is_active).events == ["draw"]


SCXML = """<scxml xmlns="http://www.w3.org/2005/07/scxml" initial="counting">
  <datamodel><data id="n" expr="0"/></datamodel>
  <state id="counting">
    <transition event="bump" cond="n &lt; 3"><assign location="n" expr="n + 1"/></transition>
    <transition event="stop" target="stopped"/>
  </state>
  <final id="stopped"/>
</scxml>"""
YAML = """
datamodel: [{id: n, expr: "0"}]
states:
  counting:
    initial: true
    transitions:
      - {event: bump, cond: "n < 3", on: [{assign: {location: n, expr: "n + 1"}}]}
      - {event: stop, target: stopped}
  stopped: {final: true}
"""


@pytest.mark.parametrize("loads_once", [True, False])
@pytest.mark.parametrize(("name", "text"), [("a.scxml", SCXML), ("a.yaml", YAML)], ids=["x", "y"])
def test_a_chart_from_a_file_keeps_its_data(check, tmp_path, name, text, loads_once):
    (path := tmp_path / name).write_text(text)
    make = load(path) if loads_once else lambda: load(path)()
    done = check(make, lambda m: m.model.n <= 3)
    assert (done.verdicts, done.states) == (["exhausted"], 8)
    assert check(make, lambda m: m.model.n < 3).events == ["bump"] * 3


def test_a_misspelt_event_in_an_invariant_is_warned_of(check):
    done = check(Account, lambda before, event, after: event != "withdrew", arguments=AMOUNTS)
    assert "misspelt name" in done.warnings


def test_a_parameter_that_was_left_at_its_default_is_warned_of(check):
    class Tips(Account):
        def on_close(self, tip=0):
            self.balance -= tip

    assert "Only the default was tried for tip" in check(Tips, arguments=AMOUNTS).warnings


SHARED = Account()


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (Account, {}, 'needs amount; list values to try, as in Live.*"withdraw"'),
        (Account, {"arguments": {"withdrew": {"amount": [1]}}}, "withdrew.*withdraw"),
        (Account, {"arguments": {"withdraw": {"source": [1]}}}, "its own use for `source`"),
        (Account, {"facts": {"can_aford": bool}}, "can_aford.*can_afford"),
        (Account, {"facts": {"close": bool}}, "is an event or a state"),
        (Account, {"ignore": "balance"}, "must be a list"),
        (SHARED, {}, "must build a machine each time"),
        (lambda: SHARED, {}, "must build a new machine each time"),
        (lambda: Account, {}, "must return a machine"),
        (lambda: Account(colour=1 / 0), {}, "could not build a machine: ZeroDivisionError"),
    ],
)
def test_a_mistake_in_the_declaration_says_how_to_mend_it(check, make, options, message):
    with pytest.raises(DeclarationError, match=message):
        check(make, **options)


def test_as_test_passes_and_fails_with_the_story():
    as_test(Live(Account, arguments=AMOUNTS, invariants=[is_in_credit]), strict=True)()
    with pytest.raises(AssertionError, match="balance=-20"):
        as_test(Live(Overdraws, arguments=AMOUNTS, invariants=[is_in_credit]))()
    with pytest.raises(DeclarationError, match=System.__name__):
        as_test(Live(Account), implementation=Account)


def test_as_test_says_when_it_only_sampled():
    class Holds(Account):
        def on_close(self):
            self.lines = iter(())

    live = Live(Holds, arguments=AMOUNTS, invariants=[is_in_credit])
    with pytest.warns(UserWarning, match="Only sampled: is_in_credit"):
        as_test(live)()
    with warnings.catch_warnings(action="error"), pytest.raises(AssertionError, match="lines"):
        as_test(live, strict=True)()
