"""Works out what follows from rows, for those that came without it.

The rows of an export lack what they store about their links. A store from an earlier release may
too, and its word index has to be made again. A back end changes the tables and marks the scopes. A
scope is unmarked in the transaction that fills it in, so an upgrade that was interrupted goes on
when the store is next opened.
"""

from contextlib import suppress

import msgspec

from ..models.rows import Row
from ..storage.protocol import ScopeTransaction, Store
from .commit import update_index
from .decide.settling import settle


def finish_upgrade(store: Store) -> None:
    for scope in store.scopes_to_upgrade():
        with store.writing(scope, must_last=False) as transaction:
            if transaction.mark_upgraded():  # Another process may have been quicker.
                _index(transaction)
                settle_stored(transaction, after=0)


def _index(transaction: ScopeTransaction) -> None:
    """Fill the empty word index. Vectors are kept, since the text is the same."""
    for rows in transaction.walk(skip_damaged=True):
        for row in rows:
            # Damaged text must not keep the store shut, least of all to the doctor.
            with suppress(msgspec.DecodeError, AttributeError, TypeError):
                update_index(transaction, None, row)


def settle_stored(transaction: ScopeTransaction, after: int) -> None:
    """Settle the records that come after this number. No text and no status changes."""

    def put(row: Row) -> None:
        before = transaction.latest(row.id)
        transaction.put(row)
        update_index(transaction, before, row)

    for rows in transaction.walk(after, skip_damaged=True):
        settle(transaction, [row.id for row in rows if row.links], put)
