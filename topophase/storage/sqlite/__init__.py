"""The SQLite back end: one file, or RAM.

Read `store.py` first. All writes use one connection, which a lock gives to one thread or task at a
time, and `writing.py` begins, commits and undoes their transactions. A file is in WAL mode, so
reads borrow other connections from a pool and do not wait for the writer. In RAM there is only the
one connection, and reads take the lock too. `transaction.py` has the statements on one scope.
Every statement goes through `connection.py`, and `handles.py` says what a fork does to connections.

Erased text must leave the file. SQLite is set to overwrite what it deletes, but old copies of the
pages stay in the write-ahead log, so `erasure.py` truncates that after the commit.
`inspection.py` checks the tables against each other, and `files.py` handles the file as bytes.
"""

from .store import SQLiteStore

__all__ = ["SQLiteStore"]
