import io
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from topophase import InvalidInput, Ledger, Memory, NotFound, Refused, export_file, import_file
from topophase.memory import policy
from topophase.memory.memory import engine_of
from topophase.tracking import following, table
from topophase.verify.campaign import campaign
from topophase.verify.core.fuzzing.target import ledger_target
from topophase.verify.core.mutation.patching import rewritten
from topophase.verify.tally import unseen

WORKED = "c=9 b=10 d=58 a=37 TMP=a a=c c=TMP TMP=d d=b b=TMP".split()


@pytest.fixture
def ledger(memory):
    return Ledger(memory, "log")


def write(ledger, statement, **fields):
    slot, value = statement.split("=")
    if value.isdigit():
        return ledger.set(slot, int(value), **fields)
    return ledger.copy(slot, value, **fields)


def test_the_worked_example(ledger):
    updates = [write(ledger, statement) for statement in WORKED]
    assert ledger.table() == {"a": 9, "b": 58, "c": 37, "d": 10, "TMP": 58}
    assert ledger.explain("b") == [updates[n] for n in (2, 7, 9)]


def test_the_worked_example_without_its_missed_line(ledger):
    for statement in WORKED[:7] + WORKED[8:]:
        write(ledger, statement)
    assert ledger.value("b") == 37


def test_with_seq_the_missed_line_shows_and_then_takes_its_place(ledger):
    for seq, statement in enumerate(WORKED, 1):
        if seq != 8:
            write(ledger, statement, seq=seq)
    ledger.set("e", 1)
    assert (ledger.table(), set(ledger.unknown().values())) == ({"e": 1}, {"gap"})
    late = write(ledger, WORKED[7], seq=8)
    assert write(ledger, "a=0", seq=8) == late
    assert ledger.table() == {"a": 9, "b": 58, "c": 37, "d": 10, "TMP": 58, "e": 1}


def test_a_correction_changes_exactly_what_came_through_it(memory, ledger):
    updates = [write(ledger, statement) for statement in WORKED]
    ledger.add("b", 48, 100)
    before = ledger.table()
    memory.correct(updates[2].id, {"value": 60})
    assert ledger.table() == before | {"b": 8, "TMP": 60}


def test_forgetting_erases_every_copy_and_revives_nothing(memory, ledger, erased):
    ledger.set("owner", "older")
    secret = ledger.set("owner", {"name": "wombat"})
    ledger.copy("deputy", "owner")
    context = memory.context("anything", include=[ledger])
    reply = memory.observe(context.text, source="x", quotes=context.refs)
    assert 'deputy = {"name": "wombat"}' in reply.content
    assert memory.search("older") == []
    assert memory.forget(secret).erasure == erased
    assert (ledger.table(), ledger.unknown()) == ({}, {"owner": "forgotten", "deputy": "forgotten"})
    assert b"wombat" not in engine_of(memory).store.image()
    with pytest.raises(Refused, match="'deputy' is unknown: forgotten"):
        ledger.value("deputy")


def test_a_large_table_is_cut_openly_and_leaves_room_for_hits(memory, ledger):
    updates = [ledger.set(f"slot {n}", n) for n in range(50)]
    memory.observe("A holiday", source="x")
    for size in range(0, 400, 13):
        assert len(memory.context("holiday", include=[ledger], max_chars=size).text) <= size
    *shown, remark, hit = memory.context("holiday", include=[ledger], max_chars=500).text.split(
        "\n"
    )
    assert (f"{50 - len(shown)} more slots" in remark, hit.endswith("A holiday")) == (True, True)
    with pytest.raises(Refused, match="ledger's `set`"):
        memory.update(updates[0], {"value": 1})


def test_cold_changes_nothing_and_values_are_copies(memory, ledger):
    ledger.set("tags", ["a"])
    memory.rebalance(cold_after=0)
    ledger.table()["tags"].append("b")
    assert Ledger(memory, "log").value("tags") == ledger.value("tags") == ["a"]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda ledger: ledger.copy("a", "nobody"), NotFound),
        (lambda ledger: ledger.add("nobody", 1), NotFound),
        (lambda ledger: ledger.explain("nobody"), NotFound),
        (lambda ledger: ledger.add("text", 1), Refused),
        (lambda ledger: ledger.add("text", True), InvalidInput),
        (lambda ledger: ledger.add("text", 1, 0), InvalidInput),
        (lambda ledger: ledger.set("a", float("nan")), InvalidInput),
        (lambda ledger: ledger.set("a", 1, seq=-1), InvalidInput),
        (lambda ledger: ledger.set("a", 1, id="mine"), InvalidInput),
    ],
)
def test_what_is_refused_leaves_no_gap(ledger, call, error):
    ledger.set("text", "word")
    with pytest.raises(error):
        call(ledger)
    assert ledger.set("b", 1).label["seq"] == 2


def test_ledgers_and_scopes_are_apart_and_survive_an_export(memory):
    names = ["a", "a~", "a~0000000000000000001", "ab"]
    for name in names:
        Ledger(memory, name).set("slot", name, seq=0)
    assert Ledger(memory.scope("copy"), "a").table() == {}
    export_file(memory, file := io.BytesIO())
    import_file(memory.scope("copy"), io.BytesIO(file.getvalue()))
    assert [Ledger(memory.scope("copy"), name).value("slot") for name in names] == names


def test_an_imported_tape_with_seqs_can_be_repeated(memory, ledger):
    tape = [{"op": "set", "value": 1}, {"op": "add", "delta": 2}]
    text = "\n".join(
        json.dumps(t | {"ledger": "log", "slot": "n", "seq": n}) for n, t in enumerate(tape, 1)
    )
    assert [import_file(memory, io.BytesIO(text.encode())).added for _ in range(2)] == [2, 0]
    assert ledger.table() == {"n": 3}


def test_several_writers_lose_no_step_and_see_each_other_s_corrections(shared):
    program = (
        "import sys, topophase\n"
        "ledger = topophase.Ledger(memory := topophase.Memory(sys.argv[1]), 'log')\n"
        "for _ in range(50): ledger.add('count', 1)\n"
        "memory.correct(ledger.explain('count')[0].id, {'value': 1000})\n"
    )
    with Memory(shared) as memory, ThreadPoolExecutor(4) as pool:
        (ledger := Ledger(memory, "log")).set("count", 0)
        writers = [subprocess.Popen([sys.executable, "-c", program, shared]) for _ in range(3)]
        list(pool.map(lambda _: (ledger.add("count", 1), ledger.value("count")), range(200)))
        assert [writer.wait() for writer in writers] == [0, 0, 0]
        assert ledger.table() == {"count": 1350}


def test_another_thread_does_not_see_an_open_batch(shared):
    with Memory(shared) as memory, ThreadPoolExecutor(1) as pool:
        (ledger := Ledger(memory, "log")).set("a", 1)
        with memory.batch():
            ledger.set("a", 2)
            assert (ledger.value("a"), pool.submit(ledger.value, "a").result()) == (2, 1)
        assert pool.submit(ledger.value, "a").result() == 2


def test_work_does_not_grow_with_the_log():
    """Counted in SQLite's instructions: an append, a read, and a correction near the end."""

    def work(size):
        with Memory() as memory:
            ledger = Ledger(memory, "log")
            with memory.batch():
                ledger.set("count", 0)
                for _ in range(size):
                    ledger.add("count", 1)
            ticks = []
            engine_of(memory).store._writer._handle.connection.set_progress_handler(
                lambda: bool(ticks.append(1)), 1
            )
            step = ledger.add("count", 1)
            assert Ledger(memory, "log").value("count") == size + 1
            memory.correct(step, {"value": 2})
            assert ledger.value("count") == size + 2
            return len(ticks)

    assert work(5010) < 1.5 * work(10)


def test_replaying_from_a_mark_gives_what_replaying_all_does(memory, ledger, monkeypatch):
    monkeypatch.setattr(table, "_FEWEST_BETWEEN_MARKS", 1)
    chance, updates = random.Random(0), [write(ledger, "a=1"), write(ledger, "b=2")]
    for _ in range(150):
        updates.append(ledger.add(chance.choice("ab"), chance.randrange(9)))
        memory.correct(chance.choice(updates).id, {"value": chance.randrange(9)})
        sums = [
            sum(u.content["value"] for u in memory.records(where={"label.slot": s}, limit=999))
            for s in "ab"
        ]
        assert list(ledger.table().values()) == sums


@pytest.mark.parametrize("backend", ["ram", "file"])
def test_a_seeded_fuzz_holds_and_meets_every_reason(backend):
    report = campaign(ledger_target(backend), 600, seed=0, steps=1500)
    assert (report.failure, unseen(report.tally.guards)) == (None, [])


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        (table.Table.before, "seq > self.last", "True"),
        (table.Table.reason, "cell.since <= self.last_gap", "False"),
        (policy.ledger_update_blocked, "Tier.HOT", "row.tier"),
        (table._after, "base.faults | own if own else base.faults", "frozenset(own)"),
        (table._after, "(base.valid_to, row.valid_to)", "(row.valid_to,)"),
        (following.Follower.current, "known.table.copy()", "known.table"),
    ],
)
def test_the_fuzzer_catches_a_planted_fault(function, old, new):
    with rewritten(function, old, new):
        failure = campaign(ledger_target(), 120, seed=0).failure
    assert len(failure.steps) <= 8
