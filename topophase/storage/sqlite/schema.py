"""The file format, and how an older one is upgraded."""

import time
from contextlib import closing
from functools import cache

import apsw

from ...models.errors import StorageError
from .. import columns
from ..columns import DERIVED, OUTSIDE_INDEX
from ..packing import pack
from .connection import Connection

FORMAT_VERSION = 4
APPLICATION_ID = int.from_bytes(b"ToPh")

# Times are microseconds since 1970, UTC. `links` and `text` are JSON. A cold record has its text
# in `packed` instead. `lookup` repeats the caller's `key` from the text.
_ROW = """
    id TEXT NOT NULL, version INTEGER NOT NULL, type TEXT NOT NULL, kind TEXT NOT NULL, form TEXT,
    status TEXT NOT NULL, phase TEXT NOT NULL, tier TEXT NOT NULL, consent TEXT NOT NULL,
    recorded_at INTEGER NOT NULL, touched_at INTEGER NOT NULL,
    valid_from INTEGER, valid_to INTEGER, occurred_at INTEGER, ended_at INTEGER,
    has_views INTEGER NOT NULL, stated INTEGER NOT NULL, erased INTEGER NOT NULL,
    links TEXT, text TEXT, packed BLOB, withheld INTEGER NOT NULL DEFAULT 0, label TEXT
"""
_BY_TIME = """
CREATE INDEX records_by_time ON records (scope, occurred_at)
    WHERE occurred_at IS NOT NULL AND tier != 'cold';
"""
# `word_index.py` explains these.
WORD_INDEX = """
DROP TABLE IF EXISTS documents; DROP TABLE IF EXISTS postings; DROP TABLE IF EXISTS blocks;
CREATE TABLE documents (
    key INTEGER PRIMARY KEY, scope INTEGER NOT NULL, length INTEGER, queued INTEGER, terms TEXT
) STRICT;
CREATE INDEX documents_by_queue ON documents (scope, queued);
CREATE TABLE postings (
    scope INTEGER, block INTEGER, term TEXT, counts BLOB NOT NULL, PRIMARY KEY (scope, block, term)
) STRICT, WITHOUT ROWID;
CREATE TABLE blocks (
    scope INTEGER NOT NULL, block INTEGER NOT NULL, documents INTEGER NOT NULL,
    terms INTEGER NOT NULL, lengths BLOB NOT NULL, UNIQUE (scope, block)
) STRICT;
"""
_NEW_IN_2 = """
CREATE INDEX records_by_age ON records (scope);
CREATE INDEX records_by_lookup ON records (scope, lookup) WHERE lookup IS NOT NULL;
CREATE TABLE spaces (key INTEGER PRIMARY KEY, name TEXT NOT NULL, probe BLOB NOT NULL) STRICT;
CREATE TABLE vectors (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER NOT NULL UNIQUE,
    scope INTEGER NOT NULL, space INTEGER NOT NULL, vector BLOB NOT NULL
) STRICT;
CREATE INDEX vectors_by_space ON vectors (scope, space);
CREATE INDEX records_by_group ON records (scope, text ->> 'group')
    WHERE text ->> 'group' IS NOT NULL;
"""

# The tables of version 2 that are still in use.
_VERSION_2 = f"""
CREATE TABLE scopes (key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE) STRICT;
CREATE TABLE records (
    key INTEGER PRIMARY KEY, scope INTEGER NOT NULL, {_ROW}, lookup TEXT, UNIQUE (scope, id)
) STRICT;
{_BY_TIME}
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
CREATE TABLE owed_erasures (key INTEGER PRIMARY KEY AUTOINCREMENT) STRICT;
{_NEW_IN_2}
PRAGMA application_id = {APPLICATION_ID};
"""

_FROM_1 = f"""
ALTER TABLE records ADD packed BLOB;
ALTER TABLE records ADD withheld INTEGER NOT NULL DEFAULT 0;
ALTER TABLE records ADD label TEXT;
ALTER TABLE records ADD lookup TEXT;
ALTER TABLE versions ADD packed BLOB;
ALTER TABLE versions ADD withheld INTEGER NOT NULL DEFAULT 0;
ALTER TABLE versions ADD label TEXT;
UPDATE records SET packed = pack(text), text = NULL WHERE tier = 'cold' AND text IS NOT NULL;
UPDATE versions SET packed = pack(text), text = NULL
    WHERE text IS NOT NULL AND (scope, id) IN (SELECT scope, id FROM records WHERE tier = 'cold');
DROP INDEX records_by_time;
{_BY_TIME}
{_NEW_IN_2}
"""
_FROM_2 = f"""
ALTER TABLE records ADD overtaken_at INTEGER;
ALTER TABLE records ADD has_successor INTEGER NOT NULL DEFAULT 0;
ALTER TABLE records ADD was_dispersed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE versions ADD overtaken_at INTEGER;
ALTER TABLE versions ADD has_successor INTEGER NOT NULL DEFAULT 0;
ALTER TABLE versions ADD was_dispersed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE scopes ADD needs_upgrade INTEGER NOT NULL DEFAULT 0;
CREATE INDEX records_derived ON records (scope) WHERE {DERIVED};
CREATE INDEX records_outside_index ON records (scope) WHERE {OUTSIDE_INDEX};
CREATE INDEX scopes_to_upgrade ON scopes (name) WHERE needs_upgrade;
"""
_NEW_IN_4 = f"""
{WORD_INDEX}
ALTER TABLE scopes ADD posted INTEGER NOT NULL DEFAULT 0;
CREATE INDEX records_untagged ON records (scope) WHERE {columns.UNTAGGED};
CREATE INDEX records_by_kind ON records (scope, kind) WHERE {columns.UNUSUAL_KIND};
CREATE INDEX records_cold_by_time ON records (scope, occurred_at) WHERE {columns.TIMED_AND_COLD};
CREATE INDEX records_by_recording ON records (scope, recorded_at) WHERE {columns.RECORDED_APART};
"""
# The old word index was FTS5. Its pages are overwritten as they are freed, and the log is emptied
# after the commit. The engine then indexes each scope again, and fills in the columns of version 3.
_FROM_3 = f"""
DROP TABLE IF EXISTS postings; DROP TABLE IF EXISTS words; DROP TABLE IF EXISTS recent_words;
ALTER TABLE scopes DROP documents; ALTER TABLE scopes DROP terms;
{_NEW_IN_4}
UPDATE scopes SET needs_upgrade = 1;
INSERT INTO owed_erasures DEFAULT VALUES;
"""
_SCHEMA = _VERSION_2 + _FROM_2 + _NEW_IN_4
# From each version to the present one; 0 is an empty database.
_UPGRADES = {0: _SCHEMA, 1: _FROM_1 + _FROM_2 + _FROM_3, 2: _FROM_2 + _FROM_3, 3: _FROM_3}


def prepare(connection: Connection, name: str, timeout: float) -> None:
    """Create or upgrade the tables. Anything that is not ours is left untouched."""
    version = _version(connection, name)
    if connection.call(lambda raw: raw.readonly("main")):
        if version != FORMAT_VERSION:
            raise StorageError(f"{name} is read-only and must be upgraded; open a writable copy")
        return
    _use_log(connection, timeout)
    if version != FORMAT_VERSION:
        connection.call(lambda raw: raw.create_scalar_function("pack", _packed, 1))
        connection.run("BEGIN IMMEDIATE")
        # Another process may have been quicker.
        if upgrade := _UPGRADES.get(_version(connection, name)):
            connection.run(f"{upgrade} PRAGMA user_version = {FORMAT_VERSION}")
        connection.run("COMMIT")


@cache
def object_names() -> set[str]:
    """The tables and indexes that a store has."""
    with closing(Connection(None, 0)) as empty:
        empty.run(_SCHEMA)
        return names_in(empty)


def names_in(connection: Connection) -> set[str]:
    return {name for (name,) in connection.run("SELECT name FROM sqlite_schema")}


def _packed(*values: object) -> bytes:
    return pack(str(values[0]))


def _version(connection: Connection, name: str) -> int:
    """The database's format version, or 0 if it is empty. Raises unless this release reads it."""
    application, version, objects = connection.get(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    )
    if (application, version, objects) == (0, 0, 0):
        return 0
    if application != APPLICATION_ID:
        raise StorageError(f"{name} is another program's database, not a TopoPhase store")
    if not 1 <= version <= FORMAT_VERSION:
        raise StorageError(
            f"{name} has format version {version}, and this release reads up to version "
            f"{FORMAT_VERSION}; upgrade topophase"
        )
    return int(version)


def _use_log(connection: Connection, timeout: float) -> None:
    """Switch to WAL mode."""
    # Changing the journal mode does not always wait for its lock as other statements do.
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.run("PRAGMA journal_mode = WAL")
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
