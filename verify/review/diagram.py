"""Draws a machine as SVG: states in a row, forward edges above them and backward ones below."""

from collections.abc import Mapping
from html import escape
from typing import Any, NamedTuple

from ..findings import Json

_LETTER = 7.6  # The width of one character of the diagram's monospaced font.
_HEIGHT, _LANE, _MARGIN, _CORNER = 38, 31, 30, 9


class _Arrow(NamedTuple):
    source: int
    target: int
    label: str
    mark: str
    hint: str

    @property
    def ends(self) -> list[int]:
        return sorted((self.source, self.target))


def diagram(
    name: str, machine: Json, marks: Mapping[tuple[Any, ...], str], gone: list[Json]
) -> str:
    """`marks` has a kind of change by event, source and target. `gone` are removed edges."""
    edges = [*machine["transitions"], *gone]
    states = _in_order(machine, edges)
    arrows = _arrows(states, edges, marks)
    straight = {a.source: a for a in reversed(arrows) if a.target == a.source + 1}
    curved = [arrow for arrow in arrows if straight.get(arrow.source) is not arrow]
    loops = {a.source: len(a.label) for a in curved if a.source == a.target}
    widths = [
        max(92, _LETTER * len(str(s)) + 34, _LETTER * loops.get(n, 0)) for n, s in enumerate(states)
    ]
    lefts = [float(_MARGIN)]
    for number, width in enumerate(widths):
        between = [a.label for a in arrows if a.ends == [number, number + 1]]
        lefts.append(lefts[-1] + width + max(44, _LETTER * max(map(len, between), default=0) + 30))
    above = _lanes([arrow for arrow in curved if arrow.source <= arrow.target])
    below = _lanes([arrow for arrow in curved if arrow.source > arrow.target])
    top = _LANE * max(above.values(), default=0) + 12
    parts = []
    for arrow in straight.values():
        start, end = lefts[arrow.source] + widths[arrow.source], lefts[arrow.target]
        middle = top + _HEIGHT / 2
        parts.append(_drawn(arrow, f"M{start},{middle} H{end - 2}", (start + end) / 2, middle - 13))
    for lanes, edge, way in ((above, top, -1), (below, top + _HEIGHT, 1)):
        for arrow, lane in lanes.items():
            start, end = (_port(arrow, at, lanes, lefts, widths) for at in (True, False))
            level = edge + way * lane * _LANE
            parts.append(_drawn(arrow, _around(start, end, edge, level), (start + end) / 2, level))
    for state, left, width in zip(states, lefts, widths, strict=False):
        parts.append(_box(machine, state, left, top, width))
    parts.append(f'<circle class="start" cx="8" cy="{top + _HEIGHT / 2}" r="4"/>')
    parts.append(f'<path class="entry" d="M8,{top + _HEIGHT / 2} H{_MARGIN - 2}"/>')
    width = lefts[-2] + widths[-1] + 14
    height = top + _HEIGHT + _LANE * max(below.values(), default=0) + 14
    return (
        f'<svg role="img" aria-label="The {escape(name)} machine" width="{width:.0f}" '
        f'height="{height}" viewBox="0 0 {width:.0f} {height}">{"".join(parts)}</svg>'
    )


def _in_order(machine: Json, edges: list[Json]) -> list[Any]:
    every = [
        machine["initial"],
        *machine["states"],
        *(e[end] for e in edges for end in ("from", "to")),
    ]
    return list({str(state): state for state in every}.values())


def _arrows(
    states: list[Any], edges: list[Json], marks: Mapping[tuple[Any, ...], str]
) -> list[_Arrow]:
    together: dict[tuple[int, int, str], list[Json]] = {}
    for edge in edges:
        mark = marks.get((edge["event"], str(edge["from"]), str(edge["to"])), "")
        key = states.index(edge["from"]), states.index(edge["to"]), mark
        together.setdefault(key, []).append(edge)
    signs = {"permitted": "+ ", "refused": "\u2212 ", "": ""}
    return [
        _Arrow(
            source,
            target,
            signs.get(mark, "~ ") + ", ".join(dict.fromkeys(edge["event"] for edge in alike)),
            mark,
            "\n".join(
                " ".join(
                    [e["event"], *(f"{k} {', '.join(e[k])}" for k in ("if", "unless") if k in e)]
                )
                for e in alike
            ),
        )
        for (source, target, mark), alike in together.items()
    ]


def _lanes(arrows: list[_Arrow]) -> dict[_Arrow, int]:
    """Shorter arrows go nearer, and two that overlap never share a lane."""
    lanes: dict[_Arrow, int] = {}
    for arrow in sorted(arrows, key=lambda each: each.ends[1] - each.ends[0]):
        low, high = arrow.ends
        taken = [
            lane
            for other, lane in lanes.items()
            if (other.ends[0] < high and low < other.ends[1])
            or (other.source == other.target and low <= other.source <= high)
        ]
        lanes[arrow] = max(taken, default=0) + 1
    return lanes


def _port(
    arrow: _Arrow,
    at_source: bool,
    lanes: dict[_Arrow, int],
    lefts: list[float],
    widths: list[float],
) -> float:
    """Where an arrow meets a state: on the side that it leaves by, further arrows further in."""
    state, other = (arrow.source, arrow.target) if at_source else (arrow.target, arrow.source)
    centre, half = lefts[state] + widths[state] / 2, widths[state] / 2
    if state == other:
        return centre + (-9 if at_source else 9)
    side = 1 if other > state else -1
    beside = [a for a in lanes if state in a.ends and (sum(a.ends) - 2 * state) * side > 0]
    rank = sorted(beside, key=lanes.__getitem__).index(arrow)
    return centre + side * (half - 10 - rank * min(10, (half - 24) / len(beside)))


def _around(start: float, end: float, edge: float, level: float) -> str:
    across = min(_CORNER, abs(end - start) / 2) * (1 if end > start else -1)
    out = _CORNER * (1 if level > edge else -1)
    return (
        f"M{start},{edge} V{level - out} Q{start},{level} {start + across},{level} "
        f"H{end - across} Q{end},{level} {end},{level - out} V{edge + out / 4}"
    )


def _drawn(arrow: _Arrow, path: str, x: float, y: float) -> str:
    is_loop = arrow.source == arrow.target
    return (
        f'<g class="edge {arrow.mark}"><title>{escape(arrow.hint)}</title><path d="{path}"/>'
        f'<text x="{x}" y="{y - 9 * is_loop}">{escape(arrow.label)}</text></g>'
    )


def _box(machine: Json, state: Any, left: float, top: float, width: float) -> str:
    def ring(inset: int) -> str:
        size = f'width="{width - 2 * inset}" height="{_HEIGHT - 2 * inset}"'
        return f'<rect x="{left + inset}" y="{top + inset}" {size} rx="{9 - inset}"/>'

    rings = ring(0) + ring(3) * (state in machine["final"])
    text = f'<text x="{left + width / 2}" y="{top + _HEIGHT / 2}">{escape(str(state))}</text>'
    return f'<g class="state{" gone" * (state not in machine["states"])}">{rings}{text}</g>'
