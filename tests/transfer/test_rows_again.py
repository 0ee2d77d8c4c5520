"""A row whose id the scope has: the same row, another row, or another chat's message."""

import io
import json

import pytest

from topophase import AlreadyExists, import_file

ROW = {"id": "1", "text": "ok", "speaker": "alice", "date": "2025-01-01T00:00Z", "topic": "tea"}


def load(memory, value, **options):
    return import_file(memory, io.BytesIO(json.dumps(value).encode()), **options)


def texts(memory):
    return sorted(record.content for record in memory.records() if record.content)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"speaker": "bob"}, "speaker"),
        ({"date": "2025-02-02T00:00Z"}, "occurred_at"),
        ({"topic": "coffee", "speaker": None}, "metadata"),
        ({"consent": ["present"]}, "consent"),
        ({"kind": "user_self_report"}, "kind"),
    ],
)
def test_the_same_id_and_text_do_not_make_the_same_row(memory, change, named):
    with pytest.raises(AlreadyExists, match=f"the file:1: the id '1' .* another {named}"):
        load(memory, [ROW, ROW | change])
    load(memory, ROW)
    with pytest.raises(AlreadyExists, match=f"another {named}"):
        load(memory, ROW | change)


def test_a_row_is_still_itself_after_its_record_has_changed(memory):
    row = ROW | {"valid_to": "2027-01-01T00:00Z"}
    load(memory, row)
    memory.correct("1", "okay", speaker="Alice")
    memory.withdraw("1", ["share"])
    memory.extend("1", None)
    assert load(memory, row).already_there == 1


def test_new_metadata_on_the_same_speaker_s_row_is_reported(memory):
    load(memory, ROW)
    report = load(memory, ROW | {"topic": "coffee"})
    assert (report.already_there, memory.get("1").metadata) == (1, {"topic": "tea"})
    assert "already there with other metadata" in report.warnings[0]


def test_a_forgotten_id_does_not_hide_a_row_of_another_time(memory):
    load(memory, ROW)
    memory.forget("1")
    assert load(memory, ROW).forgotten == ["1"]
    with pytest.raises(AlreadyExists, match=r":1: .*another time, which was forgotten"):
        load(memory, ROW | {"date": "2025-02-02T00:00Z"})


def message(id, text, **more):
    return {"id": id, "text": text, "speaker": "Nora", **more}


CHATS = {
    "numbered": lambda name, text: {"id": name, "messages": [message(1, text)]},
    "lettered": lambda name, text: {"chat_id": name, "messages": [message("m1", text)]},
    "roles": lambda name, text: {"id": name, "messages": [message("m1", text, role="user")]},
    "threads": lambda name, text: [message(1, text, conversation_id=name)],
    "sessions": lambda name, text: [message(1, text, session_id=name)],
}


@pytest.mark.parametrize("chat", CHATS.values(), ids=CHATS)
def test_each_chat_has_a_first_message_of_its_own(memory, chat):
    load(memory, chat("walks", "Thursday"))
    memory.forget(memory.records()[0].id)
    load(memory, chat("hikes", "Boots"))
    load(memory, chat("swims", "Towels"))
    assert texts(memory) == ["Boots", "Towels"]
    memory.forget(memory.search("towels")[0].id)
    for name, text in [("walks", "Thursday"), ("hikes", "Boots"), ("swims", "Towels")]:
        assert load(memory, chat(name, text)).added == 0
    assert texts(memory) == ["Boots"]
    assert "walks" not in {part for entry in memory.audit() for part in entry.op.split(":")}


def test_a_reply_quotes_the_message_of_its_own_chat(memory):
    rows = [message(1, "Thursday"), message(2, "Yes", quotes=["1"])]
    load(memory, [{"id": name, "messages": rows} for name in ("walks", "hikes")])
    assert memory.forget("hikes/1").changed == ("hikes/2",)


def test_a_chat_under_another_name_revives_nothing(memory):
    load(memory, [message(1, "Thursday")], thread="walks")
    memory.forget("1")
    with pytest.raises(AlreadyExists, match=":1: the id '1' was forgotten, in a chat of another"):
        load(memory, [message(1, "Thursday")], thread="Walks")


def test_messages_stored_under_bare_numbers_are_recognised(memory):
    memory.observe("Thursday", id="1", speaker="Nora")
    memory.observe("At noon", id="2", speaker="Nora")
    memory.forget("1")
    report = load(memory, {"id": 7, "messages": [message(1, "Thursday"), message(2, "At noon")]})
    assert (report.added, report.already_there, report.forgotten) == (0, 1, ["1"])
    with pytest.raises(AlreadyExists, match=r":1: .*'1' was forgotten, perhaps in another chat"):
        load(memory, {"id": 8, "messages": [message(1, "Boots"), message(2, "Socks")]})


@pytest.mark.parametrize(
    "log",
    [
        [{"role": "user", "content": "I have asthma"}],
        [{"op": "observe", "content": "I have asthma", "source": "x"}],
    ],
)
def test_rows_without_ids_warn_once_something_is_forgotten(memory, log):
    assert load(memory, log).warnings == []
    memory.forget(memory.records()[0].id)
    (warning,) = load(memory, log * 2).warnings
    assert warning.startswith("the file:1: ")
    assert warning.endswith("forgotten text may be back")
    assert load(memory, ROW).warnings == []


def in_thread(name, *rows):
    return [row | {"thread": name} for row in rows]


SHAPES = {
    "thread": lambda *rows: in_thread("trip 2026", *rows),
    "chat": lambda *rows: {"id": "trip 2026", "messages": list(rows)},
    "roles": lambda *rows: {"id": "new", "messages": [row | {"role": "user"} for row in rows]},
    "plain": lambda *rows: list(rows),
    "zeros": lambda *rows: [row | {"id": f"00{row['id']}"} for row in rows],
}
NOON = "2025-01-01T12:00Z"


def forget_first_of_trip(memory, **more):
    load(memory, {"id": "trip", "messages": [message(1, "My PIN", **more)]})
    memory.forget("trip/1")


def test_a_thread_that_may_have_been_renamed_is_refused_with_its_forgotten_message(memory):
    forget_first_of_trip(memory, date=NOON)
    with pytest.raises(AlreadyExists, match=r"the file:1: .*the number and the time of 'trip/1'"):
        load(memory, SHAPES["thread"](message(1, "My PIN", date=NOON)))


def test_a_chat_with_another_id_is_another_chat_even_at_the_same_time(memory):
    forget_first_of_trip(memory, date=NOON)
    (warning,) = load(memory, SHAPES["chat"](message(1, "Boots", date=NOON))).warnings
    assert (texts(memory), warning.endswith("text may be back")) == (["Boots"], True)


@pytest.mark.parametrize("shape", ["roles", "plain", "zeros"])
def test_a_forgotten_message_is_known_by_its_number_and_time(memory, shape):
    forget_first_of_trip(memory, date=NOON)
    report = load(memory, SHAPES[shape](message(1, "My PIN", date=NOON), message(2, "Fine")))
    assert (report.forgotten, texts(memory)) == (["trip/1"], ["Fine"])
    assert "the number and the time of 'trip/1'" in report.warnings[0]


def test_a_reply_to_a_forgotten_message_stays_out_when_its_chat_is_renamed(memory):
    load(memory, in_thread("work", message(1, "Hello")))
    forget_first_of_trip(memory, date=NOON)
    rows = message(1, "My PIN", date=NOON), message(2, "Your PIN?", quotes=["1"])
    load(memory, list(rows), thread="trip 2026")
    assert texts(memory) == ["Hello"]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(
    ("date", "warnings"), [(None, 1), ("2025-01-01T13:00Z", 1), ("2025-03-01T12:00Z", 0)]
)
def test_a_forgotten_number_is_reported_unless_the_times_differ(memory, shape, date, warnings):
    forget_first_of_trip(memory, date=NOON)
    report = load(memory, shape(message(1, "Boots", date=date)))
    assert texts(memory) == ["Boots"]
    assert sum(each.endswith("text may be back") for each in report.warnings) == warnings


@pytest.mark.parametrize(
    "log",
    [
        lambda text: [message(1, text)],
        lambda text: [message(1, text, date="2025-01-01T00:00Z")],
        lambda text: {"id": "c", "messages": [{"role": "user", "text": t} for t in ("Hi", text)]},
    ],
    ids=["undated", "day", "position"],
)
def test_a_row_that_only_may_be_the_forgotten_one_is_reported(memory, log):
    load(memory, log("My PIN"))
    memory.forget(memory.search("pin")[0].id)
    (warning,) = load(memory, log("Boots")).warnings
    assert warning.startswith("the file:1: this row was left out")
    assert "perhaps another message" in warning


def test_the_other_rows_of_a_file_show_that_it_is_the_same_file(memory):
    rows = [message(1, "My PIN"), message(2, "Fine")]
    load(memory, rows)
    memory.forget("1")
    report = load(memory, rows)
    assert (report.forgotten, report.warnings) == (["1"], [])
