"""A row has the time that its file gives it, or the report says why not."""

import io
import json
from datetime import UTC, datetime

import pytest

from topophase import InvalidInput, Memory, import_file

THEN = datetime(2019, 3, 7, 23, 6, 40, tzinfo=UTC)


@pytest.fixture
def memory(clock):
    with Memory(clock=clock) as opened:
        yield opened


def load(memory, more, **options):
    row = {"id": "a", "text": "Kiln fixed", "source": "x", **more}
    return import_file(memory, io.BytesIO(json.dumps(row).encode()), **options)


@pytest.mark.parametrize(
    "more",
    [
        {"ts": "1552000000.000000"},
        {"timestamp_ms": 1552000000000},
        {"timestamp_usec": 1552000000000000},
        {"createdAt": "2019-03-07T23:06:40Z", "editedAt": "2020-01-01T00:00:00Z"},
        {"create_time": 1552000000.0},
        {"Sent Date": "7 March 2019", "Sent Time": "23:06:40 UTC"},
        {"timestamp": None, "ts": 1552000000},
    ],
    ids=str,
)
def test_a_time_is_found_under_other_names(memory, more):
    assert load(memory, more).warnings == []
    assert memory.get("a").occurred_at == THEN


@pytest.mark.parametrize(
    "more", [{"due": "2019-03-07"}, {"ts": 12.5}, {"date": None}, {"sent_date": ""}], ids=str
)
def test_a_row_dated_today_beside_a_possible_time_is_reported(memory, clock, more):
    (warning,) = load(memory, more).warnings
    assert warning.startswith("the file:1: rows such as this are dated with the time of the import")
    assert repr(*more) in warning
    assert memory.get("a").occurred_at == clock.now


def test_a_column_that_is_not_the_time_can_be_kept_as_metadata(memory, clock):
    with pytest.raises(InvalidInput, match=r":1: .*--timezone.*'posted'.*--column metadata=NAME"):
        load(memory, {"posted": "2019-03-07"})
    assert load(memory, {"posted": "2019-03-07"}, columns={"metadata": "posted"}).warnings == []
    assert memory.get("a").occurred_at == clock.now


def test_a_row_that_was_stored_undated_is_recognised_and_reported(memory):
    memory.observe("Kiln fixed", id="a", source="x", metadata={"ts": 1552000000})
    report = load(memory, {"ts": 1552000000})
    assert report.already_there == 1
    assert "an earlier import dated such rows with its own time" in report.warnings[0]


@pytest.mark.parametrize(
    ("more", "columns", "expected"),
    [
        ({"date": "2019-03-07 14.45"}, {}, "05:45:00"),
        ({"date": "2019-03-07", "time": "14.45.30"}, {}, "05:45:30"),
        ({"timestamp_utc": "2019-03-07 14:45"}, {}, "14:45:00"),
        ({"Seen (GMT)": "2019-03-07 14:45"}, {"occurred_at": "Seen (GMT)"}, "14:45:00"),
        ({"Seen (UTC+9)": "2019-03-07 14:45"}, {"occurred_at": "Seen (UTC+9)"}, "05:45:00"),
        ({"date": "2019-03-07 09:00:00-10:00"}, {}, "19:00:00"),
        ({"date": "2019-03-07T09:00-10:00"}, {}, "19:00:00"),
        ({"date": "2019-03-07 09:00-05:00"}, {}, "14:00:00"),
    ],
    ids=str,
)
def test_a_time_of_day_is_read_as_it_was_meant(more, columns, expected):
    with Memory(timezone="Asia/Tokyo") as memory:
        assert load(memory, more, columns=columns).warnings == []
        assert memory.get("a").occurred_at == datetime.fromisoformat(f"2019-03-07T{expected}Z")


@pytest.mark.parametrize(
    ("date", "message"),
    [
        ("2019-03-07 14.5", "is not a time"),
        ("2019-03-07T14.45", "is not a time"),
        ("2019-03-07 14:45.5", "is not a time"),
        ("2019-03-07 09:30-10:30", "looks like a span"),
        ("2019-03-07 13:00:00-14:00:00", "looks like a span"),
        ("2026010509", "a date and an hour"),
    ],
)
def test_a_time_that_would_be_misread_is_refused(memory, date, message):
    with pytest.raises(InvalidInput, match=f":1: .*{message}"):
        load(memory, {"date": date})


def test_an_offset_that_may_be_the_end_of_a_span_is_reported(memory):
    (warning,) = load(memory, {"date": "2019-03-07 09:00-10:00"}).warnings
    assert warning.startswith("the file:1: ")
    assert "was read as a UTC offset" in warning
