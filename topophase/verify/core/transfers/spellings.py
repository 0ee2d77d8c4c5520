"""What a row can mean, and the ways that the manual lets a file say it."""

import csv
import io
import json
from typing import Any, NamedTuple

from ...findings import Json
from .running import Dice, jsonl


class Value(NamedTuple):
    """`cells` are ways to write it in a table. If there are none, the text itself will do."""

    meant: Any
    cells: tuple[str, ...] = ()


class Time(NamedTuple):
    """Columns, each with a `strftime` pattern in which `{unix}` is the Unix time."""

    columns: dict[str, str]
    zone: str | None  # "utc" or "local"; or `None` if the row gets the time of the import.
    kept: bool = False  # The columns are metadata as well.
    warned: bool = False
    options: Json = {}  # noqa: RUF012


_MATERIAL = {"locator": "a.wav", "media_type": "audio/wav", "sha256": "0" * 64}
_SHOWN = ["present", "retrieve"]
# Each field's names, and two or more values that it can have.
FIELDS: dict[str, tuple[tuple[str, ...], tuple[Value, ...]]] = {
    "speaker": (("speaker", "Author", "SENDER"), (Value("ann", (" ann",)), Value("7"))),
    "source": (("source",), (Value("form"), Value("[desk]"))),
    "observer": (("Observer",), (Value("camera"), Value("model"))),
    "thread": (("thread", "Thread ID", "conversation"), (Value("talk"), Value("7"))),
    "confidence": (("confidence",), (Value(0.5, ("0.5", "50 %", "0,5")), Value(1, ("1", "100%")))),
    "uncertainty": (("uncertainty",), (Value("some"), Value("much"))),
    "form": (("form",), (Value("text", ("Text",)),)),
    "kind": (("kind",), (Value("observed_evidence", ("Observed evidence",)),)),
    "tier": (("tier",), (Value("warm", ("Warm",)),)),
    "material": (("material",), (Value(_MATERIAL), Value(_MATERIAL | {"locator": "b.wav"}))),
    "metadata": (("metadata",), (Value({"n": 1}), Value({"n": 2}))),
    "alternatives": (("alternatives",), (Value(["x y", "z"], ("x y, z", "x y|z")), Value(["z"]))),
    "consent": (("consent",), (Value(_SHOWN, ("Present retrieve", "present;retrieve")),)),
    "valid_to": (("Valid to",), (Value("2030-01-01T00:00:00Z"), Value("2031-01-01T00:00:00Z"))),
}
CONTENT = ("content", "Text", "message", "BODY")

_ISO, _DAY, _HOUR, _OTHER = "%Y-%m-%d %H:%M", "%Y-%m-%d", "%H:%M", "2020-02-02 02:02"
TIMES = [
    Time({}, None),
    Time({"occurred_at": "%Y-%m-%dT%H:%M:00Z"}, "utc"),
    Time({"Timestamp": _ISO}, "local"),
    Time({"created_at": "%d %b %Y %H.%M"}, "local"),
    Time({"datetime": "%d/%m/%Y %H:%M"}, "local", options={"dates": "dmy"}),
    Time({"date": "%m/%d/%Y %H:%M"}, "local", options={"dates": "mdy"}),
    Time({"date": _DAY, "time": _HOUR}, "local"),
    Time({"Time": _HOUR, "Date": _DAY}, "local"),
    Time({"ts": "{unix}"}, "utc", kept=True),
    Time({"timestamp_ms": "{unix}000"}, "utc", kept=True),
    Time({"timestamp_utc": _ISO}, "utc", kept=True),
    Time({"sent_at_utc": _ISO}, "utc", kept=True),
    Time({"sentAt": _ISO, "ts": "soon"}, "local", kept=True),
    Time({"created": _ISO}, "local", kept=True),
    Time({"received": _OTHER, "sent": _ISO}, "local", kept=True),
    Time({"sent_on": _OTHER, "ts": _ISO, "edited": _OTHER}, "local", kept=True),
    Time({"logged_time": "23:59", "sent_date": _DAY, "sent_time": _HOUR}, "local", kept=True),
    Time({"seen_gmt": _ISO}, "utc", options={"columns": {"occurred_at": "seen_gmt"}}),
    Time({"UTC+1": _ISO}, "local", options={"columns": {"occurred_at": "UTC+1"}}),
    Time({"ts": _ISO}, None, kept=True, options={"columns": {"metadata": ["ts"]}}),
    Time({"date": _ISO}, None, kept=True, options={"columns": {"metadata": "Date"}}),
    Time({"edited_at": _ISO}, None, kept=True, warned=True),
    Time({"sent_at_latest": _ISO}, None, kept=True, warned=True),
    Time({"event": _ISO}, None, kept=True, warned=True),
    Time({"due_time": "week 5"}, None, kept=True, warned=True),
    Time({"due_time": "soon", "floor": "5", "%": "5"}, None, kept=True),
    Time({"ts": ""}, None, warned=True),
]
SHAPES = ("csv", "csv", "lines", "list", "observations")


def cell(dice: Dice, value: Value) -> str:
    plain = value.meant if isinstance(value.meant, str) else json.dumps(value.meant)
    return dice.choice((plain, *value.cells, *value.cells))


def render(dice: Dice, shape: str, rows: list[Json], beside: Json | None = None) -> Json:
    """A file in which row N is on line N + 1, or in JSON Lines on line N + 1 after a comment."""
    if shape == "lines":
        return jsonl([{"#": "Rows."}, *rows], dice.choice(("rows.jsonl", "rows.ndjson", "rows")))
    if shape == "csv":
        text = io.StringIO()
        names = list(dict.fromkeys(name for row in rows for name in row))
        writer = csv.DictWriter(text, names, delimiter=dice.choice(",;\t"), quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)
        return {"name": dice.choice(("rows.csv", "rows")), "text": text.getvalue()}
    listed = "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\n]"
    if shape != "list":
        listed = json.dumps({**(beside or {}), shape: "ROWS"}).replace('"ROWS"', listed)
    return {"name": dice.choice(("rows.json", "rows")), "text": listed}
