"""Turns each divergence that was found into a change, with the sequence of events that shows it.

A divergence always counts. If the two specs did not show it, it becomes a change of its own.
"""

from collections.abc import Iterable

from ..findings import Json
from ..values import plain, shown
from .causes import event_causes
from .change import BEHAVIOUR, Change
from .lockstep import Divergence, Versions
from .runnable import START, Result, Runnable
from .transitions import NO_MACHINE


class Witnesses:
    """Adds to `changes`, and fills in those that are there."""

    def __init__(self, changes: list[Change], old: Json, new: Json, versions: Versions) -> None:
        self.changes = changes
        self._specs, self._versions = (old, new), versions
        self._edits = [each for each in changes if each.needs_running or each.kind in BEHAVIOUR]
        self._of_invariants = [each for each in changes if each.kind == "invariant"]

    def add(self, divergences: Iterable[Divergence], note: str | None = None) -> None:
        for divergence in sorted(divergences, key=lambda each: each.had_come_apart):
            if divergence.had_come_apart and self._is_only_a_consequence(divergence):
                continue
            shown_by_it = [each for each in self.changes if self._shows(divergence, each)]
            for change in shown_by_it or [self._change_for(divergence)]:
                if not change.sequence:  # The first is the shortest.
                    change.note = note or _note_on(divergence)
                    self._tell(change, divergence)

    def without_the_explained(self) -> list[Change]:
        """An edit that is the cause of a change need not be listed by itself as well."""
        told = {cause for change in self.changes if change.sequence for cause in change.causes}
        if not any(change.sequence for change in self.changes):
            return self.changes
        return [c for c in self.changes if not (c.needs_running and told.issuperset(c.causes))]

    def _is_only_a_consequence(self, divergence: Divergence) -> bool:
        """One edit can make most later steps differ. Of those, one of each kind is enough."""
        shown = [change for change in self.changes if change.sequence]
        told = {cause for change in shown for cause in change.causes}
        is_told = told.issuperset(event_causes(*self._specs, divergence.run[-1].move.event))
        return is_told and any(change.kind == divergence.kind for change in shown)

    def _shows(self, divergence: Divergence, change: Change) -> bool:
        if change.kind != divergence.kind or change.edge is None or divergence.had_come_apart:
            return False
        machine, event, _, _ = change.edge
        step = divergence.run[-1]
        if machine == NO_MACHINE:
            return event == step.move.event
        return change.edge in _taker(divergence).transitions

    def _change_for(self, divergence: Divergence) -> Change:
        """One for each summary, however many steps show it."""
        kind, step = divergence.kind, divergence.run[-1]
        event, transitions = step.move.event, _taker(divergence).transitions
        edge = None
        if len(divergence.run) == 1:
            summary = "a starting record"
        elif kind == "data":
            summary = f"effect of {event}"
        elif divergence.had_come_apart:
            summary = f"{event}, once the two versions have come apart"
        elif transitions:
            edge = machine, _, source, target = transitions[0]
            summary = f"{machine}: {event} from {source} to {target}"
        else:
            summary = event
        for change in self.changes:
            if (change.kind, change.summary) == (kind, summary):
                return change
        self.changes.append(Change(kind, summary, causes=self._causes(divergence), edge=edge))
        return self.changes[-1]

    def _causes(self, divergence: Divergence) -> list[str]:
        """The edits to the events since the two came apart or, if there are none, all the edits."""
        run, step = divergence.run, divergence.run[-1]
        since = len(run) - 1
        while since and any(self._versions.apart(run[since - 1])):
            since -= 1
        causes = [c for pair in run[since:] for c in event_causes(*self._specs, pair.move.event)]
        if divergence.kind == "data":
            causes = [cause for cause in causes if cause.startswith("effect of")]
        if step.old.broken != step.new.broken and not causes:
            causes += [cause for change in self._of_invariants for cause in change.causes]
        if not causes or since == 0:
            # These belong to no one event: the defaults of fields, and the callbacks of a `Live`.
            general = [each for each in self._edits if each.needs_running]
            causes += [cause for change in general or self._edits for cause in change.causes]
        return list(dict.fromkeys(causes)) or ["something that the digest does not cover"]

    def _tell(self, change: Change, divergence: Divergence) -> None:
        old, new = self._versions.old, self._versions.new
        run = divergence.run
        change.trace = [
            {"call": str(pair.move), "old": _side(old, pair.old), "new": _side(new, pair.new)}
            for pair in run
        ]
        change.trace[0]["call"] = START
        change.sequence = _sequence(change.trace)
        taken = [pair.old if change.kind == "refused" else pair.new for pair in run]
        change.tape = [
            {"start": plain(taken[0].move.inputs)},
            *(step.tape_line() for step in taken[1:]),
        ]


def _taker(divergence: Divergence) -> Result:
    """The result of the version that takes the last step."""
    step = divergence.run[-1]
    return step.old if divergence.kind == "refused" else step.new


def _note_on(divergence: Divergence) -> str | None:
    step = divergence.run[-1]
    passes_guards = not any(each.refusal or each.crash for each in step)
    if passes_guards and divergence.kind in ("permitted", "refused"):
        return "the guards allow it in both, but `step` refuses what would break an invariant"
    return None


def _side(version: Runnable, result: Result) -> Json:
    is_made = result.state is not None
    return {
        "fields": version.fields(result.state) if is_made else {},
        "active": version.active(result.state) if is_made else {},
        "refusal": result.refusal,
        "crash": result.crash,
        "broken": list(result.broken),
    }


def _sequence(trace: list[Json]) -> list[str]:
    """A line for each step. Where the two versions do the same, it has only the call."""
    first = trace[0]
    was, now = (_outcome({}, first[side]) for side in ("old", "new"))
    lines = [f"start: {now}" if was == now else f"start: before, {was}; now, {now}"]
    for number, step in enumerate(trace[1:], 1):
        before = trace[number - 1]
        was, now = (_outcome(before[side]["fields"], step[side]) for side in ("old", "new"))
        line = f"{number}. {step['call']}"
        lines.append(line if was == now else f"{line}: before, {was}; now, {now}")
    return lines


def _outcome(before: Json, side: Json) -> str:
    if side["crash"]:
        return f"raises {side['crash']}"
    after = side["fields"]
    changed = shown({n: v for n, v in after.items() if n not in before or before[n] != v})
    if side["refusal"]:
        return f"refused, and yet {changed}" if changed else "refused"
    broken = f", which breaks {', '.join(side['broken'])}" if side["broken"] else ""
    return (changed or "accepted") + broken
