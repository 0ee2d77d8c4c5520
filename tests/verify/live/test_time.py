"""Delayed events, timeouts and invoked work, none of which is waited for."""

import asyncio

import pytest
from statemachine import State, StateChart
from statemachine.contrib.timeout import timeout

HOUR = 3_600_000


class Offer(StateChart):
    new = State(initial=True)
    made = State()
    taken = State()
    lapsed = State(final=True)
    make = new.to(made)
    take = made.to(taken)
    undo = taken.to(made)
    lapse = made.to(lapsed, cond="is_timer") | taken.to(lapsed, cond="is_timer")

    def is_timer(self, by=None):
        return by == "timer"

    def on_make(self):
        self.send("lapse", delay=HOUR, send_id="timer", by="timer")


def stays_taken(before, event, after):
    return not (before.taken.is_active and after.lapsed.is_active)


def test_another_event_can_come_before_a_delayed_one(check):
    assert check(Offer, stays_taken).events == ["make", "take", "wait for lapse"]


def test_a_cancelled_event_never_comes(check):
    class Cancels(Offer):
        def on_take(self):
            self.cancel_event("timer")

    assert check(Cancels, stays_taken).verdicts == ["exhausted"]


def reminders(second_is_set_by):
    class Reminders(StateChart):
        idle = State(initial=True)
        armed = State()
        rearmed = State()
        arm = idle.to(armed, on="set_late")
        rearm = armed.to(rearmed)
        ring = rearmed.to.itself() | armed.to.itself()

        def __init__(self):
            self.rung = []
            super().__init__()

        def set_late(self):
            self.send("ring", delay=10 * HOUR, which="late")

        def after_transition(self, event):
            if event == second_is_set_by:
                self.send("ring", delay=HOUR, which="soon")

        def on_ring(self, which=None):
            self.rung += [which] if which else []

    return Reminders


def test_deadlines_keep_their_order_only_where_time_forces_it(check):
    def soon_is_first(machine):
        return machine.rung != ["late", "soon"] or machine.armed.is_active

    def is_never_overtaken(before, event, after):
        return after.rung != ["late"] or not after.rearmed.is_active or before.rung == ["late"]

    assert check(reminders("arm"), soon_is_first).verdicts == ["exhausted"]
    assert check(reminders("rearm"), is_never_overtaken).events == ["arm", "rearm", "wait for ring"]


def test_delayed_events_that_pile_up_are_only_sampled(check):
    class Piles(Offer):
        def on_undo(self):
            self.on_make()

    done = check(Piles)
    assert done.verdicts == ["sampled"]
    assert "Delayed events pile up (lapse)" in done.warnings


def test_a_timeout_fires_unless_its_state_is_left(check):
    class Call(StateChart):
        ringing = State(initial=True, invoke=timeout(3600))
        talking = State(final=True)
        missed = State(final=True)
        answer = ringing.to(talking)
        done_invoke_ringing = ringing.to(missed)

    assert check(Call, lambda m: not m.missed.is_active).events == ["time out in ringing"]
    assert (check(Call).verdicts, check(Call).states) == (["exhausted"], 3)


def download():
    return "page"


def test_invoked_work_is_a_step_with_its_result(check):
    class Fetch(StateChart):
        loading = State(initial=True, invoke=download)
        ready = State(final=True)
        done_invoke_loading = loading.to(ready)

        def on_enter_ready(self, data):
            self.page = data

    assert "finish download() → " in check(Fetch, lambda m: not hasattr(m, "page")).story
    assert "Invoked work ran as one step" in check(Fetch).notes


@pytest.mark.parametrize(
    "leave",
    [
        lambda later: asyncio.create_task(later()),
        lambda later: asyncio.get_running_loop().call_later(60, str),
    ],
)
def test_a_task_or_timer_that_is_left_running_is_only_sampled(check, leave):
    class Forgets(StateChart):
        idle = State(initial=True)
        done = State(final=True)
        go = idle.to(done)

        async def on_go(self):
            async def later():
                await asyncio.sleep(3600)
                await asyncio.sleep(3600)

            leave(later)

    done = check(Forgets)
    assert done.verdicts == ["sampled"]
    assert "leaves a task or a timer running" in done.warnings


async def slow_one_ends_last():
    ended = []

    async def work(seconds):
        await asyncio.sleep(seconds)
        ended.append(seconds)

    await asyncio.gather(work(3600), work(60))
    return ended == [60, 3600]


async def slow_work_times_out():
    try:
        await asyncio.wait_for(asyncio.sleep(3600), 60)
    except TimeoutError:
        return True
    return False


async def work_in_a_thread_does_not_time_out():
    return await asyncio.wait_for(asyncio.to_thread(sum, range(100_000)), 60) > 0


@pytest.mark.parametrize(
    "timed", [slow_one_ends_last, slow_work_times_out, work_in_a_thread_does_not_time_out]
)
def test_sleeps_and_timeouts_end_in_their_real_order(check, timed):
    class Timed(StateChart):
        idle = State(initial=True)
        done = State(final=True)
        go = idle.to(done)

        async def on_go(self):
            self.is_in_order = await timed()

    done = check(Timed, lambda m: m.idle.is_active or m.is_in_order)
    assert (done.verdicts, done.warnings) == (["exhausted"], "")
