"""What the runs against the model cannot reach: crowds, a second connection, and objects as refs.

The model is too slow for a scope of hundreds. In a crowd every record comes from one observation,
so what a change to that must reach is known without it.
"""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import product
from unittest import mock

import apsw

from ....models.errors import Refused
from ....models.records import Hit, Record
from ....storage.sqlite import erasure
from ...findings import Json
from .running import Run, time
from .writes import DAY, INFERENCE, call, derive, observe, relate

_SIZES = (140, 140, 280)  # Past the round numbers at which a loop or a query might be cut short.
_WORD = "crowd7x"  # In every text that comes from the root.


def around_one_record(run: Run) -> None:
    """A change reaches every dependent, however many there are, and however far away."""
    size = run.dice.choice(_SIZES)
    run.do({"op": "batch"})
    run.do(observe("other"))
    run.do(observe("root", f"{_WORD} first"))
    version = 1
    for _ in run.dice.turns(size // 5):
        version += 1
        run.do(call("correct", "root", content=f"{_WORD} again"))
    made, quoting = _surround(run, ["root", version], size)
    run.do({"op": "commit"})

    everything: Json = {"query": _WORD, "limit": 10 * size}
    found = run.read("default", "search", **everything)
    _are(run, "availability", ["root", *made, *quoting], [hit["id"] for hit in found])
    for change in run.dice.sample(["correct", "withdraw", "end"], 2):
        run.do({"op": "batch"})
        if change == "correct":
            run.do(call(change, "root", content="right", expect={"changed": made}), "staleness")
        else:
            run.do(call(change, "root", **{"uses": "all"} if change == "withdraw" else {}))
        run.read("default", "context", "staleness", query=_WORD, hides=[_WORD])
        found = run.read("default", "search", **everything)
        # A quote stays on record when what it quotes is no longer true.
        kept = [] if change == "withdraw" else quoting
        _are(run, "staleness", kept, [hit["id"] for hit in found if hit["record"]["overtaken"]])
        _are(run, "staleness", kept, [hit["id"] for hit in found])
        run.do({"op": "rollback"})

    if run.dice.chance(0.25):
        run.do({"op": "forget_scope"})
    else:
        run.do(call("forget", "root", expect={"changed": sorted(made + quoting)}), "forget")
        run.read("default", "mentions", "forget", query=_WORD, expect=[])
    run.do({"op": "scan", "hides": [_WORD]}, "forget")
    run.tally.operations.update(["search", "context"] * 2)


def _surround(run: Run, root: list[object], size: int) -> tuple[list[str], list[str]]:
    """Returns the ids of what is made from the root, and of what quotes it, at any distance."""
    made, quoting = list[str](), list[str]()
    for number in run.dice.turns(size):
        run.do(_made_from(run, f"near{number}", [root]))
        made.append(f"near{number}")
    # Only the last of this one's many sources leads to the root.
    apart = [f"apart{number}" for number in run.dice.turns(size // 5)]
    for id in apart:
        run.do(observe(id))
    run.do(_made_from(run, "wide", [*apart, root]))
    made.append("wide")
    for number in run.dice.turns(size // 2):
        run.do(_made_from(run, f"far{number}", made[-1:]))
        made.append(f"far{number}")
    for number in run.dice.turns(size // 2):
        quoted = quoting[-1] if quoting and number > size // 4 else root
        run.do(observe(f"quote{number}", f"{_WORD} quote{number}", quotes=[quoted]))
        quoting.append(f"quote{number}")
    for id in apart:
        run.do(relate(f"to_{id}", "root", id, note=_WORD))
    return sorted(made), quoting


def _made_from(run: Run, id: str, sources: Sequence[object]) -> Json:
    if run.dice.chance(0.7):
        return derive(id, *sources, body=f"{_WORD} {id}")
    return observe(id, f"{_WORD} {id}", **INFERENCE, derived_from=sources)


def _are(run: Run, invariant: str, expected: list[str], found: list[str]) -> None:
    wrong = {"missing": sorted({*expected} - {*found}), "extra": sorted({*found} - {*expected})}
    run.require(invariant, {"missing": [], "extra": []}, wrong)


def behind_a_reader(run: Run) -> None:
    """While another connection reads the old pages, erasure is `pending`; and then it finishes."""
    with Run(run.dice, run.tally, "file") as own, mock.patch.object(erasure, "PATIENCE", 0):
        own.do(observe("root", _WORD))
        own.do(observe("other"))
        erase = run.dice.choice([call("forget", "root"), {"op": "forget_scope"}])
        with closing(apsw.Connection(str(own.target))) as reader:
            reader.execute("BEGIN; SELECT count(*) FROM records").fetchall()
            own.remarks.append("note that another connection was reading during the erasure")
            own.do(erase | {"expect": {"erasure": "pending"}}, "forget")
            if run.dice.chance(0.5):
                own.do(observe("meanwhile"))
            reader.execute("ROLLBACK")
            own.do(run.dice.choice([observe("next"), {"op": "restart"}, {"op": "records"}]))
            own.do({"op": "scan", "hides": [_WORD]}, "forget")
        run.tally.operations[erase["op"]] += 1


def naming_by_object(run: Run) -> None:
    """A record or a hit names the version that was read, which no line of a tape can do."""
    run.do(observe("root", _WORD, valid_to=time(DAY)))
    memory = run.memory()
    read = {"record": memory.get("root"), "hit": memory.search(_WORD)[0]}
    run.do(call("correct", "root", content="right"))
    calls: dict[str, Callable[[Record | Hit], object]] = {
        "correct": lambda old: memory.correct(old, "late"),
        "update": lambda old: memory.update(old, "late"),
        "end": memory.end,
        "extend": lambda old: memory.extend(old, None),
        "derive": lambda old: memory.derive("summary", "late", sources=[old], loss="all"),
        "assemble": lambda old: memory.assemble([old]),
    }
    for (op, make), (name, old) in product(calls.items(), read.items()):
        _is_refused(run, op, f"the {name} that was read before the correction", partial(make, old))

    run.do(observe("other"))
    run.do(call("assemble", "idea", members=["root", "other"]))
    idea = memory.get("idea")
    run.do(call("disperse", "idea"))
    run.do(call("assemble", "idea", members=["other"]))
    quote = partial(memory.observe, "late", source="notes", quotes=[idea])
    _is_refused(run, "observe", "a quote of 'idea' as it was before it was dispersed", quote)


def _is_refused(run: Run, op: str, given: str, make: Callable[[], object]) -> None:
    run.tally.operations[op] += 1
    with suppress(Refused):
        make()
        run.remarks.append(f"{op}, given {given}")
        run.require("staleness", "a refusal", "success")
