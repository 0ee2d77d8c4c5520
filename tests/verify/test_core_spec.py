"""The core's digest changes with the code that decides a write or answers a read, and no other."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from attrs import evolve

import topophase
from topophase.memory import policy
from topophase.memory.calls import RULES
from topophase.verify.core import spec as spec_module
from topophase.verify.core.spec import core_spec
from topophase.verify.review import diff, files, formats, markdown
from topophase.verify.review.source_files import fingerprints

READER = "memory/reading/reader.py"
BLOCKED_TEXT = (READER, 'return {"blocked": blocked}', 'return row.fields() | {"blocked": blocked}')


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A copy of the package's source."""
    copy = tmp_path_factory.mktemp("copy") / "topophase"
    shutil.copytree(Path(topophase.__file__).parent, copy, ignore=shutil.ignore_patterns("*.pyc"))
    return copy


@pytest.fixture(scope="module")
def before():
    return core_spec()


@pytest.fixture
def spec_of_copy(package, monkeypatch):
    """Quicker than a process, but only the fingerprints of the source are those of the copy."""
    monkeypatch.setattr(spec_module, "fingerprints", lambda _, paths: fingerprints(package, paths))
    return core_spec


@contextmanager
def edited(package, path, old, new):
    file = package / path
    source = file.read_text(encoding="utf-8")
    assert source.count(old) == 1
    file.write_text(source.replace(old, new), encoding="utf-8")
    try:
        yield
    finally:
        file.write_text(source, encoding="utf-8")


def test_spec_check_names_a_reader_that_returns_blocked_text(package, tmp_path):
    written = tmp_path / "core.spec.json"
    written.write_text(files.as_text(core_spec()), encoding="utf-8")
    # It is another process, with another order of sets, and it has no numpy.
    script = "import runpy, sys; sys.modules['numpy'] = None; runpy.run_module('topophase')"
    with edited(package, *BLOCKED_TEXT):
        done = subprocess.run(
            [sys.executable, "-c", script, "spec", "check", "--spec", written],
            cwd=package.parent,
            env=os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": str(package.parent)},
            capture_output=True,
            encoding="utf-8",
        )
    assert done.returncode == 1, done.stderr
    changes = done.stdout.partition("could not be compared")[2].partition("The code has drifted")[0]
    assert changes.split() == [READER, "because", "Reader._text", "changed"]
    assert len(done.stdout.splitlines()) < 12


# fmt: off
EDITS = [
    ("memory/decide/records.py", "draft, op.sources)", "draft, op.sources[:2])",
     "derive changed"),
    ("memory/decide/succession.py", "range(1,", "range(max(1, row.version - 1),",
     "_end changed"),
    ("memory/decide/phases.py", "row.ids(Role.EVIDENCE)", "queue[0].ids(Role.EVIDENCE)",
     "reject changed"),
    ("memory/reading/outdated.py", "seen.add(row.id)", "break", "_last_successor changed"),
    ("memory/policy.py", "allowed.findable and not", "allowed.findable or not",
     "may_be_in_prompt changed"),
    ("invariants/preconditions.py", "text.strip()", "text.strip(' ')", "said changed"),
    ("models/rows.py", "not is_early(self.valid_from, now) and ", "", "Row.in_window changed"),
    ("memory/reading/entries.py", "_MOST_AGAINST = 5", "_MOST_AGAINST = 0",
     "_MOST_AGAINST changed"),
    ("memory/calls.py", "WRITE, succession.end)", "WRITE, succession.extend)", "CALLS changed"),
    ("memory/calls.py", "settling.settle_draft(draft)", "pass", "decide changed"),
    ("memory/decide/tiers.py", "existing, opponents,", "existing, tied as opponents,",
     "imports changed"),
    ("models/rows.py", "has_views: bool = False", "has_views: bool = True", "Row changed"),
    ("tracking/table.py", "\ndef is_number", "\ndef new(): ...\ndef is_number", "new was added"),
    (READER, "\ndef times(", "\nif True: Reader._text = Discloser._text\ndef times(",
     "other statements was added"),
]
# fmt: on


@pytest.mark.parametrize(("path", "old", "new", "cause"), EDITS)
def test_an_edit_is_named(package, before, spec_of_copy, path, old, new, cause):
    with edited(package, path, old, new):
        after = spec_of_copy()
    assert before["digest"] != after["digest"]
    assert [(each.summary, each.causes) for each in diff.changes(before, after)] == [
        (path, [cause])
    ]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (READER, "        if blocked:\n", "        # A comment.\n\n        if (\nblocked\n):\n"),
        (READER, "Presents rows as records", "Shows rows as records"),
        (READER, "Every version that is stored", "All versions"),
        (READER, "        if blocked:\n", '        "A docstring."\n        if blocked:\n'),
        (READER, "import Callable, Iterable", "import Iterable, Callable"),
        ("storage/word_index.py", "\nclass WordIndex", "\nNEW = 1\nclass WordIndex"),
    ],
)
def test_comments_docstrings_layout_and_storage_do_not_count(
    package, before, spec_of_copy, path, old, new
):
    with edited(package, path, old, new):
        assert spec_of_copy() == before


def test_a_new_file_is_covered_and_a_long_list_of_names_is_cut(package, before, spec_of_copy):
    file = package / "memory/reading/extra.py"
    file.write_text("".join(f"def f{number}(): ...\n" for number in range(30)))
    after = spec_of_copy()
    file.unlink()
    (change,) = diff.changes(before, after)
    assert (change.summary, change.causes[0]) == ("memory/reading/extra.py", "f0 was added")
    assert change.causes[10:] == ["and 20 more"]


def test_every_rule_and_the_read_path_are_covered():
    source = core_spec()["source"]
    for function in [*RULES.values(), policy.access]:
        path = function.__module__.removeprefix("topophase.").replace(".", "/")
        assert function.__name__ in source[f"{path}.py"]
    for name in ("commit", "writer", "parsing", "reads", "searching", "filters", "decide/settling"):
        assert source[f"memory/{name}.py"]
    assert "of_write" in source["invariants/checking.py"]


def test_a_spec_from_before_the_source_was_covered_differs_in_one_line():
    new = core_spec()
    left_out = ("format", "name", "digest", "source", "note")
    old = formats.sealed(
        "core", **{key: value for key, value in new.items() if key not in left_out}
    )
    assert [change.summary for change in diff.changes(old, new)] == ["the source code"]


def test_a_reader_is_told_what_is_left_out_and_is_shown_no_fingerprints(in_process, tmp_path):
    spec = core_spec()
    (tmp_path / "now.json").write_text(json.dumps(spec))
    checked = in_process("spec", "check", "--spec", "now.json").stdout
    for text in (markdown.of_spec(spec), in_process("spec", "show").stdout, checked):
        assert "not storage" in " ".join(text.split())
        assert spec["source"][READER]["Reader._text"] not in text


def test_the_page_says_what_is_left_out(in_process, tmp_path, monkeypatch, nine_pairs):
    monkeypatch.setattr("topophase.cli.subjects.core.CLAIMS", [])
    monkeypatch.setattr("topophase.cli.subjects.core.DEFAULT", [evolve(nine_pairs, versions=1)])
    in_process("spec", "report", "--seconds", 0.1, "--workers", 1)
    page = (tmp_path / "core-report.html").read_text(encoding="utf-8")
    assert "not storage" in page
    assert core_spec()["source"][READER]["Reader._text"] not in page
