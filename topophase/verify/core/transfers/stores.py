"""Whole stores and real files: copying, the doctor, and what an export may replace."""

import io
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import evolve

from ....memory.memory import Memory, engine_of
from ....models.errors import InvalidInput, StorageError
from ....models.rows import Link, Role
from ....models.states import Status
from ....storage.protocol import ScopeTransaction
from ....transfer.copying import copy_store
from ....transfer.doctor import examine, rebuild, size
from ....transfer.files import export_file, import_file
from .damage import SOUND
from .running import Run
from .writes import Writer, call, observe

Damage = Callable[[ScopeTransaction], object]


def _changed(id: str, earlier: int = 0, **fields: Any) -> Damage:
    def change(rows: ScopeTransaction) -> None:
        row = rows.earlier(id, earlier) if earlier else rows.latest(id)
        assert row is not None
        (rows.put_earlier if earlier else rows.put)(evolve(row, **fields))

    return change


def _wrong_terms(rows: ScopeTransaction) -> None:
    rows.remove_from_index("b")
    rows.add_to_index("b", ["other"])


# What is done to the store, and for each record that the doctor must name, its check and a word.
_DAMAGES: dict[str, tuple[Damage, dict[str, tuple[str, str]]]] = {
    "lose an index entry": (lambda t: t.remove_from_index("b"), {"b": ("index", "missing")}),
    "lose an unindexed entry": (lambda t: t.remove_from_index("p"), {"p": ("index", "missing")}),
    "index other terms": (_wrong_terms, {"b": ("index", "wrong")}),
    "index a cold record": (lambda t: t.add_to_index("k", ["first"]), {"k": ("index", "behind")}),
    "give a view's status": (_changed("p", status=Status.FRESH), {"p": ("row", "status")}),
    "put a time out of range": (_changed("p", valid_to=2**61), {"p": ("row", "years")}),
    "make a label a list": (_changed("p", label="[1]"), {"p": ("row", "label")}),
    "spoil a first version": (_changed("a", 1, text="[1]"), {"a": ("row", "object")}),
    "spoil a second version": (_changed("a", 2, text="{"), {"a": ("row", "JSON")}),
    "leave a gap in the versions": (_changed("p", version=2), {"p": ("lineage", "breaks")}),
    "keep forgotten text": (_changed("k", status=Status.FORGOTTEN), {"k": ("forget", "breaks")}),
    "pin a superseded version": (
        _changed("v", links=(Link(Role.SOURCE, "a", 1),)),
        {"v": ("staleness", "breaks")},
    ),
}


def copying(run: Run) -> None:
    """A copy reads the same, and a copy that is refused leaves nothing."""
    invariant, scopes = "copy_reads_the_same", ["one", "two"]
    if has_embedder := run.dice.chance(0.6):
        run.do({"op": "embedder"})
    for scope in scopes:
        run.do(observe("a", "note", scope=scope))
        Writer(run).write([scope], 7)
    source = engine_of(run.memory()).store
    records = sum(run.memory(scope).export()[-1]["records"] for scope in scopes)
    run.require("size_counts_records", records, size(source, scopes))

    with Run(run.dice, run.tally, run.backend) as other:
        other.wait(run.seconds)
        destination, counted = engine_of(other.memory()).store, list[int]()
        run.remarks.append("copy the store")
        run.tally.operations["copy"] += 1
        if run.dice.chance(0.3):
            other.do(observe("own", scope="two"))
            _fails(run, StorageError, "'two'", copy_store, source, destination, counted.append)
            run.require("copy_is_whole_or_nothing", ["two"], destination.scopes())
            other.memory("two").forget_scope()
            counted.clear()
        run.require(invariant, len(scopes), copy_store(source, destination, counted.append))
        run.require(invariant, records, sum(counted))
        for scope in scopes:
            run.require(invariant, _reads(run, scope), _reads(other, scope))
        run.require(invariant, [], list(examine(destination, scopes)))
        with destination.reading("one") as rows:
            run.require(invariant, int(has_embedder), len(rows.spaces()))


def _reads(run: Run, scope: str) -> list[object]:
    memory = run.memory(scope)
    with engine_of(memory).store.reading(scope) as rows:
        spaces, ids = rows.spaces(), sorted(rows.ids())
        vectors = [(name, id, rows.vector(id, key)) for key, name, _ in spaces for id in ids]
        entries = [rows.entry(id) for id in ids]
    stored = [run.read(scope, op) for op in ("export", "audit", "records", "disclose")]
    return [*stored, entries, [vector for vector in vectors if vector[2]]]


def examining(run: Run) -> None:
    """The doctor names just the records that were damaged, and `rebuild` mends the index."""
    invariant = "doctor_finds_the_damage"
    others = [observe("p", consent=["retrieve"]), observe("k", tier="cold")]
    scopes = [f"scope {number}" for number in run.dice.turns(3)]
    for scope in scopes:
        for line in [*SOUND, *others]:
            run.do({**line, "scope": scope})
    run.is_sound()
    store = engine_of(run.memory()).store
    wanted: dict[tuple[str, str], tuple[str, str]] = {}
    for scope in scopes:
        name = run.dice.choice(list(_DAMAGES))
        damage, problems = _DAMAGES[name]
        run.remarks.append(f"in {scope!r}, {name}")
        with store.writing(scope) as rows:
            damage(rows)
        wanted |= {(scope, id): problem for id, problem in problems.items()}

    def look() -> None:
        run.tally.operations["doctor"] += 1
        counted = list[int]()
        found = [each for each in examine(store, scopes, counted.append) if each.id]
        run.require(invariant, sorted(wanted), sorted({(each.scope, each.id) for each in found}))
        for place, (check, word) in wanted.items():
            said = [(each.check, word in each.detail) for each in found if each[2:] == place]
            run.require(invariant, [(check, True)], said if check in ("row", "index") else said[:1])
        run.require(invariant, 7 * len(scopes), sum(counted))

    look()
    run.remarks.append("rebuild the indexes")
    run.tally.operations["rebuild"] += 1
    counted = list[int]()
    rebuild(store, counted.append)
    run.require("rebuild_mends_the_index", 7 * len(scopes), sum(counted))
    invariant = "rebuild_mends_the_index"
    wanted = {place: problem for place, problem in wanted.items() if problem[0] != "index"}
    look()


def using_paths(run: Run) -> None:
    """An export replaces a file, but no database; and neither reads nor writes an open store."""
    invariant = "export_replaces_no_database"
    run.do(observe("a"))
    run.do(call("correct", "a", content="second"))
    memory, text = run.memory(), run.export("default")["text"]
    run.tally.operations["export"] += 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, database = folder / "out.jsonl", folder / "other.db"
        run.remarks.append("export to, and import from, paths in a folder")
        for _ in range(2):
            run.require(invariant, (1, text), (export_file(memory, path), path.read_text()))
        with Memory(database) as other:
            counted = list[int]()
            run.require(invariant, 1, import_file(other, path, progress=counted.append).added)
            run.require(invariant, [len(text)], counted[-1:])
            _fails(run, InvalidInput, "store itself", export_file, other, database)
            _fails(run, InvalidInput, "part of a database", export_file, memory, f"{database}-wal")
            _fails(run, InvalidInput, "open store", import_file, memory, database)
        _fails(run, InvalidInput, "is a database", export_file, memory, database)
        _fails(run, InvalidInput, "cannot read", import_file, memory, folder / "missing")
        _fails(run, InvalidInput, "cannot write", export_file, memory, folder)
        _fails(run, OSError, "write", export_file, memory, io.BufferedReader(io.BytesIO()))
        if hasattr(os, "mkfifo"):
            run.require(invariant, text, _through_a_pipe(memory, folder / "pipe"))


def _through_a_pipe(memory: Memory, path: Path) -> str:
    os.mkfifo(path)
    with open(os.open(path, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as pipe:
        pipe.write(b" " * 64)  # So that an export which wrongly reads from it does not wait.
        export_file(memory, path)
        return (pipe.read(1 << 16) or b"").decode().lstrip()


def _fails(
    run: Run, kind: type[Exception], words: str, function: Callable[..., object], *arguments: object
) -> None:
    try:
        got = f"success: {function(*arguments)}"
    except kind as error:
        got = str(error)
    if words not in got:
        run.require("refusal_says_why", f"{function.__name__} to fail with {words!r}", got)
