import io
import json
from collections import Counter

import attrs
import pytest
from statemachine import State, StateChart, StateMachine

from topophase import InvalidInput
from topophase.fsm import DeclarationError, Live, Many, System
from topophase.fsm.system import declaration_of
from topophase.verify import as_test
from topophase.verify.itf import itf
from topophase.verify.live.check import check_live
from topophase.verify.live.loading import LoadedLive
from topophase.verify.live.tapes import LiveTapes
from topophase.verify.systems.check import check_system
from topophase.verify.systems.loading import Loaded
from topophase.verify.systems.search import Search
from topophase.verify.systems.tapes import SystemTapes

from . import generated


def mismatches(tapes, text):
    lines = tapes.read(io.BytesIO(text.encode()), "tape")
    with tapes.playing() as play:
        return [wrong for _, wrong in map(play, lines) if wrong]


def can_go_without(search, rule):
    """By the fixpoint of Emerson and Lei, which has nothing in common with the checker's way."""
    states, fair = list(search.graph.states), search.declared.fair
    steps = [
        [((m.event, m.inputs.get("who")), n) for m, n in zip(search.moves, row, strict=True)]
        for row in search.graph.outcomes
    ]
    steps = [[(action, n) for action, n in each if isinstance(n, int)] for each in steps]
    without = {n for n, record in enumerate(states) if not rule.test(record)}

    def leading_to(targets, within):
        found = set(targets)
        while more := {n for n in within - found if any(t in found for _, t in steps[n])}:
            found |= more
        return found

    endless, before = set(without), None
    while endless != before:
        before = set(endless)
        for action in {a for each in steps for a, _ in each if a[0] in fair} | {None}:
            pays = {
                n
                for n in endless
                for taken, target in steps[n]
                if target in endless and (taken == action or action not in dict(steps[n]))
            }
            endless = leading_to(pays, endless)
    bad = leading_to(endless | {n for n in without if not steps[n]}, without)
    if rule.premise:
        return any(rule.premise.test(states[n]) for n in bad)
    return any(n < len(search.starts) for n in bad)


def test_verdicts_agree_with_another_algorithm_and_every_counterexample_replays():
    seen = []
    for seed in range(1000, 1200):
        declared = declaration_of(generated.built(generated.finite(seed)))
        search = Search(declared)
        for rule in (rule for rule in declared.rules if rule.is_liveness):
            holds = search.judge(rule)
            if not search.graph.unexplored():
                assert holds is not can_go_without(search, rule), seed
            if holds is False:
                finding = search.failures[rule.name]
                (wrong,) = mismatches(SystemTapes(declared), finding.tape_text())
                assert wrong.expected == f"{rule.name} to hold", seed
            seen.append(holds if holds is not False else ("loop" if finding.loop else "end"))
    assert min(map(seen.count, (True, None, "loop", "end"))) >= 5, Counter(seen)


@attrs.frozen
class Shop:
    clerks: tuple = ("busy", "busy")


class Clerk(StateMachine):
    busy = State(initial=True)
    free = State()
    work = busy.to(free) | free.to.itself()
    chat = busy.to.itself()


def all_free(shop):
    return "busy" not in shop.clerks


def shop(**more):
    return System(Shop, machines={"clerks": Many(Clerk, 2)}, eventually=[all_free], **more)


def checked(system):
    return check_system(Loaded.of(system))


def test_fairness_is_for_each_instance():
    # If it were for the event, one clerk's work could stand in for the other's for ever.
    assert checked(shop(fair=["work"])).verdicts == {"eventually: all_free": "exhausted"}
    (finding,) = checked(shop()).findings()
    assert finding.story()[1:3] == ["and then, again and again:", "1. chat(who=0)"]
    assert "if chat or work cannot be put off for ever, list it in `fair`" in finding.got
    assert itf(finding, "shop")["loop"] == 0


def test_a_tape_passes_once_its_loop_is_unfair():
    (finding,) = checked(shop()).findings()
    assert mismatches(SystemTapes(declaration_of(shop())), finding.tape_text())
    assert not mismatches(SystemTapes(declaration_of(shop(fair=["work"]))), finding.tape_text())


@pytest.mark.parametrize("loop", [2, -1, True, "1", None])
def test_a_loop_must_be_among_the_steps(loop):
    lines = [{"start": {}}, {"event": "chat", "with": {"who": 0}}]
    lines.append({"check": "eventually: all_free", "loop": loop})
    with pytest.raises(InvalidInput, match="loop must be a number of steps from 0 to 1"):
        mismatches(SystemTapes(declaration_of(shop())), "\n".join(map(json.dumps, lines)))


@attrs.frozen
class Lamp:
    state: str = "off"
    flips: int = 0


class Flicker(StateMachine):
    off = State(initial=True)
    on = State()
    done = State(final=True)
    flip = off.to(on) | on.to(off)
    finish = on.to(done)


def is_done(record):
    return record.state == "done"


def test_fairness_is_weak():
    system = System(Lamp, machines={"state": Flicker}, eventually=[is_done], fair=["finish"])
    (finding,) = checked(system).findings()
    assert [step["event"] for step in finding.steps] == ["flip", "flip"]
    assert finding.loop == 2


def test_a_run_that_leaves_the_listed_values_gives_no_verdict():
    system = System(
        Lamp,
        machines={"state": Flicker},
        values={"flips": range(3)},
        start={"flips": 0},
        effects={"flip": lambda lamp: attrs.evolve(lamp, flips=lamp.flips + 1)},
        eventually=[is_done],
    )
    assert checked(system).verdicts == {"eventually: is_done": "unknown"}


class Upload(StateChart):
    sending = State(initial=True)
    failed = State()
    sent = State(final=True)
    dropped = State(final=True)

    answer = sending.to(sent, cond="is_up") | sending.to(failed)
    retry = failed.to(sending, cond="may_retry") | failed.to(dropped)

    def __init__(self, most):
        self.most, self.tries = most, 0
        super().__init__()

    def is_up(self):
        raise ConnectionError

    def may_retry(self):
        return self.most is None or self.tries < self.most

    def on_retry(self):
        self.tries += self.most is not None


def is_over(upload):
    return upload.sent.is_active or upload.dropped.is_active


def upload(most, **rules):
    return Live(lambda: Upload(most), facts={"is_up": [True, False]}, **rules)


@pytest.mark.parametrize(
    "rules",
    [
        {"eventually": [is_over]},
        {"leads_to": [(lambda machine: machine.failed.is_active, is_over)]},
    ],
)
def test_a_live_machine_that_retries_for_ever_is_caught(rules):
    loaded = LoadedLive(upload(None, **rules))
    (finding,) = check_live(loaded).findings()
    assert finding.loop == 2
    assert mismatches(LiveTapes(loaded), finding.tape_text())
    bounded = LoadedLive(upload(3, **rules))
    assert list(check_live(bounded).verdicts.values()) == ["exhausted"]
    assert not mismatches(LiveTapes(bounded), finding.tape_text())
    with pytest.raises(AssertionError, match="again and again"):
        as_test(upload(None, **rules))()


def test_a_live_run_that_ends_without_its_goal_is_caught():
    loaded = LoadedLive(upload(1, eventually=[lambda machine: machine.sent.is_active]))
    (finding,) = check_live(loaded).findings()
    assert (finding.loop, len(finding.steps)) == (0, 4)
    assert "no event is possible" in finding.got
    assert mismatches(LiveTapes(loaded), finding.tape_text())


class Session(StateChart):
    open = State(initial=True)
    closed = State(final=True)
    ping = open.to.itself(internal=True)
    expire = open.to(closed)

    def __init__(self):
        super().__init__()
        self.send("expire", delay=1000)


def test_fair_names_the_events_of_a_live_machine():
    def verdict(*fair):
        live = Live(Session, eventually=[lambda machine: machine.closed.is_active], fair=fair)
        return next(iter(check_live(LoadedLive(live)).verdicts.values()))

    assert [verdict(), verdict("ping"), verdict("expire")] == ["violated", "violated", "exhausted"]
    with pytest.raises(DeclarationError, match="did you mean 'expire'"):
        verdict("expyre")
