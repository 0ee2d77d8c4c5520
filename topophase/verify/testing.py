"""A system's checks as one pytest test."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from statemachine import StateChart

from ..fsm import DeclarationError, Live, System
from .verdicts import Verdict

if TYPE_CHECKING:
    from .results import CheckResult
    from .systems.loading import Loaded

_SERVICE_SECONDS = 120
_SERVICE_RANDOM_STEPS = 3000


def as_test(
    system: System[Any] | Live | type[StateChart[Any]],
    *,
    strict: bool = False,
    implementation: Callable[[Any], object] | None = None,
) -> Callable[[], None]:
    """`test_orders = as_test(orders)` searches the system, then fuzzes it with a fixed seed.

    Args:
        system: What to check: a `System`, a `Live`, or a bare class for its structure alone. The
            test fails if an invariant is broken, or gets no verdict.
        strict: Have it fail on warnings too: those that `topophase check` gives, and an
            implementation that was not taken through every transition and refusal.
        implementation: A service's class, which is made from a starting record. The test also fails
            if that accepts, refuses or applies a step differently from the system.
    """
    if implementation is not None and not isinstance(system, System):
        raise DeclarationError("`implementation` needs a System, whose record it is made from")

    def test(*_: object) -> None:  # In a test class, it is given the instance.
        __tracebackhide__ = True  # Has pytest show the story and not this function.
        # Imported here so that a module which declares this test does not load Hypothesis.
        from .live.check import check_live
        from .live.loading import LoadedLive
        from .systems.check import check_system
        from .systems.loading import Loaded

        if isinstance(system, System):
            loaded = Loaded.of(system)
            problems = _problems(check_system(loaded), strict)
            if implementation is not None:
                problems = problems or _differences(loaded, implementation, strict)
        else:
            problems = _problems(check_live(LoadedLive(system)), strict)
        if problems:
            raise AssertionError("\n".join(problems))

    return test


def _problems(result: "CheckResult", strict: bool) -> list[str]:
    lines = []
    for finding in result.findings():
        lines += [f"{finding.invariant} is broken by:", *finding.story()]
    unknown = [name for name, verdict in result.verdicts.items() if verdict == Verdict.UNKNOWN]
    if unknown and not lines:
        return [f"unknown: {', '.join(unknown)}", *result.warnings]
    sampled = [name for name, verdict in result.verdicts.items() if verdict == Verdict.SAMPLED]
    if sampled and not lines and not strict:
        # A test that passes prints nothing else, and this one has shown less than it might.
        warnings.warn(
            " ".join([f"Only sampled: {', '.join(sampled)}.", *result.warnings]), stacklevel=1
        )
    return lines + result.warnings if strict else lines


def _differences(loaded: "Loaded", make: Callable[[Any], object], strict: bool) -> list[str]:
    from .services.campaign import compare
    from .services.implementation import Implementation

    service = Implementation(loaded.declared, make)
    report = compare(service, _SERVICE_SECONDS, seed=0, random_steps=_SERVICE_RANDOM_STEPS)
    if finding := report.failure:
        heading = f"Broken, by the {report.at_fault}: {finding.invariant}"
        return [heading, *finding.story(), *report.limits]
    if report.is_complete:
        return []
    partly = [f"{service.name} was only partly compared with its system.", *report.limits]
    if strict:
        return partly
    warnings.warn(" ".join(partly), stacklevel=1)
    return []
