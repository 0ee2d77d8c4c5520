import itertools

import attrs
import pytest
from statemachine import State, StateMachine
from statemachine.exceptions import TransitionNotAllowed

from topophase import Status
from topophase.fsm.guard import DeclarationError
from topophase.fsm.memory import facts as f
from topophase.fsm.memory.machines import CANDIDATE, MACHINES, OBSERVATION, PHASE, TIER, VIEW
from topophase.fsm.table import Edge, Table
from topophase.invariants.preconditions import PRECONDITIONS

FACTS = {
    PHASE: f.PhaseFacts,
    TIER: f.TierFacts,
    OBSERVATION: f.VersionFacts,
    CANDIDATE: f.CandidateFacts,
    VIEW: f.Facts,
}


def every_value(facts):
    choices = [Status if each.type is Status else (False, True) for each in attrs.fields(facts)]
    return [facts(*values) for values in itertools.product(*choices)]


def by_library(table, state, event, facts):
    machine = table.machine(start_value=state)
    try:
        machine.send(event, facts=facts)
    except TransitionNotAllowed:
        return None
    return machine.model.state


def disagreements(table, all_facts):
    for state, event, facts in itertools.product(table.states, table.events, all_facts):
        outcome = table.step(state, event, facts)
        by_table = outcome.target if isinstance(outcome, Edge) else None
        if by_table != by_library(table, state, event, facts):
            yield state, event, facts


@pytest.mark.parametrize("table", MACHINES, ids=lambda table: table.name)
def test_table_and_library_agree_on_every_state_event_and_guard_outcome(table):
    assert set(table.events) == {str(event.id) for event in table.machine.events}
    assert list(disagreements(table, every_value(FACTS[table]))) == []


def test_the_comparison_notices_a_lost_guard():
    table = Table("copy", OBSERVATION.machine)
    table.load(tuple(attrs.evolve(edge, guards=edge.guards[1:]) for edge in table.edges))
    assert list(disagreements(table, every_value(f.VersionFacts)))


def test_a_denial_names_every_guard_that_said_no():
    facts = f.PhaseFacts(
        Status.LIVE,
        in_window=True,
        repeats_rejection=False,
        evidence_from_members=True,
        has_uncertainty=False,
        has_falsifier=False,
    )
    denial = PHASE.step("assembling", "crystallize", facts)
    assert [guard.name for guard in denial.guards] == ["states_uncertainty", "names_falsifier"]
    assert denial.has_edge


def test_neither_axis_can_see_the_other():
    assert not any("tier" in name for name in attrs.fields_dict(f.PhaseFacts))
    assert not any("phase" in name for name in attrs.fields_dict(f.TierFacts))


def is_set(facts):
    """The flag is set."""
    return facts


def test_unless_and_the_order_of_edges_follow_the_library():
    class Fork(StateMachine):
        start = State(initial=True)
        left = State(final=True)
        right = State(final=True)
        go = start.to(left, unless=is_set) | start.to(right)

    table = Table("fork", Fork)
    assert [table.step("start", "go", flag).target for flag in (False, True)] == ["left", "right"]
    assert list(disagreements(table, [False, True])) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [({"cond": lambda facts: True}, "needs a docstring"), ({"validators": is_set}, "validators")],
)
def test_what_cannot_be_compiled_is_an_error_that_says_why(options, message):
    class Broken(StateMachine):
        start = State(initial=True)
        end = State(final=True)
        go = start.to(end, **options)

    with pytest.raises(DeclarationError, match=message):
        Table("broken", Broken)


def test_no_fact_has_a_default_that_could_pass_a_guard_unasked():
    edges = [edge for table in MACHINES for edge in table.edges]
    asked = {guard.facts_type for each in (*edges, *PRECONDITIONS) for guard in each.guards}
    assert asked >= set(FACTS.values())
    fields = [field for facts in asked for field in attrs.fields(facts)]
    assert [field.name for field in fields if field.default is not attrs.NOTHING] == []
