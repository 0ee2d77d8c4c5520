"""Every kind of record runs, is checked and is reviewed alike."""

import collections
import dataclasses
import json
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from typing import NamedTuple

import attrs
import pydantic
import pytest
from statemachine import State, StateMachine

from topophase.fsm import DeclarationError, System, records
from topophase.verify.itf import itf
from topophase.verify.review.system_spec import system_spec
from topophase.verify.systems.check import check_system
from topophase.verify.systems.loading import Loaded


class Flow(StateMachine):
    new = State(initial=True)
    done = State(final=True)
    retry = new.to.itself(cond="tries < 2")
    finish = new.to(done, cond="is_tried")

    def is_tried(self):
        return self.model.tries > 0


@attrs.frozen(slots=False)
class Unslotted:
    tries: int
    status: str = "new"


@dataclasses.dataclass(frozen=True)
class Data:
    tries: int
    status: str = "new"


class Model(pydantic.BaseModel, frozen=True):
    tries: int = pydantic.Field(alias="numberOfTries")
    status: str = "new"


class Named(NamedTuple):
    tries: int
    status: str = "new"


Untyped = collections.namedtuple("Untyped", "tries status")


@pytest.mark.parametrize("kind", [Unslotted, Data, Model, Named, Untyped])
def test_each_kind_of_record_gives_the_same_story_trace_and_spec(kind):
    replace = records.replacer(kind)
    system = System(
        kind,
        machines={"status": Flow},
        values={"tries": range(3)},
        start={"tries": 0},
        effects={"retry": lambda job: replace(job, tries=job.tries + 1)},
        invariants=[lambda job: job.status == "new" or job.tries < 2],
    )
    done = system.step(system.new(tries=1), "finish")
    assert (type(done), done.status) == (kind, "done")
    (finding,) = check_system(Loaded.of(system)).findings()
    assert finding.events() == [
        "start: tries=0, status='new'",
        "1. retry() → tries=1",
        "2. retry() → tries=2",
        "3. finish() → status='done'",
    ]
    assert itf(finding, "job")["states"][-1]["tries"] == {"#bigint": "2"}
    spec = json.loads(json.dumps(system_spec(Loaded.of(system))))
    assert spec["guards"]["tries < 2"]["accepts"] == [{"tries": [0, 1]}]


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [
        (dataclasses.make_dataclass("Open", ["status"]), r"dataclass\(frozen=True\)"),
        (pydantic.create_model("Open", status=str), r"ConfigDict\(frozen=True\)"),
    ],
)
def test_a_record_that_can_change_is_refused_with_its_own_remedy(kind, remedy):
    with pytest.raises(DeclarationError, match=remedy):
        System(kind, machines={"status": Flow})


class Secretive(StateMachine):
    __LIMIT = 2

    new = State(initial=True)
    done = State(final=True)
    finish = new.to(done, cond=["is_within", "_tries"])

    def __init__(self):
        self._tries = self.__tries = 0
        super().__init__()

    def is_within(self):
        return self.__is_below(self.__LIMIT)

    def __is_below(self, limit):
        return self.__tries < limit


@attrs.frozen
class Private:
    _tries: int = 0
    _status: str = "new"


class PrivateModel(pydantic.BaseModel, frozen=True):
    _tries: int = 0
    status: str = "new"


@pytest.mark.parametrize(
    ("kind", "tries"),
    [(Private, "tries"), (Private, "_tries"), (PrivateModel, "_tries"), (Data, "tries")],
)
def test_private_names_work_on_the_record_and_on_the_machine(kind, tries):
    system = System(kind, machines={"status": Secretive}, values={tries: range(3)})
    steps = [system.step(system.new(**{tries: number}), "finish") for number in range(3)]
    assert [bool(step) for step in steps] == [False, True, False]
    assert check_system(Loaded.of(system)).states == 4
    assert system_spec(Loaded.of(system))["guards"]["is_within"]["accepts"] != []


@attrs.frozen
class Logged:
    last: str = ""
    status: str = "new"
    other: str = "new"


class Fork(StateMachine):
    new = State(initial=True)
    left = State(final=True)
    right = State(final=True)
    go = new.to(left, cond="last") | new.to(right)


def test_an_effect_can_take_the_source_and_target_of_the_edge_that_was_taken():
    effects = {"go": lambda job, source, target: attrs.evolve(job, last=f"{source.id}>{target.id}")}
    system = System(Logged, machines={"status": Fork}, effects=effects)
    assert [system.step(Logged(last), "go").last for last in ("", "x")] == ["new>right", "new>left"]
    with pytest.raises(DeclarationError, match="status and other each have one"):
        System(Logged, machines={"status": Fork, "other": Fork}, effects=effects)
    own = {"go": lambda job, target="mine", **others: attrs.evolve(job, last=target, **others)}
    assert (
        System(Logged, machines={"status": Fork}, effects=own).step(Logged(), "go").last == "mine"
    )


NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


@attrs.frozen
class Caseless:
    text: str = attrs.field(eq=str.lower)


@pytest.mark.parametrize(
    "equal",
    [
        [1, True, 1.0, Decimal(1), Decimal("1.0")],
        [0.0, -0.0],
        [(1,), (True,)],
        [frozenset([0]), frozenset([False])],
        [NOON, NOON.astimezone(timezone(timedelta(hours=1)))],
        [Caseless("a"), Caseless("A")],
    ],
)
def test_values_that_are_equal_but_not_the_same_are_each_kept(equal):
    assert len(set(equal)) == 1
    assert len(records.distinct(equal + equal)) == len(equal)
    assert len(records.distinct(map(Data, equal + equal), records.key_function(Data))) == len(equal)
