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


@pytest.mark.parametrize("more", [{"due": "2019-03-07"}, {"ts": 12.5}, {"date": None}], ids=str)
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
