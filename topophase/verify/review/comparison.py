"""Compares two versions: by their specs, then by running them, and then with the solver."""

from collections.abc import Callable

from attrs import frozen

from ..findings import Json
from .change import Change, Comparison, in_order
from .class_changes import proof_changes
from .diff import changes
from .formats import COVERS_LESS, as_format_1
from .runnable import Runnable
from .running import Run


@frozen
class Side:
    """One version. It has no `runnable` if there is no code for it, as for a spec file."""

    spec: Json
    runnable: Runnable | None = None
    proofs: Callable[[], Json | None] | None = None  # In place of those that the spec records.
    notes: tuple[str, ...] = ()  # On where it came from.
    unreviewed: Change | None = None  # Its code did not match the spec file beside it.


def compare(old: Side, new: Side, with_proofs: bool = True) -> Comparison:
    """Without proofs it is quicker, for a caller that only needs to know what has changed."""
    found = Comparison(old.spec, new.spec, notes=[*old.notes, *new.notes])
    if old.spec["format"] != new.spec["format"]:
        found.old, found.new = as_format_1(old.spec), as_format_1(new.spec)
        if (found.old["digest"], found.new["digest"]) != (old.spec["digest"], new.spec["digest"]):
            found.notes.append(f"One spec is from an earlier release. {COVERS_LESS}")
    found.changes = changes(found.old, found.new)
    # Even with equal digests, what they do not cover may differ, such as a file that a guard reads.
    if found.changes or (old.runnable and new.runnable):
        Run(found, old.runnable, new.runnable, with_proofs).settle()
    if found.changes and with_proofs:
        _compare_proofs(found, old, new)
    found.changes = in_order(filter(None, [*found.changes, old.unreviewed]))
    return found


def _compare_proofs(found: Comparison, old: Side, new: Side) -> None:
    before, after = (
        side.proofs() if side.proofs else side.spec.get("proofs") for side in (old, new)
    )
    if before and after:
        found.changes += proof_changes(before, after)
    if after and (proved := [n for n, verdict in after["verdicts"].items() if verdict == "proved"]):
        how = "Proved of the new version" if new.proofs else "Recorded as proved in the new spec"
        found.notes.append(f"{how}: {'; '.join(proved)}.")
