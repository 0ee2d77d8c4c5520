"""What time it is in a scope, whose writers' clocks may differ.

An `update` ends the old fact at the writer's present. By a clock that is a second behind, that is
still to come, and the old fact would be served. So a scope's time is never earlier than its latest
audit entry, unless the clock is so far behind that it is taken to be set there on purpose.
"""

import logging
import time
from collections.abc import Callable
from datetime import datetime
from functools import cache

from ..models.instants import instant

Clock = Callable[[], int]  # Microseconds since 1970, as rows have them.
# The limit also keeps one write from a clock in the far future from expiring everything.
MAX_SKEW = 60 * 1_000_000


def system_clock() -> int:
    return time.time_ns() // 1000


def checked_clock(clock: Callable[[], datetime]) -> Clock:
    """A caller's clock, which is checked each time that it is read."""
    return lambda: instant("the clock's time", clock())


def scope_time(clock: Clock, last_audited: int | None) -> int:
    now = clock()
    if last_audited is None or last_audited <= now:
        return now
    if last_audited - now <= MAX_SKEW:
        return last_audited
    if clock is system_clock:
        _warn_once()
    return now


@cache
def _warn_once() -> None:
    logging.getLogger("topophase").warning(
        "this host's clock is over a minute behind the last write to a scope, so reads here may "
        "give a fact that has since been updated"
    )
