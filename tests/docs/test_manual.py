import doctest
import io
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from topophase.cli.main import topophase
from topophase.invariants.forms import CLOSED_FORMS, INTERPRETIVE_KEYS
from topophase.tapes.lines import read_tape
from topophase.verify.core.player import Player

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    text = PAGES[page].read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("pycon"))
def test_python_examples_give_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    examples = doctest.DocTestParser().get_doctest(
        "".join(blocks(page, "pycon")), {}, page, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("page", pages_with("jsonl"))
def test_example_tapes_hold(page, target, erased):
    tape = "".join(blocks(page, "jsonl")).replace('"complete"', f'"{erased}"')
    with Player(target) as player:
        for line in read_tape(io.BytesIO(tape.encode()), page):
            assert player.play(line).mismatch is None, line.place


@pytest.mark.parametrize("page", pages_with("sh"))
def test_example_commands_are_well_formed(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program in ("topophase", "make", "pip")
        command = topophase
        while program == "topophase" and isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        if program == "topophase":
            command.make_context("topophase", words)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", PAGES[page].read_text(encoding="utf-8"))
    local = [each for each in targets if not each.startswith("https://")]
    assert [each for each in local if not (PAGES[page].parent / each).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_to_headings_lead_to_them(page):
    text = PAGES[page].read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\(([^)#:]*)#([^)]+)\)", text):
        target = (PAGES[page].parent / file) if file else PAGES[page]
        headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
        assert anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]


def test_the_manual_lists_the_forms_and_interpretive_keys():
    manual = PAGES["memory.md"].read_text(encoding="utf-8")
    assert all(f"`{key.removesuffix('s')}`" in manual for key in INTERPRETIVE_KEYS)
    for form, keys in CLOSED_FORMS.items():
        row = re.search(rf"^\| `{form}` .*", manual, re.MULTILINE)[0]
        assert all(f"`{key}`" in row for key in keys)


def test_the_generated_pages_are_current(command):
    generated = command("spec", "show", "--markdown").stdout
    assert PAGES["core-spec.md"].read_text(encoding="utf-8") == generated, "run `make spec`"
    for file, make in runpy.run_path(ROOT / "docs" / "generate.py")["FILES"].items():
        assert (ROOT / file).read_text(encoding="utf-8") == make(), "run `make spec`"


def test_the_example_of_a_systems_tape_holds(command, orders_file):
    (tape,) = blocks("systems.md", "json")
    assert command("run", "-", "--system", "orders.py:orders", stdin=tape).returncode == 0


def test_the_example_of_a_live_machines_tape_holds(command, tmp_path):
    (tmp_path / "shop.py").write_text(blocks("live.md", "python")[0])
    (tape,) = blocks("live.md", "json")
    assert command("run", "-", "--system", "shop.py:checkout", stdin=tape).returncode == 0


@pytest.mark.parametrize("page", pages_with("console"))
def test_a_walk_through_prints_what_it_shows(page, tmp_path):
    """A Python or CSV block is the file that its first line names, and a diff edits one."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    places = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    text = PAGES[page].read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        first, *rest = block.splitlines()
        if language in ("python", "csv"):
            (tmp_path / first.removeprefix("# ")).write_text(block)
        elif language == "text" and first.startswith("// "):
            (tmp_path / first.removeprefix("// ")).write_text(block)
        elif language == "diff":
            file = tmp_path / first.removeprefix("--- ")
            file.write_text(file.read_text().replace(rest[0][1:], rest[1][1:]))
        for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
            done = subprocess.run(
                shlex.split(line), cwd=tmp_path, env=places, capture_output=True, encoding="utf-8"
            )
            matches = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
            assert matches, done.stdout + done.stderr


def test_the_workflow_checks_a_pull_request_and_posts_its_diff(command, orders_file, tmp_path):
    (workflow,) = blocks("review.md", "yaml")
    _, *steps = re.findall("run: (.*)", workflow)  # The first installs the project.
    gh = tmp_path / ".bin" / "gh"
    gh.parent.mkdir()
    gh.write_text(
        '#!/bin/sh\n[ "$1 $2 $3 $4" = "pr comment 7 --body-file" ] && cp "$5" posted.md\n'
    )
    gh.chmod(0o755)
    environment = os.environ | {
        "PATH": f"{gh.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "SYSTEM": re.search('SYSTEM: "(.*)"', workflow)[1],
        "GITHUB_BASE_REF": "main",
        "NUMBER": "7",
    }

    def run(line):
        return subprocess.run(line, shell=True, cwd=tmp_path, env=environment).returncode

    command("spec", "write", "orders.py:orders")
    git = "git -c user.name=test -c user.email=test@example.org"
    assert not run(f"git init -q && git add . && {git} commit -qm Base")
    assert not run("git update-ref refs/remotes/origin/main HEAD")
    assert list(map(run, steps)) == [0, 0, 0, 0]
    assert "No change." in (tmp_path / "posted.md").read_text()

    orders_file.write_text(orders_file.read_text().replace(', "in_stock"]', "]"))
    command("spec", "write", "orders.py:orders")
    assert list(map(run, steps)) == [0, 0, 1, 0]
    assert "### Newly permitted" in (tmp_path / "posted.md").read_text()


def test_the_support_agent_does_what_it_says():
    program = [sys.executable, ROOT / "examples" / "support_agent.py"]
    said = subprocess.run(program, capture_output=True, text=True, check=True).stdout
    before, _, after = said.partition("Delete everything about my health: complete")
    assert re.search("Now: .*Lives in Porto\nIn March: .*Lives in Lisbon\n", before)
    prompt = before.partition("The prompt:")[2]
    assert "Is allergic to peanuts" in prompt
    assert "Lisb" not in prompt
    assert after == "\nStill in the file: nothing\n"


def test_the_work_log_does_what_it_says(capsys):
    runpy.run_path(ROOT / "examples" / "work_log.py")
    before, _, after = capsys.readouterr().out.partition("After the correction")
    assert "'night shift': 'Mina'" in before
    assert 'night shift = "Lena"' in after
    assert "billing is unknown: forgotten" in after
