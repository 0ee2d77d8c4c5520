"""What running two versions, and the solver, add to a diff; and what they leave open."""

import json
import shutil
from pathlib import Path

import pytest

from topophase.verify.review import running
from topophase.verify.systems.proving import Effort

FIXTURES = Path(__file__).parents[2] / "fixtures" / "systems"
RETRIES = """
@frozen
class Job:
    amount: int
    vip: bool = False
    tries: int = 0
    status: str = "open"

class Status(StateMachine):
    open = State(initial=True)
    done = State(final=True)
    retry = open.to.itself(cond="tries < 60")
    pay = open.to(done, cond="allowed")

    def allowed(self):
        return self.model.vip or self.model.amount * 2 <= 10

    def before_pay(self):
        raise PermissionError

system = System(
    Job, machines={"status": Status}, values={"amount": [1, 9], "vip": bool},
    effects={"retry": lambda job: evolve(job, tries=job.tries + 1)},
)
"""
BOUNDED = RETRIES.replace('"vip": bool}', '"vip": bool, "tries": range(3)}, start={"tries": 0}')
ENDLESS = RETRIES.replace(', cond="tries < 60"', "").replace('(cond="tries < 60")', "()")
TYPED = RETRIES.replace("[1, 9]", "typing.Annotated[int, Ge(1)]").replace("< 60", "< 2")


@pytest.fixture
def versions(write, edit, diff, monkeypatch):
    monkeypatch.setattr(running, "MAX_STEPS", 3000)
    monkeypatch.setattr(running, "FEWER_STEPS", 1000)
    monkeypatch.setattr("topophase.verify.review.system_spec._STATES_FOR_VALUES", 400)
    monkeypatch.setattr("topophase.verify.review.paired.USUAL_EFFORT", Effort(20, steps=1))

    def run(text, old, new, *more):
        write("old.py", text)
        write("new.py", text)
        edit("new.py", old, new)
        return diff("old.py:system", "new.py:system", *(more or ("--fail-on", "permitted")))

    return run


def replays(in_process, change, system):
    Path("tape.jsonl").write_text("".join(json.dumps(line) + "\n" for line in change["tape"]))
    return in_process("run", "tape.jsonl", "--system", system).exit_code == 0


@pytest.mark.parametrize(
    ("text", "old", "new", "last"),
    [
        (RETRIES, "< 60", "< 600", "61. retry(): before, refused; now, tries=61"),
        (BOUNDED, "< 60", "< 600", "61. retry(): before, refused; now, tries=61"),
        (RETRIES, "tries + 1", "tries + 0", "61. retry(): before, refused; now, accepted"),
        (RETRIES, "= False", "= True", "1. pay(): before, refused; now, status='done'"),
    ],
    ids=["limit", "beyond the listed values", "effect", "default"],
)
def test_what_permits_more_has_a_sequence_that_replays(in_process, versions, text, old, new, last):
    found = versions(text, old, new)
    change = found["kinds"]["permitted"]
    assert (found["status"], change["sequence"][-1]) == (1, last)
    assert change["causes"]
    assert "code" not in found["kinds"]
    assert replays(in_process, change, "new.py:system")


def test_a_limit_that_is_lowered_or_rewritten_permits_nothing(versions):
    found = versions(RETRIES, "< 60", "< 55")
    assert (found["status"], list(found["kinds"])) == (0, ["refused"])
    found = versions(RETRIES, "< 60", "<= 59")
    assert (found["status"], list(found["kinds"])) == (0, ["code"])


@pytest.mark.parametrize("text", [RETRIES, BOUNDED], ids=["no bound", "bound"])
def test_a_limit_that_the_search_does_not_get_to_is_unknown(versions, text):
    found = versions(text.replace("< 60", "< 6000"), "< 6000", "<= 6000")
    assert (found["status"], list(found["kinds"])) == (1, ["unknown"])
    assert "permitted" in found["not_ruled_out"]


def test_one_difference_in_a_search_that_was_cut_does_not_rule_out_another(versions):
    found = versions(ENDLESS, "* 2 <= 10", "* 20 <= 10 or self.model.tries == 90000")
    assert (found["status"], "refused" in found["kinds"]) == (1, True)
    assert "Not ruled out: permitted" in found["said"]
    assert versions(ENDLESS, '"allowed"', '["allowed", "vip"]')["status"] == 0


@pytest.mark.parametrize("text", [RETRIES, BOUNDED], ids=["no bound", "bound"])
def test_spec_files_do_not_pass_a_raised_limit_either(in_process, versions, diff, text):
    versions(text, "< 60", "< 600")
    for name in ("old", "new"):
        in_process("spec", "write", f"{name}.py:system", "--out", f"{name}.json")
    for new in ("new.json", "new.py:system"):
        found = diff("old.json", new, "--fail-on", "permitted")
        assert (found["status"], list(found["kinds"])) == (1, ["unknown"])


def test_code_that_is_never_run_is_never_cleared(versions):
    found = versions(RETRIES, "raise PermissionError", "pass")
    assert (found["status"], found["kinds"]["unknown"]["summary"]) == (
        1,
        "callback before_pay of status",
    )
    replaced = RETRIES.replace("effects=", 'facts={"allowed": bool}, effects=')
    found = versions(replaced, "<= 10", "<= 100")
    assert (found["status"], list(found["kinds"])) == (1, ["unknown"])


def test_a_limit_that_is_a_field_is_a_limit_too(versions):
    text = BOUNDED.replace("< 60", "< most").replace(
        "    status:", "    most: int = 5000\n    status:"
    )
    assert "permitted" in versions(text, "5000", "8000")["not_ruled_out"]


@pytest.mark.parametrize(
    ("listed", "old", "new", "value"),
    [
        ("[1, 9]", "0 < amount < 5", "amount < 5", 0),
        ("['a', 'b']", "amount in ('a',)", "amount in ('a', 'z')", "z"),
    ],
)
def test_a_value_that_only_one_version_names_is_tried(versions, listed, old, new, value):
    text = RETRIES.replace("[1, 9]", listed).replace("self.model.amount * 2 <= 10", old)
    text = text.replace(
        "        return self", "        amount = self.model.amount\n        return self"
    )
    change = versions(text, old, new)["kinds"]["permitted"]
    assert change["tape"][0]["start"]["amount"] in (value, -1)


def test_equal_digests_do_not_keep_both_versions_from_being_run(versions):
    text = RETRIES.replace("self.model.amount * 2 <= 10", "isinstance(1, Small)")
    text = "import abc\nclass Small(abc.ABC): pass\nSmall.register(str)\n" + text
    text += "system = Live(lambda: Status(type('Job', (), dict(vip=False, tries=99))()))"
    found = versions(text.replace("raise PermissionError", "pass"), "(str)", "(int)")
    assert (found["old_digest"], found["status"]) == (found["digest"], 1)


def test_a_machine_that_never_repeats_itself_has_not_changed(versions):
    text = RETRIES.replace("raise PermissionError", "self.receipt = os.urandom(8).hex()")
    text += "system = Live(lambda: Status(type('Job', (), dict(vip=True, tries=99))()))"
    found = versions(text, "system =", "system  =", "--fail-on", "data")
    assert (found["status"], "no run repeats" in found["said"]) == (0, True)


def test_nothing_is_proved_of_code_that_finds_a_module_by_name(versions):
    text = TYPED.replace("<= 10", "<= __import__('math').floor(10)")
    found = versions(text, "tries < 2", "tries <= 1")
    assert (found["status"], found["ruled_out"]) == (1, [])


def test_a_state_may_be_a_tuple(versions):
    text = RETRIES.replace("State(final", "State(value=(1, 2), final")
    assert versions(text, "<= 10", "<= 20")["kinds"]["permitted"]["edge"][-1] == [1, 2]


def test_a_weaker_invariant_lets_step_take_more(versions):
    text = RETRIES.replace("effects=", "invariants=[lambda job: job.tries < 3], effects=")
    change = versions(text, "tries < 3", "tries < 4")["kinds"]["permitted"]
    assert "refuses what would break an invariant" in change["note"]


def test_the_solver_proves_that_a_rewritten_guard_permits_nothing_new(versions):
    found = versions(TYPED, "amount * 2 <= 10", "amount < 6")
    assert (found["status"], list(found["kinds"])) == (0, ["code"])
    assert "nothing is newly permitted, for any values of amount" in found["said"]
    assert "leaves the callbacks out" in found["said"]


def test_the_solver_finds_a_value_that_is_newly_permitted(in_process, versions):
    found = versions(
        TYPED, "<= 10", "<= 10 or 7 * self.model.amount == 7_000_021 + 7 * self.model.tries"
    )
    change = found["kinds"]["permitted"]
    assert (found["status"], change["tape"][0]["start"]["amount"]) == (1, 1_000_003)
    assert "permitted" not in found["ruled_out"]
    assert replays(in_process, change, "new.py:system")
    assert not replays(in_process, change, "old.py:system")


def test_a_proof_of_one_kind_leaves_the_others_to_be_found(versions):
    stricter = "self.model.vip and 3 * self.model.amount != 3_000_009 or"
    found = versions(TYPED, "self.model.vip or", stricter)
    assert (found["status"], "permitted" in found["ruled_out"]) == (0, True)
    assert found["kinds"]["refused"]["tape"][0]["start"]["amount"] == 1_000_003


def test_what_the_solver_cannot_follow_is_not_proved(versions):
    found = versions(TYPED, "<= 10", "<= 10 or str(self.model.amount)[::-1] == '987654321'")
    assert (found["status"], found["ruled_out"]) == (1, [])


def test_a_diff_says_which_proofs_were_lost(in_process, versions):
    text = TYPED.replace("effects=", "invariants=[few], effects=").replace(
        "system =", "def few(job):\n    return job.tries <= job.amount + 1\n\nsystem ="
    )
    found = versions(text, "tries < 2", "tries < 3")
    assert found["kinds"]["invariant"]["summary"] == "few was proved, and is now violated"
    shown = in_process("spec", "show", "old.py:system", "--markdown").stdout
    drawing, _, tables = shown.partition("end note")
    assert "proved: few" in drawing
    assert "helping fact: amount #62;= 1" in drawing
    assert "| `few` | \\[proved\\]" in tables


@pytest.mark.parametrize(
    ("old", "new", "kind", "last"),
    [
        ("LOUDEST = 3", "LOUDEST = 4", "permitted", "before, refused; now, model.volume=4"),
        ("volume += by", "volume += 1", "data", "before, model.volume=2; now, model.volume=1"),
        ("off.to(on.sound.last_sound)", "off.to(on)", "redirected", "switch_on()"),
    ],
)
def test_two_versions_of_a_live_machine_are_run(in_process, edit, diff, old, new, kind, last):
    for name in ("old.py", "new.py"):
        shutil.copy(FIXTURES / "player.py", name)
    edit("new.py", old, new)
    found = diff("old.py:player", "new.py:player")
    assert last in found["kinds"][kind]["sequence"][-1]
    assert "unknown" not in found["kinds"]


def test_a_childs_transition_is_seen_to_go_before_its_parents(edit, diff, in_process):
    for name in ("old.py", "new.py"):
        shutil.copy(FIXTURES / "player.py", name)
    edit("new.py", "unmute = muted", "switch_off = muted.to.itself()\n            unmute = muted")
    edit("new.py", "    switch_off = on.to(off)", "    on.to(off, event='switch_off')")
    found = diff("old.py:Player", "new.py:Player")
    assert any(change["sequence"] for change in found["changes"])
    for name in ("old", "new"):
        in_process("spec", "write", f"{name}.py:Player", "--out", f"{name}.json")
    # To take the child's transition away again lets the parent's be taken.
    assert diff("new.json", "old.json", "--fail-on", "permitted")["status"] == 1
    drawn = in_process("spec", "diff", "old.py:Player", "new.py:Player", "--markdown").stdout
    assert '  state "on" as s0 {\n    state "playback" as s1 {' in drawn
    assert "\n    --\n" in drawn
