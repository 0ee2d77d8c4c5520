"""What only a server has. The tests that take `memory`, `target` or `shared` run on it too."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from topophase import InvalidInput, Memory, StorageError, TopoPhaseError
from topophase.memory.memory import engine_of
from topophase.storage.postgres.connection import Connection
from topophase.storage.postgres.session import Session
from topophase.tapes.matching import mismatch
from topophase.transfer.doctor import examine, rebuild
from topophase.verify.campaign import campaign
from topophase.verify.core.fuzzing.target import core_target, ledger_target
from topophase.verify.stores import hashed_words

FIXTURES = Path(__file__).parents[1] / "fixtures"


@contextmanager
def admin(url):
    place, schema = url.partition("?")[0], url.partition("schema=")[2]
    with psycopg.connect(place, autocommit=True, options=f"-c search_path={schema}") as connection:
        yield connection.execute


def problems(memory):
    return list(examine(engine_of(memory).store, memory.scopes()))


def everything(memory):
    return {name: memory.scope(name).snapshot() for name in memory.scopes()}


@pytest.fixture
def own_database(server):
    name = f"scratch_{os.urandom(4).hex()}"
    with admin(server) as run:
        run(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize(("kind", "steps"), [(core_target, 800), (ledger_target, 400)])
def test_a_seeded_fuzz_holds(server, kind, steps):
    assert campaign(kind(server), 15, seed=0, steps=steps).failure is None


def test_writers_wait_within_a_scope_and_not_across_scopes(url):
    with Memory(url) as holder, Memory(url, timeout=0.05) as other, holder.batch():
        holder.observe("held", source="x")
        assert other.scope("elsewhere").observe("free", source="x")
        assert other.records() == []
        with pytest.raises(StorageError, match=r"locked for 0\.05 s\. Nothing was written"):
            other.observe("late", source="x")


def test_of_two_batches_in_deadlock_one_is_whole_and_the_other_absent(url):
    both_hold_one = threading.Barrier(2)

    def write(scopes):
        with suppress(StorageError), memory.batch():
            memory.scope(scopes[0]).observe(scopes, source="x")
            both_hold_one.wait()
            with suppress(StorageError):  # Catching it must not commit the half that is left.
                memory.scope(scopes[1]).observe(scopes, source="x")

    with Memory(url) as memory, ThreadPoolExecutor(2) as pool:
        list(pool.map(write, ["ab", "ba"]))
        (in_a,), (in_b,) = (memory.scope(name).records() for name in "ab")
        assert in_a.content == in_b.content


@pytest.mark.parametrize("conflicts", [2, 3])
def test_a_conflict_is_retried_a_bounded_number_of_times(url, monkeypatch, conflicts):
    left, lock = [True] * conflicts, Session.lock

    def conflicting(session, scope):
        if left and left.pop():
            session.control("DO $$ BEGIN RAISE deadlock_detected; END $$")
        lock(session, scope)

    monkeypatch.setattr(Session, "lock", conflicting)
    with Memory(url) as memory, suppress(StorageError):
        memory.observe("tried", source="x")
    with Memory(url) as memory:
        assert (len(memory.records()), left) == (conflicts < 3, [])


class Cable:
    """A proxy on loopback that hangs up once, just after passing on a certain statement."""

    def __init__(self, url):
        self.cut_after, parts = None, urlsplit(url)
        self._server, self._listener = (
            (parts.hostname, parts.port),
            socket.create_server(("127.0.0.1", 0)),
        )
        self.url = url.replace(f":{parts.port}/", f":{self._listener.getsockname()[1]}/")
        self.url += "&sslmode=disable"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with client, socket.create_connection(self._server) as server, suppress(OSError):
            while ready := select.select([client, server], [], [])[0]:
                if not (data := ready[0].recv(65536)):
                    return
                (server if ready[0] is client else client).sendall(data)
                if self.cut_after and self.cut_after in data and ready[0] is client:
                    self.cut_after = None
                    server.recv(65536)
                    return


@pytest.mark.parametrize(
    ("statement", "message", "kept"),
    [(b"COMMIT\0", "may have been committed", 1), (b"INTO audit", "Nothing was written", 0)],
)
def test_a_dropped_connection_says_whether_the_write_may_stand(url, statement, message, kept):
    with closing(Cable(url)) as cable, Memory(cable.url) as memory:
        cable.cut_after = statement
        with pytest.raises(StorageError, match=message):
            memory.observe("in doubt", source="x")
        assert len(memory.records()) == kept
        assert memory.observe("next", source="x")


def test_after_a_restart_the_next_call_works(server, tmp_path):
    """On a server of its own, since other tests may be running."""
    program = """if True:
        import os, shlex, subprocess, topophase
        def control(*words):
            subprocess.run([*shlex.split(os.environ["TOPOPHASE_TEST_PG_CTL"]), *words], check=True)
        with topophase.Memory(os.environ["TOPOPHASE_TEST_POSTGRES"]) as memory:
            memory.observe("before", source="x")
            control("stop", "-m", "immediate")
            try:
                memory.observe("while down", source="x")
            except topophase.StorageError as error:
                print(error)
            control("start")
            memory.observe("after", source="x")
            control("restart")
            print(*(each.content for each in memory.records()))
    """
    starter = Path(__file__).parents[2] / ".ci" / "postgres"
    done = subprocess.run([starter, sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.endswith("Nothing was written.\nbefore after\n"), done.stderr
    assert "throwaway" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "password",
    ["hunter2", "a@hunter2", "hunter2/a", "a?hunter2", "hunter2%zz", "a hunter2", "hunter2\0"],
)
def test_a_password_is_in_no_message(server, password, caplog, in_process):
    place = server.rpartition("@")[2]
    for url in (
        f"postgresql://u:{password}@{place}",
        f"postgresql://{place}?password={password}",
        f"POSTGRESQL://u:{password}@{place}",
    ):
        with pytest.raises(TopoPhaseError) as caught:
            Memory(url)
        said = (
            in_process("doctor", "--db", url).output
            + in_process("backup", url, "--db", ":memory:").output
        )
        assert "hunter2" not in "".join(
            [*traceback.format_exception(caught.value), caplog.text, said]
        )


def test_hosts_that_start_at_once_make_one_schema_and_nothing_outside_it(own_database):
    def start(_):
        with Memory(own_database) as memory:
            memory.observe("started", source="x")

    with ThreadPoolExecutor(6) as pool, admin(own_database) as run:
        with pytest.raises(StorageError, match="there is no store"):
            Memory(own_database, create=False)
        list(pool.map(start, range(6)))
        schemas = run("SELECT DISTINCT relnamespace::regnamespace::text FROM pg_class").fetchall()
        assert {name for (name,) in schemas if "pg_" not in name} == {
            "topophase",
            "information_schema",
        }
        assert run("SELECT count(*) FROM topophase.records").fetchone() == (6,)
        indexes = run("SELECT indexdef FROM pg_indexes WHERE schemaname = 'topophase'").fetchall()
        assert all("btree (scope" in index for (index,) in indexes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE topophase_format SET version = 99", "version 99"),
        ("DROP TABLE topophase_format", "another program"),
    ],
)
def test_a_schema_that_is_not_ours_is_refused(url, change, message):
    with admin(url) as run:
        run(change)
    with pytest.raises(StorageError, match=message):
        Memory(url)


def test_pgvector_ranks_as_the_client_does(own_database):
    def ranked():
        with Memory(own_database, embedder=hashed_words) as memory:
            hits = memory.search("w1 w2 w3", limit=30)
            return [(hit.id, round(hit.score, 3)) for hit in hits], bool(
                engine_of(memory).embedding.cache._held
            )

    with Memory(own_database, embedder=hashed_words) as memory, memory.batch():
        for n in range(150):
            memory.observe(f"w{n} v{n % 7}", source="x")
    without, on_client = ranked()
    with admin(own_database) as run:
        if not run("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount:
            pytest.skip("this server has no pgvector")
        run("CREATE EXTENSION vector SCHEMA public")
    assert (ranked(), on_client, len(without)) == ((without, False), True, 30)


def test_a_copy_to_the_server_and_back_is_the_same_store(url, path, clock, in_process):
    shutil.copy(FIXTURES / "store-v1.db", path)
    with Memory(path, clock=clock, embedder=hashed_words) as memory:
        memory.reindex()
        original = everything(memory)
    assert in_process("copy", url, "--db", path).exit_code == 0
    assert "already has scope" in in_process("copy", url, "--db", path).stderr
    assert json.loads(in_process("doctor", "--db", url, "--json").stdout)["ok"]
    assert in_process("copy", "back.db", "--db", url).exit_code == 0
    for target in (url, "back.db"):
        with Memory(target, clock=clock, embedder=hashed_words) as memory:
            assert (everything(memory), bool(memory.backlog())) == (original, False)
            assert memory.search("京都")[0].id == "tea"


def test_a_version_2_schema_reads_as_it_did(own_database, clock):
    with admin(own_database) as run:
        run((FIXTURES / "postgres-v2.sql").read_text(encoding="utf-8"))
    expected = json.loads((FIXTURES / "store-v3.json").read_text(encoding="utf-8"))
    with Memory(own_database, clock=clock, create=False) as memory:
        assert (mismatch(expected, everything(memory)), problems(memory)) == (None, [])


def test_a_version_1_schema_that_cannot_be_written_says_how_to_upgrade_it(own_database, server):
    with admin(own_database) as run:
        run((FIXTURES / "postgres-v1.sql").read_text(encoding="utf-8"))
        role = f"reader_{os.urandom(4).hex()}"
        run(f"CREATE ROLE {role} IN ROLE pg_read_all_data")
        with pytest.raises(StorageError, match="as the role that owns its tables"):
            Memory(f"{own_database}?options=-crole%3D{role}")
        run(f"DROP ROLE {role}")


def test_a_version_1_schema_reads_as_it_did(own_database, clock):
    with admin(own_database) as run:
        run((FIXTURES / "postgres-v1.sql").read_text(encoding="utf-8"))
    expected = json.loads((FIXTURES / "store-v1.json").read_text(encoding="utf-8"))
    with Memory(own_database, clock=clock, create=False) as memory:
        assert (mismatch(expected, everything(memory)), problems(memory)) == (None, [])
        assert engine_of(memory).store.scopes_to_upgrade() == []
        assert memory.forget("tea").changed == ("habit", "profile", "twin")


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM postings",
        "INSERT INTO postings VALUES ('default', 0, 'wombat', '\\x0100')",
        "DELETE FROM documents",
        "DELETE FROM links",
        "UPDATE blocks SET terms = 0",
        "UPDATE vectors SET vector = '{1}'",
    ],
)
def test_doctor_finds_a_damaged_index_and_rebuilds_it(url, damage, monkeypatch):
    monkeypatch.setattr("topophase.storage.word_index._MOST_WAITING", 1)
    with Memory(url, embedder=hashed_words) as memory, admin(url) as run:
        memory.derive("summary", "short", sources=[memory.observe("long", source="x")], loss="all")
        assert problems(memory) == []
        run(damage)
        assert problems(memory)
        rebuild(engine_of(memory).store)
        assert (problems(memory), memory.search("short")[0].text) == ([], "short")


@pytest.mark.parametrize("url", ["", "?partitions=3"], indirect=True, ids=["whole", "partitioned"])
@pytest.mark.parametrize("analyse", [False, True])
def test_no_operation_reads_more_of_a_larger_store(url, analyse, monkeypatch):
    """By the server's own count, with plans that were made while the tables were small."""
    # A forget looks up its words as far as this limit, which the larger store must be past.
    monkeypatch.setattr("topophase.memory.reading.remaining.MOST_HOLDERS", 30)

    def rows_read(memory):
        return (
            engine_of(memory)
            .store._own()
            .session.run(
                "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class"
                " WHERE relnamespace = current_schema::regnamespace"
            )[0][0]
        )

    def work(memory, name):
        before = rows_read(memory)
        fact = memory.observe(f"{name} 京{name}", source="x", thread=name, key=name)
        memory.derive("summary", "short", sources=[memory.assemble([fact]).members[0]], loss="all")
        assert (
            len(memory.search(name))
            == len(memory.timeline(thread=name))
            == len(memory.keyed(name))
            == 1
        )
        memory.records(limit=3)
        memory.observe_all([{"id": f"{name}!", "content": "more", "source": "x"}])
        memory.timeline(thread="other", limit=2, latest=True)
        memory.correct(fact, "pin")
        memory.move(fact.id, "cold")
        memory.forget(fact)
        return rows_read(memory) - before

    with Memory(url) as memory:
        with memory.batch():
            work(memory, "zerothx")
            if analyse:
                engine_of(memory).store._own().session.control(
                    "ANALYZE records, links, documents, postings, blocks, audit"
                )
            small = max(work(memory, f"first{n}x") for n in range(12))
            for n in range(600):
                fact = memory.observe(f"filler {n} 東京", source="x", thread="other", key=str(n))
                memory.derive("summary", "filler", sources=[fact], loss="all")
        with memory.batch():
            assert work(memory, "second") < small + 100


def test_awkward_text_and_the_longest_names_are_stored(url):
    long = "".join(map(chr, range(0x1F300, 0x1F400)))
    fields = dict.fromkeys(["speaker", "thread", "key"], "a\0'; --" + os.urandom(5000).hex())
    with Memory(url, scope=long) as memory:
        record = memory.observe('\0 "{a,b}" \\ NULL $1 ?', id=long, **fields)
        memory.derive("summary", "x", sources=[record], loss="all")
        assert memory.keyed(fields["key"]) == memory.timeline(thread=fields["thread"]) == [record]
        assert memory.keyed(fields["key"][:-1]) == []
        assert (memory.search("null")[0].record, problems(memory)) == (record, [])


def test_a_seeded_fuzz_holds_on_partitions(server):
    assert campaign(core_target(f"{server}?partitions=2"), 10, seed=1, steps=300).failure is None


@pytest.mark.parametrize("url", ["?partitions=4"], indirect=True)
def test_each_scope_is_in_one_partition_whether_or_not_the_url_says_so_again(url):
    with Memory(url.replace("partitions=4&", ""), embedder=hashed_words) as memory:
        for n in range(24):
            scope = memory.scope(f"user {n}")
            scope.observe_all({"content": f"word{k}", "source": "x"} for k in range(10 * n))
            scope.observe("kestrel", source="x")
            assert scope.search("kestrel")[0].text == "kestrel"
        assert problems(memory) == []
    with admin(url) as run:
        for table in ("records", "audit", "documents", "vectors"):
            parts = (
                f"SELECT count(DISTINCT tableoid), count(DISTINCT (tableoid, scope)) FROM {table}"
            )
            assert run(parts).fetchone() == (4, 24)


@pytest.mark.parametrize(
    ("url", "has"), [("", "no partitions"), ("?partitions=2", "2 partitions")], indirect=["url"]
)
def test_the_partitions_of_a_schema_are_not_changed(url, has, server):
    schema = url.partition("schema=")[2]
    with pytest.raises(StorageError, match=f"has {has}, which is settled"):
        Memory(f"{server}?partitions=3&schema={schema}")


@pytest.mark.parametrize("count", ["0", "1", "65", "-2", "two", "", "4;"])
def test_a_number_of_partitions_is_checked(server, count):
    with pytest.raises(InvalidInput, match="partitions= takes a whole number from 2 to 64"):
        Memory(f"{server}?partitions={count}")


def test_a_durable_write_takes_six_round_trips_and_a_bulk_write_few_more(url, monkeypatch):
    sent, execute = [], Connection._execute

    def counted(*arguments, **options):
        sent.append(arguments[1])
        return execute(*arguments, **options)

    with Memory(url) as memory:
        memory.observe("first", source="x")
        monkeypatch.setattr(Connection, "_execute", counted)
        memory.observe("second", speaker="ann", thread="talk")
        assert len(sent) == 6
        memory.observe_all({"content": f"note {n}", "source": "x"} for n in range(400))
        assert len(sent) < 30


def test_a_version_3_schema_reads_as_it_did(own_database, clock):
    with admin(own_database) as run:
        run((FIXTURES / "postgres-v3.sql").read_text(encoding="utf-8"))
    expected = json.loads((FIXTURES / "store-v3.json").read_text(encoding="utf-8"))
    with Memory(own_database, clock=clock, create=False) as memory:
        found = everything(memory)
        assert [hit.id for hit in memory.scope("many").search("12500 C++")] == ["odd"]
        del found["many"]
        assert (mismatch(expected, found), problems(memory)) == (None, [])
