import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_no_checker_and_no_command_line():
    loaded = set(python("-c", "import sys; from topophase import *; print(*sys.modules)").split())
    assert "topophase.memory.memory" in loaded
    assert not loaded & {"hypothesis", "crosshair", "click", "rich", "topophase.verify"}
    assert not loaded & {"numpy", "psycopg", "langgraph", "mcp", "topophase.integrations"}


def test_the_machine_toolkit_loads_without_the_engine():
    assert "apsw" not in python("-c", "import sys, topophase.fsm; print(*sys.modules)").split()


def test_the_wheel_works_beside_an_application_with_the_same_module_names(tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        tops = {name.split("/")[0] for name in wheel.namelist() if ".dist-info" not in name}
        assert "topophase/py.typed" in wheel.namelist()
    assert tops == {"topophase"}

    application = tmp_path / "application"
    application.mkdir()
    for name in ("models", "engine", "storage", "cli"):
        (application / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    # `-S` keeps the development install out of sight; its dependencies are named by path.
    places = {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}
    options = {"cwd": application, "env": places}
    assert "/site/" in python("-S", "-c", "import topophase; print(topophase.__file__)", **options)
    assert "All as promised" in python(
        "-S", "-m", "topophase", "demo", "--seconds", "0.2", **options
    )
    assert "12/12" in python("-S", "-m", "topophase", "ablate", **options)
