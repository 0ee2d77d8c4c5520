import io
import json
from random import Random

import pytest

from topophase import InvalidInput, Memory, import_file
from topophase.memory import refs
from topophase.storage.sqlite import erasure
from topophase.storage.sqlite.transaction import SQLiteTransaction
from topophase.tapes.lines import parse_line, read_tape
from topophase.transfer import columns, copying, doctor, import_export
from topophase.transfer.tape_progress import TapeProgress
from topophase.verify.core import transfers
from topophase.verify.core.mutation.patching import rewritten
from topophase.verify.core.player import Player
from topophase.verify.core.transfers import exports, rows, stores, stories, tapes, unmodelled
from topophase.verify.core.transfers.running import Dice, Run, jsonl, time
from topophase.verify.core.transfers.writes import DAY, call, observe, relate
from topophase.verify.findings import FoundError
from topophase.verify.tally import Tally


def hunt(scenario, seeds, backend="ram"):
    """The first finding, if there is one, and what was counted."""
    tally = Tally.of([])
    for seed in range(seeds):
        try:
            transfers.run(scenario, Random(seed), tally, backend)
        except FoundError as error:
            return error.finding, tally
    return None, tally


def holds(finding):
    with Player() as player:
        lines = read_tape(io.BytesIO(finding.tape_text().encode()), "tape")
        return not any(player.play(line).mismatch for line in lines)


@pytest.mark.parametrize("scenario", transfers.SCENARIOS, ids=lambda each: each.__name__)
@pytest.mark.parametrize(("backend", "seeds"), [("ram", 3), ("file", 2)])
def test_each_scenario_holds_and_checks_something(scenario, backend, seeds):
    finding, tally = hunt(scenario, seeds, backend)
    assert finding is None, finding.story()
    assert tally.steps > 0


def test_every_story_holds():
    with Run(Dice(0), Tally.of([]), "ram") as run:
        for number, story in enumerate(stories.STORIES):
            for line in story:
                run.do({**line, "scope": f"story {number}"})


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [
        (
            exports.resting_on_the_forgotten,
            (import_export._repeats_forgotten, "any(", "0 and any("),
        ),
        (rows.again_and_again, (columns._from_cell, "return cell", "return cell.strip()")),
        (tapes.as_it_grows, (TapeProgress._has_correction, "return True", "return False")),
    ],
)
def test_a_fault_gives_a_shorter_tape_that_holds_once_it_is_mended(monkeypatch, scenario, fault):
    monkeypatch.setattr(transfers, "_MOST_REPLAYS", 25)
    with rewritten(*fault):
        found, _ = hunt(scenario, 30)
        small = transfers.shrink(found, "ram")
        assert not holds(small)
    assert holds(small)
    assert len(small.tape_text()) < len(found.tape_text())
    assert any(line.startswith("     | ") for line in small.story())


@pytest.mark.parametrize(
    ("scenario", "fault", "invariant"),
    [
        (stores.copying, (copying._copy_scope, "new.log(entry)", "pass"), "copy_reads_the_same"),
        (stores.examining, (doctor._of_record, "found != wanted", "0"), "doctor_finds_the_damage"),
        (stores.examining, (doctor.size, "total = 0", "total = None"), "no_crash"),
    ],
)
def test_a_fault_that_no_tape_can_show_has_only_a_story(scenario, fault, invariant):
    with rewritten(*fault):
        found, _ = hunt(scenario, 5)
    assert (found.invariant, found.tape) == (invariant, ())
    assert found.events()


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [
        (
            unmodelled.around_one_record,
            (SQLiteTransaction._referrers, "BY key", "BY key LIMIT 99"),
        ),
        (unmodelled.behind_a_reader, (erasure.empty_log, "if not is_busy", "if True")),
        (unmodelled.naming_by_object, (refs.version_read, "Observation | Hit", "Observation")),
    ],
    ids=["crowd", "reader", "object"],
)
def test_what_the_model_cannot_reach_holds_and_fails_on_a_fault(scenario, fault):
    assert hunt(scenario, 1)[0] is None
    with rewritten(*fault):
        assert hunt(scenario, 1)[0] is not None


@pytest.mark.parametrize("keys", [{"text": 7}, {"name": 7}, {"encoding": "none"}, {"columns": 7}])
def test_a_malformed_import_line_is_an_error_and_no_result(keys):
    with Player() as player, pytest.raises(InvalidInput):
        player.play(parse_line({"op": "import", "text": "text\nhello\n", **keys}))


# The rest is what the fuzzer found. So are some of the stories.


def test_a_relation_between_two_tombstones_is_counted_once():
    with Run(Dice(0), Tally.of([]), "ram") as run:
        for line in (observe("a"), observe("b", quotes=["a"]), relate("r", "a", "b", note="why")):
            run.do({**line, "scope": "there"})
        run.do(observe("a"))
        run.do(call("forget", "a"))
        run.imports("default", run.export("there"), "counts", added=0, forgotten=["a", "b", "r"])


def test_a_later_move_hides_neither_an_exports_end_nor_its_extension():
    with Run(Dice(0), Tally.of([]), "ram") as run:
        for scope in ("default", "ended", "extended"):
            run.do(observe("a", valid_to=time(DAY), scope=scope))
        run.wait(1)
        run.do(call("end", "a", at=time(9), scope="ended"))
        run.do(call("extend", "a", until=None, scope="extended"))
        run.wait(1)
        run.do(call("move", "a", tier="warm"))
        run.refuses("default", run.export("ended"), "end", "a later end for 'a'")
        run.imports("default", run.export("extended"), "extension", already_there=1, warned=1)


def test_a_forget_that_is_rolled_back_is_not_reported_as_an_erasure():
    memory = Memory()
    memory.observe("Still here", id="a", source="form")
    tape = jsonl([{"op": "batch"}, call("forget", "a"), {"op": "rollback"}])["text"]
    report = import_file(memory, io.BytesIO(tape.encode()))
    assert (report.erased, report.scopes, memory.get("a").text) == ([], [], "Still here")


def test_an_import_line_that_is_refused_fails_unless_it_expects_that():
    line = {"op": "import", "name": "rows.csv", "text": 'id,content\n"a'}
    with Player() as player:
        assert player.play(parse_line(line)).mismatch.expected == "success"
        assert player.play(parse_line(line | {"expect": {"imported": False}})).mismatch is None


def test_importing_a_tape_does_not_pass_over_its_import_line():
    tape = json.dumps({"op": "import", "text": "content,source\nhello,form\n"})
    with Memory() as memory, pytest.raises(InvalidInput, match="topophase run"):
        import_file(memory, io.BytesIO(tape.encode()))
