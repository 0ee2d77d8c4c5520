"""Tables and JSON of observations: imported, imported again, changed, and spoilt."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from ...findings import Json
from .running import Run, time
from .spellings import CONTENT, FIELDS, SHAPES, TIMES, Time, Value, cell, render
from .writes import USES, call, observe

_ORIGINS = ("speaker", "source", "observer", "material")
_UNSTATED: Json = {
    **dict.fromkeys(FIELDS),
    "kind": "observed_evidence",
    "form": "text",
    "tier": "hot",
    "consent": USES,
}
_OPTIONS: list[Json] = [{}, {}, {"source": "s"}, {"thread": "t"}, {"encoding": "cp1252"}]
_FIRST_TIME = datetime(2026, 1, 5, 9, 30, tzinfo=UTC)
_ZONE, _ZONE_AHEAD = "Europe/Paris", timedelta(hours=1)

# What spoils any row, and words that the error must have besides the row's place.
_BAD: list[tuple[Json, str]] = [
    ({"content": None}, "content is empty"),
    ({"speaker": None}, "--column speaker=NAME"),
    ({"confidence": "high"}, "confidence"),
    ({"kind": "user_self_report", "speaker": None, "source": "form"}, "speaker"),
    ({"date": "soon"}, "not a time"),
    ({"date": "2026-01-05 09:00"}, "--timezone"),
    ({"date": "01/02/2026 09:00Z"}, "--dates"),
    ({"date": "2026-01-05 13:00-14:00"}, "span"),
    ({"ts": "2026-01-05 09:00"}, "--column metadata=NAME"),
    ({"metadata": {"topic": "tea"}, "topic": "coffee"}, "both beside"),
    ({"quotes": ["missing"]}, "missing"),
    ({"quotes": [[], {}]}, "quotes"),
]


class _Row(NamedTuple):
    written: Json  # By the file's names.
    meant: Json  # By the record's.


class _File:
    """A choice of shape, columns and options, by which to write rows."""

    def __init__(self, run: Run, times: Time) -> None:
        self._dice = dice = run.dice
        self._now = time(run.seconds)
        self.shape, self.time = dice.choice(SHAPES), times
        self._is_table, self.has_ids = self.shape == "csv", dice.chance(0.8)
        chosen = [field for field in FIELDS for _ in dice.turns(1) if dice.chance(0.3)]
        self.names = {field: dice.choice(FIELDS[field][0]) for field in chosen}
        self.options = self.time.options | dice.choice(_OPTIONS)
        self._content = dice.choice((*CONTENT, "Remark"))
        if self._content == "Remark":
            self.options["columns"] = self.options.get("columns", {}) | {"content": "remark"}
        extras: list[Json] = [{}, {"Main topic": "tea"}, {"#": "1"} if self._is_table else {}]
        self._extras = dice.choice(extras)
        self._beside = dice.choice(({}, {"observer": "list", "title": "Notes"}))

        self._defaults = {name: self.options.get(name) for name in ("source", "thread")}
        if self.shape == "observations":
            self._defaults["observer"] = self._beside.get("observer")
        if not any(field in self.names for field in _ORIGINS):
            if self._is_table:
                self._defaults["source"] = self._defaults["source"] or "imported table"
            else:
                self.names["speaker"] = "speaker"

    def row(self, number: int, **values: Value) -> _Row:
        """A field that `values` leaves out has its first value, or in odd rows its last."""
        text = values.pop("content", Value(f' café, "{number}"')).meant
        written: Json = {"ID": f"row-{'abcdefgh'[number]}"} if self.has_ids else {}
        meant: Json = _UNSTATED | self._defaults | {"content": text, "occurred_at": self._now}
        meant |= {"id": written["ID"]} if self.has_ids else {}
        for field, name in self.names.items():
            value = values.get(field, FIELDS[field][1][-1 if number % 2 else 0])
            in_json = 7 if value.meant == "7" else value.meant
            written[name] = cell(self._dice, value) if self._is_table else in_json
            meant[field] = value.meant

        at = _FIRST_TIME + timedelta(days=number)
        shown = at + _ZONE_AHEAD * (self.time.zone == "local")
        unix = int(at.timestamp())
        times = {
            name: shown.strftime(how).format(unix=unix) for name, how in self.time.columns.items()
        }
        if self.time.zone:
            meant["occurred_at"] = at.isoformat()
        is_kept = self.time.kept or (not self._is_table and not self.time.zone)
        kept = {self._key(k): v for k, v in (self._extras | (times if is_kept else {})).items()}
        meant["metadata"] = kept | (meant["metadata"] or {}) or None
        return _Row({self._content: text, **written, **self._extras, **times}, meant)

    def of(self, rows: list[_Row]) -> Json:
        written = [row.written for row in rows]
        return render(self._dice, self.shape, written, self._beside) | self.options

    def report(self, first: _Row) -> Json:
        kept = [name for name in first.meant["metadata"] or () if name != "n"]
        ignored = ["title"] if self._beside and self.shape == "observations" else []
        return {"kept_as_metadata": kept, "ignored": ignored, "warned": int(self.time.warned)}

    def _key(self, name: str) -> str:
        return name.lower().replace(" ", "_") if self._is_table else name


def again_and_again(run: Run) -> None:
    run.do({"op": "settings", "timezone": _ZONE})
    for turn, times in run.dice.each_of(TIMES, 6):
        _again(run, f"scope {turn}", _File(run, times))


def _again(run: Run, scope: str, file: _File) -> None:
    rows = [file.row(number) for number in range(3)]
    report, invariant = file.report(rows[0]), "rows_arrive_as_meant"
    run.imports(scope, file.of(rows[:2]), invariant, added=2, scopes=[scope], **report)
    holds(run, scope, [row.meant for row in rows[:2]], invariant)
    if run.dice.chance(0.6):
        return

    invariant, forgets = "rows_are_imported_once", run.dice.chance(0.5)
    if not file.has_ids:
        if forgets:
            run.do(observe("x", scope=scope))
            run.do(call("forget", "x", scope=scope))
        report["warned"] += forgets
        run.imports(scope, file.of(rows), invariant, added=3, **report)
        return
    _with_one_change(run, scope, file, rows, report)
    if forgets:
        run.do(call("forget", "row-a", scope=scope))
    else:
        run.do(call("correct", "row-a", content="corrected", scope=scope))
    counts: Json = {"added": 1, "already_there": 2 - forgets, "forgotten": ["row-a"] * forgets}
    run.imports(scope, file.of(rows), invariant, **counts, **report)
    first: list[Json] = [] if forgets else [{"version": 2}, {"version": 1}]
    holds(run, scope, [*[{}] * len(first), rows[1].meant, rows[2].meant], invariant)


def _with_one_change(run: Run, scope: str, file: _File, rows: list[_Row], report: Json) -> None:
    field = run.dice.choice(["content", *(name for name in file.names if len(FIELDS[name][1]) > 1)])
    value = Value("edited") if field == "content" else FIELDS[field][1][0]
    changed = file.of([rows[0], file.row(1, **{field: value})])
    if field == "metadata" and "speaker" in file.names and file.time.zone:
        run.imports(scope, changed, "used_id_is_refused", already_there=2, warned=1)
    else:
        run.refuses(scope, changed, "used_id_is_refused", _place(changed, 2), field)


def with_a_bad_one(run: Run) -> None:
    for _, (spoilt, words) in run.dice.each_of(_BAD, len(_BAD)):
        shape = run.dice.choice(SHAPES)
        rows: list[Json] = [{"content": f"row {n}", "speaker": "ann"} for n in range(3)]
        index = run.dice.randrange(len(rows))
        for name, value in spoilt.items():
            is_cell = shape == "csv" and value is not None
            rows[index][name] = cell(run.dice, Value(value)) if is_cell else value
        file = render(run.dice, shape, rows)
        run.refuses("default", file, "bad_row_is_refused", _place(file, index + 1), words)


def holds(run: Run, scope: str, records: list[Json], invariant: str) -> None:
    """These are all the versions with text in the scope, oldest first."""
    stored: list[Any] = run.do({"op": "disclose", "scope": scope, "expect": records}, invariant)
    for wanted, record in zip(records, stored, strict=True):
        # A tape cannot say that an object has no other keys.
        run.require(invariant, wanted.get("metadata", record["metadata"]), record["metadata"])


def _place(file: Json, row: int) -> str:
    return f"{file['name']}:{row + 1}"
