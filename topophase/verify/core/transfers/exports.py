"""Exports of made-up histories, imported into an empty scope, a later one and an earlier one."""

import json

from ...findings import Json
from .running import Run, time
from .writes import ANY, MAKING, OF_CANDIDATES, OF_OBSERVATIONS, Writer, call

_SKEW = 60  # Seconds by which the exporter's clock may be ahead.
_FROM_LINKS = ("id", "overtaken", "successor", "phase")  # An import works these out again.
_NO_REASON_TO_REFUSE = ("tier", "touched_at", "text", "withheld")


def into_an_empty_scope(run: Run) -> None:
    """The copy has the same records, can be searched, and gains nothing the second time."""
    invariant, has_embedder = "export_arrives_whole", run.dice.chance(0.3)
    if has_embedder:
        run.do({"op": "embedder"})
    Writer(run).write(["there"], 16)
    file, lines, records = run.export("there"), run.memory("there").export(), latest(run, "there")
    run.require(invariant, lines, [json.loads(line) for line in file["text"].splitlines()])

    behind = run.dice.choice((0, 5, _SKEW, _SKEW + 1, 2 * _SKEW))
    run.wait(-behind)
    run.imports("here", file, invariant, added=len(records), warned=int(not records))
    written = [row[name] for row in records.values() for name in ("recorded_at", "touched_at")]
    now = max(each for each in [time(run.seconds), *written] if each <= time(run.seconds + _SKEW))
    if audit := run.read("here", "audit"):
        last = {"op": "import", "at": now}
        run.read("here", "audit", "time_catches_up", expect=[{}] * (len(audit) - 1) + [last])
    run.require(invariant, sorted(records), sorted(id for each in audit for id in each["ids"]))
    run.wait(behind)

    if has_embedder:
        run.read("here", "backlog", invariant, expect={"missing": 0})
    run.read("here", "export", invariant, expect=lines)
    linked = [{k: r[k] for k in _FROM_LINKS if k in r} for r in run.read("there", "records")]
    run.read("here", "records", invariant, expect=linked)
    search: Json = {"query": "note", "limit": 100}
    shared = [hit for hit in run.read("there", "search", **search) if records[hit["id"]]["text"]]
    run.read("here", "search", invariant, **search, expect=[{}] * len(shared))
    run.is_sound()
    _adds_nothing(run, "here", file, records, "importing_twice_adds_nothing")


def between_earlier_and_later(run: Run) -> None:
    """An older export brings nothing back, and a newer one is refused if it takes anything back."""
    writer = Writer(run)
    writer.write(["earlier", "later"], 11)
    older, old = run.export("earlier"), latest(run, "earlier")
    writer.write(["later"], 3, MAKING)
    writer.write(["later"], run.dice.choice((1, 2, 8)), (*OF_CANDIDATES, *OF_OBSERVATIONS))
    newer, new = run.export("later"), latest(run, "later")
    _adds_nothing(run, "later", older, old, "older_export_brings_nothing_back")

    if any(_takes_back(row, new[id]) for id, row in old.items()):
        run.refuses("earlier", newer, "export_that_knows_more_is_refused", "export.jsonl")
    elif new and all(_standing(row) == _standing(new[id]) for id, row in old.items()):
        kept, gone = latest(run, "earlier"), forgotten(old)
        counts: Json = {"added": len(new) - len(old), "already_there": len(old) - len(gone)}
        run.imports("earlier", newer, "newer_export_only_adds", forgotten=gone, **counts)
        _holds(run, "earlier", new | kept, "newer_export_only_adds")
        run.is_sound()


def resting_on_the_forgotten(run: Run) -> None:
    """To forget and then import must leave what to import and then forget would."""
    invariant, writer = "what_repeats_the_forgotten_is_a_tombstone", Writer(run)
    writer.write(["here", "there"], 7, run.dice.choice((ANY, MAKING)))
    old = latest(run, "here")
    writer.write(["there"], 7, (*MAKING, "relate"))
    file, sent = run.export("there"), latest(run, "there")
    for id in run.dice.some(list(old), 2):
        run.do(call("forget", id, scope="here"))
        run.do(call("forget", id, scope="there"))
    wanted = latest(run, "there")
    for id, row in wanted.items():
        if id not in old and row["type"] == "relation" and sent[id]["text"] and not row["text"]:
            row["erased"] = True  # Its note was about something that is forgotten here.
    gone = forgotten(wanted)
    there, added = len(old.keys() - gone), len(wanted.keys() - old.keys() - set(gone))
    run.imports(
        "here",
        file,
        invariant,
        added=added,
        already_there=there,
        forgotten=gone,
        warned=int(not sent),
    )
    _holds(run, "here", wanted, invariant)
    run.is_sound()


def latest(run: Run, scope: str) -> dict[str, Json]:
    """The line that an export has for the latest version of each record."""
    lines = run.memory(scope).export()[1:-1]
    return {line["id"]: line for line in lines if not line.get("earlier")}


def _adds_nothing(run: Run, scope: str, file: Json, sent: dict[str, Json], invariant: str) -> None:
    """For the export of a scope as it was at some time, which had the records `sent`."""
    before, now = run.memory(scope).export(), latest(run, scope)
    gone = forgotten({id: now[id] for id in sent})
    # A candidate that has been dispersed looks as if the export had taken it further.
    dispersed = [id for id in sent if _linked(sent[id], "member") - _linked(now[id], "member")]
    warned = sum(id not in gone and not now[id].get("stated") for id in dispersed) + (not sent)
    there = len(sent) - len(gone)
    run.imports(scope, file, invariant, already_there=there, forgotten=gone, warned=warned)
    run.read(scope, "export", invariant, expect=before)


def _holds(run: Run, scope: str, records: dict[str, Json], invariant: str) -> None:
    order = [line for line in run.memory(scope).export() if "id" in line]
    lines = [{} if line.get("earlier") else records.get(line["id"]) for line in order]
    run.read(scope, "export", invariant, expect=[{}, *lines, {"records": len(records)}])


def _takes_back(old: Json, new: Json) -> bool:
    """Whether it was corrected, ended, withdrawn, rejected, forgotten or reopened in between."""
    if forgotten({"": old}):
        return False
    if any(old.get(name) != new.get(name) for name in ("version", "status", "erased")):
        return True
    if old["type"] == "observation":
        has_ended = new.get("valid_to", "never") < old.get("valid_to", "never")
        return bool(has_ended or new["consent"] != old["consent"])
    was_stated, is_stated = (row.get("phase") == "crystallized" for row in (old, new))
    return was_stated and not is_stated


def _standing(row: Json) -> Json:
    return {name: value for name, value in row.items() if name not in _NO_REASON_TO_REFUSE}


def forgotten(records: dict[str, Json]) -> list[str]:
    return sorted(id for id, r in records.items() if r["status"] == "forgotten" or r.get("erased"))


def _linked(row: Json, role: str) -> set[str]:
    return {link[1] for link in row.get("links", ()) if link[0] == role}
