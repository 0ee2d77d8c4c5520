"""Keeps the old version's modules apart from the new version's, in one process.

Both may have a `shop.policy`, and a guard may import it only when it runs. So the old version's
modules, import path, current folder and environment are in place only while its code runs.
"""

import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import cache, cached_property
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from inspect import getattr_static
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from ..systems.loading import forget_neighbours
from .revisions import Copy


class OwnImports:
    def __init__(self, copy: Copy | None = None) -> None:
        """With a `copy`, whatever would come from the working tree comes from there."""
        forget_neighbours()
        self._copy = copy
        self._environment = dict(os.environ)
        self._modules: dict[str, ModuleType] = {}
        self._users: set[str] = set()  # The names of either version's modules.
        self._shared: set[str] = set()  # Those of the libraries.
        self._folder, self._path = Path.cwd(), list(sys.path)
        if copy:
            self._folder = copy.of(Path.cwd())
            self._folder.mkdir(parents=True, exist_ok=True)  # It may be new since that revision.
            self._path = [
                each if _is_installed(each) else str(copy.of(Path(each))) for each in sys.path
            ]
            # These come first, in case the project has also been installed as a library.
            self._path[:0] = [str(copy.top / "src"), str(copy.top)]

    @contextmanager
    def loading(self) -> Iterator[None]:
        """What the old version puts in the environment, as dotenv does, is for it alone."""
        with mock.patch.dict(os.environ), self._own_modules():
            yield
            self._environment = dict(os.environ)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """For running it, once both versions have been loaded."""
        others = {name: os.environ.get(name) for name in self._own_variables}
        _set_variables(self._own_variables)
        try:
            with self._own_modules():
                yield
        finally:
            _set_variables(others)

    @cached_property
    def _own_variables(self) -> dict[str, str | None]:
        ours = self._environment
        return {n: ours.get(n) for n in {*ours, *os.environ} if ours.get(n) != os.environ.get(n)}

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        others, path = self._take_out(), sys.path
        sys.modules.update(self._modules)
        sys.path = self._path
        sys.meta_path.insert(0, self)
        try:
            with chdir(self._folder):
                yield
        finally:
            sys.meta_path.remove(self)
            sys.path = path
            self._modules = self._take_out()
            sys.modules.update(others)

    def _take_out(self) -> dict[str, ModuleType]:
        """Remove the user's modules from `sys.modules`, and return them."""
        # This runs for every state of a search, so it looks further only after a new import.
        if len(sys.modules) != len(self._shared) + sum(name in sys.modules for name in self._users):
            self._shared &= sys.modules.keys()
            packages = {name.partition(".")[0] for name in self._users}
            for name in sys.modules.keys() - self._shared:
                is_users = name.partition(".")[0] in packages or _is_users(name)
                (self._users if is_users else self._shared).add(name)
        return {name: sys.modules.pop(name) for name in self._users if name in sys.modules}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        """An editable install can lead to the working tree by a finder of its own."""
        if self._copy is None or name.partition(".")[0] == "topophase":
            return None
        finders = [each for each in sys.meta_path if each is not self]
        found = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        if not found or not found.has_location or not found.origin or _is_installed(found.origin):
            return found
        in_copy = self._copy.of(Path(found.origin))
        if in_copy == Path(found.origin).resolve():
            return found
        if not in_copy.exists():
            raise ModuleNotFoundError(f"No module named {name!r} at that revision", name=name)
        return spec_from_file_location(name, in_copy)


def _set_variables(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _is_users(name: str) -> bool:
    place = _place_of(sys.modules[name])
    is_ours = name.partition(".")[0] in ("topophase", "__main__")
    return place is not None and not is_ours and not _is_installed(place)


def _place_of(module: Any) -> str | None:
    """Its file, or the folder of a namespace package. Asking a lazy module would load it."""
    folders = getattr_static(module, "__path__", ())
    file = getattr_static(module, "__file__", None)
    if isinstance(file, str):
        return file
    listed = getattr(folders, "_path", folders)  # Iterating would look for its parent package.
    return listed[0] if isinstance(listed, list) and listed else None


@cache
def _is_installed(place: str) -> bool:
    if not {"site-packages", "dist-packages"}.isdisjoint(place.split(os.sep)):
        return True
    return any(place.startswith(sysconfig.get_path(each)) for each in ("stdlib", "platstdlib"))
