"""Delayed events and invoked work that have yet to happen, and which of them can be next.

No clock runs. Other events may arrive at any moment, so all that is known of two deadlines is how
far apart they can be. That is kept as a difference bound matrix, as for timed automata:
`bounds[i][j]` is the most by which moment `i` can be later than moment `j`, in microseconds.
Moment 0 is now, and moment `i + 1` is the deadline of `jobs[i]`.
"""

from collections.abc import Callable
from itertools import product
from math import inf
from typing import Any, NamedTuple

Bounds = tuple[tuple[float, ...], ...]

# How the name of each kind of job begins.
WAIT_FOR, TIME_OUT_IN, FINISH = "wait for ", "time out in ", "finish "


class Job(NamedTuple):
    name: str  # Of the step that does it, such as "wait for expire".
    event: str  # What a step invariant is told has happened.
    machine: Any
    data: Any  # The arguments that go with it, which are part of the state.
    run: Callable[[], object]
    send_id: str | None = None  # What cancels a delayed event.
    state: str | None = None  # The state whose exit cancels invoked work.
    on_cancel: Callable[[], object] | None = None


class Pending(NamedTuple):
    jobs: tuple[Job, ...] = ()
    bounds: Bounds = ((0,),)

    def adding(self, job: Job, milliseconds: float | None) -> "Pending":
        """Work with no delay given may take any time."""
        least = round((milliseconds or 0) * 1000)
        most = inf if milliseconds is None else least
        rows = [(*row, row[0] - least) for row in self.bounds]
        rows.append((*(bound + most for bound in self.bounds[0]), 0))
        return Pending((*self.jobs, job), tuple(rows))

    def without(self, is_gone: Callable[[Job], bool]) -> "Pending":
        kept = [0, *(moment for moment, job in enumerate(self.jobs, 1) if not is_gone(job))]
        return Pending(
            tuple(self.jobs[moment - 1] for moment in kept[1:]),
            tuple(tuple(self.bounds[i][j] for j in kept) for i in kept),
        )

    def as_time_passes(self) -> "Pending":
        """Now becomes any later moment, up to the first deadline."""
        if not self.jobs:
            return self
        rows = [list(row) for row in self.bounds]
        rows[0] = [0] * len(rows)
        return Pending(self.jobs, _tightened(rows))

    def due(self) -> dict[str, Job]:
        """Those that can be next, by the name of the step. A tie goes to the one sent first."""
        found: dict[str, Job] = {}
        for moment, job in enumerate(self.jobs, 1):
            is_behind = any(self.bounds[older][moment] <= 0 for older in range(1, moment))
            if self.bounds[0][moment] >= 0 and not is_behind:
                alike = sum(other.name == job.name for other in self.jobs[:moment])
                found[job.name if alike == 1 else f"{job.name} ({alike})"] = job
        return found

    def at_deadline_of(self, job: Job) -> "Pending":
        moment = next(moment for moment, each in enumerate(self.jobs, 1) if each is job)
        rows = [list(row) for row in self.bounds]
        rows[moment][0] = 0
        return Pending(self.jobs, _tightened(rows)).without(lambda each: each is job)


def _tightened(rows: list[list[float]]) -> Bounds:
    """Floyd-Warshall, after which equal sets of moments have equal matrices."""
    for via, i, j in product(range(len(rows)), repeat=3):
        rows[i][j] = min(rows[i][j], rows[i][via] + rows[via][j])
    return tuple(map(tuple, rows))
