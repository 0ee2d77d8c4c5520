"""Draws a machine as SVG: states in a row, forward edges above them and backward ones below."""

from collections.abc import Mapping
from html import escape
from typing import Any, NamedTuple

from ..findings import Json

_LETTER = 7.6  # The width of one character of the diagram's monospaced font.
_HEIGHT, _LANE, _MARGIN, _CORNER = 38, 33, 30, 9
_WIDEST = 960


class _Arrow(NamedTuple):
    source: int
    target: int
    label: str
    mark: str
    hint: str

    @property
    def ends(self) -> list[int]:
        return sorted((self.source, self.target))

    @property
    def bundle(self) -> tuple[Any, ...]:
        """Arrows that differ only in where they start are drawn as one, as for `from_.any()`."""
        return self.target, self.label, self.mark, self.source == self.target


def diagram(
    name: str, machine: Json, marks: Mapping[tuple[Any, ...], str], gone: list[Json]
) -> str:
    """`marks` has a kind of change by event, source and target. `gone` are removed edges."""
    edges = [*machine["transitions"], *gone]
    states = _in_order(machine, edges)
    arrows = _arrows(states, edges, marks)
    straight = {a.source: a for a in reversed(arrows) if a.target == a.source + 1}
    widths = [max(84, _LETTER * len(str(state)) + 26) for state in states]
    lefts = _lefts(widths, arrows)
    if lefts[-1] > _WIDEST:
        straight, lefts = {}, _lefts(widths, [])  # Close up, and put every label in a lane.
    centres = [left + width / 2 for left, width in zip(lefts, widths, strict=False)]
    curved = [arrow for arrow in arrows if straight.get(arrow.source) is not arrow]
    above = _lanes([arrow for arrow in curved if arrow.source <= arrow.target], centres)
    below = _lanes([arrow for arrow in curved if arrow.source > arrow.target], centres)
    top = _LANE * max(above.values(), default=0) + 20
    lines, labels = [], []
    for arrow in straight.values():
        start, end = lefts[arrow.source] + widths[arrow.source], lefts[arrow.target]
        middle = top + _HEIGHT / 2
        lines.append(_line(arrow, f"M{start},{middle} H{end - 2}"))
        labels.append(_label(arrow, (start + end) / 2, middle - 13))
    for lanes, edge, way in ((above, top, -1), (below, top + _HEIGHT, 1)):
        for arrow, lane in lanes.items():
            start, end = (_port(arrow, at, lanes, lefts, widths) for at in (True, False))
            level = edge + way * lane * _LANE
            lines.append(_line(arrow, _around(start, end, edge, level)))
            if arrow is next(each for each in lanes if each.bundle == arrow.bundle):
                hides_line = _LETTER * len(arrow.label) + 20 > abs(end - start)
                labels.append(_label(arrow, (start + end) / 2, level + way * 11 * hides_line))
    parts = lines + labels
    for state, left, width in zip(states, lefts, widths, strict=False):
        parts.append(_box(machine, state, left, top, width))
    parts.append(f'<circle class="start" cx="8" cy="{top + _HEIGHT / 2}" r="4"/>')
    parts.append(f'<path class="entry" d="M8,{top + _HEIGHT / 2} H{_MARGIN - 2}"/>')
    width = lefts[-2] + widths[-1] + 14
    height = top + _HEIGHT + _LANE * max(below.values(), default=0) + 22
    narrowest = f'style="min-width:{width * 0.75:.0f}px"'
    return (
        f'<svg role="img" aria-label="The {escape(name)} machine" width="{width:.0f}" '
        f'height="{height}" viewBox="0 0 {width:.0f} {height}" {narrowest}>'
        f"{''.join(parts)}</svg>"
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


def _lefts(widths: list[float], arrows: list[_Arrow]) -> list[float]:
    """Where each state begins, leaving room for the labels of these arrows between neighbours."""
    lefts = [float(_MARGIN)]
    for number, width in enumerate(widths):
        between = [len(arrow.label) for arrow in arrows if arrow.ends == [number, number + 1]]
        lefts.append(lefts[-1] + width + 26 + _LETTER * max(between, default=0))
    return lefts


def _lanes(arrows: list[_Arrow], centres: list[float]) -> dict[_Arrow, int]:
    """Shorter arrows go nearer. Only those of one bundle share a lane where they overlap."""
    bundles: dict[Any, list[_Arrow]] = {}
    for arrow in sorted(arrows, key=lambda each: each.ends[1] - each.ends[0]):
        bundles.setdefault(arrow.bundle, []).append(arrow)
    spans: list[tuple[float, float, int]] = []
    lanes: dict[_Arrow, int] = {}
    for bundle in sorted(bundles.values(), key=lambda each: each[-1].ends[1] - each[-1].ends[0]):
        left, right = (centres[end] for end in bundle[-1].ends)
        middle, half = (
            sum(centres[end] for end in bundle[0].ends) / 2,
            _LETTER * len(bundle[0].label) / 2,
        )
        left, right = min(left + 10, middle - half - 4), max(right - 10, middle + half + 4)
        lane = 1 + max((n for start, end, n in spans if start < right and left < end), default=0)
        spans.append((left, right, lane))
        lanes |= dict.fromkeys(bundle, lane)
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
    used = sorted({lanes[each] for each in beside})
    return centre + side * (half - 10 - used.index(lanes[arrow]) * min(10, (half - 22) / len(used)))


def _around(start: float, end: float, edge: float, level: float) -> str:
    across = min(_CORNER, abs(end - start) / 2) * (1 if end > start else -1)
    out = _CORNER * (1 if level > edge else -1)
    return (
        f"M{start},{edge} V{level - out} Q{start},{level} {start + across},{level} "
        f"H{end - across} Q{end},{level} {end},{level - out} V{edge + out / 4}"
    )


def _line(arrow: _Arrow, path: str) -> str:
    return f'<g class="edge {arrow.mark}"><title>{escape(arrow.hint)}</title><path d="{path}"/></g>'


def _label(arrow: _Arrow, x: float, y: float) -> str:
    return f'<g class="edge {arrow.mark}"><text x="{x}" y="{y}">{escape(arrow.label)}</text></g>'


def _box(machine: Json, state: Any, left: float, top: float, width: float) -> str:
    def ring(inset: int) -> str:
        size = f'width="{width - 2 * inset}" height="{_HEIGHT - 2 * inset}"'
        return f'<rect x="{left + inset}" y="{top + inset}" {size} rx="{9 - inset}"/>'

    rings = ring(0) + ring(3) * (state in machine["final"])
    text = f'<text x="{left + width / 2}" y="{top + _HEIGHT / 2}">{escape(str(state))}</text>'
    return f'<g class="state{" gone" * (state not in machine["states"])}">{rings}{text}</g>'
