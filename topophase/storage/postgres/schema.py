"""The tables, all in one schema. Every key and index starts with the scope's name."""

import zlib

from psycopg import errors

from ...models.errors import StorageError
from ..columns import DERIVED, OUTSIDE_INDEX
from .address import Address
from .connection import Connection
from .session import WRITING

FORMAT_VERSION = 2
SCOPED_TABLES = ("records", "versions", "links", "audit", "documents", "postings", "vectors")

# "C" orders text by code point, as SQLite and Python do.
_NAME = 'text COLLATE "C" NOT NULL'
# The JSON is in plain text columns, since jsonb cannot hold NUL and does not keep the keys' order.
_ROW = f"""
    scope {_NAME}, id {_NAME}, version bigint NOT NULL, type text NOT NULL, kind text NOT NULL,
    form text, status text NOT NULL, phase text NOT NULL, tier text NOT NULL, consent text NOT NULL,
    recorded_at bigint NOT NULL, touched_at bigint NOT NULL,
    valid_from bigint, valid_to bigint, occurred_at bigint, ended_at bigint,
    has_views boolean NOT NULL, stated boolean NOT NULL, erased boolean NOT NULL,
    links text, text text, packed bytea, withheld boolean NOT NULL, label text
"""
# For a table that was small when it was planned, the server takes any index that starts with the
# scope, and then walks the whole scope. Naming it in one index's own collation rules that out.
BY_NUMBER, BY_TEXT = 'scope COLLATE "POSIX"', "scope COLLATE ucs_basic"
BY_SORT = 'scope COLLATE "default"'  # For the indexes that have only one sort of record.
LOOKUP_START = 500  # Bytes. An index entry cannot be much longer.
_VERSION_1 = f"""
CREATE SEQUENCE numbers;
CREATE TABLE topophase_format AS SELECT 1 AS version;
CREATE TABLE spaces (key bigint NOT NULL DEFAULT nextval('numbers'), name text, probe bytea);
CREATE TABLE scopes (
    scope {_NAME} PRIMARY KEY, generation bigint NOT NULL DEFAULT nextval('numbers'),
    documents bigint NOT NULL DEFAULT 0, terms bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);
CREATE TABLE records (
    {_ROW}, key bigint NOT NULL DEFAULT nextval('numbers'),
    thread_hash bytea, group_hash bytea, lookup bytea,
    PRIMARY KEY (scope, id)
);
CREATE INDEX ON records ({BY_NUMBER}, key);
CREATE INDEX ON records ({BY_TEXT}, occurred_at, key)
    WHERE occurred_at IS NOT NULL AND tier != 'cold';
CREATE INDEX ON records ({BY_TEXT}, thread_hash, occurred_at, key) WHERE thread_hash IS NOT NULL;
CREATE INDEX ON records ({BY_TEXT}, group_hash) WHERE group_hash IS NOT NULL;
CREATE INDEX ON records ({BY_TEXT}, substr(lookup, 1, {LOOKUP_START})) WHERE lookup IS NOT NULL;
CREATE TABLE versions ({_ROW}, PRIMARY KEY (scope, id, version));
CREATE TABLE links (
    scope {_NAME}, target {_NAME}, role {_NAME}, holder bigint,
    PRIMARY KEY (scope, target, role, holder)
);
CREATE TABLE audit (
    scope {_NAME}, sequence bigint, op text NOT NULL, at bigint NOT NULL, ids text NOT NULL,
    PRIMARY KEY (scope, sequence)
);
CREATE TABLE documents (
    scope {_NAME}, key bigint, length int, terms text, PRIMARY KEY (scope, key)
);
CREATE INDEX ON documents ({BY_NUMBER}) WHERE length IS NULL;
CREATE TABLE postings (
    scope {_NAME}, term {_NAME}, document bigint, occurrences int NOT NULL, length int NOT NULL,
    PRIMARY KEY (scope, term, document)
);
CREATE TABLE vectors (
    scope {_NAME}, document bigint, space bigint NOT NULL, vector real[] NOT NULL,
    serial bigint NOT NULL DEFAULT nextval('numbers'), PRIMARY KEY (scope, document)
);
CREATE INDEX ON vectors ({BY_NUMBER}, space, serial);
"""
_NEW_COLUMNS = """
    ADD overtaken_at bigint, ADD has_successor boolean NOT NULL DEFAULT FALSE,
    ADD was_dispersed boolean NOT NULL DEFAULT FALSE
"""
# The engine fills in the new columns, for the scopes that have links which bear on them.
_FROM_1 = f"""
ALTER TABLE scopes ADD needs_upgrade boolean NOT NULL DEFAULT FALSE;
ALTER TABLE records {_NEW_COLUMNS};
ALTER TABLE versions {_NEW_COLUMNS};
CREATE INDEX ON records ({BY_SORT}, key) WHERE {DERIVED};
CREATE INDEX ON records ({BY_SORT}, key) WHERE {OUTSIDE_INDEX};
CREATE INDEX ON scopes ({BY_SORT}) WHERE needs_upgrade;
UPDATE scopes SET needs_upgrade = TRUE WHERE scope IN (SELECT scope FROM links);
UPDATE topophase_format SET version = 2;
"""
# From each version to the present one; 0 is a schema with no tables.
_UPGRADES = {0: _VERSION_1 + _FROM_1, 1: _FROM_1}


def prepare(connection: Connection, where: Address, create: bool, settings: str) -> None:
    """Create or upgrade the tables. A schema that is not ours is left untouched."""
    if connection.encoding != "UTF8":
        raise StorageError(f"cannot open {where}: the database's encoding must be UTF8")
    version = _version(connection, where)
    if version == FORMAT_VERSION:
        return
    if not version and not create:
        raise StorageError(f"there is no store at {where}")
    connection.control(f"{WRITING}; {settings}")
    lock = zlib.crc32(f"topophase {where.schema}".encode())
    connection.control(f"SELECT pg_advisory_xact_lock({lock})")
    # Another host may have been quicker.
    if upgrade := _UPGRADES.get(_version(connection, where)):
        # Even IF NOT EXISTS needs a right that the owner of a ready-made schema may lack.
        if not connection.run("SELECT 1 FROM pg_namespace WHERE nspname = $1", [where.schema]):
            connection.control(f'CREATE SCHEMA "{where.schema}"')
        try:
            connection.control(upgrade)
        except (errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction):
            if not version:
                raise
            raise StorageError(
                f"{where} is from an earlier release; open it once as the role that owns its "
                "tables, to upgrade it"
            ) from None
    connection.control("COMMIT")


def pgvector_schema(connection: Connection) -> str | None:
    """Where the extension is, quoted, if this database has it and this role may use it."""
    found = connection.run(
        "SELECT extnamespace::regnamespace::text FROM pg_extension"
        " WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')"
    )
    return str(found[0][0]) if found else None


def _version(connection: Connection, where: Address) -> int:
    """The format version, or 0 if there are no tables. Raises unless this release reads it."""
    found = connection.run(
        "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace"
        " WHERE nspname = $1",
        [where.schema],
    )
    if not found:
        return 0
    if ("topophase_format",) not in found:
        raise StorageError(f"{where} has another program's tables; name a free one with ?schema=")
    versions = connection.run(f'SELECT version FROM "{where.schema}".topophase_format')
    newest: int = max((version for (version,) in versions), default=0)
    if len(versions) != 1 or not 1 <= newest <= FORMAT_VERSION:
        raise StorageError(
            f"{where} has format version {newest}, and this release reads "
            f"up to version {FORMAT_VERSION}; upgrade topophase"
        )
    return newest
