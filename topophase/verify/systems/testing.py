"""A system's checks as one pytest test."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...fsm import System
from ..verdicts import Verdict

if TYPE_CHECKING:
    from ..results import CheckResult


def as_test(system: System[Any], *, strict: bool = False) -> Callable[[], None]:
    """`test_orders = as_test(orders)` searches the system, then fuzzes it with a fixed seed.

    Args:
        system: What to check. The test fails if an invariant is broken, or gets no verdict.
        strict: Have it fail on warnings too: callbacks that nobody vouched for, dead ends, misspelt
            names, and the others that `topophase check` gives.
    """

    def test() -> None:
        __tracebackhide__ = True  # Has pytest show the story and not this function.
        # Imported here so that a module which declares this test does not load Hypothesis.
        from .check import check_system
        from .loading import Loaded

        if problems := _problems(check_system(Loaded.of(system)), strict):
            raise AssertionError("\n".join(problems))

    return test


def _problems(result: "CheckResult", strict: bool) -> list[str]:
    lines = []
    for finding in result.findings():
        lines += [f"{finding.invariant} is broken by:", *finding.story()]
    unknown = [name for name, verdict in result.verdicts.items() if verdict == Verdict.UNKNOWN]
    if unknown and not lines:
        return [f"unknown: {', '.join(unknown)}", *result.warnings]
    return lines + result.warnings if strict else lines
