"""From what a caller names to a back end."""

import os
import re
from pathlib import Path

from ..models.errors import InvalidInput, StorageError
from .protocol import Store
from .sqlite import SQLiteStore


def is_ram(target: object) -> bool:
    """Whether the target names a store that lives only in this process's memory."""
    return target is None or target == ":memory:"


def is_server(target: object) -> bool:
    """Whether the target is a PostgreSQL URL."""
    return isinstance(target, str) and target.lower().startswith(("postgresql://", "postgres://"))


def open_store(target: str | os.PathLike[str] | None, timeout: float, create: bool) -> Store:
    """Open the store in RAM, on a server or in a file, as the target says.

    `timeout` is the seconds to wait for a lock. Without `create`, a missing store is an error.
    """
    if is_ram(target):
        return SQLiteStore(None, timeout, create)
    if is_server(target):
        try:
            from .postgres import PostgresStore
        except ImportError as error:
            raise StorageError(str(error)) from None
        return PostgresStore(str(target), timeout, create)
    if isinstance(target, str) and (url := re.match(r"(?i)([a-z][a-z0-9+]+)://", target)):
        # The rest of a URL may hold a password.
        raise InvalidInput(f"{url[1]}:// stores are not supported; give a file or postgresql://")
    return SQLiteStore(file_path("the target", target), timeout, create)


def file_path(name: str, value: object) -> Path:
    """The value as an absolute path, with `~` expanded. `name` is what an error calls it."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or re.search("[\0\ud800-\udfff]", text):
        raise InvalidInput(f"{name} must be the path of a file")
    # One slash is enough, since `Path` turns a URL's two into one.
    if re.match(r"(?i)postgres(ql)?:/", text):
        raise InvalidInput(f"{name} must be the path of a file, not a URL")
    return Path(os.path.expanduser(text)).absolute()
