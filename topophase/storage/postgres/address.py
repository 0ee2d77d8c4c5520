"""A store's URL. No part of it reaches a message until it is known not to be the password."""

import re
from urllib.parse import unquote

import psycopg
from attrs import field, frozen
from psycopg.conninfo import conninfo_to_dict

from ...models.errors import InvalidInput

_MALFORMED = "the postgresql:// URL is malformed; percent-encode any @ / ? & or % in the password"


@frozen
class Address:
    settings: dict[str, str] = field(repr=False)
    schema: str

    def __str__(self) -> str:
        host, port, database = (self.settings.get(key, "") for key in ("host", "port", "dbname"))
        return f"postgresql://{host}{':' * bool(port)}{port}/{database} (schema {self.schema})"


def address(url: str) -> Address:
    """`schema=` is our own parameter, and the others are libpq's."""
    rest = url.partition("://")[2]
    # Otherwise libpq would take part of the password for the host, and name it in its errors.
    if re.search(r"[@/].*@", rest, re.DOTALL) or not url.isprintable():
        raise InvalidInput(_MALFORMED)
    user, at, place = rest.rpartition("@")
    place, _, query = place.partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    schemas = [
        unquote(pair.removeprefix("schema=")) for pair in pairs if pair.startswith("schema=")
    ]
    query = "&".join(pair for pair in pairs if not pair.startswith("schema="))
    try:
        settings = conninfo_to_dict(f"postgresql://{user}{at}{place}{'?' * bool(query)}{query}")
    except (psycopg.Error, ValueError):
        settings = None
    if settings is None or not re.fullmatch("[0-9,]*", str(settings.get("port", ""))):
        raise InvalidInput(_MALFORMED)
    schema = schemas[-1] if schemas else "topophase"
    if not re.fullmatch("[a-z_][a-z0-9_]{0,62}", schema):
        raise InvalidInput("schema= takes up to 63 lower-case letters, digits and underscores")
    return Address({key: str(value) for key, value in settings.items()}, schema)
