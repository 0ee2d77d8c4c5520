"""The search against musil and against the plain search, its memory, and the time for a proof."""

import dataclasses
import os
import runpy
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import attrs
from statemachine import State, StateMachine
from timing import in_turns, rate, say

from topophase.fsm import System
from topophase.verify.systems.search import Search

try:
    import musil
except ImportError:  # It needs Python 3.12.
    musil = None

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMIT = runpy.run_path(str(EXAMPLES / "two_phase_commit.py"))
COUNTERS, TOP = "abcd", 14
MANAGERS = 6
COMMIT_STATES = 6**MANAGERS + 4**MANAGERS + 2**MANAGERS


def record(**defaults):
    fields = {name: attrs.field(default=value) for name, value in defaults.items()}
    return attrs.make_class("Record", fields, frozen=True, slots=True)


def their_record(**defaults):
    fields = [(name, object, value) for name, value in defaults.items()]
    return dataclasses.make_dataclass("Record", fields, frozen=True, slots=True)


def searched(system, plain=False):
    return len(Search(system._declared, plain=plain).graph)


def compare(work, against, states, ours, theirs, at_least, rounds=5):
    def counted(search, _):
        assert search() == states

    calls = {"ours": partial(counted, ours), "theirs": partial(counted, theirs)}
    times = in_turns(calls, [None] * rounds, rounds)
    rate(work, against, times["ours"] / states, times["theirs"] / states, at_least)


def by_musil(start, actions, invariant):
    model = musil.Model(
        init=start, actions=actions, invariants={"holds": invariant}, terminal=lambda _: True
    )
    return lambda: musil.check(model).states_explored


# Four counters. Each side has its own kind of frozen record, and the same rules.


class Counting(StateMachine):
    on = State(initial=True)
    bump_a = on.to.itself(cond=lambda model: model.a < TOP)
    bump_b = on.to.itself(cond=lambda model: model.b < TOP)
    bump_c = on.to.itself(cond=lambda model: model.c < TOP)
    bump_d = on.to.itself(cond=lambda model: model.d < TOP)


def is_bounded(state):
    """No counter passes the top."""
    return max(state.a, state.b, state.c, state.d) <= TOP


def bump(replace, name):
    return lambda state: replace(state, **{name: getattr(state, name) + 1})


def counters():
    zeros = dict.fromkeys(COUNTERS, 0)
    system = System(
        record(**zeros, state="on"),
        machines={"state": Counting},
        effects={f"bump_{name}": bump(attrs.evolve, name) for name in COUNTERS},
        invariants=[is_bounded],
    )
    actions = [
        musil.Action(n, lambda state, n=n: getattr(state, n) < TOP, bump(dataclasses.replace, n))
        for n in COUNTERS
    ]
    theirs = by_musil(their_record(**zeros)(), actions, is_bounded)
    states = (TOP + 1) ** len(COUNTERS)
    compare("Search of four counters", "musil", states, partial(searched, system), theirs, 2)


# Two-phase commit: for musil, and declared in two more ways than the example's.

SHARED = {"coordinator": "collecting", "sent": frozenset(), "heard": frozenset()}
WORKING = ("working",) * MANAGERS
# For each event of a manager: its sources, its target, and what the coordinator must have decided.
STEPS = {
    "prepare": (["working"], "prepared", None),
    "give_up": (["working"], "aborted", None),
    "hear_commit": (["prepared"], "committed", "committed"),
    "hear_abort": (["working", "prepared"], "aborted", "aborted"),
}


def may_move(event, who):
    sources, _, decided = STEPS[event]
    if decided:
        return lambda state: state.coordinator == decided and state.managers[who] in sources
    return lambda state: state.managers[who] in sources


def moved(replace, event, who):
    def move(state):
        managers = (*state.managers[:who], STEPS[event][1], *state.managers[who + 1 :])
        if event == "prepare":
            return replace(state, managers=managers, sent=state.sent | {who})
        return replace(state, managers=managers)

    return move


def commit_for_musil():
    replace, each = dataclasses.replace, range(MANAGERS)
    actions = [
        musil.Action(f"{event} {who}", may_move(event, who), moved(replace, event, who))
        for event in STEPS
        for who in each
    ]
    actions += [
        musil.Action(
            f"hear_vote {who}",
            lambda state, who=who: state.coordinator == "collecting" and who in state.sent,
            lambda state, who=who: replace(state, heard=state.heard | {who}),
        )
        for who in each
    ]
    for decision, votes in {"committed": MANAGERS, "aborted": 0}.items():
        actions.append(
            musil.Action(
                decision,
                lambda s, votes=votes: s.coordinator == "collecting" and len(s.heard) >= votes,
                partial(replace, coordinator=decision),
            )
        )
    return by_musil(their_record(managers=WORKING, **SHARED)(), actions, COMMIT["consistent"])


class Coordinator(StateMachine):
    collecting = State(initial=True)
    committed = State(final=True)
    aborted = State(final=True)

    hear_vote = collecting.to.itself(cond=lambda model, voter: voter in model.sent)
    commit = collecting.to(committed, cond=lambda model: len(model.heard) == MANAGERS)
    abort = collecting.to(aborted)


def declared(kind, machines, effects, invariant, guards=None):
    def hear_vote(state, voter):
        return attrs.evolve(state, heard=state.heard | {voter})

    return System(
        kind,
        machines={**machines, "coordinator": Coordinator},
        arguments={"hear_vote": {"voter": range(MANAGERS)}},
        effects={**effects, "hear_vote": hear_vote},
        guards=guards,
        invariants=[invariant],
    )


def with_a_class_each():
    machines, effects = {}, {}
    for who in range(MANAGERS):
        members = {"working": State(initial=True), "prepared": State()}
        members |= {"committed": State(final=True), "aborted": State(final=True)}
        for event, (sources, target, decided) in STEPS.items():
            guard = f"coordinator == {decided!r}" if decided else None
            members[f"{event}_{who}"] = members[target].from_(
                *map(members.get, sources), cond=guard
            )
        machines[f"manager_{who}"] = type(StateMachine)("Manager", (StateMachine,), members)
        effects[f"prepare_{who}"] = lambda r, who=who: attrs.evolve(r, sent=r.sent | {who})

    def consistent(state):
        return not {"committed", "aborted"} <= {getattr(state, name) for name in machines}

    kind = record(**dict.fromkeys(machines, "working"), **SHARED)
    return declared(kind, machines, effects, consistent)


def with_a_tuple_of_data():
    moves = {f"{event}_{who}": (event, who) for event in STEPS for who in range(MANAGERS)}
    return declared(
        record(managers=WORKING, **SHARED),
        {},
        {name: moved(attrs.evolve, *move) for name, move in moves.items()},
        COMMIT["consistent"],
        {name: may_move(*move) for name, move in moves.items()},
    )


def commit():
    ours = partial(searched, COMMIT["declare"](MANAGERS))
    compare("Search of two-phase commit", "musil", COMMIT_STATES, ours, commit_for_musil(), 2)


def commit_in_three_ways():
    for work, system in {
        "Two-phase commit with `Many`": COMMIT["declare"](MANAGERS),
        "With a class for each manager": with_a_class_each(),
        "With the managers as a tuple of data": with_a_tuple_of_data(),
    }.items():
        ours, plain = partial(searched, system), partial(searched, system, plain=True)
        compare(work, "The plain search", COMMIT_STATES, ours, plain, 10, rounds=3)


def checked(*arguments):
    """The seconds that the command takes, and the most memory that it uses, in MiB."""
    command, started = [sys.executable, "-m", "topophase", "check", *arguments], time.monotonic()
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(run.pid, 0)
    run.returncode = status
    assert status == 0
    return time.monotonic() - started, usage.ru_maxrss / 1024


def commands():
    eight = f"{EXAMPLES}/two_phase_commit.py:commit_of_eight"
    seconds, memory = checked(eight, "--deep", "--require", "exhausted")
    target = f"at most 1,024 MiB: {'met' if memory <= 1024 else '**missed**'}"
    say("`check --deep` of eight managers", "", f"{memory:.0f} MiB", f"{seconds:.0f} s", target)
    seconds, _ = checked(f"{EXAMPLES}/any_orders.py:orders", "--require", "proved")
    target = f"at most 15 s: {'met' if seconds <= 15 else '**missed**'}"
    say("Proving the orders example", "", "", f"{seconds:.1f} s", target)


if __name__ == "__main__":
    if musil:
        counters()
        commit()
    else:
        say("Exhaustive search", "musil", "not run", "", "it needs Python 3.12")
    commit_in_three_ways()
    commands()
