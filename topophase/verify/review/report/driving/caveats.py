"""What a walk on the page does not show, in words."""

from collections.abc import Iterator

from ....findings import Json
from ...runnable import Runnable, RunnableLive
from .tapes import OwnFormat


def of(runnable: Runnable, spec: Json) -> Iterator[str]:
    if isinstance(runnable, OwnFormat):
        yield runnable.universe
        return
    if typed := spec.get("types"):
        yield f"A range that is a type is driven on a few samples of it: {', '.join(typed)}."
    if isinstance(runnable, RunnableLive):
        yield from _of_a_live(runnable)
    elif callbacks := [n for each in spec["machines"].values() for n in each.get("callbacks", [])]:
        yield f"A `System` runs no callbacks, so these did not run: {_in_code(callbacks)}."
    kinds = {rule["kind"] for rule in spec["invariants"].values()}
    if kinds - {"state", "step"}:
        yield (
            "Each step is checked against the invariants on one record or one step. The other "
            "rules are about many runs, so only their verdicts speak for them."
        )
    if "independent" in kinds:
        yield "A tape also checks independence, so it can fail on that where a walk here does not."


def _of_a_live(runnable: RunnableLive) -> Iterator[str]:
    declaration = runnable.runner.declaration
    if declaration.is_bare:
        yield "None of this bare class's methods ran. Its guards are free, so you answer them."
    if declaration.ignore:
        yield f"These are ignored, and not shown: {_in_code(sorted(declaration.ignore))}."


def _in_code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))
