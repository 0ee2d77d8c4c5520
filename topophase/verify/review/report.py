"""The review page: one HTML file with no scripts, and nothing to fetch."""

import re
from collections import Counter
from collections.abc import Iterable
from html import escape
from importlib import resources
from itertools import groupby
from typing import Any

from attrs import frozen

from ..findings import Json
from ..tally import transition_name
from .cases import in_words, listed
from .diagram import diagram
from .diff import HEADINGS, Change
from .reading import conditions, details, groups, meaning, title

_VERDICTS = {
    "proved": "holds for all inputs of the functions that decide it",
    "exhausted": "holds in every state within the bounds",
    "sampled": "held on random steps",
    "unknown": "could not be settled",
    "violated": "has a counterexample",
}
ARROWHEADS = "".join(
    f'<marker id="{name}" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" '
    f'markerUnits="userSpaceOnUse" orient="auto"><path d="M0,0 L8,4 L0,8 z"/></marker>'
    for name in ("head", "head-permitted", "head-refused", "head-changed")
)


@frozen
class Evidence:
    """`checked` and `fuzzed` are what `check --json` and `fuzz --json` give."""

    spec: Json
    checked: Json
    fuzzed: Json
    depends_on: dict[str, list[str]]
    warnings: list[str]
    old: Json | None = None
    changes: tuple[Change, ...] = ()


def page(evidence: Evidence) -> str:
    spec = evidence.spec
    sections = {
        "Counterexamples": _counterexamples(evidence),
        "Changes": _changes(evidence),
        "Machines": _machines(evidence),
        "States together": _grid(evidence),
        "Invariants": _invariants(evidence),
        "Guards": _guards(evidence),
        "Bounds": _bounds(evidence),
    }
    shown = {
        name: (name.lower().replace(" ", "-"), body) for name, body in sections.items() if body
    }
    links = "".join(f'<a href="#{id}">{name}</a>' for name, (id, _) in shown.items())
    body = "".join(
        f'<section id="{id}"><h2>{name}</h2>{html}</section>' for name, (id, html) in shown.items()
    )
    style = (resources.files(__package__) / "report.css").read_text(encoding="utf-8")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Review of {escape(title(spec))}</title><style>{style}</style></head>
<body><svg class="defs" aria-hidden="true"><defs>{ARROWHEADS}</defs></svg>
<header><h1>Review of {escape(title(spec))}</h1>
<p class="quiet">Digest <code>{spec["digest"]}</code></p>{_summary(evidence)}</header>
<nav>{links}</nav><main>{body}</main></body></html>
"""


def _text(text: object) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(str(text)))


def _code(text: object) -> str:
    return f"<code>{escape(str(text))}</code>"


def _chip(text: str, kind: str) -> str:
    return f'<span class="chip {kind}">{escape(text)}</span>'


def _lines(parts: Iterable[str]) -> str:
    return "".join(f"<div>{part}</div>" for part in parts)


def _table(columns: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    return body and f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _count(count: int, evidence: Evidence) -> str:
    if evidence.fuzzed["failure"]:
        return '<span class="quiet">n/a</span>'  # A run that ended early covers little.
    return f'<span class="count">{count:,}</span>' if count else _chip("never", "unknown")


def _meaning(rule: Json) -> str:
    return _text(rule["words"]) if rule["words"] else _code(meaning(rule)) * bool(meaning(rule))


def _summary(evidence: Evidence) -> str:
    verdicts = Counter(str(each["verdict"]) for each in evidence.checked["invariants"].values())
    fuzzed, total = evidence.fuzzed, verdicts.total()
    broken = verdicts["violated"] or bool(fuzzed["failure"])
    if broken or verdicts["unknown"] or not total:
        words = (
            f"{broken:d} broken"
            if broken
            else f"{verdicts['unknown']} unknown"
            if total
            else "None"
        )
        tiles = [("violated" if broken else "unknown", words, f"of {total} invariants")]
    else:
        tiles = [
            (
                "exhausted",
                f"{total} hold{'s' * (total == 1)}",
                ", ".join(f"{n} {v}" for v, n in verdicts.items()),
            )
        ]
    if evidence.old:
        count = len(evidence.changes)
        tiles.append(
            ("unknown" if count else "", str(count), f"change{'s' * (count != 1)} to review")
        )
    taken = len(fuzzed["transitions"]) - len(fuzzed["untaken_transitions"])
    tiles += [
        ("", f"{evidence.checked['states']:,}", "states searched"),
        (
            "",
            f"{taken} of {len(fuzzed['transitions'])}",
            f"transitions taken in {fuzzed['steps']:,} fuzzed steps",
        ),
    ]
    if fuzzed["failure"]:
        tiles[-1] = ("", f"{fuzzed['steps']:,}", "fuzzed steps, until the first failure")
    cards = "".join(
        f'<div class="tile {kind}"><b>{big}</b>{small}</div>' for kind, big, small in tiles
    )
    notes = "".join(f"<li>{_text(each)}</li>" for each in evidence.warnings)
    return f'<div class="tiles">{cards}</div>' + f'<ul class="notes">{notes}</ul>' * bool(notes)


def _counterexamples(evidence: Evidence) -> str:
    found = [each["counterexample"] for each in evidence.checked["invariants"].values()]
    first: dict[str, Json] = {}
    for each in filter(None, [*found, evidence.fuzzed["failure"]]):
        first.setdefault(each["invariants"][0], each)
    return "".join(
        f'<article class="card violated"><h3>{_text(", ".join(each["invariants"]))}</h3>'
        f"<p>{_text(each['expected'])}</p>{_steps(each)}"
        f'<p class="outcome">{_text(each["got"][:1].upper() + each["got"][1:])}.</p></article>'
        for each in first.values()
    )


def _steps(counterexample: Json) -> str:
    story, states = counterexample["story"][:-2], counterexample.get("states")
    if not states:
        return _lines(map(_code, story))
    rows = []
    for number, state in enumerate(states):
        before = states[max(0, number - 1)]
        cells = [
            f"<mark>{escape(str(v))}</mark>" if v != before[k] else escape(str(v))
            for k, v in state.items()
        ]
        rows.append([_code(story[number].partition(" → ")[0] if number else "start"), *cells])
    return _table(["step", *states[0]], rows)


def _changes(evidence: Evidence) -> str:
    if evidence.old is None:
        return ""
    parts = [f'<p class="quiet">Since {_code(evidence.old["digest"])}</p>']
    for kind, alike in groupby(evidence.changes, lambda change: change.kind):
        parts.append(f"<h3>{HEADINGS[kind]}</h3>")
        for change in alike:
            facts = "".join(
                f"<dt>{label}</dt>"
                f"<dd>{_lines(map(_code if lines is change.sequence else _text, lines))}</dd>"
                for label, lines in details(change)
            )
            parts.append(
                f'<article class="card {kind}"><h4>{_text(change.summary)}</h4>'
                f"<dl>{facts}</dl></article>"
            )
    return "".join(parts) + "<p>No change.</p>" * (not evidence.changes)


def _machines(evidence: Evidence) -> str:
    spec, parts = evidence.spec, []
    for name, machine in spec["machines"].items():
        marks = _marks(evidence, name)
        present = {_key(edge) for edge in machine["transitions"]}
        old = (evidence.old or spec)["machines"].get(name, machine)["transitions"]
        gone = [edge for edge in old if _key(edge) not in present]
        marks |= dict.fromkeys(map(_key, gone), "refused")
        rows = []
        for event, sources, target, needs in groups(machine):
            taken = sum(
                evidence.fuzzed["transitions"][transition_name(name, s, event, target)]
                for s in sources
            )
            kinds = dict.fromkeys(marks.get((event, str(s), str(target))) for s in sources)
            chips = "".join(
                _chip("changed" if k == "changed" else f"newly {k}", k) for k in kinds if k
            )
            route = f"{_text(listed(sources))} → {_text(target)}"
            rows.append(
                [
                    f"<b>{_code(event)}</b> {chips}",
                    route,
                    _needs(spec, needs),
                    _count(taken, evidence),
                ]
            )
        callbacks = ", ".join(map(_code, machine.get("callbacks", [])))
        parts.append(
            f'<article class="card"><h3>{_text(name)}</h3>'
            + f"<p>{_text(machine['words'])}</p>" * bool(machine["words"])
            + f'<div class="scroll diagram">{diagram(name, machine, marks, gone)}</div>'
            + _table(["event", "transition", "guards", "fuzzed"], rows)
            + f'<p class="quiet">Callbacks, which checking does not run: {callbacks}</p>'
            * bool(callbacks)
            + "</article>"
        )
    for heading, columns, more in (
        (
            "Writes that are no transition",
            ["to", "guards"],
            [[_text(n), _needs(spec, conditions(g))] for n, g in spec["gates"].items()],
        ),
        ("Effects", ["on", "does"], [[_code(n), _meaning(e)] for n, e in spec["effects"].items()]),
    ):
        parts += [
            f'<article class="card"><h3>{heading}</h3>{_table(columns, more)}</article>'
        ] * bool(more)
    return "".join(parts)


def _key(edge: Json) -> tuple[Any, ...]:
    return edge["event"], str(edge["from"]), str(edge["to"])


def _marks(evidence: Evidence, machine: str) -> dict[tuple[Any, ...], str]:
    marks: dict[tuple[Any, ...], str] = {}
    for change in evidence.changes:
        if change.edge and change.edge[0] == machine:
            key = change.edge[1], str(change.edge[2]), str(change.edge[3])
            is_plain = change.kind in ("permitted", "refused") and key not in marks
            marks[key] = change.kind if is_plain else "changed"
    return marks


def _needs(spec: Json, needs: list[tuple[str, str]]) -> str:
    anchors = list(spec["guards"])
    return _lines(
        "unless " * (key == "unless")
        + f'<a href="#guard-{anchors.index(name)}">{_code(name)}</a> '
        + f'<span class="quiet">{_text(spec["guards"][name]["words"])}</span>'
        for key, name in needs
    )


def _grid(evidence: Evidence) -> str:
    if len(evidence.spec["machines"]) < 2:
        return ""
    (down, rows), (across, columns) = list(evidence.spec["machines"].items())[:2]
    reached, counts = evidence.checked["reached_pairs"], evidence.fuzzed["pairs"]

    def cell(pair: str) -> str:
        if pair in reached or counts[pair]:
            seen = f"{counts[pair]:,}" if counts[pair] and not evidence.fuzzed["failure"] else ""
            return f'<span class="cell reached">{seen or "reached"}</span>'
        return '<span class="cell">not reached</span>'

    body = [
        [f"<b>{_text(r)}</b>", *(cell(f"{r}/{c}") for c in columns["states"])]
        for r in rows["states"]
    ]
    table = _table([f"{down} \u00d7 {across}", *map(str, columns["states"])], body)
    note = '<p class="quiet">Which pairs can occur, and how often the fuzzer saw each.</p>'
    return f'<article class="card grid">{note}{table}</article>'


def _invariants(evidence: Evidence) -> str:
    rows = []
    for name, result in evidence.checked["invariants"].items():
        rule = evidence.spec["invariants"].get(name, {"words": ""})
        proved = ", ".join(result.get("proved_of", []))
        said = [f"<b>{_text(name)}</b>", _meaning(rule) * (meaning(rule) not in name)]
        said += [f'<span class="quiet">Proved of {escape(proved)}.</span>'] * bool(proved)
        guards = " ".join(map(_code, evidence.depends_on.get(name, [])))
        rows.append(
            [
                _chip(result["verdict"], result["verdict"]),
                _lines(said),
                guards
                or '<span class="quiet">no single guard</span>' * (not result["counterexample"]),
            ]
        )
    used = {str(each["verdict"]) for each in evidence.checked["invariants"].values()}
    legend = " ".join(f"<b>{v.title()}</b> {words}." for v, words in _VERDICTS.items() if v in used)
    table = _table(["verdict", "invariant", "depends on"], rows)
    return table and f'<article class="card">{table}<p class="quiet">{legend}</p></article>'


def _guards(evidence: Evidence) -> str:
    rows = []
    for number, (name, guard) in enumerate(evidence.spec["guards"].items()):
        constants = [
            _code(f"{key} = {value}")
            for key, value in guard["uses"].items()
            if not value.startswith(
                ("code ", "bytecode ", "class ", "module ", "library ", "value ", f"{key}[", "<")
            )
        ]
        source = [f'<span class="quiet">{_code(guard["code"])}</span>'] * bool(guard["code"])
        said = [
            f'<b id="guard-{number}">{_code(name)}</b>',
            _text(guard["words"]),
            *source,
            *constants,
        ]
        refusals = evidence.fuzzed["guards"].get(re.sub(r" \(\d+\)$", "", name), 0)
        rows.append(
            [
                _lines(said),
                _lines(map(_text, in_words(guard["accepts"]))),
                _count(refusals, evidence),
            ]
        )
    table = _table(["guard", "true when", "refused"], rows)
    return table and f'<article class="card">{table}</article>'


def _bounds(evidence: Evidence) -> str:
    ranges = [
        [_text(name), _text(listed(values))] for name, values in evidence.spec["ranges"].items()
    ]
    universes = [
        [_text(name), _text(each["bounds"]), f"{each['states']:,}"]
        for name, each in evidence.checked.get("universes", {}).items()
    ]
    tables = _table(["range", "values"], ranges) + _table(
        ["universe", "bounds", "states"], universes
    )
    note = '<p class="quiet">The verdicts say nothing of values beyond these.</p>'
    return tables and f'<article class="card">{tables}{note}</article>'
