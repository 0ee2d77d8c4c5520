"""A machine as a Mermaid state diagram. States get ids of our own, so no name is read as syntax."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..findings import Json

# Mermaid takes any line that has `direction TB` in it for that statement, even inside quotes. It
# would likewise end a note at `end note`.
_SYNTAX = re.compile(
    r"[^\w ]|(?<![^\W_])_|_(?![^\W_])|(?<=direction) |(?<=end) (?=note)", re.IGNORECASE
)
_SAFE_IN_A_NOTE = ".,:='"
_HISTORY = {"shallow history": " (H)", "deep history": " (H*)"}


def diagram(machine: Json, notes: Sequence[str] = (), marks: Mapping[str, str] = {}) -> str:
    """`marks` has a word to add to a transition's label, by `repr` of its event and two ends."""
    drawing = _Drawing(machine, marks)
    lines = list(drawing.inside(None))
    first = drawing.id_of(drawing.outermost(machine["initial"]))
    if count := machine.get("instances"):
        lines = [f'state "each of {count} instances" as many {{', *_indented(lines), "}"]
        first = "many"
    if notes:
        lines += [
            f"note left of {first}",
            *_indented(_label(note, kept=_SAFE_IN_A_NOTE) for note in notes),
            "end note",
        ]
    return "\n".join(["```mermaid", "stateDiagram-v2", *_indented(["direction LR", *lines]), "```"])


class _Drawing:
    def __init__(self, machine: Json, marks: Mapping[str, str]) -> None:
        self._machine, self._marks = machine, marks
        self._nested: Json = machine.get("nested", {})
        self._parents = {
            child: parent for parent, each in self._nested.items() for child in each["states"]
        }

    def id_of(self, state: Any) -> str:
        return f"s{self._machine['states'].index(state)}"

    def outermost(self, state: Any) -> Any:
        return [state, *self._around(state)][-1]

    def inside(self, parent: str | None) -> Iterator[str]:
        """The lines of one state's block or, for `None`, of the whole diagram."""
        machine = self._machine
        states = [each for each in machine["states"] if self._parent(each) == parent]
        is_parallel = parent is not None and self._nested[parent]["kind"] == "parallel"
        for number, state in enumerate(states):
            if is_parallel and number:
                yield "--"
            yield from self._state(state)
        if is_parallel:
            return
        for state in self._nested[parent]["initial"] if parent else [machine["initial"]]:
            yield f"[*] --> {self.id_of(state)}"
        for edge in machine["transitions"]:
            if self._block_of(edge) == parent:
                mark = self._marks.get(repr([edge["event"], edge["from"], edge["to"]]))
                label = _label(f"{edge['event']} ({mark})" if mark else edge["event"])
                yield f"{self.id_of(edge['from'])} --> {self.id_of(edge['to'])}: {label}"
        yield from (f"{self.id_of(each)} --> [*]" for each in states if each in machine["final"])

    def _state(self, state: Any) -> Iterator[str]:
        kind = self._nested.get(str(state), {}).get("kind")
        text = f"{state}{_HISTORY[kind]}" if kind in _HISTORY else state
        line = f'state "{_label(text)}" as {self.id_of(state)}'
        if kind is None or kind in _HISTORY:
            yield line
        else:
            yield from [f"{line} {{", *_indented(self.inside(state)), "}"]

    def _parent(self, state: Any) -> str | None:
        return self._parents.get(str(state))  # A state may be a list, which cannot be hashed.

    def _around(self, state: Any) -> Iterator[str]:
        while (state := self._parent(state)) is not None:
            yield state

    def _block_of(self, edge: Json) -> str | None:
        """Mermaid moves a state into any block that names it, apart from the outermost."""
        parent = self._parent(edge["from"])
        is_local = parent is not None and parent == self._parent(edge["to"])
        return parent if is_local and self._nested[str(parent)]["kind"] != "parallel" else None


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _label(value: object, kept: str = "") -> str:
    text = str(value)
    if not text or text != text.strip():  # Mermaid refuses an empty label, and trims the others.
        text = json.dumps(text, ensure_ascii=False)
    # Mermaid reads `#60;` as the character with that code.
    return _SYNTAX.sub(lambda it: it[0] if it[0] in kept else f"#{ord(it[0])};", text)
