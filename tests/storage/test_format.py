"""Stores written by a release open in every later one, and other files are left alone."""

import json
import re
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from topophase import Backlog, InvalidInput, Ledger, Memory, Refused, StorageError, import_file
from topophase.memory.memory import engine_of
from topophase.tapes.matching import mismatch
from topophase.transfer.doctor import examine

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def version_1(path, clock):
    shutil.copy(FIXTURES / "store-v1.db", path)
    with Memory(path, clock=clock) as memory:
        yield memory


@pytest.fixture
def version_2(path, clock):
    def letters(texts):
        return [[float(text.count(letter)) for letter in "aeiouqz"] for text in texts]

    shutil.copy(FIXTURES / "store-v2.db", path)
    with Memory(path, clock=clock, embedder=letters) as memory:
        yield memory


def differences(memory, name):
    expected = json.loads((FIXTURES / name).read_text(encoding="utf-8"))
    return mismatch(expected, {name: memory.scope(name).snapshot() for name in memory.scopes()})


def test_a_version_3_store_reads_as_it_did(path, clock):
    shutil.copy(FIXTURES / "store-v3.db", path)
    with Memory(path, clock=clock) as memory:
        assert differences(memory, "store-v3.json") is None
        assert list(examine(engine_of(memory).store, memory.scopes())) == []


def test_a_version_4_store_reads_as_it_did(path, clock):
    """It is the one of version 3, with a scope that is large enough to have postings."""
    shutil.copy(FIXTURES / "store-v4.db", path)
    with Memory(path, clock=clock) as memory:
        assert list(examine(engine_of(memory).store, memory.scopes())) == []
        many = memory.scope("many")
        assert [hit.id for hit in many.search("12500 C++")] == ["odd"]
        assert len(many.search("note", limit=500)) == 70
        many.forget_scope()
        assert differences(memory, "store-v3.json") is None


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_upgrade_leaves_nothing_of_the_old_word_index(path, version):
    """Its terms began with their scope's key. A later forget would not know of such a copy."""
    shutil.copy(FIXTURES / f"store-v{version}.db", path)
    old_term = re.compile(rb"[12]x[a-z]{4}")
    assert old_term.search(path.read_bytes())
    with Memory(path) as memory:
        assert not old_term.search(engine_of(memory).store.image())


def test_a_store_with_damaged_text_is_upgraded_and_can_be_examined(path):
    shutil.copy(FIXTURES / "store-v3.db", path)
    with closing(apsw.Connection(str(path))) as connection:
        connection.execute("UPDATE records SET text = '[1]' WHERE id = 'said'")
    with Memory(path) as memory:
        assert "said" in {each.id for each in examine(engine_of(memory).store, memory.scopes())}


def assert_quotes_follow_their_sources(memory):
    assert "Old Street" not in memory.context("Old Street").text
    assert memory.get("memo").text == "Old Street came up"
    assert "asthma" not in str([memory.search("asthma"), memory.records(), memory.export()])
    assert [hit.id for hit in memory.search("trip")] == ["off"]
    assert {"echo", "idea"} <= {each.id for each in memory.mentions("asthma")}
    assert list(examine(engine_of(memory).store, memory.scopes())) == []


def test_the_quotes_of_a_version_2_store_are_settled_even_after_an_interrupt(path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    shutil.copy(FIXTURES / "store-v2-quotes.db", path)
    with monkeypatch.context() as patch:
        patch.setattr("topophase.memory.upgrade.update_index", interrupt)
        with pytest.raises(KeyboardInterrupt):
            Memory(path)
    with Memory(path) as memory:
        assert_quotes_follow_their_sources(memory)
        assert engine_of(memory).store.scopes_to_upgrade() == []


def test_so_are_those_of_an_export_from_then(memory):
    import_file(memory, FIXTURES / "export-v1-quotes.jsonl")
    assert_quotes_follow_their_sources(memory)
    assert import_file(memory, FIXTURES / "export-v1-quotes.jsonl").added == 0


def test_a_version_2_store_reads_as_it_did(version_2):
    assert differences(version_2, "store-v2.json") is None
    assert list(examine(engine_of(version_2).store, version_2.scopes())) == []
    version_2.restore("cold")
    assert version_2.get("cold").content == "two quokkas were seen"
    assert version_2.get("cold", 1).content == "a quokka was seen"
    assert [each.id for each in version_2.keyed("tastes/", prefix=True)] == ["keyed"]
    assert [each.content for each in version_2.timeline(group="greeting")] == ["hello", "good day"]
    assert Ledger(version_2.scope("work"), "shifts").table() == {"monday": "Ann", "tuesday": "Ann"}


def test_a_version_2_store_keeps_its_words_and_vectors(version_2, path, clock):
    assert version_2.backlog() == Backlog(missing=0, outdated=0)
    assert version_2.search("zzz")[0].id == "keyed"
    with Memory(path, clock=clock) as by_words:
        for query, found in {"京都": ["long"], "jazz": ["keyed"], "banjo": []}.items():
            assert [hit.id for hit in by_words.search(query)] == found


def test_a_version_1_store_reads_as_it_did(version_1):
    assert differences(version_1, "store-v1.json") is None
    assert [hit.id for hit in version_1.search("ordering 京都")] == ["tea"]
    assert [(hit.id, hit.text) for hit in version_1.search("lawsuit")] == [("private", None)]


def test_a_version_1_store_keeps_its_links_and_rejections(version_1):
    with pytest.raises(Refused, match="rejection"):
        version_1.assemble(["voice"])
    assert version_1.forget("tea").changed == ("habit", "profile", "twin")
    assert b"matcha" not in engine_of(version_1).store.image()


def test_an_upgraded_store_is_laid_out_as_a_new_one_and_is_sound(version_1):
    def layout(memory):
        run = engine_of(memory).store._writer._handle.connection.execute
        return {
            name: [each[:5] for each in run(f"PRAGMA table_info({name})")]
            if type == "table"
            else sql
            for type, name, sql in run("SELECT type, name, sql FROM sqlite_schema").fetchall()
        }

    with Memory() as new:
        assert layout(version_1) == layout(new)
    assert (
        engine_of(version_1)
        .store._writer._handle.connection.execute("SELECT count(packed) FROM records")
        .get
        > 0
    )
    assert list(examine(engine_of(version_1).store, version_1.scopes())) == []


def test_a_new_file_is_private_and_has_its_format_version(path):
    with Memory(path):
        assert [stat.S_IMODE(each.stat().st_mode) for each in path.parent.iterdir()] == [0o600] * 3
    with closing(apsw.Connection(str(path))) as connection:
        assert connection.pragma("user_version") == 4


def foreign_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE invoices (total)")


def newer_store(path):
    Memory(path).close()
    with closing(apsw.Connection(str(path))) as connection:
        connection.pragma("user_version", 99)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (foreign_database, "another program's database"),
        (newer_store, "format version 99"),
        (lambda path: path.write_text("Dear diary, " * 99), "not a database"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_untouched(path, make, message):
    make(path)
    before = path.read_bytes()
    with pytest.raises(StorageError, match=message) as caught:
        Memory(path)
    assert str(path) in str(caught.value)
    assert path.read_bytes() == before


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(StorageError, match=r"nowhere.*No such file"):
        Memory(tmp_path / "nowhere" / "memory.db")


def test_a_url_is_refused_without_repeating_its_password():
    with pytest.raises(InvalidInput, match="mysql:// stores") as caught:
        Memory("mysql://user:hunter2@localhost/db")
    assert "hunter2" not in str(caught.value)
