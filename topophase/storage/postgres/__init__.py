"""The PostgreSQL back end: all of a store's tables in one schema, which many hosts can share.

Read `store.py` first. Each transaction borrows a connection from a pool, and is tracked by a
`Session`. A read outside a batch sees one snapshot and locks no scope. A write first locks its
scope's row in the table `scopes`, so writers of one scope run one after another while those of
different scopes run side by side. A batch keeps each such lock until `writing.py` ends it.
`connection.py` deals with poolers, interrupts and forks.

`transaction.py` has the statements on one scope, against the tables in `schema.py`, and
`statements.py` sends them. Vectors are plain arrays, which pgvector ranks if it is installed.
Erasure is only logical here: the rows go, but a client cannot reach dead tuples or the server's
log. `address.py` parses the URL, and `inspection.py` checks the tables against each other.
"""

from ...models.errors import needing_extra

with needing_extra("postgres", "A postgresql:// store"):
    from .store import PostgresStore

__all__ = ["PostgresStore"]
