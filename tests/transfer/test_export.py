import io
import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topophase import (
    AlreadyExists,
    InvalidInput,
    Memory,
    Refused,
    TopoPhaseError,
    export_file,
    import_file,
)
from topophase.memory.memory import engine_of
from topophase.transfer.doctor import examine

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPORT = (FIXTURES / "export-v1.jsonl").read_bytes()
LINES = [json.loads(line) for line in EXPORT.splitlines()]


def as_file(lines):
    return io.BytesIO("".join(json.dumps(line) + "\n" for line in lines).encode())


def copied(memory):
    copy = memory.scope("copy")
    import_file(copy, as_file(memory.export()))
    return copy


@pytest.fixture
def rich(path, clock):
    shutil.copy(FIXTURES / "store-v1.db", path)
    with Memory(path, clock=clock) as memory:
        yield memory


def test_a_version_1_export_imports_whole(memory):
    assert import_file(memory, FIXTURES / "export-v1.jsonl").added == LINES[-1]["records"]
    assert all(old.items() <= new.items() for old, new in zip(LINES, memory.export(), strict=True))


def test_the_copy_reads_as_the_original_and_keeps_its_rules(rich):
    copy = copied(rich)
    assert copy.snapshot() | {"audit": []} == rich.snapshot() | {"audit": []}
    assert [hit.id for hit in copy.search("京都")] == ["tea"]
    with pytest.raises(Refused, match="rejection"):
        copy.assemble(["voice"])
    with pytest.raises(AlreadyExists):
        copy.observe("again", id="secret", source="x")
    assert copy.forget("tea").changed == ("habit", "profile", "twin")


def test_unshareable_text_stays_behind_and_its_links_do_not(memory, clock):
    memory.observe("wombat", id="private", source="wombat", consent=["present", "derive"])
    memory.derive("summary", "wombat", id="view", sources=["private"], loss="wombat")
    memory.observe("wombat", id="expired", source="x", valid_to="2026-01-01T00:00:00Z")
    memory.observe("a wombat", id="reply", source="x", quotes=["private"])
    memory.observe("archived", id="cold", source="x", tier="cold")
    memory.relate("cue", "private", "reply", note="wombat")
    assert "wombat" not in json.dumps(memory.export())
    copy = copied(memory)
    assert [copy.get(id).blocked for id in ("private", "view", "expired")] == [
        ("withheld",),
        ("withheld",),
        ("expired",),
    ]
    copy.restore("cold")
    assert copy.get("cold").content == "archived"
    copy.correct("private", "told again", source="x")
    assert [each.content for each in copy.history("private")] == [None, "told again"]
    assert "reply" in copy.forget("private").changed
    assert list(examine(engine_of(copy).store, ["copy"])) == []


def test_an_export_that_has_ended_a_fact_is_not_merged_quietly(memory):
    memory.observe("Works at Acme", id="job", source="x")
    before, copy = memory.export(), copied(memory)
    memory.end("job")
    with pytest.raises(AlreadyExists, match="a later end for 'job'"):
        import_file(copy, as_file(memory.export()))
    assert import_file(memory, as_file(before)).warnings == []


def test_an_old_export_revives_nothing(memory):
    fact = memory.observe("wombat", id="fact", source="x")
    memory.observe("old", id="other", source="x")
    copy = copied(memory)
    memory.derive("summary", "wombat, in short", id="view", sources=[fact], loss="all")
    copy.forget("fact")
    copy.correct("other", "new")
    exported = memory.export()
    memory.forget_scope()
    report = import_file(copy, as_file(exported))
    assert (report.added, report.already_there, report.forgotten) == (0, 1, ["fact", "view"])
    assert [each.content for each in copy.disclose()] == ["old", "new"]
    assert b"wombat" not in engine_of(copy).store.image()


def test_what_cannot_be_merged_is_refused(memory, clock):
    memory.observe("one", id="a", source="x")
    copy = copied(memory)
    memory.derive("summary", "one", sources=["a"], loss="all")
    copy.correct("a", "two")
    with pytest.raises(Refused, match=r"staleness.*empty scope"):
        import_file(copy, as_file(memory.export()))
    with pytest.raises(AlreadyExists, match="older state of 'a'"):
        import_file(memory, as_file(copy.export()))
    earlier = memory.scope("earlier")
    import_file(earlier, as_file(copy.export()))
    copy.withdraw("a", ["derive"])
    with pytest.raises(AlreadyExists, match="older state of 'a'"):
        import_file(earlier, as_file(copy.export()))
    clock.advance(hours=1)
    memory.scope("unrelated").observe("else", id="a", source="x")
    with pytest.raises(AlreadyExists, match="another record as 'a'"):
        import_file(memory.scope("unrelated"), as_file(memory.export()))


CHANGES = {
    "correct": lambda memory, text: memory.correct("home", text),
    "update": lambda memory, text: memory.update("home", text),
    "extend": lambda memory, text: memory.extend("home", None),
    "move": lambda memory, text: memory.move("home", "warm"),
}


@pytest.mark.parametrize("here", CHANGES)
@pytest.mark.parametrize("there", ["correct", "update"])
def test_an_export_that_changed_a_record_in_its_own_way_is_refused(memory, clock, there, here):
    memory.observe("Lisbn", id="home", speaker="ann", valid_to="2027-01-01T00:00:00Z")
    copy = copied(memory)
    CHANGES[here](copy, "Lisbon")
    clock.advance(hours=1)
    CHANGES[there](memory, "Porto")
    with pytest.raises(AlreadyExists, match=r"the file:\d: .*'home'.*empty scope"):
        import_file(copy, as_file(memory.export()))


@pytest.mark.parametrize("here", CHANGES)
def test_an_export_that_only_knows_less_is_accepted(memory, clock, here):
    memory.observe("Lisbn", id="home", speaker="ann", valid_to="2027-01-01T00:00:00Z")
    copy = copied(memory)
    clock.advance(hours=1)
    CHANGES[here](copy, "Lisbon")
    before = copy.snapshot()
    assert import_file(copy, as_file(memory.export())).already_there == 1
    assert copy.snapshot() == before


def test_what_an_export_has_only_added_to_a_record_is_reported(memory):
    memory.observe("Lisbon", id="home", speaker="ann", valid_to="2027-01-01T00:00:00Z")
    memory.assemble(["home"], id="c")
    copy = copied(memory)
    memory.extend("home", None)
    memory.crystallize("c", "Settled", uncertainty="u", falsifiers=["f"])
    assert import_file(copy, as_file(memory.export())).warnings == [
        "the file:2: the export has added to 'home', which stays as it was here",
        "the file:3: the export has added to 'c', which stays as it was here",
    ]


def test_an_export_that_has_taken_an_insight_back_is_refused(memory):
    memory.assemble([memory.observe("Lisbon", speaker="ann")], id="c")
    memory.crystallize("c", "Settled", uncertainty="u", falsifiers=["f"])
    copy = copied(memory)
    memory.reopen("c")
    with pytest.raises(AlreadyExists, match="older state of 'c'"):
        import_file(copy, as_file(memory.export()))


def test_an_update_from_a_host_that_is_ahead_is_served_at_once(memory, clock):
    with Memory(clock=lambda: clock.now + timedelta(seconds=60)) as ahead:
        ahead.observe("Lives in Lisbon", id="home", speaker="ann")
        ahead.update("home", "Lives in Porto", new_id="new")
        import_file(memory, as_file(ahead.export()))
    assert [hit.text for hit in memory.search("lives")] == ["Lives in Porto"]
    memory.update("new", "Lives in Faro")
    assert [hit.text for hit in memory.search("lives")] == ["Lives in Faro"]


def test_an_export_from_the_far_future_does_not_move_the_present(memory, clock):
    with Memory(clock=lambda: clock.now + timedelta(days=1)) as ahead:
        ahead.observe("Lives in Lisbon", speaker="ann")
        import_file(memory, as_file(ahead.export()))
    assert memory.audit()[-1].at == memory.now() == clock.now


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (LINES[:-1], "cut short"),
        (LINES[:4] + LINES[5:], "unlike what this says"),
        ([{"topophase_export": 99}, *LINES[1:]], "upgrade topophase"),
        ([*LINES[:2], *LINES[1:]], "twice"),
        ([LINES[0], *LINES[2:]], "must follow its observation"),
    ],
)
def test_a_damaged_export_adds_nothing(memory, lines, message):
    with pytest.raises(InvalidInput, match=message):
        import_file(memory, as_file(lines))
    assert memory.scopes() == []


VALUES = [value for line in LINES for value in line.values()]
KEYS = sorted({key for line in LINES for key in line} | {"withheld"})


@settings(max_examples=600)
@given(
    st.integers(1, len(LINES) - 2),
    st.sampled_from(KEYS),
    st.sampled_from([*VALUES, None, True, 0, 2**70, "", "\ud800", [], {"x": 1}]),
)
def test_an_edited_export_is_refused_or_gives_a_sound_store(number, key, value):
    lines = [*LINES[:number], LINES[number] | {key: value}, *LINES[number + 1 :]]
    with Memory() as memory:
        try:
            import_file(memory, as_file(lines))
        except TopoPhaseError:
            assert memory.scopes() == []
        else:
            assert memory.snapshot() and memory.disclose() and memory.export()  # noqa: PT018
            assert list(examine(engine_of(memory).store, memory.scopes())) == []


def test_an_export_is_private_and_replaces_no_database(rich, path, tmp_path):
    assert export_file(rich, tmp_path / "out.jsonl") == len(rich.records())
    assert (tmp_path / "out.jsonl").stat().st_mode & 0o777 == 0o600
    rich.backup(tmp_path / "backup.db")
    for database in (path, f"{path}-wal", tmp_path / "backup.db"):
        with pytest.raises(InvalidInput, match=r"store itself|is a database"):
            export_file(rich, database)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("target", ["ram", "file"], indirect=True)
def test_a_backup_has_everything_and_is_out_of_forget_s_reach(memory, tmp_path, clock):
    memory.observe("private", id="a", source="x", consent=["present"])
    memory.scope("other").observe("cold", id="b", source="x", tier="cold")
    before = [memory.scope(name).snapshot() for name in memory.scopes()]
    memory.backup(backup := tmp_path / "backup.db")
    memory.forget("a")
    with pytest.raises(TopoPhaseError, match="already exists"):
        memory.backup(backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    with Memory(backup, clock=clock) as copy:
        assert [copy.scope(name).snapshot() for name in copy.scopes()] == before


def test_disclose_shows_what_reads_hide_and_is_audited(rich):
    shown = {(each.id, each.version): each for each in rich.disclose()}
    assert shown["private", 1].content
    assert shown["private", 1].blocked == ("no_consent",)
    assert shown["twin", 1].statement
    assert ("secret", 1) not in shown
    assert rich.audit()[-1].op == "disclose"
    assert rich.scope("nobody").disclose() == []
    assert "nobody" not in rich.scopes()


@pytest.mark.parametrize(
    "change",
    [
        lambda memory: memory.correct("home", "Porto"),
        lambda memory: memory.withdraw("home", ["derive"]),
        lambda memory: memory.forget("c"),
    ],
    ids=["correct", "withdraw", "forget"],
)
def test_a_rejection_is_not_lost_on_a_candidate_that_has_ended_here(memory, change):
    memory.assemble([memory.observe("Lisbon", id="home", speaker="ann")], id="c")
    memory.crystallize("c", "Settled", uncertainty="u", falsifiers=["f"])
    copy = copied(memory)
    change(copy)
    memory.reject("c", by=memory.observe("No", speaker="ann", kind="user_self_report"))
    with pytest.raises(AlreadyExists, match=r"the file:\d: .*no rejection of 'c'"):
        import_file(copy, as_file(memory.export()))
