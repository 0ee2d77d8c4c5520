"""A step and `Live` against python-statemachine, and the time to import."""

import subprocess
import sys
from statistics import median

import attrs
from statemachine import State, StateChart, StateMachine
from timing import growth, in_turns, rate

from topophase.fsm import Live, System
from topophase.verify.live.loading import LoadedLive
from topophase.verify.live.search import LiveSearch


class Door(StateMachine):
    shut = State(initial=True)
    ajar = State()
    push = shut.to(ajar, cond="has_key") | ajar.to(shut, cond="has_key")

    def has_key(self):
        """There is a key."""
        return self.model.keys > 0


@attrs.frozen
class House:
    keys: int = 1
    state: str = "shut"


def step():
    system, running = (
        System(House, machines={"state": Door}),
        Door(type("Model", (), {"keys": 1})()),
    )
    records = [system.new(), system.step(system.new(), "push")] * 10_000
    calls = {
        "ours": lambda record: system.step(record, "push"),
        "send": lambda _: running.send("push"),
    }
    times = in_turns(calls, records)
    rate("One guarded step", "python-statemachine's `send`", times["ours"], times["send"], 30)


class Player(StateChart):
    class on(State.Parallel):
        class playback(State.Compound):
            stopped = State(initial=True)
            playing = State()
            play = stopped.to(playing)
            stop = playing.to(stopped)

        class sound(State.Compound):
            audible = State(initial=True)
            muted = State()
            mute = audible.to(muted)
            unmute = muted.to(audible)
            louder = audible.to.itself(cond="volume < 300")

    def __init__(self):
        self.volume = 0
        super().__init__()

    def on_louder(self):
        self.volume += 1


def live():
    """Five events on two regions. On each side, half of the steps have no transition."""
    runner = LoadedLive(Live(Player, invariants=[lambda machine: machine.volume >= 0])).runner

    def search(_):
        with runner.stage:
            return sum(map(len, LiveSearch(runner).graph.outcomes))

    events = ["stop", "play", "unmute", "louder", "mute"]
    events += ["play", "mute", "louder", "stop", "unmute"]

    def send(_):
        for machine in (Player() for _ in range(2)):
            for event in events * 300:
                machine.send(event)

    steps = search(None)
    times = in_turns({"ours": search, "send": send}, [None] * 7, 7)
    rate("A step of a `Live` search", "`send` alone", times["ours"] / steps, times["send"] / 6000)


def imports():
    def timed(statement):
        program = f"from time import time; t = time(); {statement}; print(time() - t)"
        return float(subprocess.check_output([sys.executable, "-c", program]))

    ours = ["import topophase", "from topophase import Memory"]
    rounds = [[*map(timed, [*ours, "import langgraph.store.sqlite"])] for _ in range(7)]
    *times, theirs = map(median, zip(*rounds, strict=True))
    for statement, time in zip(ours, times, strict=True):
        growth(f"`{statement}`", "Importing LangGraph's SqliteStore", time, theirs, 0.5)


if __name__ == "__main__":
    step()
    live()
    imports()
