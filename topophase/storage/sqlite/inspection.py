"""Whether the tables agree with each other, and how to start the indexes afresh."""

from collections.abc import Iterator
from typing import Any

import apsw

from ...models.errors import StorageError
from ..columns import COLUMNS, from_columns
from . import schema
from .connection import Connection
from .transaction import SQLiteTransaction

# What the table `links` should hold, worked out from the records themselves.
_HELD_LINKS = (
    "SELECT DISTINCT scope, value ->> 1 AS target, value ->> 0 AS role, records.key AS holder"
    " FROM records, json_each(iif(json_valid(links), links, NULL)) WHERE json_each.type = 'array'"
)
_NO_SCOPE = "scope NOT IN (SELECT key FROM scopes)"
_STRAY_VECTOR = """
    length(vector) IS NOT (SELECT length(probe) FROM spaces WHERE key = space) OR NOT EXISTS
    (SELECT * FROM documents WHERE (key, scope) = (document, vectors.scope) AND length IS NOT NULL)
"""
# Each flaw, with a query that counts its cases.
_COUNTS = {
    "links are missing from the index of links": f"""
        SELECT count(*) FROM ({_HELD_LINKS}) AS held WHERE NOT EXISTS (SELECT * FROM links
        WHERE (scope, target, role, holder) = (held.scope, held.target, held.role, held.holder))""",
    "the index of links has entries that no record holds": f"""
        SELECT max(0, (SELECT count(*) FROM links) - (SELECT count(*) FROM ({_HELD_LINKS})))""",
    "the word index has entries that belong to no record": f"""
        SELECT (SELECT count(*) FROM postings WHERE {_NO_SCOPE})
        + (SELECT count(*) FROM blocks WHERE {_NO_SCOPE})
        + (SELECT count(*) FROM documents WHERE NOT EXISTS (SELECT * FROM records
            WHERE (records.key, records.scope) = (documents.key, documents.scope)))""",
    "vectors are the wrong size, or belong to no indexed record": f"""
        SELECT count(*) FROM vectors WHERE {_STRAY_VECTOR}""",
    "rows belong to no scope": f"""
        SELECT (SELECT count(*) FROM records WHERE {_NO_SCOPE})
        + (SELECT count(*) FROM audit WHERE {_NO_SCOPE})""",
    "earlier versions belong to no record": """
        SELECT count(*) FROM versions AS old WHERE NOT EXISTS (SELECT * FROM records
        WHERE (scope, id) = (old.scope, old.id) AND version > old.version)""",
    "records are not stored as their tier says": """
        SELECT count(*) FROM records WHERE iif(tier = 'cold', text, packed) IS NOT NULL""",
    "records are filed under the wrong key": """
        SELECT count(*) FROM records WHERE packed IS NULL AND lookup IS NOT text ->> 'key'""",
    "audit entries cannot be read": "SELECT count(*) FROM audit WHERE NOT json_valid(ids)",
}


def flaws(connection: Connection) -> Iterator[str]:
    """A sentence for each way in which the file is damaged or its tables disagree."""
    try:
        for name in sorted(schema.object_names() - schema.names_in(connection)):
            yield f"the table or index {name} is missing"
        for (report,) in connection.run("PRAGMA integrity_check(10)"):
            if report != "ok":
                yield f"SQLite reports: {' '.join(str(report).split())[:200]}"
        for flaw, counting in _COUNTS.items():
            if count := connection.get(counting):
                yield f"{flaw} ({count:,})"
        for (name,) in connection.run("SELECT name FROM scopes"):
            if not SQLiteTransaction(connection, name).is_index_sound():
                yield f"the word index of scope {name!r} disagrees with its documents"
        for table in ("records", "versions"):
            for _, name, *values in _rows(connection, table):
                try:
                    from_columns(values)
                except StorageError:
                    yield f"the row of {values[0]!r} in scope {name!r} cannot be read"
    except UnicodeDecodeError:
        yield "some text is not UTF-8"
    except (apsw.CorruptError, apsw.SQLError) as error:
        yield f"SQLite cannot read all of the file: {error}"


def _rows(connection: Connection, table: str) -> Iterator[Any]:
    """The number, scope's name and columns of each row, read a few at a time."""
    following = (
        f"SELECT rowid, (SELECT name FROM scopes WHERE key = scope), {COLUMNS} FROM {table}"
        " WHERE rowid > ? ORDER BY rowid LIMIT 20"
    )
    after = 0
    while page := connection.run(following, (after,)):
        yield from page
        after = page[-1][0]


def drop_stray_vectors(connection: Connection) -> None:
    """Delete the vectors that are the wrong size, or belong to no indexed record."""
    connection.run(f"DELETE FROM vectors WHERE {_STRAY_VECTOR}")


def reset_indexes(connection: Connection) -> None:
    """Rebuild the index of links, and empty the word index for the engine to fill again."""
    connection.run(
        f"""{schema.WORD_INDEX}
        DELETE FROM links; INSERT OR IGNORE INTO links {_HELD_LINKS}; REINDEX;
        INSERT INTO owed_erasures DEFAULT VALUES"""
    )
