"""From what a caller names to a back end."""

import os
import re
from pathlib import Path

from ..models.errors import InvalidInput
from .protocol import Store
from .sqlite import SQLiteStore


def is_ram(target: object) -> bool:
    return target is None or target == ":memory:"


def open_store(target: str | os.PathLike[str] | None) -> Store:
    if is_ram(target):
        return SQLiteStore(None)
    name = os.fspath(target) if isinstance(target, os.PathLike) else target
    if not isinstance(name, str) or not name or re.search("[\0\ud800-\udfff]", name):
        raise InvalidInput("the target must be the path of a file, or None for a store in RAM")
    if url := re.match(r"([a-z][a-z0-9+]+)://", name):
        # The rest of a URL may hold a password.
        raise InvalidInput(f"{url[1]}:// stores are not supported; give the path of a file")
    return SQLiteStore(Path(os.path.expanduser(name)).absolute())
