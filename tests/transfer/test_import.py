import csv
import io
import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topophase import AlreadyExists, InvalidInput, Memory, Refused, TopoPhaseError, import_file
from topophase.files import json_rows, source
from topophase.files.dates import read_time

TABLE = (
    "id,content,speaker,occurred_at,topic\n"
    'a,"Café, then 京都",alice,2026-01-05T09:00:00Z,travel\n'
    'b,"Said ""no""\nand left",bob,2026-01-06T09:00:00Z,\n'
)
ROWS = [
    {"id": "a", "content": "Café, then 京都", "speaker": "alice"}
    | {"occurred_at": "2026-01-05T09:00:00Z", "metadata": {"topic": "travel"}},
    {"id": "b", "content": 'Said "no"\nand left', "speaker": "bob"}
    | {"occurred_at": "2026-01-06T09:00:00Z"},
]


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def load(memory, data, **options):
    return import_file(
        memory, io.BytesIO(data.encode() if isinstance(data, str) else data), **options
    )


def result(data, timezone=None, **options):
    with Memory(clock=lambda: datetime(2026, 2, 1, tzinfo=UTC), timezone=timezone) as memory:
        load(memory, data, **options)
        return memory.records()


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace("Café;", "Café,"),
        TABLE.replace(",", "\t").replace("Café\t", "Café,"),
        "sep=,\nNotes, January\n,,,\n\n" + TABLE.replace("\nb", "\n\n,,,,\nb"),
        TABLE.replace("id,content,speaker,occurred_at,topic", "ID, Text ,Author,Occurred At,TOPIC"),
        TABLE.replace("\nb,", "\n\ufeff" + TABLE.split("\n")[0] + "\nb,").replace("Z,\n", "Z\n"),
        TABLE.replace("2026-01-05T09:00:00Z", "5 Jan 2026 10:00 AM +01:00"),
        lines(*ROWS),
        "\n" + lines(*ROWS).replace("\n", "\n\n"),
        json.dumps(ROWS, indent=2),
        json.dumps({"exported": "today", "observations": ROWS}, indent=1),
        lines({"#": "a tape"}, *({"op": "observe"} | row for row in ROWS), {"op": "audit"}),
    ],
    ids=range(12),
)
@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\r")],
)
def test_however_it_was_saved_the_result_is_the_same(text, encoding, newline):
    expected = result(lines(*ROWS))
    assert [each.content for each in expected] == [row["content"] for row in ROWS]
    assert result(text.replace("\n", newline).encode(encoding)) == expected


def test_columns_can_be_named_and_cells_are_read_by_field():
    table = (
        "Note;Sure;Kind;Consent;Date;Time;Tier\n"
        "Grüße;0,8;System Inference;Present, derive;01/02/2026;9:30 pm;gold\n"
    )
    columns = {"content": "note", "confidence": "Sure", "metadata": ["Tier"]}
    (record,) = result(
        table.encode("cp1252"), "Asia/Tokyo", columns=columns, dates="dmy", encoding="cp1252"
    )
    assert (record.content, record.confidence, record.kind) == ("Grüße", 0.8, "system_inference")
    assert (record.consent, record.metadata) == ({"present", "derive"}, {"tier": "gold"})
    assert record.occurred_at == datetime(2026, 2, 1, 12, 30, tzinfo=UTC)


def test_no_part_of_a_row_is_dropped():
    (record,) = result(f"#,text,confidence\n7,Hello,0.{'0' * 40}5e40\n")
    assert (record.metadata, record.confidence) == ({"#": "7"}, 0.5)


@pytest.mark.parametrize("text", ["", " \n", "[]", "id,text\n", '{"messages": []}'])
def test_a_file_with_no_rows_says_so(text):
    with Memory() as memory:
        assert load(memory, text).warnings == ["the file: there is nothing in it to import"]


MESSAGES = [
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "content": None, "tool_calls": [{"name": "clock"}]},
    {"role": "assistant", "name": "Ada", "content": [{"type": "text", "text": "Hi"}, {"url": "x"}]},
]


@pytest.mark.parametrize(
    "text", [lines(*MESSAGES), json.dumps(MESSAGES), lines({"messages": MESSAGES, "id": "chat"})]
)
def test_a_chat_log_keeps_who_said_what_in_order(memory, text):
    report = load(memory, text, thread="" if "messages" in text else "chat")
    assert (report.added, report.without_text) == (2, 1)
    assert [(o.speaker, o.kind, o.content, o.metadata) for o in memory.timeline(thread="chat")] == [
        ("user", "user_self_report", "Hello", None),
        ("Ada", "observed_evidence", "Hi", {"role": "assistant"}),
    ]


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "text", "text": "one"}, {"type": "text", "content": "two"}]},
        {"content": [{"type": "text", "text": {"value": "one\ntwo", "annotations": []}}]},
        {"parts": [{"type": "text", "content": "one\ntwo"}, {"type": "image", "content": "AA=="}]},
        {"content": "", "text": "one\ntwo"},
        {"content": [], "parts": ["one", "two"]},
        {"content": None, "refusal": "one\ntwo"},
    ],
)
def test_a_message_s_text_is_found_in_other_shapes(message):
    assert [each.content for each in result(lines({"role": "user"} | message))] == ["one\ntwo"]


@pytest.mark.parametrize("part", [{"type": "text", "data": "x"}, {"text": {"data": "x"}}, 7])
def test_text_that_cannot_be_read_is_an_error(part):
    with pytest.raises(InvalidInput, match=":1: a part of this message has text"):
        result(lines({"role": "user", "content": ["Hello", part]}))


def test_what_stands_beside_the_rows_is_applied_or_reported(memory):
    chat = {"id": "chat", "messages": MESSAGES, "consent": ["present"], "title": "Greetings"}
    ticket = {"id": "ticket", "text": "Its own text", "source": "desk", "messages": ["seen"]}
    assert load(memory, lines(chat, ticket)).ignored == ["title"]
    assert memory.get("chat/1").consent == {"present"}
    assert memory.get("ticket").metadata == {"messages": ["seen"]}


def test_a_key_named_like_a_list_of_rows_may_hold_something_else():
    with Memory() as memory:
        report = load(memory, json.dumps({"messages": MESSAGES, "observations": 3}))
    assert (report.added, report.ignored) == (2, ["observations"])


def test_repeating_an_import_adds_nothing_and_revives_nothing(memory):
    load(memory, TABLE)
    memory.correct("a", "corrected")
    memory.forget("b")
    reply = {"id": "c", "content": "left", "speaker": "carol", "quotes": ["b"]}
    report = load(memory, lines(*ROWS, reply, reply | {"id": "d", "quotes": ["c"]}))
    assert (report.added, report.already_there, report.forgotten) == (0, 1, ["b", "c", "d"])
    assert [each.content for each in memory.records()] == ["corrected", None]


def test_a_tape_can_be_repeated_and_then_grow(memory):
    tape = [
        {"op": "observe", "id": "a", "content": "one", "source": "x"},
        {"op": "derive", "id": "v", "kind": "s", "body": "one", "sources": ["a"], "loss": "x"},
        *({"op": "correct", "id": "a", "content": text} for text in ("two", "one", "two")),
        {"op": "assemble", "id": "c", "members": ["a"]},
        {"op": "crystallize", "id": "c", "statement": "s", "uncertainty": "u", "falsifiers": ["f"]},
        {"op": "batch"},
        {"op": "observe", "id": "undone", "content": "x", "source": "x"},
        {"op": "rollback"},
    ]
    assert load(memory, lines(*tape)).added == 7
    before = memory.snapshot()
    assert (load(memory, lines(*tape)).added, memory.snapshot()) == (0, before)
    tape += [{"op": "correct", "id": "a", "content": "three"}, {"op": "forget", "id": "c"}]
    assert load(memory, lines(*tape)).added == 2
    assert (memory.get("a").version, memory.get("c").status) == (5, "forgotten")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "c,x,y,2026-01-05 09:00,\n", ":5: .*no UTC offset.*--timezone"),
        (TABLE + "c,x,y,01/02/2026,\n", ":5: .*2026-01-02 or 2026-02-01.*--dates"),
        (TABLE + "c,x,y,202601050930,\n", ":5: .*no Unix time"),
        (lines({"role": "user", "said": "x"}), ":1: .*--column content"),
        (lines(*ROWS, {"photos": []}), ":3: this row lacks .* only 'photos'.*take it out"),
        (lines(ROWS[0] | {"topic": "other"}), ":1: 'topic' is given both"),
        (TABLE + "c,x,y,46027,\n", ":5: .*format the column as dates"),
        (TABLE + "c,one, two,y,2026-01-05T09:00Z,z\n", ":5: .*6 cells"),
        (TABLE + 'c,"never closed\n', ":5: .*not closed"),
        (TABLE + "c,,y\n", ":5: the content is empty"),
        (TABLE + "a,other text,y\n", ":5: the id 'a' already holds"),
        (TABLE.encode() + b"c,caf\xe9,y\n", ":5: .*--encoding"),
        ("id,note\n1,x\n", ":1: .*--column content=NAME.*'id', 'note'"),
        ("text,message\n1,x\n", "'text' or 'message'"),
        ("content,Content\n1,x\n", ":1: two columns"),
        (b"PK\x03\x04 xl/workbook.xml", "save it as CSV"),
        (lines(*ROWS) + '{"content": "x"\n{"content": "y"}', ":3: this is not JSON"),
        (lines(*ROWS, {"content": "x"}), ":3: .*--column speaker=NAME, or give --source"),
        (lines(*ROWS, {"content": "x", "source": "x", "consnet": []}), ":3: .*means consent"),
        (lines(*ROWS) + '{"content": {"n": NaN}, "source": "x"}', ":3: .*not finite"),
        (lines(*ROWS) + '{"content": "\\ud800", "source": "x"}', ":3: .*surrogate"),
        (lines(*ROWS) + '{"content": ' + "[" * 10**6, ":3: .*nested too deeply"),
        (lines(*ROWS, {"op": "forget_scope"}), ":3: .*topophase run"),
        (lines(*ROWS, {"op": "batch"}), ":3: .*never committed"),
        (json.dumps(ROWS, indent=1)[:-2], "the ] for what line 1 opens"),
        (json.dumps({"messages": [*MESSAGES, 7]}, indent=1), r":\d\d: a row must be"),
    ],
    ids=range(26),
)
def test_a_bad_row_is_named_and_nothing_is_imported(memory, text, message):
    with pytest.raises((InvalidInput, AlreadyExists, Refused), match=message):
        load(memory, text)
    assert memory.scopes() == []


class Endless(io.RawIOBase):
    def __init__(self, start, repeated):
        self.start, self.repeated = start, repeated

    def read(self, size):
        start, self.start = self.start, b""
        return start or self.repeated * (size // len(self.repeated))


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (b'{"content": "', b"x"),
        (b'{"a": 1', b', "a": 1'),
        (b'{"op": "observe", "content": [', b"[],"),
        (b"content\n", b"x"),
        (b'content\n"', b"x" * 999 + b"\n"),
        (b"x", b"x"),
    ],
)
def test_a_row_with_no_end_is_refused(start, repeated):
    with Memory() as memory, pytest.raises(InvalidInput, match=r"limit|not closed"):
        import_file(memory, Endless(start, repeated))


@pytest.mark.parametrize("layout", ["{}", "[{}]", '{{"messages": [{}]}}'])
def test_an_import_streams(path, layout, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROW", 100_000)

    def peak(rows):
        row = json.dumps({"role": "user", "content": "x" * 20_000})
        data = layout.format(("\n" if layout == "{}" else ",").join([row] * rows)).encode()
        with Memory(path, scope=str(rows)) as memory:
            tracemalloc.start()
            assert load(memory, data).added == rows
            size = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return size

    assert peak(1000) < 2 * peak(100)


TEXT = st.text(st.characters(codec="utf-8"))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(JSON), st.integers(1, 40), st.sampled_from([None, 1]), st.booleans())
def test_json_reads_the_same_wherever_the_chunks_end(values, chunk, indent, is_ascii):
    data = json.dumps(values, indent=indent, ensure_ascii=is_ascii).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "_CHUNK", chunk)
        found = json_rows.items(source.Source(io.BytesIO(data), "x"), (), bool)
        assert [item.value for item in found] == values


@given(
    st.lists(TEXT.filter(lambda text: text.strip(" \t\n\ufeff\x1a").strip() and "\r" not in text)),
    st.sampled_from(",;\t|"),
)
def test_what_a_csv_writer_wrote_is_read_back(contents, delimiter):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_ALL)
    writer.writerows([["id", "content"], *([f"{n:04}", each] for n, each in enumerate(contents))])
    assert [record.content for record in result(text.getvalue())] == contents


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%b %d, %Y", "%a, %d %B %Y"]),
    st.sampled_from(["%H:%M:%S Z", "%I:%M:%S %p UTC", "%H:%M:%S %z"]),
    st.booleans(),
)
def test_a_date_is_read_rightly_or_called_ambiguous(when, day, time, says_order):
    order = ("mdy" if day.startswith("%m") else "dmy") if says_order else None
    try:
        assert read_time("at", f"{when:{day} {time}}", order) == when.replace(microsecond=0)
    except InvalidInput as error:
        assert ("ambiguous" in str(error), says_order) == (True, False)  # noqa: PT017


SAMPLES = [
    TABLE,
    lines(*ROWS),
    json.dumps({"id": 1, "messages": MESSAGES}),
    lines({"op": "observe", **ROWS[0]}, {"op": "assemble", "id": "c", "members": [["a", 1]]}),
]
SPLICES = [*'{}[]",:;\n\\\0', "null", "1e999", "\\ud800", "\udcff", '"id"', "role", "13/13/13"]


@settings(max_examples=1500)
@given(st.sampled_from(SAMPLES), st.data())
def test_a_mangled_file_is_imported_or_refused_whole(text, data):
    for _ in range(data.draw(st.integers(1, 3))):
        at, cut = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 9))
        text = text[:at] + data.draw(st.sampled_from(SPLICES) | TEXT) + text[at + cut :]
    with Memory() as memory:
        try:
            added = load(memory, text.encode(errors="surrogateescape")).added
        except TopoPhaseError:
            added = 0
        assert len(memory.records()) == added
