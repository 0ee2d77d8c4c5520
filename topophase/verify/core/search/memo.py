"""Runs a function of a state only once for each neighbourhood that it looks at.

A rule or a predicate sees a scope only through the four methods of `Rows`, and is given the time.
So at the same time, and with the same answers, it asks the same questions and has the same result.
The questions are noted as it runs, and kept as a tree: each answer leads to the next question, or
to the result. Most steps look at a few of a state's records, so most states need no run at all.
"""

from collections.abc import Callable, Collection, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from ....models.rows import Role, Row, Rows
from .world import World

T = TypeVar("T")
_Question = tuple[Any, ...]  # The name of a method of `Rows`, and then its arguments.


class Answers(dict[_Question, Hashable]):
    """What one world says to each question, in a form that is quick to compare."""

    def __init__(self, world: World) -> None:
        self.world = world

    def __missing__(self, question: _Question) -> Hashable:
        answer = getattr(self.world, question[0])(*question[1:])
        # A search keeps every row alive, so no two of them ever have the same `id`.
        self[question] = key = tuple(answer) if isinstance(answer, list) else id(answer)
        return key


class _Node(NamedTuple):
    question: _Question | None  # `None` at a leaf.
    branches: dict[Hashable, "_Node"]  # By answer.
    result: Any = None


class Memo(Generic[T]):
    """`function` takes rows and a time, and must depend on nothing else that changes."""

    def __init__(self, function: Callable[[Rows, int], T]) -> None:
        self._function = function
        self._by_time: dict[Hashable, _Node] = {}
        self._questions: dict[_Question, _Question] = {}  # One copy of each, to save memory.

    def __call__(self, answers: Answers) -> T:
        node = self._by_time.get(answers.world.state.now)
        while node is not None:
            if node.question is None:
                result: T = node.result
                return result
            node = node.branches.get(answers[node.question])
        return self._run(answers)

    def _run(self, answers: Answers) -> T:
        rows, now = _Listener(answers.world), answers.world.state.now
        result = self._function(rows, now)
        branches = self._by_time
        answer: Hashable = now
        for question in rows.asked:
            node = branches.get(answer)
            if node is None:
                node = branches[answer] = _Node(self._questions.setdefault(question, question), {})
            elif node.question != question:
                raise RuntimeError("the engine asked something else, though given the same answers")
            branches, answer = node.branches, answers[question]
        branches[answer] = _Node(None, {}, result)
        return result


class _Listener:
    """Reads like `Rows`, and notes each question the first time that it is asked."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.asked: dict[_Question, None] = {}

    def latest(self, id: str) -> Row | None:
        self.asked["latest", id] = None
        return self._rows.latest(id)

    def earlier(self, id: str, version: int) -> Row | None:
        self.asked["earlier", id, version] = None
        return self._rows.earlier(id, version)

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        self.asked["referrers", id, frozenset(roles)] = None
        return self._rows.referrers(id, roles)

    def ids(self) -> list[str]:
        self.asked["ids",] = None
        return self._rows.ids()
