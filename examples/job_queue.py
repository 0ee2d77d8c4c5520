"""A job under a lease. Try `topophase check examples/job_queue.py:queue`, and then `:fenced`."""

from attrs import evolve, frozen
from statemachine import State, StateMachine

from topophase.fsm import Many, System


@frozen
class Job:
    workers: tuple[str, ...]
    tokens: tuple[int, ...] = (0, 0, 0)  # Each claim gets a higher one.
    is_leased: bool = False
    results: int = 0


class Worker(StateMachine):
    idle = State(initial=True)
    working = State()
    gone = State(final=True)

    claim = idle.to(working, unless=["is_leased", "results"])
    write = working.to(gone, cond="may_write")
    leave = gone.from_(idle, working)

    def may_write(self):
        """Someone holds the lease."""
        return self.model.is_leased


class FencedWorker(Worker):
    def may_write(self, who):
        """No one has claimed the job since this worker did."""
        return self.model.tokens[who] == max(self.model.tokens)


def claim(job, who):
    tokens = (*job.tokens[:who], max(job.tokens) + 1, *job.tokens[who + 1 :])
    return evolve(job, tokens=tokens, is_leased=True)


def declare(worker):
    return System(
        Job,
        machines={"workers": Many(worker, 3)},
        guards={"expire": lambda job: job.is_leased},
        effects={
            "claim": claim,
            "write": lambda job: evolve(job, results=job.results + 1),
            "expire": lambda job: evolve(job, is_leased=False),
        },
        invariants=[lambda job: job.results <= 1],
        reachable=[lambda job: job.results == 1],
    )


queue, fenced = declare(Worker), declare(FencedWorker)
