"""The tables, all in one schema. Every key and index starts with the scope's name."""

import zlib

from psycopg import errors

from ...models.errors import StorageError
from .. import columns
from ..columns import DERIVED, OUTSIDE_INDEX, SCOPED_TABLES
from .address import Address
from .connection import Connection
from .session import WRITING

FORMAT_VERSION = 3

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
# Where a table that may be partitioned says so.
_SPLIT = "/* by scope */"
# The tables of version 1 that are still in use.
_VERSION_1 = f"""
CREATE SEQUENCE numbers;
CREATE TABLE topophase_format AS SELECT 1 AS version;
CREATE TABLE spaces (key bigint NOT NULL DEFAULT nextval('numbers'), name text, probe bytea);
CREATE TABLE scopes (
    scope {_NAME} PRIMARY KEY, generation bigint NOT NULL DEFAULT nextval('numbers')
);
CREATE TABLE records (
    {_ROW}, key bigint NOT NULL, thread_hash bytea, group_hash bytea, lookup bytea,
    PRIMARY KEY (scope, id)
) {_SPLIT};
CREATE INDEX ON records ({BY_NUMBER}, key);
CREATE INDEX ON records ({BY_TEXT}, occurred_at, key)
    WHERE occurred_at IS NOT NULL AND tier != 'cold';
CREATE INDEX ON records ({BY_TEXT}, thread_hash, occurred_at, key) WHERE thread_hash IS NOT NULL;
CREATE INDEX ON records ({BY_TEXT}, group_hash) WHERE group_hash IS NOT NULL;
CREATE INDEX ON records ({BY_TEXT}, substr(lookup, 1, {LOOKUP_START})) WHERE lookup IS NOT NULL;
CREATE TABLE versions ({_ROW}, PRIMARY KEY (scope, id, version)) {_SPLIT};
CREATE TABLE links (
    scope {_NAME}, target {_NAME}, role {_NAME}, holder bigint,
    PRIMARY KEY (scope, target, role, holder)
) {_SPLIT};
CREATE TABLE audit (
    scope {_NAME}, sequence bigint, op text NOT NULL, at bigint NOT NULL, ids text NOT NULL,
    PRIMARY KEY (scope, sequence)
) {_SPLIT};
CREATE TABLE vectors (
    scope {_NAME}, document bigint, space bigint NOT NULL, vector real[] NOT NULL,
    serial bigint NOT NULL DEFAULT nextval('numbers'), PRIMARY KEY (scope, document)
) {_SPLIT};
CREATE INDEX ON vectors ({BY_NUMBER}, space, serial);
"""
_NEW_COLUMNS = """
    ADD overtaken_at bigint, ADD has_successor boolean NOT NULL DEFAULT FALSE,
    ADD was_dispersed boolean NOT NULL DEFAULT FALSE
"""
_FROM_1 = f"""
ALTER TABLE scopes ADD needs_upgrade boolean NOT NULL DEFAULT FALSE;
ALTER TABLE records {_NEW_COLUMNS};
ALTER TABLE versions {_NEW_COLUMNS};
CREATE INDEX ON records ({BY_SORT}, key) WHERE {DERIVED};
CREATE INDEX ON records ({BY_SORT}, key) WHERE {OUTSIDE_INDEX};
CREATE INDEX ON scopes ({BY_SORT}) WHERE needs_upgrade;
"""
# `word_index.py` explains the three tables.
_NEW_IN_3 = f"""
ALTER TABLE scopes ADD posted bigint NOT NULL DEFAULT 0;
CREATE TABLE documents (
    scope {_NAME}, key bigint, length int, queued bigint, terms text, PRIMARY KEY (scope, key)
) {_SPLIT};
CREATE INDEX ON documents ({BY_NUMBER}, queued);
CREATE TABLE postings (
    scope {_NAME}, block bigint, term {_NAME}, counts bytea NOT NULL,
    PRIMARY KEY (scope, block, term)
) {_SPLIT};
CREATE TABLE blocks (
    scope {_NAME}, block bigint, documents bigint NOT NULL, terms bigint NOT NULL,
    lengths bytea NOT NULL, PRIMARY KEY (scope, block)
) {_SPLIT};
CREATE INDEX ON records ({BY_SORT}, key) WHERE {columns.UNTAGGED};
CREATE INDEX ON records ({BY_SORT}, kind) WHERE {columns.UNUSUAL_KIND};
CREATE INDEX ON records ({BY_SORT}, occurred_at) WHERE {columns.TIMED_AND_COLD};
CREATE INDEX ON records ({BY_SORT}, recorded_at) WHERE {columns.RECORDED_APART};
UPDATE topophase_format SET version = 3;
"""
# The engine then indexes each scope again, and fills in the columns of version 2.
_FROM_2 = f"""
DROP TABLE documents, postings;
ALTER TABLE scopes DROP documents, DROP terms;
ALTER TABLE records ALTER key DROP DEFAULT;
{_NEW_IN_3}
UPDATE scopes SET needs_upgrade = TRUE;
"""
# From each version to the present one; 0 is a schema with no tables.
_UPGRADES = {0: _VERSION_1 + _FROM_1 + _NEW_IN_3, 1: _FROM_1 + _FROM_2, 2: _FROM_2}


def prepare(connection: Connection, where: Address, create: bool, settings: str) -> int:
    """Create or upgrade the tables, and return how many partitions each has.

    A schema that is not ours is left untouched.
    """
    if connection.encoding != "UTF8":
        raise StorageError(f"cannot open {where}: the database's encoding must be UTF8")
    version = _version(connection, where)
    if not version and not create:
        raise StorageError(f"there is no store at {where}")
    if version:
        _partitions(connection, where)  # A wrong number must not cost an upgrade.
    if version != FORMAT_VERSION:
        _upgrade(connection, where, version, settings)
    return _partitions(connection, where)


def _upgrade(connection: Connection, where: Address, version: int, settings: str) -> None:
    connection.control(f"{WRITING}; {settings}")
    lock = zlib.crc32(f"topophase {where.schema}".encode())
    connection.control(f"SELECT pg_advisory_xact_lock({lock})")
    # Another host may have been quicker.
    if upgrade := _UPGRADES.get(_version(connection, where)):
        if where.partitions:
            upgrade = _partitioned(upgrade, where.partitions)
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


def _partitioned(creation: str, count: int) -> str:
    """The same statements, with each scope's rows in one of `count` parts of each table."""
    parts = (
        f"CREATE TABLE {table}_{n} PARTITION OF {table}"
        f" FOR VALUES WITH (MODULUS {count}, REMAINDER {n});"
        for table in SCOPED_TABLES
        for n in range(count)
    )
    return creation.replace(_SPLIT, "PARTITION BY HASH (scope)") + "".join(parts)


def _partitions(connection: Connection, where: Address) -> int:
    """How many each table has. Raises if the URL asks for another number."""
    ((count,),) = connection.run(
        "SELECT count(*) FROM pg_inherits WHERE inhparent = $1::regclass",
        [f'"{where.schema}".records'],
    )
    if where.partitions not in (0, count):
        raise StorageError(
            f"{where} has {count or 'no'} partitions, which is settled when a schema is created; "
            "leave out partitions=, or use `topophase copy` to a new schema"
        )
    return int(count)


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
