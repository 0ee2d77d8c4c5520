"""Small stores and random words miss what SQLite leaves behind, so this uses neither."""

import random
import re
import subprocess

import apsw
import pytest

from topophase import Memory
from topophase.memory.memory import engine_of
from topophase.storage.packing import packed_in

RECORDS = 20_000
MARKER = re.compile(rb"patientrecordnumber(\d{6})v(\d)")


def marker(number, version):
    return f"patientrecordnumber{number:06}v{version}"


def file_bytes(path):
    """Read by another process, since closing a file here would drop this one's locks on it."""
    return subprocess.run(["cat", *path.parent.glob(f"{path.name}*")], capture_output=True).stdout


def numbers_on_disk(path):
    raw = file_bytes(path)
    return {int(found[0]) for found in MARKER.findall(b" ".join([raw, *packed_in(raw)]))}


@pytest.fixture(scope="module")
def churned(tmp_path_factory):
    path = tmp_path_factory.mktemp("scale") / "memory.db"
    chance = random.Random(0)
    with Memory(path) as memory:
        for start in range(0, RECORDS, 500):
            with memory.batch():
                for n in range(start, start + 500):
                    scope = memory.scope(f"user{n % 4}")
                    scope.observe(f"{marker(n, 1)} {'filler ' * (n % 9)}", id=str(n), source="x")
                for n in chance.sample(range(start + 500), 200):
                    scope = memory.scope(f"user{n % 4}")
                    scope.correct(str(n), f"{marker(n, 2)} {'padding ' * chance.randrange(30)}")
        yield memory, path


@pytest.fixture(autouse=True)
def brief_receipts(monkeypatch):
    """These forget hundreds of records one by one, and do not look at what remains."""
    monkeypatch.setattr("topophase.memory.reading.remaining.MOST_READ", 10)
    monkeypatch.setattr("topophase.memory.reading.remaining.MOST_HOLDERS", 10)


def forget(memory, number):
    return memory.scope(f"user{number % 4}").forget(str(number)).erasure


def test_forgotten_records_leave_no_byte(churned):
    memory, path = churned
    chosen = set(random.Random(1).sample(range(RECORDS), 300))
    # A B-tree keeps some whole terms in its inner pages, as signposts between the others.
    connection = engine_of(memory).store._writer._handle.connection
    inner = "SELECT pageno FROM dbstat WHERE name = 'postings' AND pagetype = 'internal'"
    pages = [page for (page,) in connection.execute(inner)]
    image = connection.serialize("main")
    signposts = b"".join(image[4096 * (page - 1) : 4096 * page] for page in pages)
    named = {int(number) for number, _ in MARKER.findall(signposts)[:100]}
    assert named
    chosen |= named
    assert chosen <= numbers_on_disk(path)
    assert {forget(memory, number) for number in chosen} == {"complete"}
    assert numbers_on_disk(path) == set(range(RECORDS)) - chosen
    # A signpost, or a term that shares its start with the one before, is not a whole marker.
    assert not chosen & {int(n) for n in re.findall(rb"number(\d{6})", file_bytes(path))}


def test_a_cold_copy_is_compressed_and_then_erased(churned):
    memory, path = churned
    scope = memory.scope("user1")
    cold = [r.id for r in scope.records(limit=2000) if r.version > 1 and not r.blocked][:100]
    with memory.batch():
        for id in cold:
            scope.move(id, "cold")
    connection = engine_of(memory).store._writer._handle.connection
    stored = [
        packed
        for table in ("records", "versions")
        for (packed,) in connection.execute(f"SELECT packed FROM {table} WHERE packed NOTNULL")
    ]
    before = file_bytes(path)
    assert len(stored) >= 2 * len(cold) == 200
    assert all(packed in before and not MARKER.search(packed) for packed in stored)
    assert {scope.forget(id).erasure for id in cold} == {"complete"}
    after = file_bytes(path)
    assert not any(packed[6:26] in after and packed[-12:] in after for packed in stored)
    assert not numbers_on_disk(path) & set(map(int, cold))


def test_a_forgotten_scope_leaves_no_byte(churned):
    memory, path = churned
    before = numbers_on_disk(path)
    assert memory.scope("user2").forget_scope().erasure == "complete"
    assert numbers_on_disk(path) == {n for n in before if n % 4 != 2} != before
    assert engine_of(memory).store.flaws() == []


def test_this_way_of_looking_finds_what_a_plain_delete_leaves(path):
    connection = apsw.Connection(str(path))
    connection.execute("CREATE TABLE notes (text)")
    connection.executemany("INSERT INTO notes VALUES (?)", [(marker(n, 1),) for n in range(9)])
    connection.execute("DELETE FROM notes WHERE rowid = 5")
    connection.close()
    assert 4 in numbers_on_disk(path)
