import json
import subprocess
from pathlib import Path

import pytest

from topophase.fsm.memory import guards
from topophase.verify.core.mutation.running import MUTANTS

LOANS = '''
from enum import Enum
from attrs import evolve, field, frozen, validators
from statemachine import State, StateMachine
from topophase.fsm import System
import policy

LIMIT = 1000

def is_modest(amount):
    return amount <= LIMIT

class Grade(Enum):
    FAIR = 1

    def ceiling(self):
        return 7000

class Scorer:
    def __call__(self, loan):
        return loan.amount < 8000

@frozen
class Loan:
    amount: int = field(validator=validators.ge(-77))
    grade: Grade = Grade(1)
    fees: int = 0
    status: str = "asked"

    @property
    def is_tiny(self):
        return self.amount < 10

class Status(StateMachine):
    FLOOR = 0
    asked = State(initial=True)
    granted = State()
    closed = State(final=True)

    grant = asked.to(granted, cond=["affordable", "solvent"], unless="is_tiny")
    close = granted.to(closed) | asked.to(closed, cond="is_tiny")

    def affordable(self):
        """The loan is small enough."""
        if not Scorer()(self.model) or self.model.amount > self.model.grade.ceiling():
            return False
        return is_modest(self.model.amount) and self.model.amount > self.FLOOR

def never_large(loan):
    return loan.status != "granted" or loan.amount < 9000

loans = System(
    Loan,
    machines={"status": Status},
    values={"amount": [5, 500, 3000]},
    facts={"solvent": bool},
    effects={"grant": lambda loan: evolve(loan, fees=policy.FEE)},
    invariants=[never_large],
)
'''


@pytest.fixture
def edit(in_process, tmp_path):
    """Writes `old/` and the current folder alike, with a spec; then edits the current one."""
    for folder in (tmp_path, tmp_path / "old"):
        folder.mkdir(exist_ok=True)
        (folder / "loans.py").write_text(LOANS)
        (folder / "policy.py").write_text("FEE = 20\n")
    assert in_process("spec", "write", "old/loans.py:loans").exit_code == 0

    def replace(old, new):
        (file,) = [each for each in tmp_path.glob("*.py") if old in each.read_text()]
        file.write_text(file.read_text().replace(old, new))

    return replace


def diff(in_process, old="old/loans.py:loans", *more):
    done = in_process("spec", "diff", old, "loans.py:loans", "--json", *more)
    return done.exit_code, json.loads(done.stdout)["changes"]


@pytest.mark.parametrize(
    ("old", "new", "kind", "said"),
    [
        ("LIMIT = 1000", "LIMIT = 5000", "permitted", "LIMIT was 1000, and is now 5000"),
        ("LIMIT = 1000", "LIMIT = 100", "refused", "grant from asked to granted"),
        ("LIMIT = 1000", "LIMIT = 1001", "permitted", "LIMIT was 1000, and is now 1001"),
        ("amount <= LIMIT", "amount < LIMIT", "refused", "is_modest changed"),
        ("return 7000", "return 70", "refused", "ceiling changed"),
        ("< 8000", "< 8001", "code", "Scorer.__call__ changed"),
        ("ge(-77)", "ge(-78)", "invariant", "validator of amount"),
        ("FLOOR = 0", "FLOOR = 600", "refused", "FLOOR was 0"),
        ("self.amount < 10", "self.amount < 11", "permitted", "guard is_tiny"),
        (', "solvent"]', "]", "permitted", "guard solvent was removed"),
        ("asked.to(closed, cond", "asked.to(granted, cond", "permitted", "now to granted"),
        ("FEE = 20", "FEE = 30", "data", "policy.FEE was 20, and is now 30"),
        ("amount < 9000", "amount < 9001", "invariant", "no difference found within these bounds"),
        ("amount < 9000", "amount < 900", "refused", "never_large: "),
        ("amount < 9000", "amount < 2000", "invariant", "no longer accepts"),
        ("[never_large]", "[]", "invariant", "never_large removed"),
        ("[5, 500, 3000]", "[5, 500]", "range", "field amount is now 5, 500"),
        ("small enough", "not too large", "other", "now says"),
    ],
)
def test_any_change_is_drift_and_is_put_under_its_kind(in_process, edit, old, new, kind, said):
    assert in_process("spec", "check", "loans.py:loans").exit_code == 0
    edit(old, new)
    assert in_process("spec", "check", "loans.py:loans").exit_code == 1
    status, changes = diff(in_process)
    assert (status, changes[0]["kind"]) == (1, kind)
    assert said in " ".join([changes[0]["summary"], *changes[0]["causes"]])
    assert bool(changes[0]["sequence"]) == (kind in ("permitted", "refused", "redirected", "data"))


def test_a_step_that_leads_elsewhere_is_told_with_what_that_then_permits(in_process, edit):
    edit("asked.to(closed, cond", "asked.to(granted, cond")
    assert [change["summary"] for change in diff(in_process)[1]] == [
        "close, once the two versions have come apart",
        "status: close from asked to granted, not to closed",
    ]


def test_comments_and_layout_are_no_change(in_process, edit):
    edit("    return amount <= LIMIT", "    # As agreed.\n\n    return (amount\n <= LIMIT)")
    assert diff(in_process) == (0, [])


@pytest.mark.parametrize(
    "old", ["old/loans.py:loans", "specs/loans.spec.json", "HEAD", "HEAD:specs/loans.spec.json"]
)
def test_a_change_has_its_facts_and_sequence_whatever_the_old_side_is(in_process, edit, old):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "specs"], ["commit", "-m", "Add the spec"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    edit("LIMIT = 1000", "LIMIT = 5000")
    _, (change,) = diff(in_process, old)
    assert change["cases"] == [{"amount": [3000], "solvent": [True]}]
    assert change["sequence"] == [
        "start: amount=3000, grade='FAIR', fees=0, status='asked'",
        "1. grant(solvent=True): before, refused; now, fees=20, status='granted'",
    ]


def test_an_answer_that_changes_with_no_change_of_code_is_still_seen(in_process, edit, monkeypatch):
    edit("amount <= LIMIT", "amount <= int(__import__('os').getenv('CAP', 1000))")
    in_process("spec", "write", "loans.py:loans")
    monkeypatch.setenv("CAP", "5000")
    assert [change["kind"] for change in diff(in_process, "specs/loans.spec.json")[1]] == [
        "permitted"
    ]


def test_an_effect_that_could_not_be_run_fails_whatever_is_asked(in_process, edit):
    edit("FEE = 20", "FEE = 20.0")
    status, (change,) = diff(in_process, "specs/loans.spec.json", "--fail-on", "data")
    assert (status, change["kind"]) == (1, "unknown")
    status, (change,) = diff(in_process, "old/loans.py:loans", "--fail-on", "data")
    assert (status, change["kind"]) == (0, "code")


def test_fail_on_narrows_the_exit_status(in_process, edit):
    edit("LIMIT = 1000", "LIMIT = 100")
    old = "specs/loans.spec.json"
    assert diff(in_process, old, "--fail-on", "permitted,invariant")[0] == 0
    assert diff(in_process, old, "--fail-on", "refused")[0] == 1
    assert in_process("spec", "diff", old, old, "--fail-on", "loosened").exit_code == 2


def test_approval_is_of_one_digest(in_process, edit):
    digest = json.loads(Path("specs/loans.spec.json").read_text())["digest"]
    for words in (["spec", "show"], ["spec", "show", "--markdown"], ["check"], ["spec", "write"]):
        assert digest in in_process(*words, "loans.py:loans").stdout
    assert in_process("spec", "check", "loans.py:loans", "--approved", digest).exit_code == 0
    edit("LIMIT = 1000", "LIMIT = 1001")
    in_process("spec", "write", "loans.py:loans")
    assert in_process("spec", "check", "loans.py:loans").exit_code == 0
    for approved in (digest, ""):
        assert in_process("spec", "check", "loans.py:loans", "--approved", approved).exit_code == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("1000", "5000"), "does not match its own digest"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "upgrade topophase"),
        (lambda text: text.replace('"format": 2', '"format": 1'), "does not match its own digest"),
        (lambda text: text.replace('"guards"', '"gourds"'), "missing required field `guards`"),
        (lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1), "json:2: "),
        (lambda text: "[]", "not a spec"),
    ],
)
def test_a_damaged_spec_file_is_explained(in_process, edit, damage, message):
    path = Path("specs/loans.spec.json")
    path.write_text(damage(path.read_text()))
    done = in_process("spec", "check", "loans.py:loans")
    assert (done.exit_code, message in done.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_file_saved_on_windows_is_the_same_spec(in_process, edit, encoding):
    path = Path("specs/loans.spec.json")
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert in_process("spec", "check", "loans.py:loans").exit_code == 0


def test_markdown_keeps_the_users_words_as_text(in_process, edit):
    edit("The loan is small enough.", "Ask @team | <img src=x> *now*")
    shown = in_process("spec", "diff", "old/loans.py:loans", "loans.py:loans", "--markdown").stdout
    assert "@\u200bteam | \\<img src=x\\> \\*now\\*" in shown
    assert "team \\| " in in_process("spec", "show", "loans.py:loans", "--markdown").stdout


def test_the_packaged_spec_is_that_of_the_core(command):
    done = command("spec", "check")
    assert done.returncode == 0, f"{done.stdout}\nRun `make spec` if this is meant."


def test_the_cores_spec_notices_a_dropped_guard_and_a_changed_one(in_process, monkeypatch):
    with MUTANTS["drop restores_with_consent on to_hot"].plant():
        (change,) = json.loads(in_process("spec", "check", "--json").stdout)["changes"]
    assert (change["kind"], change["summary"]) == ("permitted", "tier: to_hot from cold to hot")
    assert all(case["may_retrieve"] == [False] for case in change["cases"])
    monkeypatch.setattr(guards.inside_window, "__code__", guards.names_falsifier.__code__)
    assert "Newly permitted" in in_process("spec", "check").stdout
