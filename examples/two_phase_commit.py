"""Two-phase commit. Try `topophase check examples/two_phase_commit.py:commit`."""

from attrs import evolve, frozen
from statemachine import State, StateMachine

from topophase.fsm import Many, System


@frozen
class Transaction:
    managers: tuple[str, ...]
    coordinator: str = "collecting"
    sent: frozenset[int] = frozenset()  # The managers that have voted yes.
    heard: frozenset[int] = frozenset()  # Those whose vote has arrived.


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

    hear_vote = collecting.to.itself(cond=lambda model, voter: voter in model.sent)
    commit = collecting.to(committed, cond=lambda model: len(model.heard) == len(model.managers))
    abort = collecting.to(aborted)


def consistent(record):
    """No manager commits while another aborts."""
    return not ("committed" in record.managers and "aborted" in record.managers)


def declare(managers):
    return System(
        Transaction,
        machines={"managers": Many(Manager, managers), "coordinator": Coordinator},
        arguments={"hear_vote": {"voter": range(managers)}},
        effects={
            "prepare": lambda record, who: evolve(record, sent=record.sent | {who}),
            "hear_vote": lambda record, voter: evolve(record, heard=record.heard | {voter}),
        },
        invariants=[consistent],
    )


commit, commit_of_eight = declare(3), declare(8)
