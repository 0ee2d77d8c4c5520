"""What differs between two specs, and under which facts. Nothing is run here.

Throughout, `old` and `new` are whole specs, and `before` and `after` are one part of each.
"""

from collections.abc import Iterator
from typing import Any

from ..findings import Json
from ..live.chart import EVENTLESS
from .cases import MAX_COMBINATIONS, Case, covers, listed, size, tabulate
from .causes import edge_causes, names_in_either, rule_causes, source_causes
from .change import Change, Kind, in_order
from .class_changes import class_changes
from .formats import OUTSIDE_THE_DIGEST, all_uses
from .reading import BARE
from .transitions import NO_MACHINE, REFUSED, edges, outcome, truth_tables, variables_in

_NO_EDIT_FOUND = "the same code now gives another answer"


def changes(old: Json, new: Json) -> list[Change]:
    """Every difference, in order of kind. Specs with different digests have at least one."""
    found = [
        *_machine_changes(old, new),
        *_precondition_changes(old, new),
        *_invariant_changes(old, new),
        *_range_changes(old, new),
    ]
    explained = {cause for change in found for cause in change.causes}
    found += _guard_changes(old, new, explained)
    found += _effect_changes(old, new, explained)
    found += _source_changes(old, new)
    found += class_changes(old, new)
    if not found and old["digest"] != new["digest"]:
        keys = (key for key in names_in_either(old, new) if key not in OUTSIDE_THE_DIGEST)
        parts = ", ".join(key for key in keys if old.get(key) != new.get(key))
        found.append(Change("code", f"the order or values of its {parts}", needs_running=True))
    return in_order(found)


def _entries(old: Json, new: Json, part: str) -> Iterator[tuple[str, Any, Any]]:
    """Each name in one part of the specs, with its entry before and after; `None` if absent."""
    for name in names_in_either(old[part], new[part]):
        yield name, old[part].get(name), new[part].get(name)


def _machine_changes(old: Json, new: Json) -> Iterator[Change]:
    for name, before, after in _entries(old, new, "machines"):
        if before is None:
            yield Change("other", f"machine {name} added")
            every_edge = after["transitions"]
        elif after is None:
            yield Change("range", f"machine {name} removed")
            every_edge = before["transitions"]
        else:
            yield from _outline_changes(name, before, after)
            yield from _rewording(f"machine {name}", before, after)
            every_edge = after["transitions"] + before["transitions"]
        for source, event in _sources_and_events(every_edge):
            yield from _behaviour_changes(old, new, name, source, event)


def _sources_and_events(every_edge: list[Json]) -> list[tuple[Any, str]]:
    pairs = [(edge["from"], edge["event"]) for edge in every_edge]
    distinct = {str(pair): pair for pair in pairs}  # A state may be a list, which cannot be hashed.
    return list(distinct.values())


def _outline_changes(name: str, before: Json, after: Json) -> Iterator[Change]:
    """Changes to a machine other than to its transitions."""

    def change(kind: Kind, verb: str, was: list[Any], now: list[Any]) -> Change:
        return Change(kind, f"{name} {verb} {listed(now) or 'none'} (was {listed(was) or 'none'})")

    if before["initial"] != after["initial"]:
        yield change("redirected", "starts", [before["initial"]], [after["initial"]])
    if before["states"] != after["states"]:
        yield change("range", "has states", before["states"], after["states"])
    if before.get("instances") != after.get("instances"):
        was_many, is_many = ([each.get("instances", 1)] for each in (before, after))
        yield change("range", "has instances:", was_many, is_many)
    if before["final"] != after["final"]:
        yield change("range", "ends in", before["final"], after["final"])
    for part in ("structure", "settings"):
        was, now = before.get(part, {}), after.get(part, {})
        for key in names_in_either(was, now):
            if was.get(key) != now.get(key):
                summary = (
                    f"{name}: {key} {now.get(key, 'is plain')} (before: {was.get(key, 'plain')})"
                )
                yield Change(
                    "unknown", summary, note="what it does to each event was not worked out"
                )
    if before.get("callbacks") != after.get("callbacks"):
        yield change(
            "other", "has callbacks", before.get("callbacks", []), after.get("callbacks", [])
        )


def _precondition_changes(old: Json, new: Json) -> Iterator[Change]:
    for name in names_in_either(old["gates"], new["gates"]):
        yield from _behaviour_changes(old, new, NO_MACHINE, source=None, event=name)


def _behaviour_changes(
    old: Json, new: Json, machine: str, source: Any, event: str
) -> Iterator[Change]:
    """Compare what one event does from one state, in every case that its guards tell apart."""
    before = edges(old, machine, source, event)
    after = edges(new, machine, source, event)
    causes = edge_causes(old, new, before, after)
    old_tables = truth_tables(old, before)
    new_tables = truth_tables(new, after)
    if not causes and old_tables == new_tables:
        return

    title = event if machine == NO_MACHINE else f"{machine}: {event} from {source}"
    variables = _shared_values(old, new, old_tables + new_tables, event)
    if variables is None:
        note = "it has too many cases, or none in common"
        yield Change("unknown", title, causes=causes, note=note, needs_running=True)
        return
    if machine in variables:
        variables[machine] = [source]  # A guard reads the machine's own state, which is known.

    # By their places in this list, since a state may be a list, which cannot be hashed.
    ends = [REFUSED, *(edge["to"] for edge in before + after)]

    def differing_outcomes(chosen: Json) -> tuple[int, int] | None:
        was = outcome(old, before, chosen)
        now = outcome(new, after, chosen)
        return None if was == now else (ends.index(was), ends.index(now))

    differences = tabulate(variables, differing_outcomes)
    differences.pop(None, None)
    for places, cases in differences.items():
        was, now = (ends[each] for each in places)
        kind: Kind
        if was == REFUSED:
            kind, target, destination = "permitted", now, f"to {now}"
        elif now == REFUSED:
            kind, target, destination = "refused", was, f"to {was}"
        else:
            kind, target, destination = "redirected", now, f"to {now}, not to {was}"
        yield Change(
            kind,
            summary=title if machine == NO_MACHINE else f"{title} {destination}",
            cases=cases,
            causes=causes or [_NO_EDIT_FOUND],
            edge=(machine, event, source, target),
            only_refuses=not has_rival_transitions(old) and _only_refuses(old, new, before, after),
        )
    if not differences and before != after:
        yield Change("code", title, causes=causes, needs_running=True)


def has_rival_transitions(spec: Json) -> bool:
    """In such a chart, to take a transition away can let one from another state be taken."""
    return any(
        any(words.startswith("is in ") for words in machine.get("structure", {}).values())
        or any(edge["event"] == EVENTLESS for edge in machine["transitions"])
        for machine in spec["machines"].values()
    )


def _only_refuses(old: Json, new: Json, before: list[Json], after: list[Json]) -> bool:
    """Whether the edges are gone, or the one edge has all the guards that it had and some more."""
    if not after:
        return True
    if len(before) != 1 or len(after) != 1 or before[0]["to"] != after[0]["to"]:
        return False
    return all(
        name in after[0].get(keyword, ())
        and not rule_causes(name, old["guards"][name], new["guards"][name])
        for keyword in ("if", "unless")
        for name in before[0].get(keyword, ())
    )


def _shared_values(
    old: Json, new: Json, tables: list[list[Case] | None], event: str = ""
) -> Json | None:
    """The values on which both specs were tabulated, for each variable that these tables name.

    `None` if the tables cannot be compared: one is missing, or the combinations of these values
    are none or too many.
    """
    named = variables_in(tables)
    if named is None:
        return None
    variables = {}
    for name in names_in_either(old["variables"], new["variables"]):
        if name not in named:
            continue
        sides = [_tabulated_values(spec, name, event) for spec in (new, old)]
        first, *others = [values for values in sides if values]
        variables[name] = [value for value in first if all(value in other for other in others)]
    if 0 < size(variables) <= MAX_COMBINATIONS:
        return variables
    return None


def _tabulated_values(spec: Json, variable: str, event: str) -> list[Any]:
    """An argument has the values listed for this event; `variables` has those of all events."""
    argument = variable.split()[-1]  # One that shares a field's name is called "argument NAME".
    name = f"argument {argument} of {event}"
    of_this_event = None if name in spec.get("types", ()) else spec["ranges"].get(name)
    return list(of_this_event or spec["variables"].get(variable, []))


def _invariant_changes(old: Json, new: Json) -> Iterator[Change]:
    for name, before, after in _entries(old, new, "invariants"):
        if before is None:
            yield Change("other", f"invariant {name} added")
        elif after is None:
            yield Change("invariant", f"invariant {name} removed")
        else:
            causes = rule_causes(name, before, after)
            if causes or before.get("accepts") != after.get("accepts"):
                yield from _compare_invariant(old, new, name, causes)
            yield from _rewording(f"invariant {name}", before, after)


def _compare_invariant(old: Json, new: Json, name: str, causes: list[str]) -> Iterator[Change]:
    """Which records an invariant that both specs have now accepts, or no longer accepts."""
    old_cases = old["invariants"][name].get("accepts")
    new_cases = new["invariants"][name].get("accepts")
    variables = _shared_values(old, new, [old_cases, new_cases])
    if variables is None:
        yield Change("invariant", f"{name} changed", causes=causes)
        return

    def difference(chosen: Json) -> str | None:
        is_accepted = covers(new_cases, chosen)
        if is_accepted == covers(old_cases, chosen):
            return None
        return "now accepts" if is_accepted else "no longer accepts"

    differences = tabulate(variables, difference)
    differences.pop(None, None)
    for verb in ("now accepts", "no longer accepts"):
        if verb in differences:
            summary = f"{name} {verb} some records"
            yield Change("invariant", summary, differences[verb], causes or [_NO_EDIT_FOUND])
    if causes and not differences:
        summary = f"{name} changed, with no difference found within these bounds"
        yield Change("invariant", summary, causes=causes)


def _range_changes(old: Json, new: Json) -> Iterator[Change]:
    for name, before, after in _entries(old, new, "ranges"):
        if before == after:
            continue
        if before is None:
            # Listing a field's values also bounds the search by them.
            is_narrower = name.startswith(("field", "start", "ignored", "fair"))
            kind: Kind = "range" if is_narrower else "other"
            yield Change(kind, f"{name} added: {listed(after)}")
        elif after:
            yield Change("range", f"{name} is now {listed(after)} (was {listed(before)})")
        else:
            yield Change("range", f"{name} removed (was {listed(before)})")
    for name in sorted(old.get("types", {}).keys() & new.get("types", {}).keys()):
        if old["types"][name] != new["types"][name] and old["ranges"][name] == new["ranges"][name]:
            yield Change("range", f"the predicate of {name} changed")


def _guard_changes(old: Json, new: Json, explained: set[str]) -> Iterator[Change]:
    """Rewordings, and edits that are not already `explained` as the cause of another change."""
    for name, before, after in _entries(old, new, "guards"):
        subject = f"guard {name}"
        causes = rule_causes(subject, before, after)
        is_edited = bool(causes and before and after)
        if is_edited and (why := _why_never_run(new, name, before, after)):
            yield Change("unknown", subject, causes=causes, note=why)
        elif not explained.issuperset(causes):
            kind: Kind = "unknown" if is_edited and after.get("free") else "code"
            yield Change(kind, subject, causes=causes, needs_running=True)
        yield from _rewording(subject, before, after)


def _effect_changes(old: Json, new: Json, explained: set[str]) -> Iterator[Change]:
    """A spec has no table for an effect, so what an edit does is left for `witness` to settle."""
    for event, before, after in _entries(old, new, "effects"):
        subject = f"effect of {event}"
        causes = rule_causes(subject, before, after)
        if not explained.issuperset(causes):
            why = _why_never_run(new, event, before or {}, after or {})
            yield Change("unknown", subject, causes=causes, note=why, needs_running=not why)
        yield from _rewording(subject, before, after)


def _why_never_run(spec: Json, name: str, before: Json, after: Json) -> str | None:
    """If so, running both versions says nothing of an edit to this rule."""
    if spec.get("note") == BARE:
        return "none of a bare class's methods are run"
    # What such a method calls is in the spec's declarations, and an edit there is told by itself.
    was, now = all_uses(before), all_uses(after)
    names = [name, *(key for key in names_in_either(was, now) if was.get(key) != now.get(key))]
    for each in (each.rpartition(".")[2].rstrip("'") for each in names):
        if f"fact {each}" in spec["ranges"]:
            return f"a fact takes the place of {each}, whose code is not run"
    return None


def _source_changes(old: Json, new: Json) -> Iterator[Change]:
    """The core's spec has only fingerprints of its code, so what an edit does is not known."""
    if "source" in old and "source" in new:
        for path, before, after in _entries(old, new, "source"):
            if before != after:
                yield Change("unknown", path, causes=source_causes(before or {}, after or {}))
    elif "source" in old or "source" in new:
        yield Change("unknown", "the source code", note="only one of the two specs covers it")


def _rewording(subject: str, before: Json | None, after: Json | None) -> Iterator[Change]:
    if before and after and before["words"] != after["words"]:
        yield Change("other", f"{subject} now says: {after['words'] or 'nothing'}")
