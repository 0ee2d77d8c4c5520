"""Two-phase commit. Try `topophase check examples/two_phase_commit.py:commit`."""

from attrs import evolve, frozen
from statemachine import State, StateMachine

from topophase.fsm import Many, System


@frozen
class Transaction:
    managers: tuple[str, ...]
    coordinator: str = "collecting"
    votes_sent: frozenset[int] = frozenset()
    votes_heard: frozenset[int] = frozenset()


class Manager(StateMachine):
    working = State(initial=True)
    prepared = State()
    committed = State(final=True)
    aborted = State(final=True)

    prepare = working.to(prepared)
    give_up = working.to(aborted)
    hear_commit = prepared.to(committed, cond="coordinator == 'committed'")
    hear_abort = aborted.from_(working, prepared, cond="coordinator == 'aborted'")


class Coordinator(StateMachine):
    collecting = State(initial=True)
    committed = State(final=True)
    aborted = State(final=True)

    hear_vote = collecting.to.itself(cond=lambda model, voter: voter in model.votes_sent)
    commit = collecting.to(
        committed, cond=lambda model: len(model.votes_heard) == len(model.managers)
    )
    abort = collecting.to(aborted)


def consistent(t):
    """No manager commits while another aborts."""
    return not ("committed" in t.managers and "aborted" in t.managers)


def declare(managers):
    return System(
        Transaction,
        machines={"managers": Many(Manager, managers), "coordinator": Coordinator},
        arguments={"hear_vote": {"voter": range(managers)}},
        effects={
            "prepare": lambda t, who: evolve(t, votes_sent=t.votes_sent | {who}),
            "hear_vote": lambda t, voter: evolve(t, votes_heard=t.votes_heard | {voter}),
        },
        invariants=[consistent],
    )


commit = declare(3)
