"""A check of a system says what it left out. Each fault is planted in several forms."""

import enum
import functools
import io
import itertools
import json
import logging
import random
import secrets
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import attrs
import pytest
from attrs import evolve
from statemachine import State, StateMachine
from statemachine.contrib.weighted import weighted_transitions

from topophase import InvalidInput
from topophase.fsm import DeclarationError, System
from topophase.fsm.system import declaration_of
from topophase.verify import as_test
from topophase.verify.campaign import campaign
from topophase.verify.restoring import typed
from topophase.verify.review.comparison import Side, compare
from topophase.verify.review.runnable import RunnableSystem
from topophase.verify.review.system_spec import system_spec
from topophase.verify.systems import check
from topophase.verify.systems.chance import unrepeatable
from topophase.verify.systems.constants import between, beyond, constants_in
from topophase.verify.systems.fuzzing import SystemTarget
from topophase.verify.systems.loading import Loaded
from topophase.verify.systems.nearby import try_nearby
from topophase.verify.systems.omissions import omissions
from topophase.verify.systems.search import Search
from topophase.verify.systems.tapes import SystemTapes


@attrs.frozen
class Job:
    balance: int = 5
    note: str = ""
    status: str = "open"


def machine(cond=None, options=None, **members):
    opened, closed = State(initial=True), State(final=True)
    events = {"charge": opened.to.itself(**options or {}), "close": opened.to(closed, cond=cond)}
    return type(StateMachine)(
        "Status", (StateMachine,), {"open": opened, "closed": closed, **events, **members}
    )


def job(cond=None, status=None, record=Job, **more):
    return System(record, machines={"status": status or machine(cond)}, **more)


def searched(system):
    return Search(declaration_of(system))


def checked(system):
    return check.check_system(Loaded.of(system))


def verdicts(system):
    return list(checked(system).verdicts.values())


def mismatches(system, tape):
    runner = SystemTapes(declaration_of(system))
    lines = runner.read(io.BytesIO(tape.encode()), "tape")
    return [played.mismatch for played in runner.play(lines) if played.mismatch]


# Callbacks.


def noop(self):
    pass


class Audit:
    def after_transition(self):
        pass


def attaches(self):
    StateMachine.__init__(self, listeners=[Audit()])


def attaches_any(self, listener):
    self.add_listener(listener)


class Decorated(StateMachine):
    open = State(initial=True, enter="greet")
    on_hold = State(final=True)
    hold = open.to(on_hold)

    @open.to.itself()
    def charge(self):
        pass

    def greet(self):
        pass


@pytest.mark.parametrize(
    ("status", "names"),
    [
        (machine(on_charge=noop, helper=noop), ["Status.on_charge"]),
        (machine(on_exit_state=noop), ["Status.on_exit_state"]),
        (machine(before_transition=print), ["Status.before_transition"]),
        (machine(options={"on": lambda model: print(model)}), ["Status.print(model)"]),
        (machine(__init__=attaches), ["Audit.after_transition"]),
        (machine(watch=attaches_any), ["Status.listeners"]),
        (Decorated, ["Decorated.greet", "Decorated.charge"]),
    ],
)
def test_each_skipped_callback_is_named_until_it_is_vouched_for(status, names):
    assert [each.split()[2] for each in omissions(searched(job(status=status)))] == names
    for vouched_for in (names, [name.split(".")[1] for name in names]):
        assert omissions(searched(job(status=status, vouched_for=vouched_for))) == []


def test_a_callback_on_the_record_fails_a_strict_test():
    record = type("Hooked", (Job,), {"after_close": noop, "__setattr__": Job.__setattr__})
    with pytest.raises(AssertionError, match=r"Hooked\.after_close was not run"):
        as_test(job(record=record), strict=True)()
    as_test(job(record=record, vouched_for=["after_close"]), strict=True)()


@pytest.mark.parametrize(
    ("status", "name"),
    [
        (machine(options={"validators": "vet"}, vet=noop), "vet"),
        (machine(listeners=[Audit]), "Audit"),
    ],
)
def test_what_could_refuse_a_step_is_an_error_until_it_is_vouched_for(status, name):
    with pytest.raises(DeclarationError, match=f"add '{name}' to `vouched_for`"):
        job(status=status)
    assert declaration_of(job(status=status, vouched_for=[name])).skipped == {
        f"Status.{name}": True
    }


@pytest.mark.parametrize(
    ("names", "message"), [(["on_chrage"], "did you mean 'on_charge'"), ("on_charge", "a list")]
)
def test_only_a_real_callback_can_be_vouched_for(names, message):
    with pytest.raises(DeclarationError, match=message):
        job(status=machine(on_charge=noop), vouched_for=names)


# Facts.

NAMES = SimpleNamespace(fact="fr" + "aud".lower())


def swallowing(read):
    try:
        return read()
    except Exception:
        return False


HIDDEN_READS = [
    {"invariants": [lambda b, event, a: not getattr(event, NAMES.fact, False)]},
    {"invariants": [lambda b, event, a: not any(vars(event).values())]},
    {"invariants": [lambda b, event, a: not swallowing(lambda: getattr(event, NAMES.fact))]},
    {
        "cond": lambda machine: swallowing(lambda: getattr(machine, NAMES.fact)),
        "invariants": [lambda job: job.status == "open"],
    },
    {
        "effects": {"charge": lambda job, **facts: evolve(job, balance=5 - facts[NAMES.fact])},
        "invariants": [lambda job: job.balance == 5],
    },
]


@pytest.mark.parametrize("parts", HIDDEN_READS)
def test_a_fact_that_no_source_mentions_is_searched_fuzzed_and_asked_for(parts):
    system = job(facts={"fraud": bool}, **parts)
    assert not any(declaration_of(system).inputs.values())
    (by_search,) = searched(system).failures.values()
    by_fuzzer = campaign(SystemTarget(Loaded.of(system)), seconds=60, seed=0, steps=2000).failure
    for finding in (by_search, by_fuzzer):
        (step,) = finding.steps
        assert step["with"] == {"fraud": True}
        assert mismatches(system, finding.tape_text())
    with pytest.raises(InvalidInput, match="pass fraud="):
        system.step(Job(), step["event"])
    with pytest.raises(InvalidInput, match="pass fraud="):
        mismatches(system, '{"start": {}}\n' + json.dumps({"event": step["event"]}))


def test_facts_that_are_never_read_cost_nothing():
    system = job("f0", facts={f"f{number}": bool for number in range(40)})
    assert list(map(str, searched(system).moves)) == [
        "charge()",
        "close(f0=False)",
        "close(f0=True)",
    ]


def test_a_spec_and_a_diff_see_a_hidden_fact():
    old = Loaded.of(job(lambda machine: getattr(machine, NAMES.fact), facts={"fraud": bool}))
    new = Loaded.of(job(lambda: False, facts={"fraud": bool}))
    assert [each["accepts"] for each in system_spec(old)["guards"].values()] == [
        [{"fraud": [True]}]
    ]
    sides = [Side(system_spec(each), RunnableSystem(each.declared)) for each in (old, new)]
    (change,) = compare(*sides).changes
    assert change.trace[-1]["call"] == "close(fraud=True)"


def test_an_argument_may_have_the_name_of_a_method_of_text():
    rules = [lambda before, event, after: event.startswith("ch") and event.count == 2]
    system = job(arguments={"charge": {"count": [1]}}, invariants=rules)
    assert [bool(system.step(Job(), "charge", count=count)) for count in (1, 2)] == [False, True]


# What is not exhausted.


@pytest.mark.parametrize(
    ("amounts", "verdict"), [([30], "sampled"), ([0, 30], "sampled"), ([30, 100], "exhausted")]
)
def test_a_transition_that_always_leaves_the_values_exhausts_nothing(amounts, verdict):
    result = checked(
        job(
            values={"balance": [0, 100]},
            arguments={"charge": {"amount": amounts}},
            effects={"charge": lambda job, amount: evolve(job, balance=job.balance - amount)},
            invariants=[lambda job: job.balance <= 100],
        )
    )
    assert list(result.verdicts.values()) == [verdict]
    is_named = "never followed status: open -charge-> open" in str(result.warnings)
    assert is_named == (verdict == "sampled")


def test_an_effect_that_makes_an_equal_value_makes_a_new_state():
    system = job(
        values={"balance": [1]},
        effects={"charge": lambda job: evolve(job, balance=True)},
        invariants=[lambda job: job.status == "open" or job.balance is not True],
    )
    (finding,) = searched(system).failures.values()
    assert finding.events()[1:] == ["1. charge() → balance=True", "2. close() → status='closed'"]


def test_a_weighted_transition_is_only_sampled_and_its_rare_end_is_not_called_unreachable():
    class Lottery(StateMachine):
        open = State(initial=True)
        done = State(final=True)
        lost = State(final=True)
        run = weighted_transitions(open, (done, 10**9), (lost, 1), seed=1)

    system = job(
        status=Lottery,
        invariants=[lambda job: job.status != "lost"],
        reachable=[lambda job: job.status == "lost"],
    )
    assert verdicts(system) == ["sampled", "unknown"]


TURNS = itertools.cycle([True, False])


@pytest.mark.parametrize(
    ("guard", "reason"),
    [
        (lambda: random.random() < 2, "draws a random number"),
        (lambda: secrets.randbelow(10**9) >= 0, "draws a random number"),
        (lambda: __import__("os").urandom(8), "draws a random number"),
        (lambda: time.time() > 0, "reads the clock"),
        (lambda: datetime.now(UTC).year > 2000, "reads the clock"),
        (lambda: next(TURNS), "gave two results from one state"),
        (lambda: logging.getLogger("jobs").error("closing") is None, None),
    ],
)
def test_a_guard_that_may_answer_otherwise_is_noticed(guard, reason):
    assert unrepeatable(searched(job(guard))) == ([f"close {reason}"] if reason else [])


def test_an_invariant_that_broke_once_is_violated_even_if_that_does_not_repeat():
    answers = itertools.chain([True], itertools.repeat(False))
    system = job(lambda: next(answers), invariants=[lambda job: job.status == "open"])
    (finding,) = searched(system).failures.values()
    assert "false after close(), but not when" in finding.got


def test_one_machine_on_two_fields_is_in_lockstep_also_as_a_copy():
    pair = attrs.make_class("Pair", ["a", "b"], frozen=True)
    (warning,) = omissions(searched(System(pair, machines={"a": machine(), "b": machine()})))
    assert "lockstep: a and b" in warning


# Misspellings.

ENDINGS = {"charge", "finish"}
NEXT = {"clsoe": "closed"}


def by_match(before, what, after):
    match what:
        case "charge" | "shut":
            return True
    return True


def is_over(job):
    return job.status == "done"


def never(name, before, event, after):
    return event != name


@pytest.mark.parametrize(
    ("invariant", "text"),
    [
        (lambda b, e, a: e != "clsoe", "clsoe"),
        (lambda b, e, a: e != "closed", "closed"),
        (lambda b, e, a: e not in ("charge", "stop"), "stop"),
        (lambda b, e, a: e in ENDINGS, "finish"),
        (lambda b, e, a: NEXT.get(e, a.status) == a.status, "clsoe"),
        (lambda b, e, a: not e.startswith("pay"), "pay"),
        (by_match, "shut"),
        (functools.partial(never, "Close"), "Close"),
        (lambda job: job.status != "close", "close"),
        (lambda job: not is_over(job), "done"),
        (lambda b, e, a: e.startswith("cl") or "arg" in e or a.status == "open", None),
        (lambda job: job.note != "opened" and job.status in {"open", "closed"}, None),
    ],
)
def test_a_name_that_is_no_event_or_state_is_noticed(invariant, text):
    warnings = omissions(searched(job(invariants=[invariant])))
    assert [each.split("` has '")[1].split("'")[0] for each in warnings] == ([text] if text else [])


def test_a_misspelt_fact_is_noticed_and_data_called_status_is_left_alone():
    system = job(
        facts={"fraud": bool},
        arguments={"close": {"status": ["gold"]}},
        invariants=[
            lambda b, e, a: not getattr(e, "fruad", 0) and (e != "close" or e.status == "gold")
        ],
    )
    (warning,) = omissions(searched(system))
    assert "'fruad', which is no argument or fact; did you mean 'fraud'?" in warning


# Values around constants.

LIMITS = SimpleNamespace(closing=600)


class Policy:
    MOST = Decimal("600.00")


def small_when_closed(job):
    return job.status == "open" or job.balance <= 500


@pytest.mark.parametrize(
    ("cond", "listed", "shown"),
    [
        ("balance <= 600", [50, 900], "501"),
        ("balance <= 600", [50, 300], "501"),
        ("balance < 502", [50, 900], "501"),
        ("balance <= 500.5", [50.0, 900.0], "500.01"),
        (lambda model: model.balance <= Policy.MOST, [Decimal(50), Decimal(900)], "'500.01'"),
        (lambda model: model.balance <= LIMITS.closing, [50], "501"),
    ],
)
def test_a_limit_that_the_listed_values_miss_is_a_warning_with_its_story(cond, listed, shown):
    system = job(cond, values={"balance": listed}, invariants=[small_when_closed])
    search = searched(system)
    (warning,) = try_nearby(search).warnings
    assert not search.failures
    assert f"start: balance={shown}," in warning
    assert "1. close()" in warning


def test_a_right_limit_gets_a_note_and_no_warning():
    system = job("balance <= 500", values={"balance": [50, 900]}, invariants=[small_when_closed])
    note = "Unlisted values near constants were tried in every state: balance = 499, 500, 501."
    assert try_nearby(searched(system)) == ([], [note])


@pytest.mark.parametrize("where", ["arguments", "facts"])
def test_the_values_of_arguments_and_facts_are_varied_too(where):
    listed = {"amount": [1, 900]}
    system = job(
        lambda amount: amount <= 100,
        invariants=[lambda before, event, after: event != "close" or event.amount < 100],
        **{where: listed if where == "facts" else {"close": listed}},
    )
    result = checked(system)
    assert list(result.verdicts.values()) == ["exhausted"]
    assert "1. close(amount=100)" in result.warnings[-1]


def test_a_gap_between_two_guards_is_a_dead_end():
    system = job("balance < 500 or balance > 500", values={"balance": [1, 900]})
    assert "dead end at balance=500" in try_nearby(searched(system)).warnings[0]


def test_values_that_are_ruled_out_or_are_keys_raise_no_alarm():
    prices = {1: 5, 10: 7}
    by_key = job(lambda model: prices[model.balance] > 2, values={"balance": [1, 10]})
    round_only = job(
        "balance <= 600",
        values={"balance": [0, 1000]},
        invariants=[small_when_closed, lambda job: job.balance % 1000 == 0],
    )
    assert [try_nearby(searched(each)).warnings for each in (by_key, round_only)] == [[], []]


def test_which_values_are_near_a_constant():
    assert constants_in([lambda x: x < -5 * 2 or x > Decimal("1.5"), "x2 > 7"]) == [7, -10, 1.5]
    assert between([None, 0, 10], [5, 10, 99]) == [4, 5, 6, 9]
    assert between([False, True], [0.5]) == []
    assert beyond(range(3), [3, -1]) == []
    assert beyond([-5, 5], [-9]) == [-10, -9, -8, 8, 9, 10]
    days = [date(2026, 1, day) for day in range(1, 6)]
    assert between([days[0], days[4]], [days[2], 7]) == days[1:4]
    assert timedelta(days=30, seconds=1) in between([timedelta(1), timedelta(90)], [30])


# Tapes.


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@attrs.frozen
class Price:
    amount: Decimal


@pytest.mark.parametrize(
    ("written", "example", "value"),
    [
        ("9.00", Decimal(1), Decimal("9.00")),
        (0.1, Decimal(1), Decimal("0.1")),
        (3, 0.5, 3.0),
        (True, 1, True),
        ("1/3", Fraction(1, 2), Fraction(1, 3)),
        ("LARGE", Size.SMALL, Size.LARGE),
        ("2026-03-01", date(2026, 1, 1), date(2026, 3, 1)),
        ("-1 day, 2:00:00", timedelta(0), timedelta(hours=-22)),
        (str(UUID(int=2)), UUID(int=1), UUID(int=2)),
        (["2"], frozenset([Decimal(1)]), frozenset([Decimal(2)])),
        (["2", "3"], (Decimal(1), "x"), (Decimal(2), "3")),
        ({"amount": "2"}, Price(Decimal(1)), Price(Decimal(2))),
    ],
)
def test_a_value_that_was_not_listed_gets_the_type_of_one_that_was(written, example, value):
    assert repr(typed(written, [example])) == repr(value)


def test_a_tape_uses_annotations_compares_by_value_and_refuses_what_does_not_fit():
    @attrs.frozen
    class Bill:
        due: Decimal | None = None
        status: str = "open"

    system = job(lambda model: model.due is None or model.due < 20, record=Bill)
    tape = '{"start": {"due": "9.00"}}\n{"event": "close", "expect": {"due": "%s"}}'
    assert [len(mismatches(system, tape % due)) for due in ("9.0", "9.1")] == [0, 1]
    with pytest.raises(InvalidInput, match="due: 'soon' is no Decimal"):
        mismatches(system, '{"start": {"due": "soon"}}')


# The command.

APP = """
from attrs import frozen
from statemachine import State, StateMachine
from topophase.fsm import System

@frozen
class Job:
    status: str = "open"

class Status(StateMachine):
    open = State(initial=True)
    closed = State(final=True)
    close = open.to(closed)
    def on_close(self): ...

system = System(Job, machines={"status": Status}, invariants=[lambda job: True], %s)
"""


def test_the_command_names_a_callback_whether_or_not_it_is_vouched_for(in_process):
    Path("app.py").write_text(APP % "")
    done = in_process("check", "app.py:system", "--strict", "--json")
    assert done.exit_code == 1
    skipped = json.loads(done.stdout)["skipped_callbacks"]
    assert skipped == [{"name": "Status.on_close", "vouched_for": False}]
    Path("app.py").write_text(APP % "vouched_for=['on_close']")
    done = in_process("check", "app.py:system", "--strict")
    assert done.exit_code == 0
    assert "vouched for: Status.on_close" in done.stdout
    assert "exhausted, with 1 callback not run" in done.stdout


@pytest.mark.parametrize("name", ["check", "fuzz"])
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("arguments={'close': {'x': range(999), 'y': range(999)}}", "list fewer"),
        ("effects={'close': lambda job: None}", "must return a changed copy"),
    ],
)
def test_a_mistake_in_a_declaration_that_shows_late_exits_2(in_process, name, mistake, message):
    Path("app.py").write_text(APP % mistake)
    done = in_process(name, "app.py:system")
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


def test_an_error_is_as_short_under_ci(command, tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")  # Hypothesis has other defaults there.
    (tmp_path / "app.py").write_text(APP % "effects={'close': lambda job: None}")
    done = command("fuzz", "app.py:system")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
