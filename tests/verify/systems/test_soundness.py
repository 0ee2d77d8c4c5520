"""Whatever the solver proves of a generated system, no search or fuzzing breaks."""

import itertools

import pytest

from topophase.fsm import Refusal
from topophase.fsm.system import declaration_of
from topophase.fsm.value_types import type_of
from topophase.verify.campaign import campaign
from topophase.verify.systems.fuzzing import SystemTarget
from topophase.verify.systems.loading import Loaded
from topophase.verify.systems.proofs import induction
from topophase.verify.systems.proving import Effort, try_proofs
from topophase.verify.systems.search import Search

from . import generated

SEEDS = [3, 0, 1, 2, 4, 6, 7, 8]  # Quick to solve. The first shows a fault that is planted below.
NUMBERS = [*range(-2, 8), 1000, 1001]


def solved(system):
    """The search stops at the starts, so all is left to the solver."""
    return try_proofs(Search(declaration_of(system), limit=0), (), Effort(seconds=60, steps=3))


def broken_by_trying(system, most=400):
    """Through `step` alone, which refuses a step that would break an invariant and names that."""
    declared = declaration_of(system)
    totals = [n for n in NUMBERS if n in type_of(declared.values["t"])]
    amounts = [n for n in NUMBERS if n in type_of(declared.arguments["m0"]["n"])]
    broken = set()
    for total in totals:
        queue = [system.new(t=total)]
        broken |= {r.name for r in declared.rules if r.kind == "state" and not r.test(queue[0])}
        for record in itertools.islice(queue, most // len(totals)):
            for event, amount in itertools.product(declared.movers, amounts):
                after = system.step(record, event, n=amount)
                if isinstance(after, Refusal):
                    broken.add(after.invariant)
                elif after not in queue[:100]:
                    queue.append(after)
    return broken - {None}


def wrongly_proved(system, proofs):
    loaded = Loaded.of(system)
    search = Search(loaded.declared, limit=5000)
    for rule in loaded.declared.rules:
        search.judge(rule)
    fuzzed = campaign(SystemTarget(loaded), seconds=60, seed=1, steps=1).failure
    broken = {*broken_by_trying(system), *search.failures, *(fuzzed.invariants if fuzzed else ())}
    return proofs.proved & broken


def test_nothing_that_is_proved_is_broken():
    proved = violated = 0
    for seed in SEEDS:
        system = generated.built(generated.typed(seed))
        proofs = solved(system)
        assert not wrongly_proved(system, proofs), seed
        assert not proofs.proved & proofs.failures.keys(), seed
        proved, violated = proved + len(proofs.proved), violated + len(proofs.failures)
    assert proved >= len(SEEDS)
    assert violated >= len(SEEDS) // 2


def visit_each_shape_once(monkeypatch):
    admit = induction.Induction._admit

    def once(self, shape, *more, **named):
        waiting, is_new = dict(self._waiting), shape not in self.facts
        has_weakened = admit(self, shape, *more, **named)
        self._waiting = self._waiting if is_new else waiting
        return has_weakened

    monkeypatch.setattr(induction.Induction, "_admit", once)


def skip_an_event(monkeypatch):
    weaken = induction.Induction._weaken_for

    def all_but_one(self, path):
        return None if path.call.event == "m2" else weaken(self, path)

    monkeypatch.setattr(induction.Induction, "_weaken_for", all_but_one)


@pytest.mark.parametrize("plant", [visit_each_shape_once, skip_an_event])
def test_that_test_sees_a_planted_fault(plant, monkeypatch):
    plant(monkeypatch)
    systems = (generated.built(generated.typed(seed)) for seed in SEEDS)
    assert any(wrongly_proved(system, solved(system)) for system in systems)
