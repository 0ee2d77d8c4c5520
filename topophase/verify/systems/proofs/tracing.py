"""Has CrossHair run a function on unknown whole numbers, and lists the paths that it can take."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from inspect import Signature
from typing import Any, NamedTuple

import z3
from crosshair import core_and_libs
from crosshair.core import deep_realize, explore_paths
from crosshair.libimpl.builtinslib import SymbolicInt
from crosshair.options import DEFAULT_OPTIONS
from crosshair.statespace import RootNode, context_statespace
from crosshair.tracers import PushedModule
from crosshair.util import CrossHairInternal

from ..chance import collector_paused, watching_for_chance
from ..loading import explained
from ..packed.layout import CannotPackError
from .blind_spots import IdentityWatch, watching_for_class_tests
from .shapes import Unknown
from .solving import Formula, Solver, UndecidedError, as_term, number_in, numbers_in, terms_in

NoTracing: Any = core_and_libs.NoTracing  # To import that module teaches CrossHair the builtins.
_MAX_PATHS = 64
NOT_FOLLOWED = "runs code that the solver cannot follow for every value"
_USES_IS = "compares two values with `is`, which the solver cannot follow; use `==`"
_ASKS_FOR_A_CLASS = (
    "calls `{}`, which the solver cannot follow, since it has `try`, `with`, a `case` with a "
    "class, `__class__`, `id` or `operator.is_`; use `if`, `isinstance` and `==`"
)


class Ending(NamedTuple):
    """A function's result: what is fixed about it, and its whole numbers by name."""

    key: Hashable
    numbers: Mapping[str, Any] = {}


class Traced(NamedTuple):
    condition: Formula  # When the path is taken.
    ending: Ending | None  # `None` if it raises, or if its end is not known.
    trouble: str | None = None  # Why no proof may rest on it, as in "raises ValueError".


class Subject(NamedTuple):
    """Only what `prepare` returns is traced. `describe` is given its result, and `settle`."""

    names: Sequence[str]
    limits: Formula
    prepare: Callable[[Mapping[str, Any]], Callable[[], Any]]
    describe: Callable[[Any, Callable[[Any], Any]], Ending]


def paths_of(subject: Subject, solver: Solver) -> Iterator[Traced]:
    """Whatever the values are, within the limits, the condition of some path is true."""
    exact = []
    for path in _explored(subject, solver):
        checked = path._replace(trouble=_trouble_with(path, subject, solver))
        if checked.trouble != NOT_FOLLOWED:
            exact.append(path.condition)
        yield checked
    # CrossHair may have stopped early, or dropped a path.
    rest = z3.And(subject.limits, z3.Not(z3.Or(exact)))
    try:
        is_covered = solver.example(rest) is None
    except UndecidedError:
        is_covered = False
    if not is_covered:
        yield Traced(rest, None, NOT_FOLLOWED)


def _explored(subject: Subject, solver: Solver) -> list[Traced]:
    paths: list[Traced] = []
    watch = IdentityWatch()

    def run(_: object) -> Ending:
        with NoTracing():
            watch.has_seen = False
            context_statespace().add(subject.limits)
            call = subject.prepare({name: SymbolicInt(z3.Int(name)) for name in subject.names})
        result = call()
        with NoTracing():
            return subject.describe(result, _settled)

    def keep(space: Any, _: Any, __: Any, ending: Any, error: Any, ___: Any) -> None:
        with NoTracing():
            condition = z3.And(space.solver.assertions())
            trouble = NOT_FOLLOWED if space.is_approximate else _USES_IS if watch.has_seen else None
            paths.append(Traced(condition, ending if error is None else None, trouble))

    seconds = solver.seconds_left()
    options = DEFAULT_OPTIONS.overlay(
        max_iterations=_MAX_PATHS,
        max_uninteresting_iterations=_MAX_PATHS,
        per_condition_timeout=seconds,
        per_path_timeout=seconds,
    )
    with warnings.catch_warnings(), PushedModule(watch), collector_paused():
        warnings.simplefilter("ignore")  # CrossHair looks at deprecated members of modules too.
        try:
            list(explore_paths(run, Signature(), options, RootNode(), keep, lambda: None))
        except (CrossHairInternal, z3.Z3Exception):
            return paths  # The rest counts as not followed.
    return paths


def _settled(value: Any) -> Any:
    """Anything unknown but a whole number is given each of its values in turn, one on each path."""
    if isinstance(value, SymbolicInt):
        return Unknown(value.var)
    return value if type(value) in (str, object) else deep_realize(value)


def _trouble_with(path: Traced, subject: Subject, solver: Solver) -> str | None:
    """Each path is also taken for real, since CrossHair only imitates Python's numbers."""
    numbers = path.ending.numbers if path.ending else {}
    terms = [path.condition, *map(as_term, numbers.values())]
    if path.trouble or not all(_is_exact(term, subject.names) for term in terms_in(terms)):
        return path.trouble or NOT_FOLLOWED
    try:
        example = solver.example(path.condition)
        if example is None:
            return NOT_FOLLOWED
        expected = {name: number_in(example, as_term(term)) for name, term in numbers.items()}
    except UndecidedError:
        return NOT_FOLLOWED
    given = numbers_in(example, subject.names)
    with watching_for_class_tests() as askers:
        _really(subject, given)
    if askers:
        return _ASKS_FOR_A_CLASS.format(askers[0].co_qualname)
    with watching_for_chance() as seen:
        ending, raised = _really(subject, given)
    if seen or ending != (path.ending and Ending(path.ending.key, expected)):
        return seen[0] if seen else NOT_FOLLOWED
    return raised


def _really(subject: Subject, numbers: Mapping[str, int]) -> tuple[Ending | None, str | None]:
    try:
        return subject.describe(subject.prepare(numbers)(), lambda value: value), None
    except CannotPackError:
        raise
    except Exception as error:
        return None, f"may raise {explained(error)}"


def _is_exact(term: Formula, names: Sequence[str]) -> bool:
    """The solver's real numbers are not Python's floats, and a name it adds could be anything."""
    is_name = term.decl().kind() == z3.Z3_OP_UNINTERPRETED if z3.is_app(term) else True
    is_known = not is_name or (z3.is_const(term) and term.decl().name() in names)
    return bool((z3.is_int(term) or z3.is_bool(term)) and is_known)
