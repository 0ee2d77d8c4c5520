"""Fills in what rows store about their links, for rows that came without it.

Those are the rows of a store from an earlier release, and the rows of an export. A back end adds
the columns and marks the scopes. A scope is unmarked in the transaction that settles it, so an
upgrade that was interrupted goes on when the store is next opened.
"""

from ..models.rows import Row
from ..storage.protocol import ScopeTransaction, Store
from .commit import update_index
from .decide.settling import settle


def finish_upgrade(store: Store) -> None:
    for scope in store.scopes_to_upgrade():
        with store.writing(scope) as transaction:
            settle_stored(transaction, after=0)
            transaction.mark_upgraded()


def settle_stored(transaction: ScopeTransaction, after: int) -> None:
    """Settle the records that come after this number. No text and no status changes."""

    def put(row: Row) -> None:
        before = transaction.latest(row.id)
        transaction.put(row)
        update_index(transaction, before, row)

    for rows in transaction.walk(after, skip_damaged=True):
        settle(transaction, [row.id for row in rows if row.links], put)
