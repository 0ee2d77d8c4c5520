"""Fuzzes import, export, copy and the doctor, in short scenarios on new stores.

A scenario first decides what it means, such as which records a file is to hold, and then writes
the file. What it expects comes from that intention and from the manual, and never from the code in
`transfer/`. Its steps are the lines of a tape, so most failures can be replayed by `topophase run`.

`running.py` plays and checks the steps. `writes.py` makes up histories, and `spellings.py` the ways
to write a row. Each other module has the scenarios for one sort of transfer. Some draw from tables
of cases that were written by hand, as `stories.py`, `diverging.py` and `damage.py` do.
`unmodelled.py` transfers nothing: it is here because it too does without the reference model.
"""

from collections.abc import Iterator
from random import Random
from typing import cast

from attrs import evolve

from ... import shrinking
from ...findings import Finding, FoundError
from ...tally import Tally
from . import chats, damage, diverging, exports, rows, stores, stories, tapes, unmodelled
from .running import Dice, Run, Scenario, TransferFinding

__all__ = ["IN_TURN", "TransferFinding", "run", "shrink"]

# Each scenario, and how many turns it has in `IN_TURN`.
SCENARIOS = {
    exports.into_an_empty_scope: 2,
    exports.between_earlier_and_later: 2,
    exports.resting_on_the_forgotten: 2,
    diverging.in_a_known_way: 4,
    diverging.by_changing_one_record: 2,
    damage.in_one_place: 2,
    damage.from_an_earlier_release: 1,
    tapes.as_it_grows: 4,
    tapes.with_a_line_changed: 1,
    rows.again_and_again: 4,
    rows.with_a_bad_one: 1,
    chats.a_growing_log: 3,
    chats.with_one_number: 4,
    stories.some: 11,
    stores.copying: 1,
    stores.examining: 2,
    stores.with_an_unreadable_row: 1,
    stores.using_paths: 1,
    unmodelled.behind_a_reader: 1,
    unmodelled.naming_by_object: 1,
}
# Taking turns reaches the rare ones in a short run, which drawing lots would often miss.
IN_TURN = [scenario for scenario, turns in SCENARIOS.items() for _ in range(turns)]
Random(0).shuffle(IN_TURN)
_MOST_REPLAYS = 150


def run(scenario: Scenario, random: Random, tally: Tally, backend: str) -> None:
    """Play one scenario, and raise `FoundError` if anything in it goes wrong.

    Args:
        scenario: Such as one of `SCENARIOS`.
        random: Makes all of the choices.
        tally: Counts the steps that are checked.
        backend: `ram`, `file` or a postgresql:// URL.
    """
    if finding := _play(scenario, Dice(random.getrandbits(64)), tally, backend):
        raise FoundError(finding)


def shrink(finding: Finding, backend: str) -> Finding:
    """The same failure, from a scenario with fewer writes or rows.

    Args:
        finding: What `run` raised.
        backend: As for `run`.
    """
    if not isinstance(finding, TransferFinding) or finding.scenario is None:
        return finding
    scenario, replays = finding.scenario, iter(range(_MOST_REPLAYS))

    # The scenario is played anew, since a tape with lines cut out would expect the wrong results.
    def simpler(failure: TransferFinding) -> Iterator[Dice]:
        for kept, _ in zip(shrinking.with_fewer(failure.turns), replays, strict=False):
            yield Dice(failure.seed, failure.left_out | set(failure.turns).difference(kept))

    def replay(dice: Dice) -> TransferFinding | None:
        found = _play(scenario, dice, Tally.of([]), backend)
        return found if found and found.invariant == finding.invariant else None

    return shrinking.shrink(finding, simpler, replay)


def _play(scenario: Scenario, dice: Dice, tally: Tally, backend: str) -> TransferFinding | None:
    with Run(dice, tally, backend) as one:
        try:
            one.vary_thresholds()
            scenario(one)
            return None
        except FoundError as error:
            found = cast(TransferFinding, error.finding)
        except Exception as error:
            found = one.finding("no_crash", "no exception", repr(error), on_tape=False)
    return evolve(found, scenario=scenario)
