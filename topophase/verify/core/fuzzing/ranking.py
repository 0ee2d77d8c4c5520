"""The model does not rank, so the engine's order stands, except where a rule fixes it.

What is expected is put in the engine's order and then in the rules'. If the two differ, the line
fails like any other, and so does its tape.
"""

from typing import Any


def put_in_order(op: str, expected: Any, got: Any, ahead: list[tuple[str, str]]) -> None:
    """`ahead` has the pairs of ids that a context must have in that order."""
    if op in ("search", "outdated"):
        _follow(expected, got)
    if op == "search":
        expected.sort(key=lambda hit: hit["record"]["overtaken"])
    if op == "context":
        for part, refs in expected.items():
            _follow(refs, got[part])
        refs = expected["refs"]
        for first, second in ahead:
            order = [id for id, _ in refs]
            if order.index(first) > order.index(second):
                refs.insert(order.index(second), refs.pop(order.index(first)))


def _follow(expected: list[Any], got: list[Any]) -> None:
    def id_of(item: Any) -> Any:
        return item[0] if isinstance(item, list) else item["record"]["id"]

    order = {id_of(item): rank for rank, item in enumerate(got)}
    expected.sort(key=lambda item: order.get(id_of(item), len(order)))
