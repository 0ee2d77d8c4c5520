"""The bounds of the search: each universe is a list of steps that may come in any order."""

from typing import Any

from attrs import frozen

from ...findings import Json

START, LATER = "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"


@frozen
class Universe:
    name: str
    words: str
    steps: tuple[Json, ...]
    versions: int = 2
    has_prompts: bool = False  # Contexts are checked too, which takes about as long as the rest.

    @property
    def bounds(self) -> str:
        also = ", and their contexts" if self.has_prompts else ""
        versions = "one version" if self.versions == 1 else f"up to {self.versions} versions"
        return f"{self.words}; {versions} of each{also}"


def _observe(id: str, **more: Any) -> Json:
    return {"op": "observe", "id": id, "content": f"text of {id}", "speaker": "user", **more}


def _infer(id: str, source: Any) -> Json:
    return _observe(id, kind="system_inference", confidence=0.5, derived_from=[source])


def _correct(id: str, **more: Any) -> Json:
    return {"op": "correct", "id": id, "content": f"new text of {id}", **more}


def _derive(id: str, *sources: Any) -> Json:
    view = {"kind": "summary", "body": f"text of {id}", "loss": "wording"}
    return {"op": "derive", "id": id, **view, "sources": list(sources)}


def _assemble(id: str, *members: str) -> Json:
    return {"op": "assemble", "id": id, "members": list(members)}


def _crystallize(id: str, **more: Any) -> Json:
    doubts = {"uncertainty": "few samples", "falsifiers": ["a denial"]}
    return {"op": "crystallize", "id": id, "statement": "a pattern", **doubts, **more}


def _relate(a: str, b: str) -> Json:
    return {"op": "relate", "id": "r", "type": "contradiction", "a": a, "b": b, "note": "a note"}


def _withdraw(id: str, *uses: str) -> list[Json]:
    return [{"op": "withdraw", "id": id, "uses": [use]} for use in uses]


def _each(op: str, ids: str) -> list[Json]:
    return [{"op": op, "id": id} for id in ids]


def _moves(ids: str, *tiers: str) -> list[Json]:
    return [{"op": "move", "id": id, "tier": tier} for id in ids for tier in tiers]


def _falling_back(id: str) -> list[Json]:
    return [*_each("reopen", id), *_each("disperse", id)]


_AXES = Universe(
    "axes",
    "an observation that expires and a candidate, in every phase and tier",
    (
        *(_observe("a", valid_to=LATER), _correct("a"), {"op": "clock", "at": LATER}),
        *(_assemble("c", "a"), _crystallize("c"), *_falling_back("c")),
        *_moves("ac", "hot", "warm", "cold"),
        {"op": "restore", "id": "a", "version": 1},
        {"op": "rebalance", "cold_after": 0},
        *_withdraw("a", "retrieve"),
        *_each("forget", "ac"),
    ),
)
_CHAINS = Universe(
    "chains",
    "an observation that expires, an inference from it, and two views that can be stacked",
    (
        *(_observe("a", valid_to=LATER), _correct("a"), {"op": "clock", "at": LATER}),
        *(_infer("i", "a"), _infer("i", ["a", 2]), _correct("i")),
        *(_derive("v", "a"), _derive("v", ["a", 2]), _derive("v", "i"), _derive("w", "v")),
        *_withdraw("a", "derive", "present"),
        *_each("forget", "aivw"),
    ),
)
_INSIGHTS = Universe(
    "insights",
    "two observations, a candidate that can change members, and a view of it",
    (
        *(_observe("a"), _observe("b", kind="user_self_report"), _correct("a")),
        *(_assemble("c", "a"), _assemble("c", "b"), *_falling_back("c")),
        *(_crystallize("c"), _crystallize("c", counterevidence=["b"])),
        *({"op": "reject", "id": "c", "by": "b"}, _derive("v", "c")),
        *_each("forget", "abcv"),
    ),
)
_REJECTIONS = Universe(
    "rejections",
    "two observations and two candidates that can say the same",
    (
        *(_observe("a"), _observe("b", kind="user_self_report")),
        *(_assemble("c", "a"), _assemble("d", "a"), _assemble("d", "a", "b")),
        *(_crystallize("c"), _crystallize("d"), _crystallize("d", evidence=["a"])),
        *({"op": "reject", "id": "c", "by": by} for by in "ab"),
        *_each("reopen", "cd"),
        *_each("forget", "abcd"),
    ),
)
_TIES = Universe(
    "ties",
    "two observations that can contradict each other, and a candidate",
    (
        *(_observe("a"), _observe("b"), _correct("a"), _relate("a", "b"), _relate("a", "a")),
        *(_assemble("c", "b"), _crystallize("c"), {"op": "rebalance", "cold_after": 0}),
        *_each("forget", "abcr"),
    ),
)
_QUOTES = Universe(
    "quotes",
    "two observations and a view, where each version can quote the others",
    (
        *(_observe("a"), _observe("b", quotes=["a"]), _observe("b", quotes=["v"])),
        *(_correct("a", quotes=["b"]), _correct("b", quotes=[]), _derive("v", "a")),
        *_each("forget", "abv"),
    ),
)
_UPDATES = Universe(
    "updates",
    "an observation with an inference and a view, and its successor",
    (
        *(_observe("a"), _correct("a"), _infer("i", "a"), _derive("v", "i")),
        {"op": "clock", "at": LATER},
        {"op": "update", "id": "a", "new_id": "b", "content": "text of b", "at": LATER},
        *_each("forget", "abiv"),
    ),
)
_REPLIES = Universe(
    "replies",
    "an observation that can end, a reply to it, and a reply or view made from that",
    (
        *(_observe("a", valid_to=LATER), _correct("a"), {"op": "clock", "at": LATER}),
        *(*_each("end", "a"), {"op": "extend", "id": "a", "until": None}),
        *(_observe("q", quotes=["a"]), _observe("r", quotes=["q"]), _derive("r", "q")),
        *_withdraw("a", "share"),
        *(*_each("forget", "aqr"), {"op": "forget_all", "refs": ["q", "r"]}),
    ),
    has_prompts=True,
)
_FACTS = Universe(
    "facts",
    "a turn, a fact drawn from it that can be corrected, updated or ended, and a reply",
    (
        *(_observe("t"), _infer("f", "t"), _correct("f"), *_each("end", "f")),
        {"op": "update", "id": "f", "new_id": "g", "content": "text of g"},
        _observe("q", quotes=["t"]),
        *_each("forget", "tfgq"),
    ),
    has_prompts=True,
)
_DOUBTS = Universe(
    "doubts",
    "an insight with counterevidence, a view of it, and a view that replaces that",
    (
        *(_observe("a"), _observe("b"), _assemble("c", "a"), *_each("reopen", "c")),
        *(_crystallize("c", counterevidence=["b"]), *_withdraw("b", "share")),
        *(_derive("v", "c"), _derive("w", "v") | {"replaces": "v"}),
        *_each("forget", "abcvw"),
    ),
    versions=1,
    has_prompts=True,
)
_CLAIMS = Universe(
    "claims",
    "an observation, a view and a candidate, each also written without something that it needs",
    (
        *(_observe("a"), _observe("a", speaker=None), _correct("a", speaker=None)),
        _observe("a", kind="user_self_report", speaker=None, source="form"),
        _observe("a", kind="recognizer_candidate", confidence=0.5),
        _observe("a", kind="recognizer_candidate", observer="microphone"),
        _observe("a", kind="system_inference"),
        *(_observe("a", content={"mood": "low"}), _observe("a", form="pause")),
        _observe("a", valid_from=LATER, valid_to=START),
        *(_derive("v", "a"), _derive("v", "a") | {"loss": ""}, _assemble("c", "a")),
        *(_crystallize("c"), _crystallize("c", uncertainty=""), _crystallize("c", falsifiers=[])),
        _crystallize("c", evidence=[]),
        *_each("forget", "acv"),
    ),
)

DEFAULT = (
    *(_AXES, _CHAINS, _INSIGHTS, _REJECTIONS, _TIES, _QUOTES, _UPDATES),
    *(_REPLIES, _FACTS, _DOUBTS, _CLAIMS),
)


def _wider(universe: Universe, words: str, *steps: Json, versions: int = 2) -> Universe:
    name, words = f"{universe.name}+", f"{universe.words}; {words}"
    return Universe(name, words, (*universe.steps, *steps), versions, universe.has_prompts)


DEEP = (
    _wider(
        _AXES,
        "with a view and any withdrawal that bears on them",
        *(_derive("v", "c"), *_each("forget", "v"), *_withdraw("a", "assemble", "present")),
    ),
    _wider(
        _CHAINS,
        "with cold storage",
        *(_derive("v", ["i", 2]), _derive("w", "v", ["a", 2]), *_moves("a", "hot", "cold")),
        versions=3,
    ),
    _wider(
        _INSIGHTS,
        "with a view of its second version, a quote of it and a withdrawal",
        _derive("v", ["c", 2]),
        *(_observe("q", quotes=["c"]), *_each("forget", "q"), *_withdraw("a", "derive")),
    ),
    _wider(
        _REJECTIONS,
        "either can be rejected or dispersed",
        *({"op": "reject", "id": "d", "by": "b"}, *_each("disperse", "cd"), _correct("a")),
    ),
    _wider(_TIES, "with restores", *_moves("ab", "hot"), *_falling_back("c")),
    _wider(_QUOTES, "with a relation", _relate("a", "b"), *_each("forget", "r"), versions=3),
    _wider(
        _UPDATES,
        "with a candidate",
        _assemble("c", "a"),
        _crystallize("c"),
        _correct("i"),
        *_each("forget", "c"),
    ),
    _wider(
        _REPLIES,
        "with a candidate that can hold the reply which quotes it",
        *(_assemble("c", "a"), _observe("q", quotes=[["c", 1]]), _assemble("c", "q")),
        *(*_each("disperse", "c"), *_each("forget", "c")),
    ),
    _wider(_FACTS, "with cold storage", _correct("t"), *_moves("g", "hot", "cold")),
    _wider(
        _DOUBTS,
        "with a quote of the first view",
        *(_observe("q", quotes=["v"]), *_each("forget", "q")),
    ),
    _CLAIMS,
)
