"""The one way that a write goes: operation, decide, check, commit."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..models import operations as ops
from ..models.records import Receipt
from ..models.rows import Rows
from ..storage.protocol import ScopeTransaction
from . import commit
from .decide import Draft, decide
from .reading.reader import Reader
from .reads import Reads
from .refs import stored_id


class Writer(Reads):
    def _decide(self, operation: ops.Operation, rows: Rows) -> Draft:
        return decide(operation, rows, self._now())

    @contextmanager
    def _writing(self) -> Iterator[ScopeTransaction]:
        with self._store.writing(self._scope) as transaction:
            yield transaction
        self._catch_up()

    def _commit(
        self, operation: ops.Operation, transaction: ScopeTransaction
    ) -> tuple[Draft, tuple[str, ...]]:
        draft = self._decide(operation, transaction)
        changed = commit.commit(draft, transaction)
        self._note_for_embedding(draft.written.values())
        return draft, changed

    def _receipt(self, operation: ops.Operation) -> Receipt:
        with self._writing() as transaction:
            draft, changed = self._commit(operation, transaction)
        if isinstance(operation, ops.Correct):
            return Receipt(version=draft.written[operation.id].version, changed=changed)
        return Receipt(changed=changed)

    def _record(self, operation: ops.Operation, id: str | None = None) -> Any:
        with self._writing() as transaction:
            draft, _ = self._commit(operation, transaction)
            return Reader(transaction, draft.now).record(draft.find(id or str(operation.id)))


def new_or_given(given: object, prefix: str) -> str:
    if given is not None:
        return stored_id(given)
    # Time first, so that ids sort by age and new rows land together in the index.
    return f"{prefix}_{time.time_ns() // 1000:013x}{os.urandom(4).hex()}"
