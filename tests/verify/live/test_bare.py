"""A class with no declaration: its structure, with every guard free."""

from statemachine import HistoryState, State, StateChart, StateMachine

from topophase.verify.live.loading import LoadedLive
from topophase.verify.review.live_spec import live_spec


def test_none_of_its_methods_runs(check_bare):
    ran = []

    class Door(StateChart):
        shut = State(initial=True, enter=lambda: ran.append("enter"))
        ajar = State(final=True, invoke=lambda: ran.append("invoke"))
        push = shut.to(ajar, cond=["has_key", lambda: ran.append("cond")], validators="validate")
        listeners = [lambda: ran.append("listener")]  # noqa: RUF012

        def __init__(self, needed):
            ran.append("init")

        def send(self, *_, **__):
            ran.append("send")

        has_key = property(lambda self: ran.append("property"))

        def validate(self):
            ran.append("validate")

    ran.clear()  # The library reads a property when the class is declared.
    done = check_bare(Door)
    live_spec(LoadedLive(Door))
    assert (ran, done.states, done.warnings) == ([], 2, "")
    assert "Structure only" in done.notes


def test_a_transition_that_no_answers_can_reach_is_warned_of(check_bare):
    class Claim(StateMachine):
        draft = State(initial=True)
        approved = State(final=True)
        waiting = State(final=True)
        audited = State(final=True)
        submit = (
            draft.to(approved, cond="is_small")
            | draft.to(waiting, cond="not is_small or is_odd")
            | draft.to(audited, cond="is_odd")
        )

    smells = check_bare(Claim).result.smells
    assert smells["unreachable_transitions"] == ["Claim: draft -submit-> audited"]


def test_regions_that_wait_for_each_other_are_a_dead_end(check_bare):
    class Launch(StateChart):
        validate_trap_states = False

        class preparing(State.Parallel):
            class fuel(State.Compound):
                empty = State(initial=True)
                full = State(final=True)
                fill = empty.to(full)

            class crew(State.Compound):
                outside = State(initial=True)
                lost = State()
                aboard = State(final=True)
                board = outside.to(aboard)
                wander = outside.to(lost)

        flying = State(final=True)
        done_state_preparing = preparing.to(flying)

    (dead_end,) = check_bare(Launch).result.smells["dead_ends"]
    assert "'lost'" in dead_end


def test_history_and_loops_with_no_event_come_to_an_end(check_bare):
    class Retry(StateChart):
        class working(State.Compound):
            trying = State(initial=True)
            failed = State()
            last = HistoryState()
            trying.to(failed, cond="has_failed")
            failed.to(trying, cond="may_retry")

        paused = State()
        pause = working.to(paused)
        resume = paused.to(working.last)

    done = check_bare(Retry)
    assert (done.failure, done.warnings, done.result.is_complete) == (None, "", True)
