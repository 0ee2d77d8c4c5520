"""On random charts, Live's search reaches exactly the states that the untouched library reaches."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import pytest
from statemachine import HistoryState, State, StateChart, StateMachine
from statemachine.exceptions import TransitionNotAllowed

from topophase.fsm import Live
from topophase.verify.live import engine
from topophase.verify.live.loading import LoadedLive
from topophase.verify.live.search import LiveSearch

SEEDS = [13, 22, 29, 34, 39, 51]  # Quick ones, which between them run every feature.
MOVES = [("a", {"fuel": 0}), ("a", {"fuel": 2}), ("b", {}), ("c", {})]
FEATURES = """compound parallel final shallow deep eventless done.state error.execution plain self
    internal targetless from-parent across-regions guard send raise_ fail sync async
    StateChart StateMachine"""


@dataclass
class Data:
    fuel: int = 0  # Whatever could loop spends it, and only `a` gives more, so every step ends.
    checksum: int = 0
    state: object = None


class PlannedError(Exception):
    pass


class Chart:
    """A random class, with a note of the features that its callbacks have seen run."""

    def __init__(self, seed, modulus=3):
        self.rng, self.modulus, self.ran = random.Random(seed), modulus, set()
        self.base = self.rng.choice([StateChart, StateChart, StateMachine])
        self.style = self.rng.choice(["sync", "sync", "async"])
        self.states, self.histories = [], []
        tops = [self.state("s0", self.rng.choice(["compound", "parallel"])), self.state("s1")]
        if self.rng.random() < 0.3:
            tops.append(self.state("s2", "final"))
        for history in self.histories:
            default = self.rng.choice(history.parent.states)
            history.to(default, on=self.callback(history.id))
        for source in (state for state in self.states if not state.final):
            for event in self.rng.sample("abc", 2 if source.is_atomic else 1):
                self.transition(source, event)
            for event in ("eventless", "error.execution"):
                if self.rng.random() < 0.2:
                    self.transition(source, event)
            if source.parallel or any(child.final for child in source.states):
                self.transition(source, "done.state")
        for event in "abc":  # The class must know each event, whatever was drawn.
            tops[1].to(tops[0], event=event, before=refuel)
        checks = ("disconnected_states", "trap_states", "final_reachability")
        body = {top.id: top for top in tops} | {f"validate_{check}": False for check in checks}
        self.cls = type(self.base)(f"Chart{seed}", (self.base,), body)

    def make(self):
        return self.cls(Data())

    def state(self, name, kind=None):
        deeper = ["compound", "parallel"][: max(0, 4 - len(name))]
        kind = kind or self.rng.choice(["atomic"] * 3 + deeper)
        kinds = {
            "compound": [None, None] + ["final"] * (self.rng.random() < 0.4),
            "parallel": ["compound", self.rng.choice(["compound", "atomic"])],
        }.get(kind, [])
        children = [self.state(f"{name}{n}", child) for n, child in enumerate(kinds)]
        depths = [depth for depth in ("shallow", "deep") if children and self.rng.random() < 0.2]
        history = [HistoryState(type=depth)._set_id(f"{name}_{depth}") for depth in depths]
        state = State(
            states=children,
            history=history,
            parallel=kind == "parallel",
            final=kind == "final",
            enter=self.callback(f"enter {name}", kind),
            exit=self.callback(f"exit {name}"),
        )._set_id(name)
        self.states.append(state)
        self.histories += history
        return state

    def transition(self, source, event):
        inside = [state for state in self.states if state.is_descendant(source)]
        near = [state for state in self.states if state.id[:2] == source.id[:2]]
        kind = self.rng.choice(["plain"] * 6 + ["self", "internal", "targetless"])
        target = {
            "plain": self.rng.choice(self.rng.choice([near, self.states + self.histories * 3])),
            "self": source,
            "internal": self.rng.choice([source, *inside]),
        }.get(kind)
        tags = [kind, event, *["from-parent"] * bool(inside)]
        if target and target.is_history:
            tags.append(target.type.value)
        if target and source.is_atomic and target.is_atomic:
            shared = next((up for up in source.ancestors() if target.is_descendant(up)), None)
            tags += ["across-regions"] * bool(shared and shared.parallel and target is not source)
        if event not in "abc":
            cond, before = has_fuel, spend
        else:
            cond, before = self.rng.choice([None, None, None, has_fuel]), refuel
        name = f"{source.id} {event}"
        source.to(
            target,
            event={"eventless": None, "done.state": f"done.state.{source.id}"}.get(event, event),
            internal=kind == "internal",
            cond=cond,
            before=before,
            on=self.callback(f"on {name}", *tags, *["guard"] * bool(cond)),
            after=self.callback(f"after {name}"),
        )

    def callback(self, name, *tags):
        effect = self.rng.choice([None] * 17 + ["send", "raise_", "fail"])
        sent, ran, modulus = self.rng.choice("bc"), self.ran, self.modulus
        tags = {*tags, self.style, self.base.__name__}

        def call(machine, model, event, state):
            ran.update(tags)
            # A shuffle keeps the checksum small, yet no later call can erase an earlier one.
            seen = f"{name} {event} {state.id} {list(machine.configuration_values)}"
            model.checksum = shuffled(seen, modulus)[model.checksum]
            if effect and model.fuel:
                ran.add(effect)
                model.fuel -= 1
                if effect == "fail":
                    raise PlannedError
                return getattr(machine, effect)(sent)
            return None

        async def call_async(machine, model, event, state):
            await asyncio.sleep(0)
            if sending := call(machine, model, event, state):
                await sending

        return call_async if self.style == "async" else call


@cache
def shuffled(text, size):
    return random.Random(text).sample(range(size), size)


def has_fuel(model):
    return model.fuel > 0


def spend(model):
    model.fuel = max(0, model.fuel - 1)


def refuel(model, fuel=None):
    model.fuel = model.fuel if fuel is None else fuel


def replay(chart, moves):
    """Where a new machine ends, in the library's own order, which can decide its next step."""
    machine = chart.make()
    machine.activate_initial_state()
    for event, inputs in moves:
        with suppress(TransitionNotAllowed, PlannedError):
            machine.send(event, **inputs)
    history = sorted((k, tuple(s.id for s in v)) for k, v in machine.history_values.items())
    data = machine.model.fuel, machine.model.checksum
    return tuple(machine.configuration_values), tuple(history), data, machine.is_terminated


def unordered(configuration, history, data, _is_terminated=None):
    def names(value):
        return (value,) if isinstance(value, str) else tuple(sorted(value))

    return names(configuration), tuple(sorted((k, names(v)) for k, v in history)), data


def library_states(chart):
    seen, paths = {replay(chart, [])}, [[]]
    for path in paths:
        for move in MOVES:
            if (end := replay(chart, [*path, move])) not in seen:
                seen.add(end)
                paths.append([*path, move])
    return {unordered(*state) for state in seen}


def differences(chart):
    """Where the search and the library disagree."""
    runner = LoadedLive(Live(chart.make, arguments={"a": {"fuel": [0, 2]}})).runner
    with runner.stage:
        search = LiveSearch(runner)
    found = set()
    for n, snapshot in enumerate(search.graph.states):
        shown = snapshot.readable()
        data = shown["model.fuel"], shown["model.checksum"]
        state = unordered(shown["configuration"], shown.get("history_values", {}).items(), data)
        found.add(state)
        moves = [(step.move.event, dict(step.move.inputs)) for step in search.steps_to(n)[1:]]
        if unordered(*replay(chart, moves)) != state:
            yield "the library ends elsewhere after", moves
    if not search.failures:  # The search does not go on past a step that it reports.
        yield from (("missed", state) for state in library_states(chart) - found)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_search_reaches_what_the_library_does(seed):
    assert list(differences(Chart(seed))) == []


def test_the_charts_run_every_feature():
    charts = list(map(Chart, SEEDS))
    for chart in charts:
        library_states(chart)
    assert set(FEATURES.split()) - {tag for chart in charts for tag in chart.ran} == set()


def test_an_engine_that_skips_eventless_transitions_is_caught(monkeypatch):
    monkeypatch.setattr(engine, "may_take", lambda machine, event: event is not None)
    assert any(differences(Chart(22)))
