import json
import shutil
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from topophase import Memory

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def db(tmp_path):
    path = Path(shutil.copy(FIXTURES / "store-v1.db", tmp_path / "memory.db"))
    Memory(path).close()
    return path


def as_json(result, status=0):
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "words", ["search x", "show x", "disclose", "export", "backup b.db", "forget x", "doctor"]
)
def test_a_mistyped_path_creates_nothing(in_process, tmp_path, words):
    result = in_process(*words.split(), "--db", "typo.db")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "there is no store at" in result.stderr


def test_a_missing_input_creates_no_store(in_process, tmp_path):
    assert in_process("import", "typo.csv", "--db", "new.db").exit_code == 2
    assert list(tmp_path.iterdir()) == []


def test_a_mistyped_scope_gets_a_hint(in_process, db):
    assert (
        "this store has 'bob', 'default'"
        in in_process("search", "x", "--db", db, "--scope", "d").stderr
    )


def test_an_export_pipes_into_an_import(command, db):
    exported = command("export", "--db", db).stdout
    assert "Imported 17 rows" in command("import", "-", "--db", "new.db", stdin=exported).stdout
    assert command("export", "--db", "new.db").stdout == exported
    assert command("forget", "tea", "--db", "new.db").returncode == 0
    again = command("import", "-", "--db", "new.db", "--json", stdin=exported)
    assert "tea" in json.loads(again.stdout)["forgotten"]


def test_several_files_are_one_import(in_process, tmp_path):
    (tmp_path / "good.csv").write_text("Note\nfine\n")
    (tmp_path / "bad.csv").write_text("Note,Date\nfine,2026-01-05\n")
    words = ["import", "good.csv", "bad.csv", "--db", "new.db", "--column", "content=Note"]
    failed = in_process(*words)
    assert failed.exit_code == 2
    assert all(text in failed.stderr for text in ("bad.csv:2", "--timezone", "Nothing was"))
    assert as_json(in_process("search", "fine", "--db", "new.db", "--json")) == []
    assert in_process(*words, "--timezone", "UTC").exit_code == 0
    assert len(as_json(in_process("search", "fine", "--db", "new.db", "--json"))) == 2


def test_a_dry_run_lists_what_would_go_and_what_it_came_from(in_process, db):
    with Memory(db) as memory:
        before = memory.snapshot()
        words = ["forget", "profile", "voice", "--db", db, "--json"]
        rehearsed = as_json(in_process(*words, "--dry-run"))
        assert rehearsed["changed"] == ["habit", "shy", "twin"]
        assert rehearsed["drawn_from"] == ["coffee", "tea"]
        assert in_process("forget", "profile", "nobody", "--db", db).exit_code == 1
        assert memory.snapshot() == before
        done = as_json(in_process(*words))
        assert (done["changed"], done["erasure"]) == (rehearsed["changed"], "complete")
        assert memory.get("habit").status == "forgotten"


def test_forget_shows_what_stays_and_mentions_finds_it(in_process, tmp_path):
    with Memory(tmp_path / "new.db") as memory:
        memory.observe("Takes warfarin", id="dose", speaker="ann")
        memory.observe("Warfarin refill", id="refill", source="shop", tier="cold")
    said = in_process("forget", "dose", "--db", "new.db").stdout
    assert "These stay, and may say the same (1):\n  refill" in said
    assert "Warfarin" not in said
    assert "Warfarin refill" in in_process("mentions", "warfarin", "--db", "new.db").stdout


def test_a_whole_scope_goes_only_when_asked_for(in_process, db):
    assert in_process("forget", "--db", db).exit_code == 2
    assert "17 records" in in_process("forget", "--whole-scope", "--dry-run", "--db", db).stdout
    assert "17 records" in in_process("forget", "--whole-scope", "--db", db).stdout
    assert as_json(in_process("disclose", "--db", db, "--json")) == []


def test_show_obeys_the_policy_and_disclose_does_not(in_process, db):
    shown = as_json(in_process("show", "home", "--db", db, "--json"))
    assert [each["status"] for each in shown["versions"]] == ["superseded", "current"]
    assert {each["status"] for each in shown["dependents"]} >= {"stale", "invalidated"}
    assert "lawsuit" not in in_process("show", "private", "--db", db).stdout
    assert "lawsuit" in in_process("disclose", "--db", db).stdout


@pytest.mark.parametrize(
    "words", ["search red", "show a", "disclose", "mentions red", "forget a --dry-run"]
)
def test_stored_text_cannot_steer_the_terminal(in_process, path, words):
    with Memory(path) as memory:
        memory.observe("[bold]red\x1b[2J\nforged line", id="a", speaker="\x1b[31m")
    printed = in_process(*words.split(), "--db", path).stdout
    assert "[bold]red\\u001b[2J\\nforged" in printed
    assert "\x1b" not in printed


def damage(db, statement):
    with closing(apsw.Connection(str(db))) as connection:
        connection.execute(statement).fetchall()
        assert connection.total_changes()


def doctor(in_process, db, *options):
    result = in_process("doctor", "--db", db, "--json", *options)
    report = json.loads(result.stdout)
    assert result.exit_code == (not report["ok"])
    return {problem["check"] for problem in report["problems"]}


@pytest.mark.parametrize(
    ("statement", "check"),
    [
        ("DELETE FROM postings", "file"),
        ("UPDATE documents SET terms = 'wombat'", "index"),
        ("DELETE FROM documents", "index"),
        ("INSERT INTO postings VALUES (1, 0, 'wombat', x'0100')", "file"),
        ("INSERT INTO postings VALUES (99, 0, 'wombat', x'0100')", "file"),
        ("UPDATE postings SET counts = x'01'", "file"),
        ("UPDATE blocks SET lengths = x''", "file"),
        ("DELETE FROM links", "file"),
        ("INSERT INTO links VALUES (1, 'tea', 'source', 1)", "file"),
        ("UPDATE blocks SET terms = 0", "file"),
    ],
)
def test_doctor_finds_a_damaged_index_and_rebuilds_it(
    in_process, db, statement, check, monkeypatch
):
    monkeypatch.setattr("topophase.storage.word_index._MOST_WAITING", 1)
    assert doctor(in_process, db, "--rebuild") == set()  # So that every document is posted.
    hits = in_process("search", "matcha avenue lawsuit", "--db", db, "--json").stdout
    damage(db, statement)
    assert check in doctor(in_process, db)
    assert doctor(in_process, db, "--rebuild") == set()
    assert in_process("search", "matcha avenue lawsuit", "--db", db, "--json").stdout == hits
    assert b"wombat" not in db.read_bytes()


@pytest.mark.parametrize("part", ["TABLE owed_erasures", "INDEX records_by_time"])
def test_doctor_finds_that_a_table_or_index_is_missing(in_process, db, part):
    with closing(apsw.Connection(str(db))) as connection:
        connection.execute(f"DROP {part}")
    done = in_process("doctor", "--db", db)
    assert done.exit_code == 1
    assert f"{part.split()[1]} is missing" in done.output


@pytest.mark.parametrize(
    ("change", "id", "check"),
    [
        ("""text = '{"content":"wombat"}'""", "secret", "forget"),
        ("status = 'forgotten', text = NULL", "tea", "forget"),
        ("status = 'invalidated'", "tea", "staleness"),
        ("status = 'live'", "twin", "rejection"),
        ("consent = 'present'", "tea", "consent"),
        ("version = 9", "home", "lineage"),
        ("id = 'gone'", "tea", "identity"),
        ("""text = '{"content":"wombat"}'""", "coffee", "provenance"),
        ("""text = '{"colour":"wombat"}'""", "coffee", "row"),
        ("tier = 'cold'", "coffee", "file"),
        ("tier = 'cold', text = NULL, packed = x'00'", "coffee", "file"),
        ("status = 'asleep'", "tea", "file"),
        ("links = '[1'", "profile", "file"),
        ("occurred_at = 9e18", "coffee", "row"),
    ],
)
def test_doctor_finds_a_damaged_record_and_does_not_guess(in_process, db, change, id, check):
    damage(db, f"UPDATE records SET {change} WHERE id = '{id}' AND scope = 1")
    assert check in doctor(in_process, db)
    assert check in doctor(in_process, db, "--rebuild")
    assert "wombat" not in in_process("doctor", "--db", db).output


def test_doctor_notices_any_overwritten_page(in_process, db):
    with closing(apsw.Connection(str(db))) as connection:
        pages = connection.execute("SELECT pageno FROM dbstat").get
    whole = db.read_bytes()
    for page in pages:
        db.write_bytes(whole[: (page - 1) * 4096] + b"\xff" * 4096 + whole[page * 4096 :])
        assert in_process("doctor", "--db", db).exit_code in (1, 2), page


@pytest.mark.parametrize(
    ("whole", "broken"),
    [(b"matcha", b"m\xf2tcha"), (b"observed_", b"obcerved_"), (b'"observer"', b'"obcerver"')],
)
def test_a_damaged_byte_is_an_error_and_the_scope_can_still_be_erased(
    in_process, db, whole, broken
):
    db.write_bytes(db.read_bytes().replace(whole, broken))
    assert doctor(in_process, db)
    for words in ("show tea", "disclose"):
        assert "damaged" in in_process(*words.split(), "--db", db).stderr
    if b"atcha" not in whole:  # That one is also in the index, which must be rebuilt first.
        assert in_process("forget", "--whole-scope", "--db", db).exit_code == 0
