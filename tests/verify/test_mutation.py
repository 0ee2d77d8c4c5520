import pytest

from topophase import Memory, Refused
from topophase.memory import policy
from topophase.verify.core.fuzzing.differential import core_tally
from topophase.verify.core.mutation.faults import FAULTS
from topophase.verify.core.mutation.patching import rewritten
from topophase.verify.core.mutation.running import MUTANTS, hunt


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
