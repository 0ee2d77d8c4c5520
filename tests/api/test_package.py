import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOP_LEVEL = ("fsm", "invariants", "models", "specs")


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_no_checker_and_no_command_line():
    loaded = set(python("-c", "import sys; from topophase import *; print(*sys.modules)").split())
    assert "topophase.memory.memory" in loaded
    assert not loaded & {"hypothesis", "crosshair", "click", "rich", "topophase.verify"}
    assert not loaded & {"numpy", "psycopg", "langgraph", "mcp", "topophase.integrations"}


# Runs some code, and then writes down every module that it loaded.
SPY = """
import atexit, pathlib, sys
atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
"""
COMMAND = SPY + "from topophase.cli.main import main; main()"
AS_TEST = SPY + "import orders, topophase.verify; topophase.verify.as_test(orders.orders)()"
OF_THE_MEMORY = {"apsw", "Stemmer", "topophase.memory", "topophase.storage", "topophase.invariants"}


def loaded_by(program, arguments, folder):
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments.split()],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stderr
    assert "Traceback" not in done.stderr
    return set((folder / "modules").read_text().split())


@pytest.mark.parametrize(
    ("program", "arguments"),
    [
        (AS_TEST, ""),
        (COMMAND, "check orders.py:orders_with_bug --itf trace.json --json"),
        (COMMAND, "fuzz orders.py:orders --seconds 0.2"),
        (COMMAND, "run orders-v1.jsonl --system orders.py:orders"),
        (COMMAND, "spec check orders.py:orders --spec orders-v1.spec.json"),
        (COMMAND, "spec report orders.py:orders_with_bug --against orders.py:orders --seconds 0.2"),
        (COMMAND, "check player.py:Player"),
    ],
    ids=["as_test", "check", "fuzz", "run", "spec check", "spec report", "bare class"],
)
def test_checking_a_users_system_loads_none_of_the_memory(program, arguments, orders_file):
    shutil.copytree(ROOT / "tests/fixtures/systems", orders_file.parent, dirs_exist_ok=True)
    loaded = loaded_by(program, arguments, orders_file.parent)
    assert "topophase.verify.systems.walk" in loaded
    assert not loaded & OF_THE_MEMORY


def test_playing_a_tape_on_the_memory_loads_it_and_no_fuzzer(tmp_path):
    (tmp_path / "tape.jsonl").write_text('{"op": "set", "ledger": "l", "slot": "a", "value": 1}')
    loaded = loaded_by(COMMAND, "run tape.jsonl", tmp_path)
    assert loaded >= OF_THE_MEMORY
    assert "hypothesis" not in loaded


def built(folder, has_links):
    """The wheel of a copy of the checkout. Without links, each is a file that names its target."""
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, folder / "source", ignore=ignored, symlinks=True)
    if not has_links:
        for name in TOP_LEVEL:
            (source / "topophase" / name).unlink()
            (source / "topophase" / name).write_text(f"../{name}")
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def source_files():
    """As the wheel should name them."""
    own = [
        path
        for path in (ROOT / "topophase").rglob("*")
        if path.parent != ROOT / "topophase" or path.name not in TOP_LEVEL
    ]
    linked = (path for name in TOP_LEVEL for path in (ROOT / name).rglob("*"))
    return {
        f"topophase/{path.relative_to(ROOT).as_posix().removeprefix('topophase/')}"
        for path in (*own, *linked)
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.mark.parametrize("has_links", [True, False])
def test_the_wheel_has_every_source_file_and_no_other(tmp_path, has_links):
    with built(tmp_path, has_links) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == source_files()


def test_the_wheel_works_beside_an_application_with_the_same_module_names(tmp_path):
    with built(tmp_path, has_links=False) as wheel:
        wheel.extractall(tmp_path / "site")

    application = tmp_path / "application"
    application.mkdir()
    for name in (*TOP_LEVEL, "memory", "storage", "cli"):
        (application / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    # `-S` keeps the development install out of sight; its dependencies are named by path.
    places = {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}
    options = {"cwd": application, "env": places}
    assert "/site/" in python("-S", "-c", "import topophase; print(topophase.__file__)", **options)
    assert "All as promised" in python(
        "-S", "-m", "topophase", "demo", "--seconds", "0.2", **options
    )
    assert "12/12" in python("-S", "-m", "topophase", "ablate", **options)
