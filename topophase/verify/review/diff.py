"""What differs between two specs, and under which facts."""

from collections.abc import Iterator
from typing import Any, Literal

from attrs import define, field

from ..findings import Json
from .cases import MAX_COMBINATIONS, Case, covers, listed, size, tabulate

Kind = Literal[
    "permitted", "refused", "redirected", "data", "invariant", "range", "unknown", "code", "other"
]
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
_UNSEEN = "the same code now gives another answer"
REFUSED = ("refused",)  # Not the name of any state.


@define
class Change:
    kind: Kind
    summary: str
    cases: list[Case] | None = None
    causes: list[str] = field(factory=list)
    edge: tuple[str, str, Any, Any] | None = None  # Machine, event, source and target.
    sequence: list[str] | None = None
    note: str | None = None


def changes(old: Json, new: Json) -> list[Change]:
    found = [*_machines(old, new), *_invariants(old, new), *_ranges(old, new)]
    explained = {cause for change in found for cause in change.causes}
    for part, noun in (("guards", "guard"), ("effects", "effect of")):
        for name in _keys(old[part], new[part]):
            before, after = old[part].get(name), new[part].get(name)
            causes = _causes(f"{noun} {name}", before, after)
            if causes and not explained.issuperset(causes):
                found.append(_unexplained(f"{noun} {name}", causes, is_effect=part == "effects"))
            found += _reworded(f"{noun} {name}", before, after)
    if not found and old["digest"] != new["digest"]:
        parts = [key for key in new if key not in ("name", "digest") and old.get(key) != new[key]]
        found.append(Change("code", f"the order or values of its {', '.join(parts)}"))
    return in_order(found)


def in_order(found: list[Change]) -> list[Change]:
    return sorted(found, key=lambda change: list(HEADINGS).index(change.kind))


def _unexplained(summary: str, causes: list[str], is_effect: bool) -> Change:
    if is_effect:
        return Change("unknown", summary, causes=causes, note="that needs both sides to be run")
    return Change("code", summary, causes=causes)


def edges(spec: Json, machine: str, source: Any, event: str) -> list[Json]:
    """A precondition is read as a machine with one state and one edge."""
    if machine not in spec["machines"]:
        return (
            [{"to": None, **spec["gates"][event]}] if event in spec["gates"] and not machine else []
        )
    every = spec["machines"][machine]["transitions"]
    return [edge for edge in every if (edge["from"], edge["event"]) == (source, event)]


def outcome(spec: Json, choices: list[Json], chosen: Json) -> Any:
    """Where the first edge whose guards hold leads, by the cases that the spec lists."""
    for edge in choices:
        answers = {
            key: [covers(spec["guards"][name]["accepts"], chosen) for name in edge.get(key, [])]
            for key in ("if", "unless")
        }
        if all(answers["if"]) and not any(answers["unless"]):
            return edge["to"]
    return REFUSED


def guard_names(choices: list[Json]) -> list[str]:
    return list(
        dict.fromkeys(n for edge in choices for n in edge.get("if", []) + edge.get("unless", []))
    )


def _keys(old: Json, new: Json) -> list[str]:
    return list(dict.fromkeys([*new, *old]))


def _machines(old: Json, new: Json) -> Iterator[Change]:
    for name in _keys(old["machines"], new["machines"]):
        before, after = old["machines"].get(name), new["machines"].get(name)
        if before and after:
            yield from _outline(name, before, after)
        else:
            yield Change(
                "other" if after else "range", f"machine {name} {'added' if after else 'removed'}"
            )
        every = [edge for machine in (after, before) if machine for edge in machine["transitions"]]
        for source, event in {
            str((e["from"], e["event"])): (e["from"], e["event"]) for e in every
        }.values():
            yield from _behaviour(old, new, name, source, event)
    for name in _keys(old["gates"], new["gates"]):
        yield from _behaviour(old, new, "", None, name)


def _outline(name: str, before: Json, after: Json) -> Iterator[Change]:
    for key, words in (
        ("initial", "starts"),
        ("states", "has states"),
        ("final", "ends in"),
        ("callbacks", "has callbacks"),
    ):
        if before.get(key) != after.get(key):
            was, now = (
                [each[key]] if key == "initial" else each.get(key, []) for each in (before, after)
            )
            kind: Kind = (
                "redirected" if key == "initial" else "other" if key == "callbacks" else "range"
            )
            yield Change(
                kind, f"{name} {words} {listed(now) or 'none'} (was {listed(was) or 'none'})"
            )
    yield from _reworded(f"machine {name}", before, after)


def _behaviour(old: Json, new: Json, machine: str, source: Any, event: str) -> Iterator[Change]:
    before, after = (edges(spec, machine, source, event) for spec in (old, new))
    causes = _edge_causes(old, new, before, after)
    title = f"{machine}: {event} from {source}" if machine else event
    tables = [
        spec["guards"][name]["accepts"]
        for spec, choices in ((old, before), (new, after))
        for name in guard_names(choices)
    ]
    if not causes and tables[: len(tables) // 2] == tables[len(tables) // 2 :]:
        return
    variables = _shared_values(old, new, tables, event)
    if variables is not None and machine in variables:
        variables[machine] = [source]
    if variables is None:
        yield Change(
            "unknown", title, causes=causes, note="it has too many cases, or none in common"
        )
        return

    def compare(chosen: Json) -> Any:
        ends = outcome(old, before, chosen), outcome(new, after, chosen)
        return None if ends[0] == ends[1] else ends

    differences = {ends: cases for ends, cases in tabulate(variables, compare).items() if ends}
    for (was, now), cases in differences.items():
        kind: Kind = (
            "permitted" if was == REFUSED else "refused" if now == REFUSED else "redirected"
        )
        target = was if kind == "refused" else now
        summary = (
            f"{title} to {target}" + f", not to {was}" * (kind == "redirected")
            if machine
            else title
        )
        yield Change(kind, summary, cases, causes or [_UNSEEN], (machine, event, source, target))
    if not differences and before != after:
        yield Change("code", title, causes=causes)


def _shared_values(old: Json, new: Json, tables: list[Any], event: str = "") -> Json | None:
    """The values on which both sides were tabulated, for each variable that these cases name."""
    if None in tables:
        return None
    named = {name for cases in tables for case in cases for name in case}
    variables = {}
    for name in (name for name in _keys(old["variables"], new["variables"]) if name in named):
        key = f"argument {name.split()[-1]} of {event}"
        sides = [spec["ranges"].get(key) or spec["variables"].get(name) for spec in (new, old)]
        first, *others = filter(None, sides)
        variables[name] = [value for value in first if all(value in other for other in others)]
    return variables if 0 < size(variables) <= MAX_COMBINATIONS else None


def _edge_causes(old: Json, new: Json, before: list[Json], after: list[Json]) -> list[str]:
    was, now = guard_names(before), guard_names(after)
    causes = []
    if not before or not after:
        causes.append(f"the transition was {'added' if after else 'removed'}")
    elif before != after:
        causes.append(f"was {_written(before)}; now {_written(after)}")
    for name in dict.fromkeys(now + was):
        causes += _causes(f"guard {name}", old["guards"].get(name), new["guards"].get(name))
    return causes


def _written(choices: list[Json]) -> str:
    def one(edge: Json) -> str:
        conditions = [f"{key} {' and '.join(edge[key])}" for key in ("if", "unless") if key in edge]
        return " ".join([f"to {edge['to']}"] * (edge["to"] is not None) + conditions) or "unguarded"

    return ", else ".join(map(one, choices))


def _causes(subject: str, before: Json | None, after: Json | None) -> list[str]:
    if before is None or after is None:
        return [f"{subject} was {'added' if after else 'removed'}"] * (before is not after)
    found = []
    if before.get("code") != after.get("code"):
        found.append(f"{subject}: `{before.get('code')}` became `{after.get('code')}`")
    was, now = before.get("uses", {}), after.get("uses", {})
    for name in _keys(was, now):
        one, other = was.get(name), now.get(name)
        is_code = any(
            str(each).startswith(("code ", "value ", "bytecode ")) for each in (one, other)
        )
        is_itself = name in ("effect", "lambda") or subject.endswith(f" {name}")
        short = name.rpartition(".")[2]
        is_repeat = short != name and (was.get(short), now.get(short)) == (one, other)
        if one == other or is_repeat or (found and (is_itself or None in (one, other))):
            continue
        found.append(
            f"{subject}: {name} " + ("changed" if is_code else f"was {one}, and is now {other}")
        )
    return found


def _reworded(subject: str, before: Json | None, after: Json | None) -> list[Change]:
    if before and after and before["words"] != after["words"]:
        return [Change("other", f"{subject} now says: {after['words'] or 'nothing'}")]
    return []


def _invariants(old: Json, new: Json) -> Iterator[Change]:
    for name in _keys(old["invariants"], new["invariants"]):
        before, after = old["invariants"].get(name), new["invariants"].get(name)
        if not before or not after:
            yield Change(
                "other" if after else "invariant",
                f"invariant {name} {'added' if after else 'removed'}",
            )
        elif (causes := _causes(name, before, after)) or before.get("accepts") != after.get(
            "accepts"
        ):
            yield from _changed_invariant(old, new, name, causes)
        yield from _reworded(f"invariant {name}", before, after)


def _changed_invariant(old: Json, new: Json, name: str, causes: list[str]) -> Iterator[Change]:
    was, now = (spec["invariants"][name].get("accepts") for spec in (old, new))
    variables = _shared_values(old, new, [was, now])
    if variables is None:
        yield Change("invariant", f"{name} changed", causes=causes)
        return
    answers = tabulate(variables, lambda chosen: covers(now, chosen) - covers(was, chosen))
    for answer, verb in ((1, "now accepts"), (-1, "no longer accepts")):
        if answer in answers:
            yield Change(
                "invariant", f"{name} {verb} some records", answers[answer], causes or [_UNSEEN]
            )
    if causes and answers.keys() == {0}:
        summary = f"{name} changed, with no difference found within these bounds"
        yield Change("invariant", summary, causes=causes)


def _ranges(old: Json, new: Json) -> Iterator[Change]:
    for name in _keys(old["ranges"], new["ranges"]):
        before, after = old["ranges"].get(name), new["ranges"].get(name)
        if before is None:
            # Listing a field's values also bounds the search by them.
            yield Change(
                "range" if name.startswith(("field", "start")) else "other",
                f"{name} added: {listed(after)}",
            )
        elif before != after:
            now = f"is now {listed(after)}" if after else "removed"
            yield Change("range", f"{name} {now} (was {listed(before)})")
