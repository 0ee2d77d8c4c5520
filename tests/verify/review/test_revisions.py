"""A diff against a git revision runs that revision's code, and none of the working tree's."""

import os
import sys
from pathlib import Path

import pytest

ORDERS = """
{imports}

@frozen
class Order:
    amount: int
    fee: int = 0
    status: str = "open"

class Status(StateMachine):
    open = State(initial=True)
    paid = State(final=True)
    pay = open.to(paid)

def charge(order):
    {inside}
    return evolve(order, fee=policy.FEE)

system = System(
    Order, machines=dict(status=Status), values=dict(amount=[1]), effects=dict(pay=charge)
)
"""
SHOWN = "1. pay(): before, fee=20, status='paid'; now, fee=300, status='paid'"
# What an editable install leaves, where the package's folder is not on the import path.
FINDER = """
import importlib.util, sys

class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {init!r})

sys.meta_path.append(Finder)
"""


@pytest.fixture
def shop(write, commit):
    def run(imports="import policy", inside="", folder="."):
        if folder != ".":
            write(f"{folder}/__init__.py", "")
        write(f"{folder}/policy.py", "FEE = 20")
        write(f"{folder}/orders.py", ORDERS.format(imports=imports, inside=inside))
        commit()
        write(f"{folder}/policy.py", "FEE = 300")

    return run


@pytest.mark.parametrize(
    ("layout", "address", "found_by"),
    [
        (("", "import policy"), "orders.py:system", None),
        (("from . import policy", "", "shop"), "shop.orders:system", None),
        (("", "from shop import policy", "src/shop"), "shop.orders:system", "path"),
        (("from shop import policy", "", "code/shop"), "shop.orders:system", "finder"),
    ],
    ids=["imported late", "package", "src on the path", "editable install"],
)
def test_each_version_has_its_own_modules(
    shop, command, monkeypatch, tmp_path, layout, address, found_by
):
    shop(*layout)
    paths = [os.environ.get("PYTHONPATH"), found_by and str(tmp_path / "src")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, paths)))
    if found_by == "finder":
        Path("src").mkdir()
        init = str(tmp_path / "code/shop/__init__.py")
        Path("src/sitecustomize.py").write_text(FINDER.format(init=init))
    assert SHOWN in command("spec", "diff", "main", address).stdout


def test_the_repository_is_left_as_it_was(shop, diff, monkeypatch, tmp_path):
    shop()
    Path("inside").mkdir()
    monkeypatch.chdir("inside")
    index, path = (tmp_path / ".git/index").read_bytes(), list(sys.path)
    assert diff("main", "../orders.py:system")["kinds"]["data"]["sequence"][-1] == SHOWN
    assert (tmp_path / ".git/index").read_bytes() == index
    assert not [each for each in sys.path if each not in path and "topophase-" in each]
    assert Path.cwd() == tmp_path / "inside"


def test_a_file_that_a_guard_reads_is_that_revisions_too(write, commit, diff):
    Path("fee.txt").write_text("20")
    inside = "policy = type('Policy', (), dict(FEE=int(Path('fee.txt').read_text())))"
    write("orders.py", ORDERS.format(imports="from pathlib import Path", inside=inside))
    commit()
    Path("fee.txt").write_text("300")
    found = diff("main", "orders.py:system")
    assert (found["status"], found["kinds"]["data"]["sequence"][-1]) == (1, SHOWN)


def test_each_version_has_its_own_environment(write, commit, diff, monkeypatch):
    monkeypatch.setenv("FEE", "")  # So that it is put back afterwards.
    monkeypatch.delenv("FEE")
    inside = "policy = type('Policy', (), dict(FEE=int(os.environ['FEE'])))"
    text = ORDERS.format(imports="os.environ.setdefault('FEE', '20')", inside=inside)
    write("orders.py", text)
    commit()
    write("orders.py", text.replace("'20'", "'300'"))
    assert diff("main", "orders.py:system")["kinds"]["data"]["sequence"][-1] == SHOWN


@pytest.fixture
def with_spec(in_process, write, commit, edit):
    """`then` is added to the code after the spec is written, and before both are committed."""

    def run(then):
        write("policy.py", "FEE = 20")
        write("orders.py", ORDERS.format(imports="import policy", inside=""))
        in_process("spec", "write", "orders.py:system")
        write("policy.py", f"FEE = 20\n{then}")
        commit()
        write("policy.py", "FEE = 300")

    return run


def test_files_only_runs_nothing_of_the_revision(with_spec, diff, tmp_path):
    with_spec(f"os.mkdir({str(tmp_path / 'ran')!r})")
    found = diff("main", "orders.py:system", "--files-only")
    assert (list(found["kinds"]), Path("ran").exists()) == (["unknown"], False)
    assert (list(diff("main", "orders.py:system")["kinds"]), Path("ran").exists()) == (
        ["data"],
        True,
    )


def test_old_code_that_cannot_be_run_leaves_its_spec_file(with_spec, diff):
    with_spec("import no_such_library")
    found = diff("main", "orders.py:system")
    assert (found["status"], list(found["kinds"])) == (1, ["unknown"])
    assert "could not be run" in found["said"]
    assert "no_such_library" in found["said"]


def test_old_code_that_was_never_in_its_spec_is_not_passed_over(with_spec, diff):
    with_spec("FEE = 300")
    found = diff("main", "orders.py:system", "--fail-on", "permitted")
    assert found["status"] == 1
    assert "does not match its own specs/system.spec.json" in found["changes"][0]["summary"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nowhere", "orders.py:system", "cannot read nowhere"),
        ("main", "added.py:system", "there is no file added.py"),
        ("main", "orders.py", "say which system"),
    ],
)
def test_what_the_revision_lacks_is_an_error(shop, in_process, old, new, message):
    shop()
    Path("added.py").write_text(Path("orders.py").read_text())
    done = in_process("spec", "diff", old, new)
    assert (done.exit_code, message in done.stderr) == (2, True), done.output


def test_a_library_may_put_any_object_among_the_modules(shop, diff, monkeypatch):
    class Lazy:  # As cffi's libraries are.
        __slots__ = ()
        __class__ = type(sys)

    monkeypatch.setitem(sys.modules, "lazy_library", Lazy())
    shop()
    assert list(diff("main", "orders.py:system")["kinds"]) == ["data"]


def test_the_help_says_that_old_code_is_run(in_process):
    for name in ("diff", "report"):
        said = " ".join(in_process("spec", name, "--help").stdout.split())
        assert "run, from a temporary copy" in said
        assert "--files-only" in said
