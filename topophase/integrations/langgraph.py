"""A LangGraph `BaseStore` in one scope: a put over a key corrects, and a delete forgets."""

import asyncio
import json
import operator
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from ..memory.memory import Memory
from ..memory.words import plain
from ..models.errors import InvalidInput, Refused, needing_extra, unknown
from ..models.records import Observation
from ..models.states import Blocked, Tier, Use

with needing_extra("langgraph", "TopoPhaseStore"):
    from langgraph.store import base

__all__ = ["TopoPhaseStore"]

_LABEL = {"store": "langgraph"}
_PAGE = 200
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class TopoPhaseStore(base.BaseStore):
    """A LangGraph store. Each item is an observation of its value, with the text to index."""

    supports_ttl = True

    def __init__(
        self,
        memory: Memory,
        *,
        index: base.IndexConfig | None = None,
        ttl: base.TTLConfig | None = None,
    ) -> None:
        if not isinstance(memory, Memory):
            raise InvalidInput("the store takes a Memory, also under asyncio")
        if index and index.get("embed") is not None:
            raise InvalidInput(
                "give the embedder to the memory, as in Memory(path, embedder=embeddings."
                "embed_documents), and only `fields` to the store's index"
            )
        self.memory = memory
        self.ttl_config = ttl
        self._fields = (index or {}).get("fields") or ["$"]

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """As in LangGraph's own stores, reads come first and the last put to a key wins."""
        every = list(ops)
        for op in every:
            base.validate_op_namespace(op)
        results = [None if isinstance(op, base.PutOp) else self._read(op) for op in every]
        if puts := {_key(op.namespace, op.key): op for op in every if isinstance(op, base.PutOp)}:
            deleted = {
                _key(op.namespace, op.key)
                for op in every
                if isinstance(op, base.PutOp) and op.value is None
            }
            with self.memory.batch():
                for key, op in puts.items():
                    self._put(key, op, erase=key in deleted)
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def record(self, namespace: tuple[str, ...], key: str) -> Observation | None:
        """The observation behind an item, to derive from or to quote."""
        return next(reversed(self.memory.keyed(_key(namespace, key))), None)

    def sweep_ttl(self) -> int:
        """Erase the items that have expired, which reads already hide. Returns how many."""
        ended = {"label": _LABEL, "status": "current", "valid_to": {"$lte": self.memory.now()}}
        with self.memory.batch():
            expired = self.memory.records(where=ended, limit=2**62)
            for record in expired:
                self.memory.forget(record)
        return len(expired)

    def _read(self, op: base.Op) -> base.Result:
        if isinstance(op, base.GetOp):
            record = self.record(op.namespace, op.key)
            if record is None or record.blocked:
                return None
            self._refresh([record] * op.refresh_ttl)
            return base.Item(**_item(record))
        if isinstance(op, base.SearchOp):
            found = (
                self._ranked(op)
                if op.query
                else ((r, None) for r in self._under(op.namespace_prefix))
            )
            passing = (
                each for each in found if _fits(_item(each[0])["value"], op.filter or {}, top=True)
            )
            page = list(islice(passing, op.offset, op.offset + op.limit))
            self._refresh([record for record, _ in page if op.refresh_ttl])
            return [base.SearchItem(**_item(record), score=score) for record, score in page]
        if isinstance(op, base.ListNamespacesOp):
            return self._namespaces(op)
        raise InvalidInput(f"{type(op).__name__} is no operation of a LangGraph store")

    def _under(self, namespace: tuple[str, ...]) -> Iterator[Observation]:
        after = None
        while page := self.memory.keyed(_path(namespace), prefix=True, after=after, limit=_PAGE):
            yield from (record for record in page if Use.RETRIEVE in record.consent)
            after = page[-1]

    def _ranked(self, op: base.SearchOp) -> Iterator[tuple[Any, float | None]]:
        """LangGraph's filters are applied afterwards, so more hits may be needed."""
        where = {"key": {"$prefix": _path(op.namespace_prefix)}}
        limit, seen = max(1, op.offset + op.limit), set[str]()
        while True:
            hits = self.memory.search(op.query or "", limit=limit, where=where)
            yield from ((hit.record, hit.score) for hit in hits if hit.id not in seen)
            if len(hits) < limit:
                return
            seen.update(hit.id for hit in hits)
            limit *= 8

    def _namespaces(self, op: base.ListNamespacesOp) -> list[tuple[str, ...]]:
        found = {_item(record)["namespace"] for record in self._under(())}
        for how, path in op.match_conditions or ():
            ends = slice(len(path)) if how == "prefix" else slice(-len(path), None)
            found = {each for each in found if not path or _is_like(each[ends], path)}
        return sorted({each[: op.max_depth] for each in found})[op.offset : op.offset + op.limit]

    def _put(self, key: str, op: base.PutOp, erase: bool) -> None:
        memory, old = self.memory, self.record(op.namespace, op.key)
        if old and (erase or set(old.blocked) - {Blocked.COLD}):
            memory.forget(old)
            old = None
        if op.value is None:
            return
        value = dict(op.value)
        paths = [] if op.index is False else self._fields if op.index is None else op.index
        try:
            texts = [text for path in paths for text in _texts(value, path)]
            # As text, so that a key such as `mood` in it is not taken for a measurement.
            content = {"json": json.dumps(value, ensure_ascii=False), "text": "\n".join(texts)}
        except (TypeError, ValueError, RecursionError):
            raise InvalidInput("the value must be JSON") from None
        fields: dict[str, Any] = {
            "metadata": {"namespace": op.namespace, "key": op.key, "ttl": op.ttl},
            "searchable": ["text"] if texts else [],
            "valid_to": None if op.ttl is None else self._after(op.ttl),
        }
        if old is None:
            memory.observe(content, key=key, label=_LABEL, source="LangGraph", **fields)
            return
        memory.correct(old, content, **fields)
        if old.tier == Tier.COLD:
            with suppress(Refused):  # It may have expired at once, or not consent.
                memory.restore(old.id)

    def _after(self, minutes: float) -> datetime:
        with suppress(TypeError, ValueError, OverflowError):
            return self.memory.now() + timedelta(minutes=minutes)
        raise InvalidInput("ttl must be a number of minutes that ends before the year 10000")

    def _refresh(self, records: list[Observation]) -> None:
        ttls = [(record, ttl) for record in records if (ttl := (record.metadata or {})["ttl"])]
        if ttls:
            with self.memory.batch():
                for record, ttl in ttls:
                    with suppress(Refused):  # It has been changed, or has expired, since the read.
                        self.memory.extend(record, self._after(ttl))


def _path(namespace: tuple[str, ...]) -> str:
    return "langgraph/" + "".join(
        f"{json.dumps(label, ensure_ascii=False)}/" for label in namespace
    )


def _key(namespace: tuple[str, ...], key: str) -> str:
    return f"{_path(namespace)}:{json.dumps(key, ensure_ascii=False)}"


def _item(record: Observation) -> dict[str, Any]:
    stored = record.metadata or {}
    try:
        value = json.loads(record.content["json"])
    except (TypeError, ValueError, KeyError):
        value = record.content  # It was corrected through the memory, and that stands.
    times = {"created_at": record.occurred_at, "updated_at": record.recorded_at}
    return {
        "namespace": tuple(stored["namespace"]),
        "key": stored["key"],
        "value": value,
        **times,
    }


def _texts(value: Mapping[str, Any], path: str) -> list[str]:
    """LangGraph would give the whole value as JSON, whose keys and escapes are not its words."""
    if path != "$":
        return list(base.get_text_at_path(value, path))
    return [text] if (text := plain(value)) else []


def _is_like(labels: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    pairs = zip(labels, pattern, strict=False)
    return len(labels) == len(pattern) and all(wanted in ("*", label) for label, wanted in pairs)


def _fits(value: Any, wanted: Any, top: bool = False) -> bool:
    """LangGraph's filter, except that what is no number fails a comparison and raises nothing."""
    if isinstance(wanted, list | tuple):
        return (
            isinstance(value, list) and len(value) == len(wanted) and all(map(_fits, value, wanted))
        )
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if not top and any(key.startswith("$") for key in wanted):
        return all(_holds(value, how, operand) for how, operand in wanted.items())
    return isinstance(value, dict) and all(
        _fits(value.get(key), each) for key, each in wanted.items()
    )


def _holds(value: Any, how: str, operand: Any) -> bool:
    if how in ("$eq", "$ne"):
        return bool(value == operand) == (how == "$eq")
    if how not in _ORDERS:
        raise unknown("operator", how, ["$eq", "$ne", *_ORDERS])
    try:
        return bool(_ORDERS[how](float(value), float(operand)))
    except (TypeError, ValueError):
        return isinstance(value, str) and isinstance(operand, str) and _ORDERS[how](value, operand)
