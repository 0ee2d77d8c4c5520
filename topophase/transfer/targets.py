"""How an import reaches a scope: through the memory's own calls, or a chunk of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from ..concurrency.blocks import block
from ..memory.calls import to_operation
from ..memory.memory import Memory, engine_of
from ..memory.writer import Writer
from ..storage.protocol import ScopeTransaction
from ..tapes.playback import call
from .entries import Entry


class Target:
    """Each read and each call is a transaction, or a savepoint, of its own."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.engine = engine_of(memory)

    def reading(self) -> AbstractContextManager[ScopeTransaction]:
        return self.engine.store.reading(self.engine.scope)

    def call(self, op: str, arguments: Mapping[str, Any]) -> Any:
        return call(self.memory, op, arguments)


class _InChunk(Target):
    """They all share one. A refusal needs no savepoint, since it comes before anything is put."""

    def __init__(self, memory: Memory, transaction: ScopeTransaction) -> None:
        super().__init__(memory)
        self._transaction = transaction
        self._reading = nullcontext(transaction)
        self._writer = Writer(self.engine)

    def reading(self) -> AbstractContextManager[ScopeTransaction]:
        return self._reading

    def call(self, op: str, arguments: Mapping[str, Any]) -> None:
        self._writer.apply(to_operation(op, arguments, self.engine.zone), self._transaction)


@block
def for_rows(memory: Memory, entries: Sequence[Entry]) -> Iterator[Target]:
    """The quickest target for these rows. A subclass that has its own calls is given each row."""
    if any(
        getattr(getattr(memory, name), "__func__", None) is not getattr(Memory, name)
        for name in ("observe", "correct")
    ):
        yield Target(memory)
        return
    with engine_of(memory).writing() as transaction:
        transaction.load([id for entry in entries for id in _possible_ids(entry)])
        yield _InChunk(memory, transaction)


def _possible_ids(entry: Entry) -> list[str]:
    id = entry.arguments.get("id")
    if not isinstance(id, str):
        return []
    ids = [id, f"{entry.chat.name}/{id}"] if entry.chat else [id]
    return [each for each in ids if each.isprintable()]
