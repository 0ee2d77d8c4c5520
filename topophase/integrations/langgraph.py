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
    """A LangGraph store. Each item is an observation of its value, with the text to index.

    Args:
        memory: The scope to keep the items in. It is a `Memory` also under asyncio.
        index: Its `fields` are the paths in a value whose text is searched; by default, all of
            it. It takes no `embed`: give the embedder to the memory.
        ttl: LangGraph's settings for expiry, such as `default_ttl` in minutes. Nothing sweeps in
            the background, so call `sweep_ttl` to erase what has expired.
    """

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
        """As in LangGraph's own stores, reads come first and the last put to a key wins.

        Args:
            ops: LangGraph's operations. There is a result for each, in the same order, and the
                puts among them are one transaction.
        """
        every = list(ops)
        for op in every:
            base.validate_op_namespace(op)
        results = [None if isinstance(op, base.PutOp) else self._read(op) for op in every]
        last_puts: dict[str, base.PutOp] = {}
        deleted = set()  # A delete erases the old versions, even if a later put wins.
        for op in every:
            if isinstance(op, base.PutOp):
                key = _key(op.namespace, op.key)
                last_puts[key] = op
                if op.value is None:
                    deleted.add(key)
        if last_puts:
            with self.memory.batch():
                for key, put in last_puts.items():
                    self._put(key, put, erase=key in deleted)
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """Runs `batch` in a worker thread.

        Args:
            ops: LangGraph's operations, as for `batch`.
        """
        return await asyncio.to_thread(self.batch, list(ops))

    def record(self, namespace: tuple[str, ...], key: str) -> Observation | None:
        """The observation behind an item, to derive from or to quote.

        Args:
            namespace: The item's namespace.
            key: Its key in that namespace.
        """
        found = self.memory.keyed(_key(namespace, key))
        return found[-1] if found else None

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
            return self._get(op)
        if isinstance(op, base.SearchOp):
            return self._search(op)
        if isinstance(op, base.ListNamespacesOp):
            return self._namespaces(op)
        raise InvalidInput(f"{type(op).__name__} is no operation of a LangGraph store")

    def _get(self, op: base.GetOp) -> base.Item | None:
        record = self.record(op.namespace, op.key)
        if record is None or record.blocked:
            return None
        if op.refresh_ttl:
            self._refresh([record])
        return base.Item(**_item_fields(record))

    def _search(self, op: base.SearchOp) -> list[base.SearchItem]:
        if op.query:
            found = self._ranked(op)
        else:
            found = ((record, None) for record in self._under(op.namespace_prefix))
        passing = (
            (record, score)
            for record, score in found
            if _passes_filter(_item_fields(record)["value"], op.filter or {}, top=True)
        )
        page = list(islice(passing, op.offset, op.offset + op.limit))
        if op.refresh_ttl:
            self._refresh([record for record, _ in page])
        return [base.SearchItem(**_item_fields(record), score=score) for record, score in page]

    def _under(self, namespace: tuple[str, ...]) -> Iterator[Observation]:
        """The records of the items in this namespace and those below it, oldest first."""
        after = None
        while page := self.memory.keyed(
            _key_prefix(namespace), prefix=True, after=after, limit=_PAGE
        ):
            yield from (record for record in page if Use.RETRIEVE in record.consent)
            after = page[-1]

    def _ranked(self, op: base.SearchOp) -> Iterator[tuple[Any, float | None]]:
        """The hits for a query and their scores, best first.

        LangGraph's filters are applied afterwards, so the search widens for as long as the caller
        asks for more.
        """
        where = {"key": {"$prefix": _key_prefix(op.namespace_prefix)}}
        limit = max(1, op.offset + op.limit)
        seen: set[str] = set()
        while True:
            hits = self.memory.search(op.query or "", limit=limit, where=where)
            yield from ((hit.record, hit.score) for hit in hits if hit.id not in seen)
            if len(hits) < limit:
                return
            seen.update(hit.id for hit in hits)
            limit *= 8

    def _namespaces(self, op: base.ListNamespacesOp) -> list[tuple[str, ...]]:
        found = {_item_fields(record)["namespace"] for record in self._under(())}
        for how, path in op.match_conditions or ():
            if not path:
                continue
            if how == "prefix":
                found = {each for each in found if _matches_pattern(each[: len(path)], path)}
            else:
                found = {each for each in found if _matches_pattern(each[-len(path) :], path)}
        namespaces = sorted({each[: op.max_depth] for each in found})
        return namespaces[op.offset : op.offset + op.limit]

    def _put(self, key: str, op: base.PutOp, erase: bool) -> None:
        """Store, correct or delete one item. With `erase`, its old versions are forgotten first."""
        memory = self.memory
        old = self.record(op.namespace, op.key)
        # An item that is hidden for any reason but being cold is gone, so it starts afresh.
        if old and (erase or set(old.blocked) - {Blocked.COLD}):
            memory.forget(old)
            old = None
        if op.value is None:
            return
        value = dict(op.value)
        if op.index is False:
            paths = []
        elif op.index is None:
            paths = self._fields
        else:
            paths = op.index
        try:
            texts = [text for path in paths for text in _texts(value, path)]
            # As text, so that a key such as `mood` in it is not taken for a measurement.
            content = {"json": json.dumps(value, ensure_ascii=False), "text": "\n".join(texts)}
        except (TypeError, ValueError, RecursionError):
            raise InvalidInput("the value must be JSON") from None
        fields: dict[str, Any] = {
            "metadata": {"namespace": op.namespace, "key": op.key, "ttl": op.ttl},
            "searchable": ["text"] if texts else [],
            "valid_to": None if op.ttl is None else self._expiry(op.ttl),
        }
        if old is None:
            memory.observe(content, key=key, label=_LABEL, source="LangGraph", **fields)
            return
        memory.correct(old, content, **fields)
        if old.tier == Tier.COLD:
            with suppress(Refused):  # It may have expired at once, or not consent.
                memory.restore(old.id)

    def _expiry(self, minutes: float) -> datetime:
        with suppress(TypeError, ValueError, OverflowError):
            return self.memory.now() + timedelta(minutes=minutes)
        raise InvalidInput("ttl must be a number of minutes that ends before the year 10000")

    def _refresh(self, records: list[Observation]) -> None:
        """Start the time to live again, for those of these items that have one."""
        expiring = []
        for record in records:
            ttl = (record.metadata or {})["ttl"]
            if ttl:
                expiring.append((record, ttl))
        if not expiring:
            return
        with self.memory.batch():
            for record, ttl in expiring:
                with suppress(Refused):  # It has been changed, or has expired, since the read.
                    self.memory.extend(record, self._expiry(ttl))


def _key_prefix(namespace: tuple[str, ...]) -> str:
    """What the keys of all items under a namespace start with. Quoting keeps labels apart."""
    return "langgraph/" + "".join(
        f"{json.dumps(label, ensure_ascii=False)}/" for label in namespace
    )


def _key(namespace: tuple[str, ...], key: str) -> str:
    """The `key` of the observation that holds an item."""
    return f"{_key_prefix(namespace)}:{json.dumps(key, ensure_ascii=False)}"


def _item_fields(record: Observation) -> dict[str, Any]:
    """The arguments for LangGraph's `Item`, from the observation that holds it."""
    stored = record.metadata or {}
    try:
        value = json.loads(record.content["json"])
    except (TypeError, ValueError, KeyError):
        value = record.content  # It was corrected through the memory, and that stands.
    return {
        "namespace": tuple(stored["namespace"]),
        "key": stored["key"],
        "value": value,
        "created_at": record.occurred_at,
        "updated_at": record.recorded_at,
    }


def _texts(value: Mapping[str, Any], path: str) -> list[str]:
    """The texts to index at a path in a value, where `$` is all of it.

    For that, LangGraph would give JSON, whose keys and escapes are not the value's words.
    """
    if path != "$":
        return list(base.get_text_at_path(value, path))
    text = plain(value)
    return [text] if text else []


def _matches_pattern(labels: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether each label is the pattern's, in which `*` stands for any one label."""
    pairs = zip(labels, pattern, strict=False)
    return len(labels) == len(pattern) and all(wanted in ("*", label) for label, wanted in pairs)


def _passes_filter(value: Any, wanted: Any, top: bool = False) -> bool:
    """LangGraph's filter, except that what is no number fails a comparison and raises nothing.

    At the `top` of a filter, a key that starts with `$` names a field and not an operator.
    """
    if isinstance(wanted, list | tuple):
        return (
            isinstance(value, list)
            and len(value) == len(wanted)
            and all(map(_passes_filter, value, wanted))
        )
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if not top and any(key.startswith("$") for key in wanted):
        return all(_satisfies(value, how, operand) for how, operand in wanted.items())
    return isinstance(value, dict) and all(
        _passes_filter(value.get(key), each) for key, each in wanted.items()
    )


def _satisfies(value: Any, how: str, operand: Any) -> bool:
    """Apply one operator. Values are ordered as numbers if they can be, and else as text."""
    if how in ("$eq", "$ne"):
        is_equal = bool(value == operand)
        return is_equal if how == "$eq" else not is_equal
    if how not in _ORDERS:
        raise unknown("operator", how, ["$eq", "$ne", *_ORDERS])
    try:
        return bool(_ORDERS[how](float(value), float(operand)))
    except (TypeError, ValueError):
        return isinstance(value, str) and isinstance(operand, str) and _ORDERS[how](value, operand)
