"""Whole stores and real files: copying, the doctor, and what an export may replace."""

import io
import os
import struct
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from ....memory.memory import Memory, engine_of
from ....models.errors import InvalidInput, StorageError
from ....models.rows import Link, Role
from ....models.states import Status
from ....storage.protocol import Entry, ScopeTransaction
from ....transfer.copying import copy_store
from ....transfer.doctor import examine, rebuild, size
from ....transfer.files import export_file, import_file
from ...findings import Json
from .running import Run
from .writes import Writer, call, observe, relate

Damage = Callable[[ScopeTransaction, str], object]


def _changed(earlier: int = 0, **fields: Any) -> Damage:
    def change(rows: ScopeTransaction, id: str) -> None:
        row = rows.earlier(id, earlier) if earlier else rows.latest(id)
        assert row is not None
        (rows.put_earlier if earlier else rows.put)(evolve(row, **fields))

    return change


def _indexed_under(terms: list[str] | None) -> Damage:
    def change(rows: ScopeTransaction, id: str) -> None:
        rows.remove_from_index(id)
        if terms:
            rows.add_to_index(id, Entry(len(terms), terms))

    return change


class _Damage(NamedTuple):
    """What is done to an observation, and the check and the words that the doctor must give."""

    name: str
    do: Damage
    check: str
    words: str
    fields: Json = {}  # noqa: RUF012
    corrections: int = 0


_COLD, _UNINDEXED = {"tier": "cold"}, {"consent": ["retrieve"]}
_VECTOR = struct.pack("<2f", 0.6, 0.8)
_LOOSE_LINK = (Link(Role.QUOTE, "missing", 1),)
_DAMAGES = [
    _Damage("lose the index entry", _indexed_under(None), "index", "missing"),
    _Damage("lose the entry with no terms", _indexed_under(None), "index", "missing", _UNINDEXED),
    _Damage("index other terms", _indexed_under(["other"]), "index", "wrong"),
    _Damage(
        "index the cold text",
        lambda t, id: t.add_to_index(id, Entry(1, ["x"])),
        "index",
        "left",
        _COLD,
    ),
    _Damage("swap the status", _changed(status=Status.FRESH), "row", "status"),
    _Damage("put a time out of range", _changed(valid_to=2**61), "row", "years"),
    _Damage("make a list the label", _changed(label="[1]"), "row", "label"),
    _Damage("make a list the hot text", _changed(text='["searchable"]'), "row", "object"),
    _Damage("make a list the cold text", _changed(text="[1]"), "row", "object", _COLD),
    _Damage("spoil the first version", _changed(1, text="[1]"), "row", "object", corrections=1),
    _Damage("spoil the third version", _changed(3, text="{"), "row", "JSON", corrections=3),
    _Damage("skip a version", _changed(version=2), "lineage", "breaks"),
    _Damage(
        "keep the forgotten text", _changed(status=Status.FORGOTTEN), "forget", "breaks", _COLD
    ),
    _Damage("loosen a link", _changed(links=_LOOSE_LINK), "identity", "breaks"),
]


def copying(run: Run) -> None:
    """A copy reads the same, and a copy that is refused leaves nothing."""
    invariant, scopes = "copy_reads_the_same", ["one", "three", "two"]
    for scope, id in product(scopes, "abc"):
        run.do(observe(id, scope=scope))
    Writer(run).write(["one"], 10)
    for _ in run.dice.turns(3):
        run.do(call("correct", "a", content="corrected", scope="two"))
    source = engine_of(run.memory()).store
    run.remarks.append("store vectors of three embedders")
    with source.writing("one") as rows:
        spaces = {id: rows.add_space(f"embedder {id}", _VECTOR) for id in ("unused", *"abc")}
    for scope, id in product(scopes[:2], "abc"):
        with source.writing(scope) as rows:
            rows.put_vector(id, spaces[id], _VECTOR)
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
            run.require(invariant, len(spaces) - 1, len(rows.spaces()))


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
    scopes = ["one", "two", "three"]
    damages = {(scopes[n % 3], f"d{n}"): each for n, each in run.dice.each_of(_DAMAGES, 8)}
    for scope in scopes:
        for line in (observe("a"), observe("b"), relate("r", "a", "b")):
            run.do({**line, "scope": scope})
    for (scope, id), damage in damages.items():
        run.do(observe(id, scope=scope, **damage.fields))
        for _ in range(damage.corrections):
            run.do(call("correct", id, content="corrected", scope=scope))
    store, records = engine_of(run.memory()).store, 3 * len(scopes) + len(damages)
    run.require("size_counts_records", records, size(store, scopes))
    for (scope, id), damage in damages.items():
        run.remarks.append(f"{damage.name} of {id!r}")
        with store.writing(scope) as rows:
            damage.do(rows, id)
    _finds(run, "doctor_finds_the_damage", damages, records)

    run.remarks.append("rebuild the indexes")
    run.tally.operations["rebuild"] += 1
    counted = list[int]()
    rebuild(store, counted.append)
    run.require("rebuild_mends_the_index", records, sum(counted))
    left = {place: damage for place, damage in damages.items() if damage.check != "index"}
    _finds(run, "rebuild_mends_the_index", left, records)


def _finds(run: Run, invariant: str, damages: dict[tuple[str, str], _Damage], records: int) -> None:
    run.tally.operations["doctor"] += 1
    memory, counted = run.memory(), list[int]()
    problems = examine(engine_of(memory).store, memory.scopes(), counted.append)
    found = [each for each in problems if each.id]
    run.require(invariant, sorted(damages), sorted({(each.scope, each.id) for each in found}))
    for place, damage in damages.items():
        said = [(each.check, damage.words in each.detail) for each in found if each[2:] == place]
        # One broken invariant can break others.
        said = said if damage.check in ("row", "index") else said[:1]
        run.require(invariant, [(damage.check, True)], said)
    run.require(invariant, records, sum(counted))


def with_an_unreadable_row(run: Run) -> None:
    """The doctor and `rebuild` go on past it."""
    invariant = "doctor_finds_the_damage"
    for line in (observe("a"), observe("b", quotes=["a"]), observe("c")):
        run.do(line)
    store = engine_of(run.memory()).store
    run.remarks.append("give 'a' a status that does not exist, and lose the index entry of 'c'")
    with store.writing("default") as rows:
        _changed(status="lost")(rows, "a")
        rows.remove_from_index("c")
    for wanted in ([("row", "b"), ("index", "c")], [("row", "b")]):
        run.tally.operations["doctor"] += 1
        found = [(each.check, each.id) for each in examine(store, ["default"])]
        run.require(invariant, [("file", None), *wanted], list(dict.fromkeys(found)))
        rebuild(store)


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
