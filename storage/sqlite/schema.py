"""The file format, and the settings without which deleted text would stay in the file."""

import time

import apsw

from ...models.errors import StorageError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"ToPh")

# Times are microseconds since 1970, UTC. `links` and `text` are JSON.
_ROW = """
    id TEXT NOT NULL, version INTEGER NOT NULL, type TEXT NOT NULL, kind TEXT NOT NULL, form TEXT,
    status TEXT NOT NULL, phase TEXT NOT NULL, tier TEXT NOT NULL, consent TEXT NOT NULL,
    recorded_at INTEGER NOT NULL, touched_at INTEGER NOT NULL,
    valid_from INTEGER, valid_to INTEGER, occurred_at INTEGER, ended_at INTEGER,
    has_views INTEGER NOT NULL, stated INTEGER NOT NULL, erased INTEGER NOT NULL,
    links TEXT, text TEXT
"""

_SCHEMA = f"""
CREATE TABLE scopes (
    key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
    documents INTEGER NOT NULL DEFAULT 0, terms INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE TABLE records (
    key INTEGER PRIMARY KEY, scope INTEGER NOT NULL, {_ROW}, UNIQUE (scope, id)
) STRICT;
CREATE INDEX records_by_time ON records (scope, occurred_at) WHERE occurred_at IS NOT NULL;
CREATE INDEX records_by_thread ON records (scope, text ->> 'thread', occurred_at)
    WHERE text ->> 'thread' IS NOT NULL;
CREATE TABLE versions (scope INTEGER NOT NULL, {_ROW}, UNIQUE (scope, id, version)) STRICT;
CREATE TABLE links (
    scope INTEGER, target TEXT, role TEXT, holder INTEGER, PRIMARY KEY (scope, target, role, holder)
) STRICT, WITHOUT ROWID;
CREATE TABLE audit (
    scope INTEGER, sequence INTEGER, op TEXT NOT NULL, at INTEGER NOT NULL, ids TEXT NOT NULL,
    PRIMARY KEY (scope, sequence)
) STRICT, WITHOUT ROWID;
CREATE TABLE documents (key INTEGER PRIMARY KEY, scope INTEGER NOT NULL, length INTEGER) STRICT;
CREATE INDEX documents_unindexed ON documents (scope) WHERE length IS NULL;
CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = 'ascii', columnsize = 0);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE postings USING fts5vocab (words, instance);
CREATE TABLE owed_erasures (key INTEGER PRIMARY KEY AUTOINCREMENT) STRICT;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
"""


def configure(connection: apsw.Connection, timeout: float) -> None:
    connection.set_busy_timeout(int(timeout * 1000))
    connection.execute(
        "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA synchronous = FULL"
    ).fetchall()


def prepare(connection: apsw.Connection, name: str, timeout: float) -> None:
    """Create the tables in an empty database. Anything that is not ours is left untouched."""
    is_empty = _check(connection, name)
    _use_log(connection, timeout)
    if is_empty:
        connection.execute("BEGIN IMMEDIATE")
        if _check(connection, name):  # Another process may have been quicker.
            connection.execute(_SCHEMA).fetchall()
        connection.execute("COMMIT")


def _check(connection: apsw.Connection, name: str) -> bool:
    application, version, objects = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).get
    if (application, version, objects) == (0, 0, 0):
        return True
    if application != APPLICATION_ID:
        raise StorageError(f"{name} is another program's database, not a TopoPhase store")
    if version != FORMAT_VERSION:
        raise StorageError(
            f"{name} has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}; upgrade topophase"
        )
    return False


def _use_log(connection: apsw.Connection, timeout: float) -> None:
    # Changing the journal mode does not always wait for its lock as other statements do.
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
