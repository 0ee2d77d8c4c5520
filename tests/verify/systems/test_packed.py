"""The packed search gives what the plain one does, and both give what `step` does."""

import copy
import dataclasses
import functools
import itertools
import typing

import attrs
import pydantic
import pytest
from statemachine import State, StateMachine

from topophase.fsm import Refusal, System
from topophase.fsm.system import declaration_of
from topophase.verify.systems.packed import memo, steps, watching
from topophase.verify.systems.packed.graph import PackedGraph
from topophase.verify.systems.search import Search
from topophase.verify.systems.smells import smells

from . import generated

SEEDS = range(48)


def all_about(system, plain):
    declared = declaration_of(system)
    search = Search(declared, plain=plain)
    verdicts = {rule.name: search.judge(rule) for rule in declared.rules}
    return {
        "states": [repr(record) for record in search.graph.states],
        "outcomes": [[isinstance(e, str) or e for e in row] for row in search.graph.outcomes],
        "verdicts": verdicts,
        "stories": {name: finding.story() for name, finding in search.failures.items()},
        "left out": (search.is_complete, search.out_of_bounds, search.never_followed),
        "smells": smells(search) if not search.failures else None,
    }


def is_packed(system):
    return isinstance(Search(declaration_of(system)).graph, PackedGraph)


@pytest.fixture(autouse=True)
def groups_come_early(monkeypatch):
    monkeypatch.setattr(steps, "_FIRST_GROUPING", 4)


@pytest.mark.parametrize("seed", SEEDS)
def test_both_searches_give_the_same_states_verdicts_and_counterexamples(seed):
    system = generated.built(generated.finite(seed))
    assert is_packed(system)
    assert all_about(system, plain=False) == all_about(system, plain=True)


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_the_states_are_those_that_step_reaches(seed):
    system = generated.built(generated.finite(seed))
    declared = declaration_of(system)
    search = Search(declared)
    found, queue = set(map(repr, declared.starts)), list(declared.starts)
    for record in queue if search.graph.outcomes else ():
        for event in declared.movers:
            among = declared.arguments.get(event, {}) | declared.facts
            for values in itertools.product(*among.values()):
                try:
                    after = system.step(record, event, **dict(zip(among, values, strict=True)))
                except ZeroDivisionError:
                    continue
                if isinstance(after, Refusal) or repr(after) in found:
                    continue
                if all(getattr(after, name) in each for name, each in declared.values.items()):
                    found.add(repr(after))
                    queue.append(after)
    assert sorted(map(repr, search.graph.states)) == sorted(found)


def forget_a_read(monkeypatch):
    run = watching.Watcher.run

    def forgetful(self, *given, **named):
        found = run(self, *given, **named)
        return found and (found[0], found[1] - {1})

    monkeypatch.setattr(watching.Watcher, "run", forgetful)


def keep_old_masks(monkeypatch):
    monkeypatch.setattr(memo.Memo, "_refresh", lambda self: None)


@pytest.mark.parametrize("plant", [forget_a_read, keep_old_masks])
def test_the_comparison_sees_a_planted_fault(plant, monkeypatch):
    plant(monkeypatch)

    def differs(seed):
        system = generated.built(generated.finite(seed))
        try:
            return all_about(system, plain=False) != all_about(system, plain=True)
        except KeyError:  # A state that has a code of no value.
            return True

    assert any(map(differs, SEEDS))


def test_a_full_memo_changes_nothing(monkeypatch):
    monkeypatch.setattr(memo, "MAX_ENTRIES", 20)
    for system in map(generated.built, map(generated.finite, range(4))):
        assert all_about(system, plain=False) == all_about(system, plain=True)


def counting(record, change, guard=lambda model: True):
    """Three counters. `guard` is on a step that only one of them should allow."""

    class Counting(StateMachine):
        on = State(initial=True)
        off = State(final=True)
        bump_a, bump_b, bump_c = (on.to.itself(), on.to.itself(), on.to.itself())
        stop = on.to(off, cond=lambda model: guard(model))

    def bump(name):
        return lambda r: change(r, **{name: ((getattr(r, name) or 0) + 1) % 4 or None})

    effects = {f"bump_{name}": bump(name) for name in "abc"}
    return System(record, machines={"state": Counting}, effects=effects)


@dataclasses.dataclass(frozen=True)
class Plain:
    a: int | None = None
    b: int | None = None
    c: int | None = None
    state: str = "on"

    @functools.cached_property
    def has_b(self):
        return self.b is not None


class Row(typing.NamedTuple):
    a: int | None = None
    b: int | None = None
    c: int | None = None
    state: str = "on"


class Model(pydantic.BaseModel, frozen=True):
    a: int | None = None
    b: int | None = None
    c: int | None = None
    state: str = "on"


def b_by_matching(record):
    match record:
        case Plain(b=None) | (_, None, _, _):
            return False
    return True


@functools.cache
def b_from_a_cache(record):
    return record.b is not None


def b_despite_errors(record):
    try:
        return vars(record)["b"] is not None
    except BaseException:
        return False


def of_model(record, **new):
    return record.model_copy(update=new)


@pytest.mark.parametrize(
    ("record", "change", "guard"),
    [
        *[
            (Plain, dataclasses.replace, guard)
            for guard in [
                lambda r: vars(r)["b"] is not None,
                lambda r: copy.copy(r).b is not None,
                lambda r: copy.deepcopy(r).b is not None,
                lambda r: dataclasses.astuple(r)[1] is not None,
                lambda r: dataclasses.replace(r, a=1).b is not None,
                lambda r: r == Plain(b=1),
                lambda r: r in {Plain(b=1)},
                lambda r: r.has_b,
                lambda r: type(r) is Plain and r.b,
                lambda r: r.__class__ is Plain and r.b,
                b_by_matching,
                b_from_a_cache,
                b_despite_errors,
            ]
        ],
        *[
            (Row, Row._replace, guard)
            for guard in [
                lambda r: r[1] is not None,
                lambda r: [*r][1] is not None,
                lambda r: None not in r,
                lambda r: r.count(None) < 2,
                lambda r: r._asdict()["b"] is not None,
                lambda r: r == (None, 1, None, "on"),
                lambda r: ((0,) + r)[2] is not None,  # noqa: RUF005
                b_by_matching,
            ]
        ],
        *[
            (Model, of_model, guard)
            for guard in [
                lambda r: r.model_dump()["b"] is not None,
                lambda r: dict(r)["b"] is not None,
                lambda r: r == Model(b=1),
                lambda r: r.model_copy(deep=True).b is not None,
            ]
        ],
    ],
)
def test_no_way_of_reading_a_field_goes_unseen(record, change, guard):
    system = counting(record, change, guard)
    found = all_about(system, plain=False)
    assert found == all_about(system, plain=True)
    assert 64 < len(found["states"]) < 128


@attrs.frozen
class Converted:
    a: int | None = None
    b: int | None = attrs.field(default=None, converter=lambda b: 1 if b == 2 else b and 2)
    c: int | None = None
    state: str = "on"


@dataclasses.dataclass(frozen=True)
class Clamped(Plain):
    def __post_init__(self):
        if self.a == 2 and self.b == 2:
            object.__setattr__(self, "c", None)


@dataclasses.dataclass(frozen=True)
class Validated(Plain):
    def __post_init__(self):
        if (self.a, self.b) == (3, 3):
            raise ValueError("too many")


@dataclasses.dataclass(frozen=True)
class Derived(Plain):
    def __post_init__(self):
        if self.a:
            object.__setattr__(self, "twice", 2 * self.a)


@dataclasses.dataclass(frozen=True)
class OwnInit(Plain):
    def __init__(self, a=None, b=None, c=None, state="on"):
        vars(self).update(a=a, b=b, c=None if b is None else c, state=state)


@pytest.mark.parametrize(
    ("record", "change", "packs"),
    [
        (Converted, attrs.evolve, True),
        (Clamped, dataclasses.replace, True),
        (Validated, dataclasses.replace, True),
        (Derived, dataclasses.replace, False),
        (OwnInit, dataclasses.replace, False),
    ],
)
def test_what_a_constructor_does_is_seen(record, change, packs):
    system = counting(record, change, lambda r: getattr(r, "twice", 0) < 4)
    assert is_packed(system) == packs
    assert all_about(system, plain=False) == all_about(system, plain=True)


@pytest.mark.parametrize(
    ("record", "change"), [(Plain, dataclasses.replace), (Row, Row._replace), (Model, of_model)]
)
def test_a_guard_is_not_asked_again_about_the_same_values(record, change):
    asked = []
    search = Search(declaration_of(counting(record, change, lambda r: asked.append(r.a) or True)))
    assert len(search.graph) == 128
    assert len(asked) <= 12


@attrs.frozen
class Counts:
    each: tuple = (0, 0, 0)
    last: object = 0
    state: str = "on"


def with_a_tuple(change, guard=lambda counts: True):
    class Counting(StateMachine):
        on = State(initial=True)
        off = State(final=True)
        bump = on.to.itself()
        stop = on.to(off, cond=lambda model: guard(model.each))

    def bump(counts, n):
        new = change(counts.each, n, ((counts.each[n] or 0) + 1) % 3)
        return attrs.evolve(counts, **new if isinstance(new, dict) else {"each": new})

    arguments = {"bump": {"n": range(3)}}
    return System(Counts, machines={"state": Counting}, arguments=arguments, effects={"bump": bump})


def by_slices(each, n, new):
    return (*each[:n], new, *each[n + 1 :])


def by_a_list(each, n, new):
    items = list(each)
    items[n] = new
    return tuple(items)


def by_a_loop(each, n, new):
    return tuple(new if place == n else old for place, old in enumerate(each))


@pytest.mark.parametrize(
    "change",
    [
        by_slices,
        by_a_list,
        by_a_loop,
        lambda each, n, new: each[:n] + (new,) + each[n + 1 :],  # noqa: RUF005
        lambda each, n, new: (*each[1:], new),
        lambda each, n, new: by_slices(each, n, new)[::-1],
        lambda each, n, new: tuple(sorted(by_slices(each, n, new))),
        lambda each, n, new: tuple(min(old, new + 1) for old in by_slices(each, n, new)),
        lambda each, n, new: {"each": by_slices(each, n, new), "last": each[:1]},
        lambda each, n, new: {"each": by_slices(each, n, new), "last": each[:1][0]},
        lambda each, n, new: by_slices(each, n, new * isinstance(next(iter(each)), int)),
        lambda each, n, new: by_slices(each, n, (new + getattr(next(iter(each)), "value", 1)) % 3),
        lambda each, n, new: by_slices(each, n, 0 if [*each][n - 1] is None else new or None),
        lambda each, n, new: (*by_slices(each, n, new)[:3], *[0] * (new == 2)),
    ],
)
def test_no_way_of_changing_a_tuple_goes_unseen(change):
    system = with_a_tuple(change, lambda each: each[0] != 1 and len(each) == 3 and 2 in each)
    assert is_packed(system)
    assert all_about(system, plain=False) == all_about(system, plain=True)


@pytest.mark.parametrize("change", [by_slices, by_a_list, by_a_loop])
def test_an_effect_is_not_run_again_for_the_items_that_it_only_copies(change):
    runs = []
    search = Search(declaration_of(with_a_tuple(lambda *given: runs.append(1) or change(*given))))
    assert len(search.graph) == 54
    assert len(runs) < 30
