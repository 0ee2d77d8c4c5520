"""Behind a real PgBouncer in transaction mode, where clients share the server's sessions."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from topophase import Memory, StorageError
from topophase.memory.memory import engine_of
from topophase.transfer.doctor import examine
from topophase.verify.campaign import campaign
from topophase.verify.core.fuzzing.backends import scratch
from topophase.verify.core.fuzzing.target import core_target
from topophase.verify.stores import hashed_words

CONFIGURATION = """
[databases]
one = {server} pool_size=1
several = {server} pool_size=3
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
"""
WHAT_A_SESSION_KEEPS = """
    SELECT name, setting FROM pg_settings WHERE name != 'application_name'
    UNION ALL SELECT name, statement FROM pg_prepared_statements
    UNION ALL SELECT locktype, mode FROM pg_locks
        WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT name, statement FROM pg_cursors WHERE is_holdable
"""


@pytest.fixture
def pooler(server):
    """Its URL, less the database: `one` has a single session for all, and `several` has three."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        assert not os.environ.get("REQUIRE_POOLER"), "PgBouncer is not installed"
        pytest.skip("PgBouncer is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    to = urlsplit(server)
    login = f"user={to.username} password={to.password} dbname={to.path[1:]}"
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        file = Path(folder, "pgbouncer.ini")
        file.write_text(
            CONFIGURATION.format(server=f"host={to.hostname} port={to.port} {login}", port=port)
        )
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []  # It refuses to run as root.
        with subprocess.Popen([program, "--quiet", *as_user, file]) as process:
            try:
                while not is_listening(port):
                    assert process.poll() is None
                    time.sleep(0.01)
                yield f"postgresql://{to.username}@127.0.0.1:{port}"
            finally:
                process.terminate()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def neighbour(url):
    """Another program that uses the same pooler."""
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        yield connection.execute


def use_everything(memory):
    for n in range(8):  # Often enough for the driver to prepare statements, if it were let.
        with memory.batch():
            memory.observe("apple", id=f"a{n}", source="x")
        memory.correct(f"a{n}", "plum")
        assert len(memory.search("plum")) == n + 1
    memory.forget("a0")
    assert list(examine(engine_of(memory).store, memory.scopes())) == []


@pytest.mark.parametrize("database", ["one", "several"])
def test_each_clients_writes_land_in_its_own_schema(pooler, server, database):
    def write(name):
        memories[name[0]].scope(name[1]).observe(name, id=name, source="x")

    names = [f"{owner}{n % 3}-{n}" for n in range(30) for owner in "ab"]
    with ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        urls = {owner: stack.enter_context(scratch(f"{pooler}/{database}")) for owner in "ab"}
        memories = {owner: stack.enter_context(Memory(url)) for owner, url in urls.items()}
        list(pool.map(write, names))
        for owner, url in urls.items():
            with Memory(f"{server}?{urlsplit(url).query}") as direct:
                found = {each.id for name in "012" for each in direct.scope(name).records()}
            assert found == {name for name in names if name[0] == owner}


def test_nothing_of_ours_stays_in_the_session(pooler):
    with neighbour(f"{pooler}/one") as run:
        before = run(WHAT_A_SESSION_KEEPS).fetchall()
        with scratch(f"{pooler}/one") as url, Memory(url, embedder=hashed_words) as memory:
            use_everything(memory)
            assert run(WHAT_A_SESSION_KEEPS).fetchall() == before


def test_what_a_neighbour_leaves_in_the_session_does_no_harm(pooler):
    with scratch(f"{pooler}/one") as url, neighbour(f"{pooler}/one") as run:
        run("CREATE TEMPORARY TABLE records (n int); CREATE TEMPORARY TABLE scopes (n int)")
        run("SET search_path = nowhere; SET bytea_output = escape; SET extra_float_digits = -10")
        run("SET default_transaction_isolation = serializable")
        run("SET default_transaction_read_only = on")
        with Memory(url) as memory:
            use_everything(memory)
        run("RESET ALL")


def test_a_neighbour_cannot_make_our_commits_asynchronous(pooler):
    with scratch(f"{pooler}/one") as url, neighbour(f"{pooler}/one") as run, Memory(url) as memory:
        run("SET synchronous_commit = off")
        with memory.batch():
            session = engine_of(memory).store._own().session
            assert session.run("SHOW synchronous_commit") == [("on",)]


def test_a_writer_still_gives_up_at_its_timeout(pooler):
    with scratch(f"{pooler}/several") as url, Memory(url) as holder, holder.batch():
        holder.observe("held", source="x")
        with Memory(url, timeout=0.05) as other, pytest.raises(StorageError, match="locked for"):
            other.observe("late", source="x")


def test_hosts_that_start_at_once_make_one_schema(pooler):
    with scratch(f"{pooler}/several") as url, neighbour(f"{pooler}/several") as run:
        run(f"DROP SCHEMA {url.rpartition('=')[2]} CASCADE")
        with ThreadPoolExecutor(4) as pool:
            memories = list(pool.map(Memory, [url] * 4))
        for n, memory in enumerate(memories):
            with memory:
                memory.observe("here", source="x")
                assert len(memory.records()) == n + 1


def test_a_seeded_fuzz_holds(pooler):
    assert campaign(core_target(f"{pooler}/several"), 10, seed=1, steps=200).failure is None
