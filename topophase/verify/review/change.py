"""The kinds of difference between two versions, one such difference, and all of them together."""

from collections.abc import Collection, Iterable
from typing import Any, Literal

from attrs import Factory, asdict, define, field

from ..findings import Json
from .cases import Case

Kind = Literal[
    "permitted", "refused", "redirected", "data", "invariant", "range", "unknown", "code", "other"
]
# In the order in which changes are shown.
HEADINGS: dict[Kind, str] = {
    "permitted": "Newly permitted",
    "refused": "Newly refused",
    "redirected": "Leads somewhere else",
    "data": "Changes data differently",
    "invariant": "Invariants removed or changed",
    "range": "Ranges removed or changed",
    "unknown": "Changed, and could not be compared",
    "code": "Changed, with no difference found within these bounds",
    "other": "Added or reworded",
}
# The kinds that a step can show.
BEHAVIOUR: tuple[Kind, ...] = ("permitted", "refused", "redirected", "data")


@define
class Change:
    kind: Kind
    summary: str
    cases: list[Case] | None = None  # When the two specs disagree.
    causes: list[str] = field(factory=list)  # The edits behind it.
    edge: tuple[str, str, Any, Any] | None = None  # Machine, event, source and target.
    sequence: list[str] | None = None  # Events that show it; see `witness`.
    note: str | None = None
    trace: list[Json] | None = None  # The same steps as data, with what each version made of them.
    tape: list[Json] | None = None  # The same again, to be replayed on the version that takes them.
    # It is an edit whose consequences are not known until both versions have been run.
    needs_running: bool = False
    # It takes transitions away or adds guards, so it cannot permit more, whatever the values.
    only_refuses: bool = False

    def as_json(self) -> Json:
        return asdict(self, filter=lambda f, _: f.name not in ("needs_running", "only_refuses"))


@define
class Comparison:
    old: Json
    new: Json
    changes: list[Change] = Factory(list)
    notes: list[str] = Factory(list)  # What was run, and what was left out.
    ruled_out: set[Kind] = Factory(set)  # Proved not to occur.
    left_open: set[Kind] = Factory(set)  # Not found, by a search that was cut short.

    def fails_on(self, kinds: Collection[str]) -> bool:
        """What could not be compared might be of any kind, unless the solver has ruled that out."""
        asked = {*BEHAVIOUR, "unknown", "code"}.intersection(kinds)
        is_settled = bool(self.ruled_out) and asked <= self.ruled_out
        return not self.left_open.isdisjoint(kinds) or any(
            change.kind in kinds
            or (change.kind == "unknown" and not (change.needs_running and is_settled))
            for change in self.changes
        )


def in_order(found: Iterable[Change]) -> list[Change]:
    kinds = list(HEADINGS)
    return sorted(found, key=lambda change: kinds.index(change.kind))
