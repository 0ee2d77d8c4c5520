"""Turns shipped code into a formula, by running it down every path.

The code is given the stand-ins of `unknowns.py`. Whenever it compares one, `decide` answers yes,
and a later run answers no. The runs make a tree, with a formula at each fork and a result at each
leaf. CrossHair works in the same way, but takes a hundred times as long over a path, and has no
unknown ids, rows or stores.
"""

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, Generic, NamedTuple, TypeVar

import z3

from ...systems.chance import collector_paused
from .claim import Formula, NotFollowedError
from .syntax import require_for_each, require_no_blind_spot

T = TypeVar("T")
_MOST_PATHS = 30_000
_MOST_FORKS = 150  # On one path. A loop over an unknown number would never end.
_YES, _NO = z3.BoolVal(True), z3.BoolVal(False)


class _Fork(NamedTuple):
    question: Formula
    yes: Any
    no: Any


class _Leaf(NamedTuple):
    result: Any
    error: Exception | None = None


class _Tracer:
    def __init__(self, function: Callable[[], Any], for_each: bool) -> None:
        self.function = function
        self.for_each = for_each
        self.terms: dict[tuple[int, ...], tuple[Any, ...]] = {}
        self.ran: dict[CodeType, dict[str, Any]] = {}  # With its global names.
        self.errors: list[Exception] = []
        self.paths = 0
        # The rest is of the run in progress.
        self.planned: list[tuple[Formula, bool]] = []
        self.taken: list[tuple[Formula, bool]] = []
        self.answers: dict[int, bool] = {}
        self.left: dict[int, list[Any]] = {}  # The members that each enum may still be.

    def tree(self, planned: list[tuple[Formula, bool]]) -> Any:
        """All the paths that begin with these answers."""
        node: Any = self._run(planned)
        taken = self.taken
        for n in reversed(range(len(planned), len(taken))):
            question = taken[n][0]
            node = _Fork(question, node, self.tree([*taken[:n], (question, False)]))
        return node

    def decide(self, question: Formula) -> bool:
        if id(question) not in self.answers:
            n, answer = len(self.taken), True
            if n == _MOST_FORKS:
                raise NotFollowedError("a path does not end")
            if n < len(self.planned):
                expected, answer = self.planned[n]
                if not (expected is question or expected.eq(question)):
                    raise NotFollowedError("two runs with the same answers went different ways")
            self.taken.append((question, answer))
            self.answers[id(question)] = answer
        return self.answers[id(question)]

    def _run(self, planned: list[tuple[Formula, bool]]) -> _Leaf:
        self.paths += 1
        if self.paths > _MOST_PATHS:
            raise NotFollowedError(f"there are more than {_MOST_PATHS:,} paths")
        self.planned, self.taken, self.answers, self.left = planned, [], {}, {}
        try:
            return _Leaf(self.function())
        except NotFollowedError:
            raise
        except Exception as error:
            self.errors.append(error)
            return _Leaf(None, error)

    def watch(self, frame: FrameType, event: str, argument: Any) -> None:
        self.ran[frame.f_code] = frame.f_globals


_running: list[_Tracer] = []


class Paths(Generic[T]):
    def __init__(self, tree: Any) -> None:
        self._tree = tree

    def where(self, test: Callable[[T], Any] = bool) -> Formula:
        """When `test` holds of the result. It may answer with a formula."""
        return self._formula(lambda leaf: leaf.error is None and test(leaf.result))

    def require_no_error(self, error: Exception) -> None:
        """A path may raise only if its answers contradict each other."""
        solver = z3.Solver()
        solver.set(timeout=10_000)
        solver.add(self._formula(lambda leaf: leaf.error is not None))
        if solver.check() != z3.unsat:
            raise NotFollowedError(f"a path may raise, as with {error!r}") from error

    def _formula(self, at_leaf: Callable[[_Leaf], Any]) -> Formula:
        made: dict[tuple[int, ...], tuple[Formula, ...]] = {}

        def of(node: Any) -> Formula:
            if isinstance(node, _Leaf):
                value = at_leaf(node)
                return value if z3.is_expr(value) else _YES if value else _NO
            yes, no = of(node.yes), of(node.no)
            if yes is no:
                return yes
            key = (id(node.question), id(yes), id(no))
            if key not in made:
                made[key] = (z3.If(node.question, yes, no), yes, no)
            return made[key][0]

        return of(self._tree)


def trace(function: Callable[[], T], for_each: bool = False) -> Paths[T]:
    """With `for_each`, a few items may stand for any number, and the loops are checked for that."""
    tracer, watcher = _Tracer(function, for_each), sys.gettrace()
    _running.append(tracer)
    with collector_paused():  # It would run unrelated code, such as the end of a generator.
        sys.settrace(tracer.watch)
        try:
            paths: Paths[T] = Paths(tracer.tree([]))
        finally:
            sys.settrace(watcher)
            _running.pop()
    for code, names in tracer.ran.items():
        if is_shipped(code, names):
            require_no_blind_spot(code, names)
            if for_each:
                require_for_each(code, names)
    if tracer.errors:
        paths.require_no_error(tracer.errors[0])
    return paths


def when(function: Callable[[], Any], for_each: bool = False) -> Formula:
    """When the function returns something true."""
    return trace(lambda: bool(function()), for_each).where()


def is_shipped(code: CodeType, names: dict[str, Any]) -> bool:
    """Whether it is the engine's own, and not a library's, a generated method or a proof's."""
    module = names.get("__name__", "")
    is_ours = module.startswith("topophase.") and not module.startswith("topophase.verify.")
    return is_ours and not code.co_filename.startswith("<attrs")


def decide(question: Formula) -> bool:
    return _running[-1].decide(question)


def built(make: Callable[..., T], *parts: Any) -> T:
    """`make(*parts)`, made once in a trace. Z3 is slow at that, and a question is known by `id`."""
    if not _running:
        return make(*parts)
    terms, key = _running[-1].terms, (id(make), *map(id, parts))
    if key not in terms:
        terms[key] = (make(*parts), make, parts)  # The parts are kept, so that no id is used again.
    made: T = terms[key][0]
    return made


def members_left(term: Formula, members: list[Any]) -> list[Any]:
    """What this enum may still be, on this path. The caller narrows the list."""
    left = _running[-1].left
    if id(term) not in left:
        left[id(term)] = list(members)
    return left[id(term)]


def require_for_each_mode() -> None:
    if not _running[-1].for_each:
        raise NotFollowedError("it loops over a collection of unknown size")
