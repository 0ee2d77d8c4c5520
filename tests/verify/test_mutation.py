import ast

import pytest

from topophase import Memory, Refused
from topophase.memory import policy
from topophase.models.rows import is_late
from topophase.transfer import times
from topophase.verify.core.areas import AREAS, files_of
from topophase.verify.core.fuzzing.differential import core_tally
from topophase.verify.core.fuzzing.target import MemoryTarget
from topophase.verify.core.mutation.edits import edits
from topophase.verify.core.mutation.faults import FAULTS
from topophase.verify.core.mutation.generated import generated, sample
from topophase.verify.core.mutation.patching import rewritten
from topophase.verify.core.mutation.running import MUTANTS, hunt


def test_a_cached_answer_neither_hides_a_mutant_nor_outlives_it():
    (name,) = [each for each in generated() if "→ set(events) <= set(_EVENT_WORDS)" in each]
    right = times._rank("created")
    with generated()[name].plant():
        assert times._rank("created") != right
    assert times._rank("created") == right


def test_every_mutant_still_fits_the_code_and_comes_out_again():
    for mutant in MUTANTS.values():
        with mutant.plant():
            pass
    with Memory() as memory, pytest.raises(Refused, match="has_origin"):
        memory.observe("from nowhere")
    assert len(FAULTS) >= 25


def test_every_guard_is_dropped_and_negated():
    planted = {tuple(name.split()[:2]) for name in MUTANTS}
    assert {
        (verb, guard) for verb in ("drop", "negate") for guard in core_tally().guards
    } <= planted


def test_an_edit_that_no_longer_fits_is_an_error():
    with pytest.raises(LookupError, match="0 times"), rewritten(policy.access, "absent", ""):
        pass


def test_a_checker_that_finds_nothing_reports_a_survivor():
    assert hunt("rejection misses a twin", ["fuzz"], seconds=0).checker is None
    assert hunt("forget skips old versions", seconds=0).checker == "search"


def test_a_failure_that_comes_without_the_mutant_too_is_no_catch(monkeypatch):
    monkeypatch.setattr(MemoryTarget, "shrink", lambda self, finding: finding)
    with MUTANTS["a correction reaches no dependent"].plant():
        catch = hunt("rejection misses a twin", ["fuzz"])
    assert (catch.checker, catch.error) == (None, "the fuzzer fails without the mutant too")


def test_the_seed_alone_decides_a_sample():
    assert sample(50, 1) == sample(50, 1) != sample(50, 2)
    assert {generated()[name].area for name in sample(200, 1)} == set(AREAS)


def test_every_file_in_the_areas_has_mutants_that_can_be_planted():
    by_file = {each.file: each for each in generated().values()}
    files = {file for area in AREAS for file in files_of(area) if "__init__" not in file}
    assert by_file.keys() == files
    for mutant in [*by_file.values(), *map(generated().get, sample(150, 0))]:
        with mutant.plant():
            pass


def test_the_edits_leave_messages_and_first_assignments_alone():
    [function] = ast.parse(
        "def f(a, b):\n"
        "    c = a < 1\n"
        "    for each in b:\n"
        "        c = not each\n"
        "    raise E(f'{a + 1}', 2)"
    ).body
    made = {(ast.unparse(old), new and ast.unparse(new)) for old, new in edits(function)}
    assert made == {
        *(("a < 1", "a <= 1"), ("1", "2"), ("b", "[*b][:2]"), ("not each", "each")),
        *(("c = not each", None), ("raise E(f'{a + 1}', 2)", None)),
    }


def test_a_generated_mutant_changes_the_engine_until_it_is_taken_out():
    [name] = sample(9, 0, only="now >= valid_to → now > valid_to")
    with generated()[name].plant():
        assert not is_late(1, 1)
    assert is_late(1, 1)


def test_a_survivor_says_whether_its_code_ran():
    [unreached] = sample(9, 0, only="isinstance(memory, Memory) → False")
    assert hunt(unreached, ["fuzz"], seconds=0).has_run is False  # The first run has no ledger.
    [harmless, *_] = sample(999, 0, only="row.links != (before.links if before else ()) → True")
    catch = hunt(harmless, ["fuzz"], seconds=0)
    assert (catch.checker, catch.has_run) == (None, True)
