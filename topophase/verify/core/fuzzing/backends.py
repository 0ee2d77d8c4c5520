"""A new, empty store for each run."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ....models.errors import InvalidInput
from ....storage.opening import is_server, open_store


def checked(backend: str) -> str:
    """The same name, if it is that of a back end."""
    if backend not in ("ram", "file") and not is_server(backend):
        raise InvalidInput("the backend must be ram, file or a postgresql:// URL")
    return backend


@contextmanager
def scratch(backend: str) -> Iterator[str | Path | None]:
    """On a server it is a schema of its own, which is dropped afterwards."""
    if backend == "ram":
        yield None
    elif backend == "file":
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "fuzz.db")
    else:
        joint = "&" if "?" in backend.rpartition("@")[2] else "?"
        url = f"{backend}{joint}schema=topophase_scratch_{os.urandom(6).hex()}"
        open_store(url, 30, create=True).close()
        try:
            yield url
        finally:
            from ....storage.postgres.store import drop_schema

            drop_schema(url)
