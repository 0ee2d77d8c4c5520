"""Which of a machine's states are inside which. States are known by their keys."""

from typing import Any

from ....findings import Json
from ....values import plain

EdgeKey = tuple[str, str, str]


def state_key(state: Any) -> str:
    """A state may be a list, which cannot be hashed, and `1` is not the same state as `"1"`."""
    return repr(plain(state))


def edge_key(event: str, source: Any, target: Any) -> EdgeKey:
    return event, state_key(source), state_key(target)


class Nesting:
    def __init__(self, machine: Json, removed: list[Json]) -> None:
        """`removed` are edges that only the old spec has, and may bring states of their own."""
        mentioned = list(machine["states"])
        for edge in removed:
            mentioned += [edge["from"], edge["to"]]
        self.names = {state_key(state): str(state) for state in mentioned}
        self._nested = {state_key(name): each for name, each in machine.get("nested", {}).items()}
        self._initial = state_key(machine["initial"])
        self._parents = {
            state_key(child): parent
            for parent, each in self._nested.items()
            for child in each["states"]
        }

    def kind(self, state: str | None) -> str | None:
        """As the spec has it. `None` for a state with nothing inside it."""
        return self._nested[state]["kind"] if state in self._nested else None

    def inside(self, parent: str | None) -> list[str]:
        """The initial state, and then the others as declared. `None` is the machine itself."""
        states = [
            state
            for state in self.names
            if self._parents.get(state) == parent and self.parts(state) == [state]
        ]
        first = self.first_in(parent)
        return sorted(states, key=lambda state: state != first)

    def first_in(self, parent: str | None) -> str | None:
        """Its initial state or, if that is nested more deeply, the state that holds it."""
        if parent is None:
            return self.path(self._initial)[0]
        entered = self._nested[parent]["initial"]
        if self.kind(parent) != "compound" or not entered:
            return None
        path = self.path(state_key(entered[0]))
        return path[path.index(parent) + 1] if parent in path[:-1] else None

    def parts(self, state: str) -> list[str]:
        """For a transition into several states at once, the spec has one target, "a and b"."""
        parts = [state_key(name) for name in self.names[state].split(" and ")]
        are_nested = all(part in self._parents for part in parts)
        return parts if are_nested else [state]

    def path(self, state: str) -> list[str]:
        """From the outermost state that holds this one, down to itself."""
        if state not in self._parents:
            return [state]
        return [*self.path(self._parents[state]), state]

    def meeting(self, source: str, target: str) -> tuple[str | None, str, str]:
        """The innermost row that holds both ends, by its parent; and the two boxes in that row."""
        paths = [self.path(state) for state in (source, *self.parts(target))]
        depth = 0
        for level in range(1, min(map(len, paths))):
            parents = {path[level - 1] for path in paths}
            if len(parents) > 1:
                break
            # The parts of a parallel state are no row, so nothing is drawn between them.
            if self.kind(parents.pop()) != "parallel":
                depth = level
        return paths[0][depth - 1] if depth else None, paths[0][depth], paths[1][depth]
