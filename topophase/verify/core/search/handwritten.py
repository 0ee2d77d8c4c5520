"""Universes for what takes more records, versions or kinds of link than the generated ones have."""

from .steps import (
    LATER,
    START,
    assemble,
    clock,
    correct,
    crystallize,
    derive,
    infer,
    observe,
    relate,
    report,
    step,
    update,
    with_forgetting,
    withdraw,
)
from .universe import Universe

SOURCES = Universe(
    "sources",
    "three unrelated observations, and a view or inference of two or three",
    with_forgetting(
        *(observe("a"), observe("b"), observe("c", valid_to=LATER), clock(LATER)),
        *(derive("v", "a", "b"), derive("v", "a", "b", "c"), infer("v", "a", "b", "c")),
        *(correct("c"), *withdraw("c", "derive")),
    ),
)
VERSIONS = Universe(
    "versions",
    "an observation and an inference from it, corrected, updated or ended",
    with_forgetting(
        *(observe("a"), correct("a"), infer("i", "a"), correct("i")),
        *(update("a", "n"), step("end", "a")),
    ),
    versions=3,
)
CHAINS = Universe(
    "chains",
    "an observation, an inference from it, and two views that can be stacked",
    with_forgetting(
        *(observe("a"), correct("a"), infer("i", "a"), infer("i", ["a", 2]), correct("i")),
        *(derive("v", "a"), derive("v", "i"), derive("w", "v"), *withdraw("a", "present")),
    ),
)
INSIGHTS = Universe(
    "insights",
    "two observations, a candidate that can change members, and a view or quote of it",
    with_forgetting(
        *(observe("a"), observe("b"), assemble("c", "a"), assemble("c", "b")),
        *(crystallize("c"), step("reopen", "c"), step("disperse", "c")),
        *(derive("v", "c"), observe("v", quotes=["c"])),
    ),
)
REJECTIONS = Universe(
    "rejections",
    "two observations, and three candidates that say the same from overlapping evidence",
    with_forgetting(
        *(observe("a"), report("b"), assemble("c", "a"), assemble("c", "b")),
        *(assemble("d", "a", "b"), assemble("e", "b"), crystallize("c"), crystallize("d")),
        *(crystallize("d", evidence=["a"]), crystallize("e")),
        *(step("reject", "c", by=by) for by in "ab"),
    ),
    versions=1,
)
QUOTES = Universe(
    "quotes",
    "two observations and a view, where each version can quote the others",
    with_forgetting(
        *(observe("a"), observe("b", quotes=["a"]), observe("b", quotes=["v"])),
        *(correct("a", quotes=["b"]), correct("b", quotes=[]), derive("v", "a")),
    ),
)
REPLIES = Universe(
    "replies",
    "an observation that can end, a reply to it, and a reply or view made from that",
    with_forgetting(
        *(observe("a", valid_to=LATER), correct("a"), clock(LATER)),
        *(step("end", "a"), step("extend", "a", until=None), *withdraw("a", "share")),
        *(observe("q", quotes=["a"]), observe("r", quotes=["q"]), derive("r", "q")),
    ),
    has_prompts=True,
)
FACTS = Universe(
    "facts",
    "a turn, a fact drawn from it that can be corrected, updated or ended, and a reply",
    with_forgetting(
        *(observe("t"), infer("f", "t"), correct("f"), step("end", "f"), update("f", "g")),
        observe("q", quotes=["t"]),
    ),
    has_prompts=True,
)
DOUBTS = Universe(
    "doubts",
    "an insight with counterevidence, a view of it, and a view that replaces that",
    with_forgetting(
        *(observe("a"), observe("b"), relate("a", "b"), assemble("c", "a"), step("reopen", "c")),
        *(crystallize("c"), crystallize("c", counterevidence=["b"]), *withdraw("b", "retrieve")),
        *(derive("v", "c"), derive("w", "v", replaces="v")),
    ),
    versions=1,
    has_prompts=True,
)
CLAIMS = Universe(
    "claims",
    "a record of each type, each also written without something that it needs",
    with_forgetting(
        *(observe("a"), observe("a", speaker=None), correct("a", speaker=None)),
        report("a", speaker=None, source="form"),
        observe("a", kind="recognizer_candidate", confidence=0.5),
        observe("a", kind="recognizer_candidate", observer="microphone"),
        observe("a", kind="system_inference"),
        observe("a", kind="system_inference", uncertainty="\n"),
        *(observe("a", content={"mood": "low"}), observe("a", form="pause")),
        observe("a", valid_from=LATER, valid_to=START),
        *(derive("v", "a"), derive("v", "a", loss=""), relate("a", "a"), assemble("c", "a")),
        *(crystallize("c"), crystallize("c", evidence=[])),
        *(crystallize("c", uncertainty=blank) for blank in ("", "\n")),
        *(crystallize("c", falsifiers=blank) for blank in ([], ["\n"])),
    ),
)
