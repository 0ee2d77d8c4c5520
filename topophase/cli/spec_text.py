"""Specs and their changes in the terminal."""

from rich.table import Table
from rich.text import Text

from ..verify.findings import Json
from ..verify.review import reading
from ..verify.review.cases import listed
from ..verify.review.change import HEADINGS, Change
from ..verify.review.reading import Condition, Detail
from . import output
from .output import BAD, GOOD, QUIET, WARNING, safe, say

_STYLES = {"permitted": GOOD, "refused": BAD, "invariant": BAD, "other": "bold"}


def show_spec(spec: Json) -> None:
    if "note" in spec:
        output.show(Text(safe(spec["note"]), QUIET))
    for name, machine in spec["machines"].items():
        _show_machine(spec, name, machine)

    if spec["gates"]:
        _show_heading(reading.preconditions_heading(spec))
    for name, precondition in spec["gates"].items():
        output.show(Text(name, "bold cyan"), indent=2)
        _show_conditions(spec, reading.conditions(precondition))

    effects = {event: reading.meaning(effect) for event, effect in spec["effects"].items()}
    _show_section("effects", effects)
    callbacks = {name: reading.meaning(each) for name, each in spec.get("callbacks", {}).items()}
    _show_section(reading.CALLBACKS, callbacks)
    _show_section("invariants", {name: reading.claim(spec, name) for name in spec["invariants"]})
    _show_section(reading.HELPING_FACTS, dict.fromkeys(reading.helping_facts(spec), ""))
    for heading, rows in (("defaults", reading.defaults(spec)), ("ranges", spec["ranges"])):
        _show_section(heading, {name: listed(values) for name, values in rows.items()})
    show_gaps(spec)


def show_gaps(spec: Json) -> None:
    if gaps := spec.get("not_covered"):
        say()
        say((reading.NOT_COVERED, WARNING))
        for gap in gaps:
            say(f"  {gap}")


def show_notes(notes: list[str]) -> None:
    if notes:
        say()
    for note in notes:
        say(("note: ", QUIET), note)


def show_changes(found: list[Change]) -> None:
    for kind, alike in reading.by_kind(found):
        say()
        say((HEADINGS[kind], _STYLES.get(kind, WARNING)))
        for change in alike:
            say((f"  {change.summary}", "bold"))
            for detail in reading.details(change):
                _show_detail(detail)


def _show_detail(detail: Detail) -> None:
    # The lines under "when" are alternatives.
    later_label = "or" if detail.label == "when" else ""
    for number, line in enumerate(detail.lines):
        label = detail.label if number == 0 else later_label
        say((f"    {label:>8}  ", QUIET), line.replace("\n", "; "))


def _show_machine(spec: Json, name: str, machine: Json) -> None:
    _show_heading(name, f"{reading.about(machine)} It starts {machine['initial']}.".strip())
    for part, words in machine.get("structure", {}).items():
        output.show(Text.assemble((safe(part), "bold"), safe(f" {words}")), indent=2)
    for event, sources, target, conditions in reading.transition_groups(machine):
        route = f"  {listed(sources, ' | ')} → {target}"
        output.show(Text.assemble((event, "bold cyan"), safe(route)), indent=2)
        _show_conditions(spec, conditions)
    if machine.get("callbacks") and "callbacks" not in spec:
        callbacks = ", ".join(machine["callbacks"])
        say((f"  Callbacks, which checking does not run: {callbacks}", QUIET))


def _show_conditions(spec: Json, conditions: list[Condition]) -> None:
    if not conditions:
        return
    rows = [
        (f"{keyword} {name}", _explanation(name, spec["guards"][name]))
        for keyword, name in conditions
    ]
    # Measured over the whole spec, so that the explanations line up from one event to the next.
    name_width = min(32, max(map(len, spec["guards"])) + 4)
    output.show(_two_columns(rows, name_width), indent=4)


def _explanation(name: str, guard: Json) -> Text:
    meaning = reading.meaning(guard)
    if meaning == name:
        meaning = ""  # A lambda or an expression is named by its code.
    protects = f" [{guard['protects']}]" if "protects" in guard else ""
    return Text.assemble(safe(meaning), (protects, QUIET))


def _show_section(heading: str, words_by_name: dict[str, str]) -> None:
    if not words_by_name:
        return
    _show_heading(heading)
    rows = [(name, Text(safe(words))) for name, words in words_by_name.items()]
    output.show(_two_columns(rows), indent=2)


def _show_heading(name: str, words: str = "") -> None:
    say()
    say((name.upper(), "bold"))
    if words:
        output.show(Text(safe(words)))


def _two_columns(rows: list[tuple[str, Text]], name_width: int | None = None) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(min_width=name_width, overflow="fold")
    grid.add_column(overflow="fold")
    for name, words in rows:
        grid.add_row(safe(name), words)
    return grid
