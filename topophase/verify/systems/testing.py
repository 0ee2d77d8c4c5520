"""A system's checks as one pytest test."""

from collections.abc import Callable
from typing import Any

from ...fsm import System


def as_test(system: System[Any], *, strict: bool = False) -> Callable[[], None]:
    """`test_orders = as_test(orders)` searches the system, then fuzzes it with a fixed seed.

    With `strict`, dead ends, unreachable transitions and idle guards fail it too.
    """

    def test() -> None:
        __tracebackhide__ = True  # Has pytest show the story and not this function.
        # Imported here so that a module which declares this test does not load Hypothesis.
        from .loading import Loaded
        from .verdicts import check_system

        if problems := check_system(Loaded.of(system)).problems(strict):
            raise AssertionError("\n".join(problems))

    return test
