"""What the steps of a search showed, apart from where they led."""

from typing import Any

from statemachine.callbacks import CallbackGroup

from ..systems.loading import explained
from ..values import shown
from .chart import callback_name
from .runner import Step
from .snapshots import CONFIGURATION, Snapshot
from .stories import changes

_MEANT_FOR_VETOES = (CallbackGroup.VALIDATOR, CallbackGroup.BEFORE, CallbackGroup.PREPARE)


class Observations:
    def __init__(self) -> None:
        self.taken: set[int] = set()  # The edges, by number.
        self.objecting: set[str] = set()  # The guards that ever said no.
        self.vetoes: dict[str, None] = {}
        self.warnings: dict[Any, str] = {}  # One for each cause.
        self._kinds: set[Any] = set()

    def add(self, step: Step, before: Snapshot | None) -> bool:
        """Returns whether no step was like it: the same event, edges, guards and errors."""
        errors = [step.veto, *step.dropped] if step.veto else step.dropped
        has_changed = step.is_refused and step.after != before
        kind = (
            step.move.event,
            tuple([edge.number for edge in step.edges]),
            tuple(map(id, step.objections)),
            tuple([(each.callback, type(each.error)) for each in errors]),
            has_changed,
        )
        if kind in self._kinds:
            return False
        self._kinds.add(kind)
        self.taken.update(edge.number for edge in step.edges)
        self.objecting.update(map(callback_name, step.objections))
        for each in step.dropped:
            self.warnings.setdefault(
                (each.callback, type(each.error)),
                f"lost error: in {step.move}, {each.callback} raised {explained(each.error)}, "
                "and no transition takes the error.execution event that the library made of it",
            )
        if step.veto and before:
            self._add_veto(step, before)
        return True

    def _add_veto(self, step: Step, before: Snapshot) -> None:
        veto = step.veto
        assert veto is not None
        self.vetoes[f"{type(veto.error).__name__} from {veto.callback}"] = None
        what = f"{veto.callback} raised {explained(veto.error)}"
        changed = changes(before.readable(), step.after.readable())
        if changed.keys() - {CONFIGURATION}:
            self.warnings.setdefault(
                (veto.callback, "changed"),
                f"refusal that changes data: in {step.move}, {what}, which left {shown(changed)}",
            )
        elif veto.group not in _MEANT_FOR_VETOES:
            self.warnings.setdefault(
                (veto.callback, "late"),
                f"exception taken for a refusal: in {step.move}, {what}. If it is meant as one, "
                "raise it from a validator or a `before` callback",
            )
