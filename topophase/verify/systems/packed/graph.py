"""A graph that holds a state as one integer, and all its outcomes in one array."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ....fsm.declared import Declared
from ....fsm.records import values_of
from ...graph import Graph, Outcome
from .layout import Layout, mask_of
from .memo import Answers, Memos
from .watching import Watcher

T = TypeVar("T")
_MAX_ITEMS = 32
NOT_FOLLOWED, IS_REFUSED = -1, -2  # Any other outcome is the number of a state.
_OUTCOMES = {NOT_FOLLOWED: None, IS_REFUSED: "refused"}


def tuples_in(declared: Declared, start: Any) -> dict[str, int]:
    """The length of each tuple of data that looks as if it had an item for each instance."""
    machines = {table.name for table in declared.tables}
    return {
        name: len(value)
        for name, value in values_of(start).items()
        if name not in machines and type(value) is tuple and 1 < len(value) <= _MAX_ITEMS
        if set(map(type, value)) <= {str, int}
    }


class _Unpacked(Sequence[T]):
    """A list whose items are made when they are asked for."""

    def __init__(self, length: Callable[[], int], item: Callable[[int], T]) -> None:
        self._length, self._item = length, item

    def __len__(self) -> int:
        return self._length()

    def __getitem__(self, index: Any) -> Any:
        numbers = range(len(self))[index]
        return self._item(numbers) if isinstance(numbers, int) else [*map(self._item, numbers)]


class PackedGraph(Graph[Any]):
    """`grow` takes each state's outcomes as an array of numbers. Why a step was refused is lost."""

    def __init__(self, declared: Declared, steps: int, split_data: Mapping[str, int]) -> None:
        """Every state has this many steps. `split_data` is from `tuples_in`, or empty."""
        super().__init__()
        counts = {table.name: table.count for table in declared.tables}
        self.layout = Layout(declared.record, {**counts, **split_data}, split_data.keys())
        self.memos = Memos(self.layout, Watcher(self.layout, declared))
        self.packed: list[int] = []  # By number.
        self.numbers = self._numbers
        self._steps, self._expanded = steps, 0
        self._codes = array("i")
        self._sources, self._last_steps = array("i"), array("i")
        self.states = _Unpacked(self.packed.__len__, lambda n: self.layout.unpack(self.packed[n]))
        self.outcomes = _Unpacked(lambda: self._expanded, self._outcomes_of)

    def reach(self, state: Any, came_by: tuple[int, int] | None = None) -> tuple[int, bool]:
        packed = self.layout.pack(state)
        if (number := self.numbers.get(packed)) is not None:
            return number, False
        return self.add(packed, *(came_by or (-1, -1))), True

    def add(self, packed: int, source: int, step: int) -> int:
        self.numbers[packed] = number = len(self.packed)
        self.packed.append(packed)
        self._sources.append(source)
        self._last_steps.append(step)
        return number

    def _add_outcomes(self, outcomes: "array[int]") -> None:
        self._codes += outcomes
        self._expanded += 1

    def _row(self, state: int) -> "array[int]":
        return self._codes[state * self._steps : (state + 1) * self._steps]

    def _outcomes_of(self, state: int) -> list[Outcome]:
        return [_OUTCOMES.get(code, code) for code in self._row(state)]

    def came_by(self, state: int) -> tuple[int, int] | None:
        source = self._sources[state]
        return None if source < 0 else (source, self._last_steps[state])

    def outcome(self, state: int, step: int) -> Outcome:
        code = self._codes[state * self._steps + step] if state < self._expanded else NOT_FOLLOWED
        return _OUTCOMES.get(code, code)

    def successors(self, state: int) -> list[int]:
        return [code for code in self._row(state) if code >= 0]

    def answers(self, function: Callable[[Any], T]) -> Iterator[T]:
        return map(Answers(self.memos, function).of, self.packed)

    def first_of_each(self, fields: Iterable[str]) -> list[int]:
        mask = mask_of(slot for name in {*fields} for slot in self.layout.slots_of(name))
        backwards = reversed(range(len(self.packed)))
        return sorted({self.packed[number] & mask: number for number in backwards}.values())

    def unexplored(self) -> set[int]:
        found = set(range(self._expanded, len(self.packed)))
        if NOT_FOLLOWED in self._codes:
            found |= {n for n in range(self._expanded) if NOT_FOLLOWED in self._row(n)}
        return found

    def stuck(self) -> Iterator[int]:
        for number in range(self._expanded):
            row = self._row(number)
            is_left = max(row, default=0) > number
            if not is_left and all(code in (IS_REFUSED, number) for code in row):
                yield number
