"""Runs sequences on someone's store until time is up, and gives each check a verdict."""

import inspect
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from ...models.errors import InvalidInput
from ..campaign import deadline, rounds
from ..shrinking import shrink, with_fewer
from ..verdicts import Verdict
from .adapter import REQUIRED
from .run import CHECKS, Check, Failure, play, random_steps

_LENGTH = 16
# Someone else's store may mean to do what was seen, so its verdicts are put in milder words.
WORDS = {Verdict.SAMPLED: "held", Verdict.VIOLATED: "seen", Verdict.UNKNOWN: "not shown"}
NOT_APPLICABLE = "not applicable"


class StoreCheck(NamedTuple):
    """One check's verdict. `held` only says that nothing was seen in so many `tries`."""

    invariant: str
    place: str
    verdict: str
    tries: int
    steps: tuple[str, ...] = ()
    detail: str = ""


def fuzz_store(
    make: Callable[[Path], Any],
    *,
    seconds: float = 10,
    seed: int = 0,
    runs: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> list[StoreCheck]:
    """A verdict for each check, on stores that `make(folder)` gives adapters for.

    Args:
        make: Takes an empty folder, and returns an `Adapter` for a new store in it.
        seconds: How long to go on for, not counting the shrinking of what was seen.
        seed: The same seed gives the same steps.
        runs: Stop sooner, after this many sequences of steps.
        progress: Called with the number of sequences that have been run.
    """
    end = deadline(seconds)
    offered, chance = _offered(make), Random(seed)
    tried: Counter[Check] = Counter()
    shortest: dict[Check, Failure] = {}
    outcomes = rounds(lambda _: play(make, random_steps(chance, _LENGTH, offered)), end)
    for count, outcome in enumerate(outcomes, 1):
        tried += outcome.tried
        for check, failure in outcome.seen.items():
            if check not in shortest or len(failure.steps) < len(shortest[check].steps):
                shortest[check] = failure
        if progress:
            progress(count)
        if count == runs:
            break
    return [_judge(make, check, tried[check], shortest.get(check), offered) for check in CHECKS]


def _judge(
    make: Callable[[Path], Any],
    check: Check,
    tries: int,
    failure: Failure | None,
    offered: set[str],
) -> StoreCheck:
    invariant, place = check
    needs = CHECKS[check]
    if failure:
        smallest = shrink(
            failure,
            lambda each: with_fewer(each.steps),
            lambda steps: play(make, steps).seen.get(check),
        )
        story = tuple(map(str, smallest.steps))
        return StoreCheck(invariant, place, WORDS[Verdict.VIOLATED], tries, story, smallest.detail)
    if lacking := [name for name in needs if name not in offered]:
        return StoreCheck(invariant, place, NOT_APPLICABLE, 0, detail=f"no {lacking[0]}()")
    if tries:
        return StoreCheck(invariant, place, WORDS[Verdict.SAMPLED], tries)
    why = "no deleted text had been in the files" if "files" in needs else "it never arose"
    return StoreCheck(invariant, place, WORDS[Verdict.UNKNOWN], 0, detail=why)


def _offered(make: Callable[[Path], Any]) -> set[str]:
    """The optional methods that the adapter has. One that lacks a required method is an error."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            adapter = make(Path(folder))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InvalidInput(f"calling the adapter with a folder raised {cause}") from error
        if hasattr(adapter, "close"):
            adapter.close()
    if lacking := [name for name in REQUIRED if not hasattr(adapter, name)]:
        raise InvalidInput(f"the adapter has no {', '.join(lacking)}")
    if any(inspect.iscoroutinefunction(getattr(adapter, name)) for name in REQUIRED):
        raise InvalidInput("the adapter's methods must not be async; call asyncio.run inside them")
    return {name for needs in CHECKS.values() for name in needs if hasattr(adapter, name)}
