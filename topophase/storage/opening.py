"""From what a caller names to a back end."""

import os
import re
from pathlib import Path

from ..models.errors import InvalidInput, StorageError
from .protocol import Store
from .sqlite import SQLiteStore


def is_ram(target: object) -> bool:
    return target is None or target == ":memory:"


def is_server(target: object) -> bool:
    return isinstance(target, str) and target.lower().startswith(("postgresql://", "postgres://"))


def open_store(target: str | os.PathLike[str] | None, timeout: float, create: bool) -> Store:
    if is_ram(target):
        return SQLiteStore(None, timeout, create)
    if is_server(target):
        try:
            from .postgres import PostgresStore
        except ImportError as error:
            raise StorageError(str(error)) from None
        return PostgresStore(str(target), timeout, create)
    if isinstance(target, str) and (url := re.match(r"([a-z][a-z0-9+]+)://", target)):
        # The rest of a URL may hold a password.
        raise InvalidInput(f"{url[1]}:// stores are not supported; give a file or postgresql://")
    return SQLiteStore(file_path("the target", target), timeout, create)


def file_path(name: str, value: object) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or re.search("[\0\ud800-\udfff]", text):
        raise InvalidInput(f"{name} must be the path of a file")
    if re.match(r"postgres(ql)?:/", text):
        raise InvalidInput(f"{name} must be the path of a file, not a URL")
    return Path(os.path.expanduser(text)).absolute()
