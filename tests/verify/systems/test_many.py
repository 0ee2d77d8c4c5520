"""Many instances, events of no machine, and the examples that use them and liveness."""

import json
import runpy
import shlex
import shutil
from pathlib import Path

import attrs
import pytest
from attrs import evolve
from statemachine import State, StateMachine

from topophase import InvalidInput
from topophase.fsm import DeclarationError, Many, System
from topophase.verify import as_test
from topophase.verify.review.system_spec import system_spec
from topophase.verify.systems.check import check_system
from topophase.verify.systems.lifting import guards_behind
from topophase.verify.systems.loading import Loaded

EXAMPLES = Path(__file__).parents[3] / "examples"
SHIPPED = ["two_phase_commit.py", "job_queue.py", "billing.py"]


@pytest.fixture
def shipped(tmp_path):
    for name in SHIPPED:
        shutil.copy(EXAMPLES / name, tmp_path)
    return lambda name: runpy.run_path(str(tmp_path / name))


@pytest.mark.parametrize("name", SHIPPED)
def test_an_example_is_short(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 60


@pytest.mark.parametrize(("managers", "states"), [(3, 288), (5, 8832)])
def test_two_phase_commit_has_the_known_number_of_states(shipped, managers, states):
    remarks = []
    system = shipped("two_phase_commit.py")["declare"](managers)
    result = check_system(Loaded.of(system), progress=lambda _, remark: remarks.append(remark))
    assert (result.states, result.warnings) == (states, [])
    assert result.verdicts == {"consistent": "exhausted"}
    assert len(remarks) == 2 + states // 1024
    assert remarks[-1].startswith(f"{states:,} states found")


def test_a_coordinator_that_does_not_wait_is_caught(shipped, tmp_path):
    file = tmp_path / "two_phase_commit.py"
    file.write_text(file.read_text().replace("== len(model.managers)", "== 2"))
    (finding,) = check_system(Loaded.of(shipped(file.name)["commit"])).findings()
    assert len(finding.steps) == 7


@pytest.mark.parametrize(
    ("file", "broken", "mended", "last"),
    [
        ("job_queue.py", "queue", "fenced", "5. write(who=1)"),
        ("billing.py", "endless", "billing", "steps 3 to 4 can repeat for ever"),
    ],
)
def test_the_bug_is_found_and_the_mended_version_holds(
    shipped, in_process, file, broken, mended, last
):
    found = in_process("check", f"{file}:{broken}")
    assert found.exit_code == 1
    assert last in found.stdout
    replay = shlex.split(found.stdout.split("Replay it: topophase ")[1])
    assert "to hold" in in_process(*replay).stdout
    assert "to hold" not in in_process(*replay[:-1], f"{file}:{mended}").stdout
    as_test(shipped(file)[mended], strict=True)()


def test_fuzzing_says_that_it_left_liveness_out(shipped, in_process):
    shown = in_process("fuzz", "billing.py:endless", "--seconds", 0.1, "--workers", 1)
    assert "Only `check` tries these: leads to: is_due → is_settled." in shown.stdout


@attrs.frozen
class Pool:
    workers: tuple
    holder: int | None = None


class Worker(StateMachine):
    idle = State(initial=True)
    busy = State()
    take = idle.to(busy, cond="is_free")
    drop = busy.to(idle, cond=lambda model, who: model.holder == who)

    def is_free(self):
        return self.model.holder is None and self.idle.is_active


def only_the_holder_is_busy(before, event, after, who):
    return event != "take" or (after.holder == who and after.workers[who] == "busy")


def pool(**changes):
    arguments = {
        "machines": {"workers": Many(Worker, 3)},
        "guards": {"expire": lambda pool: pool.holder is not None},
        "effects": {
            "take": lambda pool, who: evolve(pool, holder=who),
            "drop": lambda pool: evolve(pool, holder=None),
            "expire": lambda pool: evolve(pool, holder=None),
        },
        "invariants": [only_the_holder_is_busy],
    }
    return System(Pool, **arguments | changes)


def test_an_event_moves_the_instance_that_it_is_for():
    system = pool()
    taken = system.step(system.new(), "take", who=1)
    assert taken == Pool(("idle", "busy", "idle"), holder=1)
    assert system.step(taken, "drop", who=0).reason.startswith("workers[0] is idle")
    assert system.step(taken, "expire") == evolve(taken, holder=None)
    assert system.step(system.new(), "expire").guard == "pool.holder is not None"
    options = {option.event: option.arguments for option in system.options(taken)}
    assert options == {"take": (), "drop": ({"who": 1},), "expire": ({},)}


@pytest.mark.parametrize("who", [3, -1, True, "0", None])
def test_who_must_be_an_index(who):
    with pytest.raises(InvalidInput, match="who must be an index of workers, from 0 to 2"):
        pool().step(pool().new(), "take", who=who)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Many(Worker, 0), "a count from 1 to"),
        (lambda: Many(3, Worker), "a StateMachine class and a count"),
        (lambda: pool(arguments={"take": {"who": [0]}}), "Many gives take its `who`"),
        (lambda: pool(guards={"take": bool}), "put the guard on its transition"),
        (lambda: pool(guards=None), "an event of no machine is declared in `guards`"),
        (lambda: pool(effects={}), "would do nothing"),
        (lambda: pool(fair=["expyre"]), "did you mean 'expire'"),
        (lambda: pool(fair="expire"), "a list of event names"),
        (lambda: pool(leads_to=[bool]), "must list pairs"),
    ],
)
def test_a_mistake_is_named(declare, message):
    with pytest.raises(DeclarationError, match=message):
        declare()


def test_an_event_of_no_machine_has_smells_and_guards_like_any_other():
    never = check_system(Loaded.of(pool(guards={"expire": lambda pool: pool.holder == 7})))
    assert "unreachable transition: expire" in never.warnings
    idle = check_system(Loaded.of(pool(guards={"expire": lambda pool: pool.workers})))
    assert "guard that never matters: pool.workers on expire" in idle.warnings
    system = pool(invariants=[lambda before, event, after: before != after])
    (needed,) = guards_behind(Loaded.of(system).declared).values()
    assert needed == ["pool.holder is not None on expire"]


def test_the_spec_has_the_machine_once_and_its_digest_covers_all():
    def digest(system):
        return system_spec(Loaded.of(system))["digest"]

    spec = system_spec(Loaded.of(pool()))
    assert [(name, each["instances"]) for name, each in spec["machines"].items()] == [
        ("workers", 3)
    ]
    others = [
        pool(),
        pool(machines={"workers": Many(Worker, 2)}),
        pool(guards={"expire": lambda pool: pool.holder == 0}),
        pool(fair=["expire"]),
        *(pool(leads_to=[(holds(n), holds(2))]) for n in (0, 1)),
    ]
    assert len(set(map(digest, others))) == len(others)


def holds(who):
    return lambda pool: pool.holder == who


def test_a_diff_shows_a_changed_event_of_no_machine_and_a_changed_instance(
    shipped, in_process, tmp_path
):
    file = tmp_path / "job_queue.py"
    in_process("spec", "write", "job_queue.py:fenced")
    edited = file.read_text().replace("lambda job: job.is_leased", "lambda job: job.results < 1")
    file.write_text(edited.replace('"is_leased", "results"', '"is_leased"'))
    shown = in_process("spec", "diff", "specs/fenced.spec.json", "job_queue.py:fenced", "--json")
    found = {(c["kind"], c["summary"]): c["sequence"] for c in json.loads(shown.stdout)["changes"]}
    assert found["permitted", "expire"][-1] == "1. expire(): before, refused; now, accepted"
    assert ("permitted", "workers: claim from idle to working") in found


def test_a_diff_of_types_does_not_say_that_nothing_differs(in_process, orders_file):
    typed = "from pydantic import PositiveInt\ntyped = declare(Shipping, PositiveInt, PositiveInt)"
    orders_file.write_text(orders_file.read_text() + typed)
    in_process("spec", "write", "orders.py:typed")
    rare = "== self.model.total or amount * 3 == 10**9 + 2"
    orders_file.write_text(orders_file.read_text().replace("== self.model.total", rare))
    shown = in_process("spec", "diff", "specs/typed.spec.json", "orders.py:typed")
    assert shown.exit_code == 1
    assert "only a few values of each type were tried" in shown.stdout


def test_a_log_is_checked_for_each_instance(shipped, in_process, tmp_path):
    rows = ["id,event,who", "a,claim,0", "a,expire,", "a,claim,2", "a,write,0", "b,claim,-1"]
    (tmp_path / "log.csv").write_text("\n".join(rows))
    shown = in_process(
        "monitor", "job_queue.py:fenced", "log.csv", "--id", "id", "--event", "event"
    )
    assert shown.exit_code != 0
    assert "guard `may_write` is false" in shown.output
    assert "who must be an index of workers" in shown.output


@pytest.mark.parametrize("name", ["job_queue.py:fenced", "billing.py:endless"])
def test_a_report_can_be_made(shipped, in_process, tmp_path, name):
    in_process("spec", "report", name, "--out", "report.html", "--seconds", 0.1)
    page = (tmp_path / "report.html").read_text()
    assert ("Events of no machine" in page) == ("↻ 3. retry()" not in page)


def service_of(system, is_faulty):
    class Service:
        refusals = (LookupError,)

        def __init__(self, record):
            self.record = record

        def take(self, who):
            self._step("take", who=0 if is_faulty and who == 2 else who)

        def drop(self, who):
            self._step("drop", who=who)

        def expire(self):
            self._step("expire")

        def _step(self, event, **inputs):
            if not (after := system.step(self.record, event, **inputs)):
                raise LookupError
            self.record = after

        def state(self):
            return self.record

    return Service


def test_a_service_is_compared_for_each_instance():
    as_test(pool(), implementation=service_of(pool(), is_faulty=False))()
    with pytest.raises(AssertionError, match=r"1\. take\(who=2\)"):
        as_test(pool(), implementation=service_of(pool(), is_faulty=True))()


def test_a_service_is_only_partly_compared_on_the_samples_of_a_type():
    system = pool(values={"holder": int | None}, invariants=[])
    with pytest.warns(UserWarning, match="only partly compared.*Of each type, only the values"):
        as_test(system, implementation=service_of(system, is_faulty=False))()
