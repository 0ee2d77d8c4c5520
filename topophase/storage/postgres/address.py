"""A store's URL. No part of it reaches a message until it is known not to be the password."""

import re
from urllib.parse import unquote

import psycopg
from attrs import field, frozen
from psycopg.conninfo import conninfo_to_dict

from ...models.errors import InvalidInput

# Creating or checking a schema locks each partition and index, and a server with its default
# settings has room for some thousands of locks.
MOST_PARTITIONS = 64
_MALFORMED = "the postgresql:// URL is malformed; percent-encode any @ / ? & or % in the password"


@frozen
class Address:
    """Where a store is: libpq's connection settings, and the schema that has the tables."""

    settings: dict[str, str] = field(repr=False)
    schema: str
    partitions: int = 0  # Of each table, by a hash of the scope. With 0, it is whole.

    def __str__(self) -> str:
        host, port, database = (self.settings.get(key, "") for key in ("host", "port", "dbname"))
        server = f"{host}:{port}" if port else host
        return f"postgresql://{server}/{database} (schema {self.schema})"


def address(url: str) -> Address:
    """Parse a URL. `schema=` and `partitions=` are ours, and the other parameters are libpq's."""
    rest = url.partition("://")[2]
    # Otherwise libpq would take part of the password for the host, and name it in its errors.
    if re.search(r"[@/].*@", rest, re.DOTALL) or not url.isprintable():
        raise InvalidInput(_MALFORMED)
    user, at, place = rest.rpartition("@")
    place, _, query = place.partition("?")
    schema, partitions = "topophase", None
    libpq_pairs = []
    for pair in query.split("&"):
        if pair.startswith("schema="):
            schema = unquote(pair.removeprefix("schema="))
        elif pair.startswith("partitions="):
            partitions = pair.removeprefix("partitions=")
        elif pair:
            libpq_pairs.append(pair)
    libpq_url = f"postgresql://{user}{at}{place}"
    if libpq_pairs:
        libpq_url += "?" + "&".join(libpq_pairs)
    try:
        settings = conninfo_to_dict(libpq_url)
    except (psycopg.Error, ValueError):
        settings = None
    if settings is None or not re.fullmatch("[0-9,]*", str(settings.get("port", ""))):
        raise InvalidInput(_MALFORMED)
    if not re.fullmatch("[a-z_][a-z0-9_]{0,62}", schema):
        raise InvalidInput("schema= takes up to 63 lower-case letters, digits and underscores")
    if partitions is not None and partitions not in map(str, range(2, MOST_PARTITIONS + 1)):
        raise InvalidInput(f"partitions= takes a whole number from 2 to {MOST_PARTITIONS}")
    as_text = {key: str(value) for key, value in settings.items()}
    return Address(as_text, schema, int(partitions or 0))
