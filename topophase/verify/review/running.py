"""Runs two versions to settle what their specs leave open, and keeps account of what was not tried.

So "no difference was found" is never passed off as "there is no difference".
"""

from collections.abc import Iterator

from ...fsm import DeclarationError
from ...fsm.records import values_of
from ...fsm.value_types import type_of
from ..findings import Json
from ..systems.constants import constants_by_name, measurable
from ..systems.proving import leaves_some_out
from ..verdicts import MISSING_EXTRA, can_prove
from .change import BEHAVIOUR, HEADINGS, Change, Comparison, Kind
from .diff import has_rival_transitions
from .lockstep import LockstepSearch, Versions
from .predicted import Predicted
from .runnable import Runnable, RunnableLive, RunnableSystem
from .system_spec import VALUES_SEEN
from .tried import Tried, listed_by_either, with_values_near_constants
from .witness import Witnesses

MAX_STEPS = 300_000  # Within the listed values.
FEWER_STEPS = 30_000  # On real machines, on the samples of types, and beyond the listed values.
_STARTS_NEAR_CONSTANTS = 1000
_RULED_OUT: dict[Kind, str] = {
    "permitted": "nothing is newly permitted",
    "refused": "nothing is newly refused",
    "redirected": "nothing leads somewhere else",
    "data": "no data changes differently",
}
_ONLY_SAMPLES = "only a few values of each type were tried"


class Run:
    """Runs whichever versions can be run, and brings a `Comparison` up to date with that."""

    def __init__(
        self, found: Comparison, old: Runnable | None, new: Runnable | None, may_prove: bool
    ) -> None:
        self._found, self._may_prove = found, may_prove
        self._runs_both = old is not None and new is not None and _can_be_paired(old, new)
        self._versions = None
        if old and new and self._runs_both:
            self._versions = Versions(old, new)
        elif isinstance(new, RunnableSystem):
            self._versions = Versions(Predicted(found.old, new, found.new), new)
        elif isinstance(old, RunnableSystem):
            self._versions = Versions(old, Predicted(found.new, old, found.old))
        self._has_types = "types" in found.old or "types" in found.new
        self._is_unedited = not found.changes
        self._cut: str | None = None  # Why a difference may have been missed.

    def settle(self) -> None:
        found = self._found
        if self._versions:
            self._search(self._versions)
        if not self._runs_both:
            self._cut = self._cut or _why_tables_are_partial(found.old, found.new)
            if has_rival_transitions(found.old) or has_rival_transitions(found.new):
                self._cut = (
                    self._cut or "a spec does not say which of a chart's transitions go first"
                )
            if any(change.kind == "redirected" for change in found.changes):
                self._cut = self._cut or "what follows a step that leads elsewhere was not compared"
            if "source" not in found.new:
                found.notes.append(
                    "The two versions were not both run. Guards were compared by the cases that "
                    "the specs list, and so only on the listed values."
                )
        shown = {change.kind for change in found.changes if change.sequence}
        is_whole = not self._cut or shown | found.ruled_out >= set(BEHAVIOUR)
        edits = [each for each in found.changes if each.needs_running or each.kind in BEHAVIOUR]
        for change in edits:
            self._conclude(change, is_whole)
        if self._runs_both:  # `step` refuses what would break an invariant.
            edits += [each for each in found.changes if each.kind == "invariant"]
        if not is_whole and not all(change.only_refuses for change in edits):
            found.left_open = set(BEHAVIOUR) - shown - found.ruled_out
            kinds = ", ".join(kind for kind in HEADINGS if kind in found.left_open)
            found.notes.append(f"Not ruled out: {kinds}. That is since {self._cut}.")

    def _conclude(self, change: Change, is_whole: bool) -> None:
        if not change.needs_running:
            if self._versions and change.edge and not change.sequence:
                change.note = f"no sequence was found{'' if self._cut else ' within these bounds'}"
        elif not is_whole:
            change.kind, change.note = "unknown", f"no difference was found, but {self._cut}"
        elif self._runs_both:
            is_masked = any(each.kind == "data" for each in self._found.changes)
            change.kind = "code"
            change.note = "data that already differs can hide a difference" if is_masked else None
        elif change.kind == "unknown":
            change.note = change.note or "that needs both sides to be run"

    def _search(self, versions: Versions) -> None:
        found = self._found
        witnesses = Witnesses(found.changes, found.old, found.new, versions)
        tried = listed_by_either(versions.old, versions.new)
        is_slow = self._has_types or isinstance(versions.new, RunnableLive)
        steps = FEWER_STEPS if is_slow or self._is_unedited else MAX_STEPS
        search = LockstepSearch(versions, tried, steps, is_bounded=True)
        if self._is_unedited and search.divergences:
            itself = Versions(versions.new, versions.new)
            if LockstepSearch(itself, tried, steps, is_bounded=True).divergences:
                found.notes.append("The versions could not be run side by side: no run repeats.")
                return
        witnesses.add(search.divergences)
        if self._has_types:
            self._cut = _ONLY_SAMPLES
        elif not search.is_complete:
            self._cut = f"the search stopped at {len(search.graph):,} states"
        elif search.has_gaps:
            self._cut = "a spec file does not say what every step does"
        if self._runs_both:
            states = f"{'all' if search.is_complete else 'the first'} {len(search.graph):,} states"
            values = "samples of the types" if self._has_types else "the listed values"
            found.notes.append(
                f"Both versions were run side by side, in {states} that they reach on {values}."
            )
            if not self._is_unedited:
                self._look_further(versions, tried, search, witnesses)
            doubt = next(_doubts(versions, found.new), None)
            if self._has_types and self._may_prove and not doubt and not self._is_unedited:
                self._ask_the_solver(versions, tried, search, witnesses)
            self._cut = doubt or self._cut
        found.changes = witnesses.without_the_explained()

    def _look_further(
        self, versions: Versions, tried: Tried, first: LockstepSearch, witnesses: Witnesses
    ) -> None:
        """A step takes any value, so a difference beyond the listed ones counts too."""
        if first.left_bounds:
            search = LockstepSearch(versions, tried, FEWER_STEPS, is_bounded=False)
            names = ", ".join(sorted(first.left_bounds))
            witnesses.add(search.divergences, f"it takes {names} outside the listed values")
            if not search.is_complete and (name := _short_of_a_limit(versions, first, search)):
                self._cut = (
                    self._cut or f"the search did not take {name} as far as the code's limit"
                )
        both = versions.old, versions.new
        wider = with_values_near_constants(tried, both, _STARTS_NEAR_CONSTANTS)
        if (wider.events, wider.facts, wider.fields) == (tried.events, tried.facts, tried.fields):
            return
        try:
            search = LockstepSearch(versions, wider, FEWER_STEPS, is_bounded=False)
        except DeclarationError:  # There are too many combinations.
            return
        # The listed values may be the keys of a table, and then any other raises.
        calm = [each for each in search.divergences if not any(r.crash for r in each.run[-1])]
        witnesses.add(calm, "it takes a value that is not listed, near a constant in the code")
        self._found.notes.append("Some values near the constants in the code were tried too.")

    def _ask_the_solver(
        self, versions: Versions, tried: Tried, search: LockstepSearch, witnesses: Witnesses
    ) -> None:
        found, old, new = self._found, versions.old, versions.new
        assert isinstance(old, RunnableSystem)
        assert isinstance(new, RunnableSystem)
        ranges = [*tried.fields[0].items(), *tried.facts.items()]
        ranges += [each for among in tried.events.values() for each in among.items()]
        types = {name: kind for name, values in ranges if (kind := type_of(values))}
        others = [name for name, values in ranges if (t := type_of(values)) and t.kind is not int]
        if not can_prove():
            found.notes.append(f"The solver was not asked. {MISSING_EXTRA}")
            return
        from .paired import PairedProof

        proof = PairedProof(old, new, tried)
        if others:
            proof.obstacle = f"it knows only whole numbers, and not every value of {others[0]}"
        else:
            proof.prove(search.graph.states)
        shown = {change.kind for change in found.changes if change.sequence}
        if any(kind.kind is int for kind in types.values()):
            proof.look_for(set(BEHAVIOUR) - proof.ruled_out - shown)
            witnesses.add(proof.divergences, "the solver found these values")
        shown = {change.kind for change in found.changes if change.sequence}
        # If it has "proved" what a run shows to be false, none of its proofs can be trusted.
        found.ruled_out = set() if proof.ruled_out & shown else proof.ruled_out
        self._cut = f"{_ONLY_SAMPLES}, and the solver did not settle the rest: {proof.obstacle}"
        if found.ruled_out:
            listed = [name for name, values in ranges if leaves_some_out(values)]
            found.notes.append(_proof_in_words(found, list(types), list(dict.fromkeys(listed))))
            # The specs' tables have records that no run reaches.
            for change in (each for each in found.changes if each.kind in found.ruled_out):
                change.kind, change.needs_running = "code", True


def _proof_in_words(found: Comparison, typed: list[str], listed: list[str]) -> str:
    first, *rest = [words for kind, words in _RULED_OUT.items() if kind in found.ruled_out]
    text = f"Proved: {first}, for any values of {', '.join(typed)} and any number of steps"
    if listed:
        text += f", with the listed values of {', '.join(listed)}"
    if rest:
        text += f". Also proved: {'; '.join(rest)}"
    if found.old.get("callbacks") or found.new.get("callbacks"):
        text += ". That is about `step`, and leaves the callbacks out"
    return f"{text}."


def _can_be_paired(old: Runnable, new: Runnable) -> bool:
    if isinstance(old, RunnableLive) and isinstance(new, RunnableLive):
        return old.runner.declaration.is_bare == new.runner.declaration.is_bare
    return type(old) is type(new)


def _doubts(versions: Versions, spec: Json) -> Iterator[str]:
    """Reasons why the same steps might go otherwise another time."""
    for version in (versions.new, versions.old):
        with version.running():
            doubts = version.doubts()
        yield from (each.partition(". ")[0].removesuffix(".") for each in doubts)
    if isinstance(versions.new, RunnableSystem):  # In a `Live`, a fact may stand in for such code.
        for gap in spec.get("not_covered", ()):
            rule, _, what = gap.rpartition(": ")
            is_outside = what.startswith(("what it gets", "what it finds", "the files"))
            if is_outside and rule.startswith(("guard ", "effect ", "invariant ")):
                yield f"{rule} depends on {what}"


def _short_of_a_limit(
    versions: Versions, first: LockstepSearch, search: LockstepSearch
) -> str | None:
    """A field that is still growing, and has not yet passed a constant that is used with it."""
    systems = [each for each in (versions.old, versions.new) if isinstance(each, RunnableSystem)]
    used = [each for system in systems for each in constants_by_name(system.declared)]
    for name in sorted(first.left_bounds):
        held = [getattr(pair.new.state, name, None) for pair in search.graph.states]
        limits = [each for constants, names in used if name in names for each in constants]
        # The limit may also be another field, as in `tries < self.model.limit`.
        beside = {other for _, names in used if name in names for other in names} - {name}
        for start in (start for system in systems for start in system.declared.starts):
            limits += [value for field, value in values_of(start).items() if field in beside]
        seen = measurable(held)
        if seen and (beyond := measurable([seen[0], *limits]))[-1] > seen[-1]:
            return name
        if seen and beyond[0] < seen[0] < held[0]:
            return name
    return None


def _why_tables_are_partial(old: Json, new: Json) -> str | None:
    """A spec's cases have only some values of a type, or of a field that effects go on changing."""
    for spec in (new, old):
        if "types" in spec:
            return _ONLY_SAMPLES
        for name, values in spec["variables"].items():
            is_listed = f"field {name}" in spec["ranges"]
            is_data = f"start {name}" in spec["ranges"]
            if is_data and (is_listed or len(values) >= VALUES_SEEN):
                return f"the specs have cases for only {len(values)} values of {name}"
    return None
