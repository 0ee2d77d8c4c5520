"""Runs sequences on someone's store until time is up, and gives each check a verdict."""

import inspect
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from ...models.errors import InvalidInput
from ...models.instants import duration
from ..campaign import with_fewer
from .adapter import REQUIRED
from .run import CHECKS, Check, Step, play, steps

_LENGTH = 16
HELD, SEEN, NOT_APPLICABLE, NOT_SHOWN = "held", "seen", "not applicable", "not shown"


class Verdict(NamedTuple):
    """`held` only says that nothing was seen in so many `tries`."""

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
) -> list[Verdict]:
    """A verdict for each check, on stores that `make(folder)` gives adapters for."""
    end = time.monotonic() + duration("seconds", seconds) / 1e6
    offered, chance = _offered(make), Random(seed)
    tried: Counter[Check] = Counter()
    seen: dict[Check, tuple[list[Step], str]] = {}
    number = 0
    while number == 0 or (time.monotonic() < end and number != runs):
        outcome = play(make, steps(chance, _LENGTH, offered.__contains__))
        tried += outcome.tried
        for check, found in outcome.seen.items():
            seen[check] = min(seen.get(check, found), found, key=lambda each: len(each[0]))
        number += 1
        if progress:
            progress(number)
    verdicts = []
    for check, needs in CHECKS.items():
        if check in seen:
            sequence, detail = _shortest(make, check, *seen[check])
            verdicts.append(Verdict(*check, SEEN, tried[check], (*map(str, sequence),), detail))
        elif lacking := [name for name in needs if name not in offered]:
            verdicts.append(Verdict(*check, NOT_APPLICABLE, 0, detail=f"no {lacking[0]}()"))
        elif tried[check]:
            verdicts.append(Verdict(*check, HELD, tried[check]))
        else:
            why = "no deleted text had been in the files" if "files" in needs else "it never arose"
            verdicts.append(Verdict(*check, NOT_SHOWN, 0, detail=why))
    return verdicts


def _offered(make: Callable[[Path], Any]) -> set[str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            adapter = make(Path(folder))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InvalidInput(f"calling the adapter with a folder raised {cause}") from error
        getattr(adapter, "close", bool)()
    if lacking := [name for name in REQUIRED if not hasattr(adapter, name)]:
        raise InvalidInput(f"the adapter has no {', '.join(lacking)}")
    if any(inspect.iscoroutinefunction(getattr(adapter, name)) for name in REQUIRED):
        raise InvalidInput("the adapter's methods must not be async; call asyncio.run inside them")
    return {name for needs in CHECKS.values() for name in needs if hasattr(adapter, name)}


def _shortest(
    make: Callable[[Path], Any], check: Check, sequence: list[Step], detail: str
) -> tuple[list[Step], str]:
    """No one step, and no two, can be left out."""
    while True:
        tries = (play(make, fewer).seen.get(check) for fewer in with_fewer(sequence))
        if (shorter := next(filter(None, tries), None)) is None:
            return sequence, detail
        sequence, detail = shorter
