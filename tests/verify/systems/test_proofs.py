import contextlib
import dataclasses
import enum
import functools
import gc
import io
import operator
import random
import shutil
import typing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import attrs
import pydantic
import pytest
from annotated_types import Ge, Gt, Interval, Le, Len, MultipleOf, Predicate
from attrs import evolve
from statemachine import State, StateMachine

from topophase.fsm import DeclarationError, Many, System
from topophase.fsm.system import declaration_of
from topophase.verify import as_test
from topophase.verify.campaign import campaign
from topophase.verify.systems import proving
from topophase.verify.systems.check import check_system
from topophase.verify.systems.fuzzing import SystemTarget
from topophase.verify.systems.loading import Loaded
from topophase.verify.systems.proofs import tracing
from topophase.verify.systems.search import Search
from topophase.verify.systems.tapes import SystemTapes

POSITIVE = Annotated[int, Ge(1)]


@pytest.fixture(autouse=True)
def little_fuzzing(monkeypatch):
    """These are about the solver, so a check fuzzes only a step, and takes few steps again."""

    def one_step(target, **_):
        return campaign(evolve(target, rules_per_run=1), seconds=1e-6, seed=0)

    monkeypatch.setattr("topophase.verify.systems.check.campaign", one_step)
    monkeypatch.setattr("topophase.verify.systems.chance.STEPS_TAKEN_AGAIN", 50)


@attrs.frozen
class Account:
    limit: int = 10
    used: int = 0
    held: int = 0
    status: str = "open"


def account(guard, effect, *invariants, amount=POSITIVE, record=Account, **more):
    class Status(StateMachine):
        open = State(initial=True)
        closed = State(final=True)
        spend = open.to.itself(cond=lambda model, amount: guard(model, amount))
        close = open.to(closed)

    return System(
        record,
        machines={"status": Status},
        **{"values": {"limit": POSITIVE}, **more},
        arguments={"spend": {"amount": amount}},
        effects={"spend": lambda record, amount: effect(record, amount)},
        invariants=invariants,
    )


def checked(system, seconds=60):
    return check_system(Loaded.of(system), limit=2000, effort=proving.Effort(seconds, steps=4))


def verdicts(result):
    return list(result.verdicts.values())


def replays(system, finding):
    tapes = SystemTapes(declaration_of(system))
    with tapes.playing() as play:
        lines = tapes.read(io.BytesIO(finding.tape_text().encode()), "tape")
        return [wrong.expected for _, wrong in map(play, lines) if wrong]


def fits(account, amount):
    return account.used + amount <= account.limit


def always(account, amount):
    return True


def spend(account, amount):
    return evolve(account, used=account.used + amount)


def within(account):
    return account.used <= account.limit


def test_the_orders_example_is_proved_with_facts_that_were_found(example):
    result = checked(example.declare(example.Shipping, POSITIVE, POSITIVE))
    assert set(verdicts(result)) == {"proved"}
    assert result.helping_facts == ["total >= 1", "refunded < total, when payment is 'paid'"]
    assert not result.warnings


def test_its_bug_leaves_the_other_invariant_proved(example):
    result = checked(example.declare(example.LooseShipping, POSITIVE, POSITIVE))
    assert verdicts(result)[:2] == ["proved", "violated"]


def test_one_combination_of_large_values_is_found_and_replays():
    def effect(account, amount):
        is_odd_one = (
            account.used * 3 + amount * 7 == 10**12 + 5 and account.limit == 9 * amount + 11
        )
        return evolve(account, used=account.used + amount, held=-1 if is_odd_one else 0)

    system = account(fits, effect, lambda account: account.held >= 0)
    (finding,) = checked(system).findings()
    assert len(finding.steps) == 2
    assert replays(system, finding) == [f"{finding.invariant} to hold"]


def test_an_exception_that_one_value_raises_is_found():
    def effect(account, amount):
        return evolve(account, held=100 // (amount * 13 - account.limit * 1_000_003 - 6))

    result = checked(account(always, effect, within))
    assert "proved" not in verdicts(result)
    assert "ZeroDivisionError" in result.failures["no exception"].got


def triples(account, amount):
    return evolve(account, used=account.used + amount, held=account.held + 3 * amount)


def is_never_just_over(account):
    return account.held != 3 * account.used + 3 or account.status == "open"


def test_a_step_from_a_record_that_cannot_be_reached_is_no_counterexample():
    result = checked(account(always, triples, is_never_just_over))
    assert verdicts(result) == ["sampled"]
    (warning,) = result.warnings
    assert "`is_never_just_over`, since close() from" in warning
    assert "add an invariant that says why" in warning
    assert any("for 4 steps" in note for note in result.notes)


def test_an_invariant_of_the_users_is_a_helping_fact():
    helper = lambda account: account.held == 3 * account.used  # noqa: E731
    result = checked(account(always, triples, is_never_just_over, helper))
    assert verdicts(result) == ["proved", "proved"]


def test_a_false_helping_fact_proves_nothing():
    def count(account, amount):
        return evolve(account, used=account.used + 1)

    # Each is broken, but only after more steps than any checker takes.
    few, fewer = (lambda a: a.used < 10**6), (lambda a: a.used < 10**5)
    assert verdicts(checked(account(always, count, few, fewer))) == ["sampled", "sampled"]


class Access(enum.Flag):
    READ = 1


LOOKED_UP = {7 * n: n for n in range(200)}


@pytest.mark.parametrize(
    "is_odd_one",
    [
        lambda n: n * 0.1 * 3 != n * 0.3 and n * 7 == 7 * 10**15 + 21,
        lambda n: float(n) == float(n + 1) and n % 1_000_003 == 77,
        lambda n: str(n * 7).endswith("31415926"),
        lambda n: LOOKED_UP.get(n - 10**4 * 77) == 123,
        lambda n: hash(n * 3) == 3 * 10**9 + 3,
        lambda n: n & 0xFFFFF == 0xABCDE ^ 0x11111,
        lambda n: Decimal(n) / 3 == Decimal("1234567"),
        lambda n: n * 3 == 10**9 + 2 and random.random() < 0.001,
        lambda n: n * 3 == 10**9 + 2 and type(n).__name__ == "int",
        lambda n: n * 3 == 10**9 + 2 and n.__class__ is int,
        lambda n: n * 3 == 10**9 + 2 and Access(n % 2 + 1 - n % 2) in Access.READ,
    ],
)
def test_code_that_the_solver_only_imitates_is_never_wrongly_proved(is_odd_one):
    def effect(account, amount):
        return evolve(account, held=-1 if is_odd_one(amount) else 0)

    result = checked(account(always, effect, lambda account: account.held >= 0), seconds=1.5)
    assert verdicts(result)[0] not in ("proved", "exhausted")
    assert result.failures or any("not proved" in warning for warning in result.warnings)


def by_matching(amount):
    match amount:
        case int(n) if n * 3 == 10**9 + 2:
            return True
    return False


def by_catching(amount):
    try:
        return Model(limit=amount).limit * 3 == 10**9 + 2
    except ValueError:
        return False


by_dispatch = functools.singledispatch(lambda amount: False)
by_dispatch.register(int, lambda amount: amount * 3 == 10**9 + 2)
SEVEN = 7


@pytest.mark.parametrize(
    ("is_odd_one", "cause"),
    [
        (by_matching, "calls `by_matching`"),
        (by_catching, "calls `by_catching`"),
        (by_dispatch, "calls `singledispatch"),
        (lambda n: n.__class__ is int and n * 3 == 10**9 + 2, "`__class__`"),
        (lambda n: operator.is_(n * 3 == 10**9 + 2, True), "`operator.is_`"),
        (lambda n: n * 3 - 10**9 + 5 is SEVEN, "with `is`"),
    ],
)
def test_code_that_can_tell_an_unknown_number_from_a_real_one_is_not_proved(is_odd_one, cause):
    def effect(account, amount):
        return evolve(account, held=-1 if is_odd_one(amount) else 0)

    system = account(always, effect, lambda account: account.held >= 0)
    assert system.step(system.new(), "spend", amount=333_333_334).invariant
    result = checked(system)
    assert verdicts(result) == ["sampled"]
    assert cause in " ".join(result.warnings)


@attrs.frozen
class Plan:
    quota: int


FREE, TRIAL = Plan(10), Plan(10)


@attrs.frozen
class Planned(Account):
    plan: Plan = FREE
    first: Plan = FREE


def test_a_copy_of_a_nested_record_is_not_taken_for_the_same_object():
    def effect(account, amount):
        is_odd_one = account.plan is account.first and amount * 3 == 10**9 + 2
        return evolve(account, held=-1 if is_odd_one else 0)

    system = account(always, effect, lambda account: account.held >= 0, record=Planned)
    assert verdicts(checked(system)) == ["sampled"]


def test_a_search_that_may_merge_two_constants_exhausts_nothing():
    def system(guard):
        def change(account, amount):
            return evolve(account, plan=TRIAL)

        return account(guard, change, within, amount=[1], record=Planned, values={})

    result = checked(system(lambda account, _: account.plan is not TRIAL))
    assert verdicts(result) == ["sampled"]
    assert "`is TRIAL` can tell equal values apart" in result.warnings[0]
    is_plain = system(lambda account, _: account.plan is not None and account.plan != TRIAL)
    assert verdicts(checked(is_plain)) == ["exhausted"]


def test_a_path_that_crosshair_drops_is_missed(monkeypatch):
    explored = tracing._explored
    monkeypatch.setattr(tracing, "_explored", lambda *given: explored(*given)[:1])
    assert verdicts(checked(account(fits, spend, within))) == ["sampled"]


def test_what_the_collector_runs_is_not_taken_for_the_users_code():
    def on_collection(*_):
        with contextlib.suppress(KeyError):
            pass

    loaded, thresholds = Loaded.of(account(fits, spend, within)), gc.get_threshold()
    search = Search(loaded.declared)
    gc.callbacks.append(on_collection)
    gc.set_threshold(5, 10**6)
    try:
        assert proving.try_proofs(search, (), proving.Effort(60, 4)).proved == {"within"}
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(on_collection)


def test_running_out_of_time_proves_nothing():
    result = checked(account(fits, spend, within), seconds=0)
    assert verdicts(result) == ["sampled"]
    assert "had not finished" in result.warnings[0]


@attrs.frozen
class Validated:
    limit: int = attrs.field(validator=[attrs.validators.instance_of(int), attrs.validators.ge(5)])
    used: int = attrs.field(default=0, validator=attrs.validators.ge(0))
    status: str = "open"


@dataclasses.dataclass(frozen=True)
class Data:
    limit: int
    used: int = 0
    status: str = "open"


class Row(typing.NamedTuple):
    limit: int
    used: int = 0
    status: str = "open"


class Model(pydantic.BaseModel, frozen=True):
    limit: int = pydantic.Field(ge=5, strict=True)
    used: int = 0
    status: str = "open"


@pytest.mark.parametrize(
    ("record", "change"),
    [
        (Validated, evolve),
        (Data, dataclasses.replace),
        (Row, Row._replace),
        (Model, lambda record, **new: record.model_copy(update=new)),
    ],
)
def test_each_kind_of_record_is_proved(record, change):
    def effect(account, amount):
        return change(account, used=account.used + amount)

    values = {"limit": Annotated[int, Ge(4)]}
    system = account(fits, effect, within, lambda a: a.limit >= 5, record=record, values=values)
    is_validated = record in (Validated, Model)
    assert verdicts(checked(system)) == ["proved", "proved" if is_validated else "violated"]


def test_a_start_that_pydantic_changes_is_not_taken_as_given():
    class Changed(Model, frozen=True):
        @pydantic.field_validator("limit")
        @classmethod
        def wraps_round(cls, limit):
            return -1 if limit % 1_000_003 == 1_000_000 - 77 else limit

    system = account(
        lambda *_: False, spend, within, record=Changed, values={"limit": Annotated[int, Ge(5)]}
    )
    assert verdicts(checked(system, seconds=1.5))[0] != "proved"


@pytest.mark.parametrize(
    ("amount", "holds", "verdict"),
    [
        (Annotated[int, Gt(0), MultipleOf(5)], lambda a: a.used % 5 == 0, "proved"),
        (Annotated[int, Gt(0), MultipleOf(5)], lambda a: a.used % 10 == 0, "violated"),
        (Annotated[int, Predicate(lambda n: n % 2 == 0)], lambda a: a.used != 7, "proved"),
        (Annotated[int, Gt(-1)], lambda a: a.used >= 0, "proved"),
        (Annotated[int, Ge(-1)], lambda a: a.used >= 0, "violated"),
        (Annotated[int, Interval(ge=1, le=3)], within, "proved"),
        (pydantic.PositiveInt, lambda a: a.used >= 0, "proved"),
        ([1, 5], lambda a: a.used >= 0, "proved"),
    ],
)
def test_a_proof_keeps_to_the_type(amount, holds, verdict):
    result = checked(account(fits, spend, holds, amount=amount))
    assert verdicts(result) == [verdict]
    if isinstance(amount, list):
        assert "with the listed values of amount" in " ".join(result.notes)


def test_a_field_is_not_assumed_to_stay_within_its_type():
    def lower(account, amount):
        return evolve(account, limit=account.limit - 1)

    system = account(always, lower, lambda a: a.limit > -(10**6), amount=[1])
    assert verdicts(checked(system)) == ["sampled"]


def test_none_is_a_value_too():
    system = account(fits, spend, within, amount=Annotated[int, Ge(1)] | None)
    assert "TypeError" in checked(system).failures["no exception"].got


def test_a_fact_may_be_a_type_and_be_read_indirectly():
    def stays_low(before, event, after):
        return getattr(event, "RATE".lower()) * 3 != 10**9 + 2

    system = account(fits, spend, stays_low, facts={"rate": POSITIVE})
    (finding,) = checked(system).findings()
    assert finding.steps[-1]["with"]["rate"] == 333_333_334


@attrs.frozen
class Bank:
    total: int
    balances: tuple = (0, 0)
    holders: tuple = ("active", "active")


class Holder(StateMachine):
    active = State(initial=True)
    take = active.to.itself(cond=lambda model, amount: sum(model.balances) + amount <= model.total)


def test_many_instances_with_a_tuple_of_numbers_are_proved():
    def take(bank, who, amount):
        new = [each + amount * (place == who) for place, each in enumerate(bank.balances)]
        return evolve(bank, balances=tuple(new))

    system = System(
        Bank,
        machines={"holders": Many(Holder, 2)},
        values={"total": POSITIVE},
        arguments={"take": {"amount": POSITIVE}},
        effects={"take": take},
        invariants=[lambda bank: max(bank.balances) <= bank.total],
    )
    assert verdicts(checked(system)) == ["proved"]


def test_the_solver_reaches_a_goal_that_no_sample_does():
    goals = [lambda a: a.used * 7 == 7_000_021 and a.limit == 2 * a.used, lambda a: a.used < 0]
    result = checked(account(fits, spend, reachable=goals))
    assert verdicts(result) == ["proved", "unknown"]
    assert "false of every record that was found" in result.warnings[0]


def is_spent(account):
    return account.used == account.limit or account.status == "closed"


def test_what_stays_reachable_only_on_samples_is_not_proved():
    def is_open_or_small(account):
        return account.status == "closed" and account.limit * 3 != 10**9 + 2

    result = checked(account(lambda *_: False, spend, stays_reachable=[is_spent, is_open_or_small]))
    assert verdicts(result) == ["proved", "sampled"]


def test_a_run_that_other_values_might_continue_is_no_counterexample():
    class Lock(StateMachine):
        open = State(initial=True)
        closed = State(final=True)
        enter = open.to(closed, cond=lambda code: code * 7 == 7_000_021)

    def is_closed(account):
        return account.status == "closed"

    system = System(
        Account,
        machines={"status": Lock},
        arguments={"enter": {"code": int}},
        eventually=[is_closed],
    )
    result = checked(system)
    assert verdicts(result) == ["unknown"]
    assert "unless a value that was not tried" in result.warnings[0]


def test_liveness_is_only_sampled():
    system = account(
        lambda *_: False, spend, eventually=[lambda account: account.status == "closed"]
    )
    assert verdicts(checked(system)) == ["sampled"]


@pytest.mark.parametrize(
    ("amount", "is_odd_one"),
    [
        (POSITIVE, lambda n: len(str(n)) > 6),
        (Annotated[float, Gt(0), Le(1)], lambda x: len(repr(x)) > 10),
        (Annotated[Decimal, Ge(0)], lambda x: len(str(x)) > 8),
        (Annotated[str, Len(1, 9)], lambda text: not text.isascii()),
        (Annotated[date, Ge(date(2020, 1, 1))], lambda day: day.month == 7),
        (Annotated[datetime, Ge(datetime(2020, 1, 1, tzinfo=UTC))], lambda at: at.hour > 7),
        (Annotated[timedelta, Gt(timedelta(0))], lambda span: len(str(span.days)) > 3),
    ],
)
def test_the_fuzzer_draws_from_all_of_a_type_and_from_nothing_else(amount, is_odd_one):
    kind = declaration_of(account(always, spend, amount=amount)).arguments["spend"]["amount"].type

    def effect(account, amount):
        assert amount in kind
        return evolve(account, held=-1 if is_odd_one(amount) else 0)

    system = account(always, effect, lambda account: account.held >= 0, amount=amount)
    finding = campaign(SystemTarget(Loaded.of(system)), seconds=60, seed=0, steps=5000).failure
    assert (finding.invariant, len(finding.steps)) == ("account.held >= 0", 1)
    assert replays(system, finding) == ["account.held >= 0 to hold"]


def test_a_drawn_number_is_shrunk():
    system = account(always, spend, lambda account: len(str(account.used)) < 7)
    finding = campaign(SystemTarget(Loaded.of(system)), seconds=60, seed=0, steps=5000).failure
    assert finding.states[-1]["used"] == 10**6


def test_another_type_is_sampled_around_constants_and_says_so():
    money = Annotated[Decimal, Gt(0)]

    def effect(account, amount):
        return evolve(account, held=-1 if amount == Decimal("499.99") else 0)

    assert checked(account(always, effect, lambda a: a.held >= 0, amount=money)).failures
    result = checked(account(always, effect, within, amount=money))
    assert verdicts(result) == ["sampled"]
    assert "not every value of amount" in " ".join(result.notes)


def test_a_type_that_names_its_values_is_a_list():
    system = account(fits, spend, within, amount=Literal[1, 2], values={"limit": Literal[3]})
    assert verdicts(checked(system)) == ["exhausted"]


def test_without_the_extra_a_type_is_sampled_and_the_extra_is_named(
    in_process, orders_file, monkeypatch
):
    monkeypatch.setattr(proving, "can_prove", lambda: False)
    shutil.copy(Path(__file__).parents[3] / "examples" / "any_orders.py", orders_file.parent)
    sampled = in_process("check", "any_orders.py:orders")
    assert (sampled.exit_code, "exhausted" in sampled.stdout) == (0, False)
    for file in ("any_orders.py", "orders.py"):
        result = in_process("check", f"{file}:orders", "--require", "proved")
        assert result.exit_code == 1
        assert "pip install 'topophase[prove]'" in result.stdout.splitlines()[-1]
    with pytest.warns(UserWarning, match=r"Only sampled.*topophase\[prove\]"):
        as_test(account(lambda *_: False, spend, within))()


@pytest.mark.parametrize(
    ("amount", "message"),
    [
        (list[int], "must list values, or be one of the types int, float"),
        (int | str, "must list values, or be one of the types"),
        (Annotated[int, Ge(5), Le(4)], "no such value was found"),
        (Annotated[int, Ge("a")], "has a limit that does not fit its type"),
        (Annotated[int, object()], "Use Ge, Gt, Le, Lt"),
    ],
)
def test_a_type_that_cannot_be_used_is_refused(amount, message):
    with pytest.raises(DeclarationError, match=message):
        account(fits, spend, amount=amount)
