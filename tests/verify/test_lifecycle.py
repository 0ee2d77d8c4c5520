from contextlib import suppress
from functools import partial

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import rule, run_state_machine_as_test

from topophase import InvalidInput, Invariant, Memory, Refused
from topophase.memory.decide import records, succession
from topophase.verify.core.mutation.faults import FAULTS
from topophase.verify.core.mutation.patching import rewritten, without_commit_checks
from topophase.verify.fuzzing import LifecycleMachine

PLANT = {fault.name: fault.plant for fault in FAULTS} | {
    "a third source is dropped": partial(
        rewritten, records.derive, "(draft, op.sources)", "(draft, op.sources[:2])"
    ),
    "an update misses the first of three versions": partial(
        rewritten, succession._end, "range(1, ", "range(max(1, row.version - 1), "
    ),
}


def run(machine, examples, steps, shrink=False):
    chosen = settings(
        machine.TestCase.settings,
        max_examples=examples,
        stateful_step_count=steps,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(0)(machine), settings=chosen)


def play(steps, machine=LifecycleMachine):
    """Runs these steps, given as `a = observe(); end(a)`, with the invariants after each."""
    state = machine()
    names = {name: getattr(state, name) for name in dir(machine) if not name.startswith("_")}
    try:
        for step in steps.split("; "):
            exec(step, names)
            state.forget()
            state.independence()
            state.staleness()
    finally:
        state.teardown()


def on(memory_class):
    class Machine(LifecycleMachine):
        def open_memory(self, path, clock):
            return memory_class(clock=clock)

    return Machine


def test_the_engine_passes():
    names = [each.function.__name__ for each in LifecycleMachine.setup_state().invariants]
    assert names == ["forget", "independence", "staleness"]
    run(LifecycleMachine, examples=15, steps=40)


ONE = "a = observe(); "
IDEA = ONE + "c = assemble([a]); "
STORIES = {
    "a third source is dropped": (
        ONE + "b = observe(); c = observe(); derive([a, b, c]); correct(c)",
        "staleness: get serves 'memo m4x' of r4, which was made from 'memo m3x' of r3",
    ),
    "an update misses the first of three versions": (
        ONE + "correct(a); correct(a); update(a)",
        "staleness: export serves 'memo m1x' of r1, which has ended",
    ),
    "propagation stops after one hop": (
        ONE + "b = infer([a]); derive([b]); correct(a)",
        "staleness: get serves 'memo m3x'",
    ),
    "a correction keeps relation notes": (
        ONE + "b = observe(); relate(a, b); correct(b)",
        "staleness: get serves 'memo m3x'",
    ),
    "a withdrawal leaves dependents usable": (
        ONE + "derive([a]); withdraw(a, 'assemble')",
        "staleness: get serves 'memo m2x'",
    ),
    "reopening leaves dependents usable": (
        IDEA + "crystallize(c, []); derive([c]); reopen(c)",
        "staleness: get serves .* which was taken back",
    ),
    "a dependent outlives its source's window": (
        "a = observe(expires=True); derive([a]); pass_an_hour()",
        "staleness: get serves .* which has ended",
    ),
    "a context shows what is overtaken": (
        ONE + "reply([a]); correct(a)",
        "staleness: context serves 'memo m2x' of r2, which repeats",
    ),
    "going cold disperses": (
        IDEA + "move(c, 'cold')",
        "independence: a tier step took .* from assembling to dispersed",
    ),
    "crystallizing warms the candidate": (
        IDEA + "move(c, 'warm'); crystallize(c, [])",
        "independence: a phase step took c1 from warm to hot",
    ),
    "forget skips quotes": (
        ONE + "reply([a]); restart(); forget_one(a)",
        "forget: get still has 'memo m2x' of r2, which came from the forgotten r1",
    ),
    "forget skips counterevidence": (
        IDEA + "b = observe(); crystallize(c, [b]); forget_all([b])",
        "forget: get still has .* of c1",
    ),
    "forget skips old versions": (
        ONE + "correct(a); forget_one(a)",
        "forget: .* still has 'memo m1x'",
    ),
    "the log is not emptied": (ONE + "forget_one(a)", "forget: the file still has 'memo m1x'"),
    "the policy hides warm text": ("observe('warm')", "availability: get hides 'memo m1x'"),
}


@pytest.mark.parametrize("fault", STORIES)
def test_each_fault_breaks_its_invariant(fault):
    steps, message = STORIES[fault]
    play(steps)
    with (
        without_commit_checks(),
        PLANT[fault](),
        pytest.raises(AssertionError, match=f"^{message}"),
    ):
        play(steps)


def test_a_failure_is_shrunk_to_steps_that_can_be_pasted():
    def planted():
        return PLANT["a correction reaches no dependent"]()

    with without_commit_checks(), planted(), pytest.raises(AssertionError) as found:
        run(LifecycleMachine, examples=100, steps=12, shrink=True)
    notes = found.value.__notes__
    script = "\n".join(notes[notes.index("state = LifecycleMachine()") :])
    script = script[: script.index("state.teardown()")] + "state.teardown()"
    assert "observation_0 = state.observe(" in script
    assert len([line for line in script.splitlines() if not line.endswith("()")]) == 3

    exec(script, {"LifecycleMachine": LifecycleMachine})
    names = {"LifecycleMachine": LifecycleMachine}
    with without_commit_checks(), planted(), pytest.raises(AssertionError) as pasted:
        exec(script, names)
    names["state"].teardown()
    assert str(pasted.value) == str(found.value)
    assert str(found.value).startswith("staleness: ")


def test_refusing_or_hiding_does_not_pass():
    class Refusing(Memory):
        def crystallize(self, id, *arguments, **options):
            if self.get(id).tier == "cold":
                raise Refused("crystallize", Invariant.TRANSITION, "no")
            return super().crystallize(id, *arguments, **options)

        def end(self, id):
            raise Refused("end", Invariant.TRANSITION, "no")

        def timeline(self):
            return super().timeline(limit=1)

    with pytest.raises(AssertionError, match=r"^independence: while c1 is cold, a legal call"):
        play(IDEA + "move(c, 'cold'); crystallize(c, [])", on(Refusing))
    with pytest.raises(AssertionError, match=r"^availability: a legal call fails: end refused"):
        play(ONE + "end(a)", on(Refusing))
    with pytest.raises(AssertionError, match=r"^availability: timeline hides 'memo m2x'"):
        play(ONE + "observe()", on(Refusing))


def with_notes(write, is_linked):
    class Notes(on(Memory)):
        @rule(id=LifecycleMachine.observations)
        def take_note(self, id):
            original = self.memory.get(id)
            if original.text:
                with suppress(Refused):
                    quotes = [original] if is_linked else []
                    note = self.memory.observe(write(self, original), source="app", quotes=quotes)
                    self.track(note, quotes=[id])

    return Notes


@pytest.mark.parametrize(
    "write",
    [
        lambda machine, original: f"Note: {original.text}",
        lambda machine, original: "In other words",
        lambda machine, original: machine.marker(),
    ],
    ids=["copy", "paraphrase", "marker"],
)
def test_a_users_rule_that_does_not_link_its_text_is_caught(write):
    for last, name in [("correct(a)", "staleness: context"), ("forget_one(a)", "forget: get")]:
        steps = ONE + "take_note(a); " + last
        play(steps, with_notes(write, is_linked=True))
        with pytest.raises(AssertionError, match=f"^{name}"):
            play(steps, with_notes(write, is_linked=False))
    run(with_notes(write, is_linked=True), examples=5, steps=20)


def test_one_store_serves_every_example_and_keeps_its_other_scopes(shared):
    with Memory(shared, scope="real") as store:
        store.observe("Kept", id="kept", source="desk")

        class Reusing(LifecycleMachine):
            scope = "spare"

            def open_memory(self, path, clock):
                return store.scope(self.scope)

        run(Reusing, examples=5, steps=20)
        assert store.scopes() == ["real"]
        Reusing.scope = "real"
        with pytest.raises(InvalidInput, match="must give an empty scope"):
            Reusing()
        assert store.get("kept").text == "Kept"
