"""Short ways to write a universe's steps, which are lines of a tape. An id is one letter."""

from collections.abc import Iterable
from typing import Any

from ...findings import Json

START, LATER, LAST = "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z", "2026-01-03T00:00:00Z"
_MAKERS = ("observe", "derive", "relate", "assemble")
_ONE_REF = ("id", "new_id", "a", "b", "by", "replaces")
_MANY_REFS = ("refs", "sources", "derived_from", "quotes", "members", "evidence", "counterevidence")


def step(op: str, id: str, **more: Any) -> Json:
    return {"op": op, "id": id, **more}


def each(op: str, ids: str, **more: Any) -> list[Json]:
    return [step(op, id, **more) for id in ids]


def clock(at: str) -> Json:
    return {"op": "clock", "at": at}


def observe(id: str, **more: Any) -> Json:
    return step("observe", id, content=_text(id), speaker="user") | more


def report(id: str, **more: Any) -> Json:
    return observe(id, kind="user_self_report", **more)


def infer(id: str, *sources: Any) -> Json:
    return observe(id, kind="system_inference", confidence=0.5, derived_from=list(sources))


def correct(id: str, **more: Any) -> Json:
    return step("correct", id, content=f"new {_text(id)}", **more)


def update(id: str, new_id: str, **more: Any) -> Json:
    return step("update", id, new_id=new_id, content=_text(new_id), **more)


def withdraw(id: str, *uses: str) -> list[Json]:
    return [step("withdraw", id, uses=[use]) for use in uses]


def derive(id: str, *sources: Any, **more: Any) -> Json:
    view = {"kind": "summary", "body": _text(id), "loss": "wording"}
    return step("derive", id, **view, sources=list(sources)) | more


def relate(a: str, b: str) -> Json:
    return step("relate", "r", type="contradiction", a=a, b=b, note="a note")


def assemble(id: str, *members: str) -> Json:
    return step("assemble", id, members=list(members))


def crystallize(id: str, **more: Any) -> Json:
    doubts = {"uncertainty": "few samples", "falsifiers": ["a denial"]}
    return step("crystallize", id, statement="a pattern", **doubts) | more


def made_by(steps: Iterable[Json]) -> list[str]:
    """The ids of the records that these steps can make, in order."""
    makers = (one for one in steps if one["op"] in _MAKERS or "new_id" in one)
    return sorted({one.get("new_id") or one["id"] for one in makers})


def named_by(one: Json) -> set[str]:
    """The ids in a step. A ref is an id, or an id and a version."""
    refs = [one[key] for key in _ONE_REF if key in one]
    refs += [ref for key in _MANY_REFS for ref in one.get(key, ())]
    return {ref if isinstance(ref, str) else ref[0] for ref in refs}


def with_forgetting(*steps: Json) -> tuple[Json, ...]:
    """These steps, and one to forget each record that they can make."""
    return (*steps, *(step("forget", id) for id in made_by(steps)))


def _text(id: str) -> str:
    """One word that no other record has, so that a query for it finds only this one."""
    return f"text{id.upper()}"
