"""Whether the tables agree with each other, and how to start the indexes afresh."""

from collections.abc import Iterator

from ...models.errors import StorageError
from ..columns import COLUMNS, SCOPED_TABLES, from_columns
from .session import Session
from .transaction import PostgresTransaction

# What the table `links` should hold, worked out from the records themselves.
_HELD_LINKS = (
    "SELECT DISTINCT scope, link ->> 1, link ->> 0, key"
    " FROM records, json_array_elements(links::json) AS link"
)
_NO_SCOPE = "scope NOT IN (SELECT scope FROM scopes)"
STRAY_VECTORS = """
    vectors WHERE 4 * cardinality(vector) IS DISTINCT FROM
    (SELECT length(probe) FROM spaces WHERE key = space) OR NOT EXISTS (SELECT FROM documents
    WHERE (scope, key) = (vectors.scope, document) AND length IS NOT NULL)
"""
# Each flaw, with what to put after FROM to get its cases.
_WRONG = {
    "links are missing from the index of links": f"({_HELD_LINKS} EXCEPT TABLE links) AS _",
    "the index of links has links of no record": f"(TABLE links EXCEPT {_HELD_LINKS}) AS _",
    "the word index has entries that belong to no record": f"""(
        (SELECT scope, key FROM documents EXCEPT SELECT scope, key FROM records)
        UNION ALL SELECT scope, block FROM postings WHERE {_NO_SCOPE}
        UNION ALL SELECT scope, block FROM blocks WHERE {_NO_SCOPE}) AS _""",
    "vectors are the wrong size, or belong to no indexed record": STRAY_VECTORS,
    "rows belong to no scope": f"records WHERE {_NO_SCOPE}",
    "earlier versions belong to no record": """versions AS old WHERE NOT EXISTS (SELECT FROM records
        WHERE (scope, id) = (old.scope, old.id) AND version > old.version)""",
    "records are not stored as their tier says": """records
        WHERE CASE WHEN tier = 'cold' THEN text IS NOT NULL ELSE packed IS NOT NULL END""",
    "records with no text can still be looked up": """records
        WHERE text IS NULL AND packed IS NULL
        AND coalesce(lookup, thread_hash, group_hash) IS NOT NULL""",
}


def flaws(session: Session) -> Iterator[str]:
    """A sentence for each way in which the tables disagree or a row cannot be read."""
    for flaw, rows in _WRONG.items():
        if count := session.run(f"SELECT count(*) FROM {rows}")[0][0]:
            yield f"{flaw} ({count:,})"
    for (scope,) in session.run("SELECT scope FROM scopes"):
        if not PostgresTransaction(session, scope).is_index_sound():
            yield f"the word index of scope {scope!r} disagrees with its documents"
    for table in ("records", "versions"):
        session.control(f"DECLARE every_row CURSOR FOR SELECT scope, {COLUMNS} FROM {table}")
        while page := session.control("FETCH 100 FROM every_row"):
            for scope, *values in page:
                try:
                    from_columns(values)
                except StorageError:
                    yield f"the row of {values[0]!r} in scope {scope!r} cannot be read"
        session.control("CLOSE every_row")


def reset_indexes(session: Session) -> None:
    """Rebuild the index of links, and empty the word index for the engine to fill again.

    Other writers wait, and readers go on seeing the old indexes.
    """
    session.control(
        "LOCK scopes IN EXCLUSIVE MODE;"
        " DELETE FROM documents; DELETE FROM postings; DELETE FROM blocks; DELETE FROM links;"
        f" INSERT INTO links {_HELD_LINKS}"
    )


def live_bytes(session: Session) -> bytes:
    """Every value in the scopes' tables, joined by NUL, for a check to search for erased text."""
    tables = ("scopes", *SCOPED_TABLES)
    values = (value for table in tables for row in session.run(f"TABLE {table}") for value in row)
    return b"\0".join(
        value if isinstance(value, bytes) else str(value).encode() for value in values
    )
