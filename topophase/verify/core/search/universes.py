"""The universes that `topophase check` searches, by default and with `--deep`."""

from ...findings import Json
from . import generated, handwritten
from .steps import (
    LATER,
    assemble,
    clock,
    correct,
    crystallize,
    derive,
    each,
    observe,
    relate,
    step,
    with_forgetting,
    withdraw,
)
from .universe import Universe

DEFAULT = (
    *generated.universes(families=2, versions=2),
    handwritten.SOURCES,
    handwritten.VERSIONS,
    handwritten.CHAINS,
    handwritten.INSIGHTS,
    handwritten.REJECTIONS,
    handwritten.QUOTES,
    handwritten.REPLIES,
    handwritten.FACTS,
    handwritten.DOUBTS,
    handwritten.CLAIMS,
)


def _wider(universe: Universe, words: str, *more: Json, versions: int = 2) -> Universe:
    steps = with_forgetting(*(one for one in universe.steps if one["op"] != "forget"), *more)
    name, words = f"{universe.name}+", f"{universe.words}; {words}"
    return Universe(name, words, steps, versions, universe.has_prompts)


# Whatever a default universe can do, one of these can too.
DEEP = (
    *generated.universes(families=3, versions=1),
    *generated.universes(families=2, versions=3),
    _wider(handwritten.SOURCES, "with a view of that", derive("w", "a", "b", "v")),
    _wider(handwritten.VERSIONS, "with a view", derive("v", "i"), versions=3),
    _wider(
        handwritten.CHAINS,
        "with views of later versions, and an end",
        *(derive("v", ["i", 2]), derive("w", "v", ["a", 2])),
        *(step("end", "a", at=LATER), clock(LATER)),
        versions=3,
    ),
    _wider(
        handwritten.INSIGHTS,
        "with counterevidence, a correction and a withdrawal",
        *(crystallize("c", counterevidence=["b"]), derive("v", ["c", 2])),
        *(correct("a"), *withdraw("a", "derive")),
    ),
    _wider(handwritten.REJECTIONS, "two can be reopened", *each("reopen", "cd")),
    _wider(handwritten.QUOTES, "with a relation", relate("a", "b"), versions=3),
    _wider(
        handwritten.REPLIES,
        "with a candidate that can hold the reply which quotes it",
        *(assemble("c", "a"), observe("q", quotes=[["c", 1]]), assemble("c", "q")),
        step("disperse", "c"),
    ),
    _wider(
        handwritten.FACTS,
        "with cold storage",
        *(correct("t"), step("move", "g", tier="cold"), step("restore", "g")),
    ),
    _wider(handwritten.DOUBTS, "with a quote of the first view", observe("q", quotes=["v"])),
    handwritten.CLAIMS,
)
