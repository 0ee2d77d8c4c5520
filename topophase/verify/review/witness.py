"""Gives each change a witness: the shortest sequence of events that shows it."""

from typing import NamedTuple

from attrs import evolve, frozen

from ...fsm.declared import Declared
from ..findings import Json
from ..systems.walk import Move
from ..values import shown
from .cases import covers
from .diff import ONLY_SAMPLES, Change, Kind, has_types, in_order
from .lockstep import LockstepSearch, state_in, variables_of


@frozen
class Side:
    """One version of a system. It has no `declared` if it cannot be run, as a spec file cannot."""

    spec: Json
    declared: Declared | None = None


class _Step(NamedTuple):
    """A move from a record, and the fields that it leads to in each version; `None` if refused."""

    record: Json
    move: Move
    was: Json | None
    now: Json | None


def with_sequences(found: list[Change], old: Side, new: Side) -> list[Change]:
    """The changes that `diff` found, with what running either version adds to them.

    That is a sequence for each change that has one, and whether edited effects make a difference.
    """
    if not found:
        return found
    if new.declared is not None:
        search = LockstepSearch(new.declared, new.spec, old.declared, old.spec)
    elif old.declared is not None:
        search = LockstepSearch(old.declared, old.spec, None, new.spec)
    else:
        return found

    found = [evolve(change) for change in found]  # Copies, which are filled in below.
    for state, move, ours, theirs in search.divergences:
        if new.declared is not None:
            step = _Step(search.fields_at(state), move, was=theirs, now=ours)
        else:
            step = _Step(search.fields_at(state), move, was=ours, now=theirs)
        witnessed = [change for change in found if _shows(step, change, old.spec, new.spec)]
        if not witnessed and step.was is not None and step.now is not None:
            witnessed = [_mark_data_change(found, move.event)]
        for change in witnessed:
            if not change.sequence:  # The first is the shortest.
                change.sequence = _sequence(search.story(state), step)
    for change in found:
        _conclude(change, search, has_types(old.spec, new.spec))
    return in_order(found)


def _shows(step: _Step, change: Change, old: Json, new: Json) -> bool:
    """Whether the step is an instance of a change to a transition."""
    if change.edge is None or change.cases is None:
        return False
    machine, event, source, target = change.edge
    if change.kind != _kind_of(step) or event != step.move.event:
        return False
    accepted = step.now or step.was or {}
    described = new["machines"].get(machine) or old["machines"].get(machine) or {}
    ends = [state_in(each.get(machine), described, step.move) for each in (step.record, accepted)]
    if ends != [source, target]:
        return False
    chosen = variables_of(step.record, step.move)
    # A case may name a variable that only the other version has, which then rules nothing out.
    cases = [
        {name: values for name, values in case.items() if name in chosen} for case in change.cases
    ]
    return covers(cases, chosen)


def _kind_of(step: _Step) -> Kind:
    if step.was is None:
        return "permitted"
    if step.now is None:
        return "refused"
    return "redirected"


def _mark_data_change(found: list[Change], event: str) -> Change:
    """Running both showed what the specs could not: that a changed effect makes a difference.

    Returns the change for that effect, which is added to `found` if there was none.
    """
    summary = f"effect of {event}"
    for change in found:
        if change.summary == summary:
            change.kind = "data"
            change.note = None
            return change
    added = Change("data", summary)
    found.append(added)
    return added


def _sequence(story: list[str], step: _Step) -> list[str]:
    number = len(story)  # Its first line is the start, which has no number.
    was = _result_in_words(step.record, step.was)
    now = _result_in_words(step.record, step.now)
    return [*story, f"{number}. {step.move}: before, {was}; now, {now}"]


def _result_in_words(before: Json, after: Json | None) -> str:
    if after is None:
        return "refused"
    changed = {name: value for name, value in after.items() if before.get(name) != value}
    return shown(changed) if changed else "accepted"


def _conclude(change: Change, search: LockstepSearch, is_of_samples: bool) -> None:
    """Record what it means that the search showed nothing of this change, if that is so."""
    if change.edge and not change.sequence:
        where = "within these bounds" if search.is_complete else f"in {search.limit:,} states"
        change.note = f"no sequence was found {where}"

    is_unsettled_effect = change.kind == "unknown" and change.summary.startswith("effect of")
    if is_unsettled_effect and search.ran_both:
        if is_of_samples:
            change.note = ONLY_SAMPLES
        elif search.is_complete:
            change.kind = "code"
            change.note = None
        else:
            change.note = "too many states"
