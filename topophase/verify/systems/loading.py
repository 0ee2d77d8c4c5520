"""From `module:name` or `file.py:name` to a system."""

import importlib
import linecache
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from attrs import frozen
from statemachine import StateChart

from ...fsm import Live, System
from ...fsm.declared import Declared
from ...fsm.system import declaration_of
from ...models.errors import InvalidInput, unknown
from .samples import with_more_samples

_neighbours: set[str] = set()  # Modules that were imported from beside a loaded file.


@frozen
class Loaded:
    """A system, with its name and the address that a worker can load it from."""

    declared: Declared
    name: str
    address: str

    @classmethod
    def of(cls, system: System[Any], address: str = "") -> "Loaded":
        declared = with_more_samples(declaration_of(system))
        address = address or declared.record.__name__
        return cls(declared, address.rpartition(":")[2], address)

    def __reduce__(self) -> tuple[Any, ...]:
        """Guards need not pickle, so a worker loads the system again."""
        return _load_once, (self.address,)


def module_at(address: str, what: str) -> tuple[ModuleType, str]:
    """The module of `file.py:name` or `module:name`, and the name."""
    place, _, name = address.rpartition(":")
    if not place or not name.isidentifier():
        raise InvalidInput(f"{address!r} is no {what}; write file.py:name or module:name")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InvalidInput(f"cannot load {address}: there is no file {place}")
    try:
        with importing_from(Path(place).resolve().parent if is_file else Path.cwd()):
            module = _run(Path(place).resolve()) if is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load {address}: {explained(error)}") from None
    return module, name


def found_at(address: str) -> Any:
    """The `System`, `Live` or machine class that the address names."""
    module, name = module_at(address, "system")
    found = {key: each for key, each in vars(module).items() if _can_be_checked(each)}
    if name in found:
        return found[name]
    if name not in vars(module):
        raise unknown(f"system in {address.removesuffix(name)}", name, list(found))
    if isinstance(vars(module)[name], StateChart):
        raise InvalidInput(
            f"{address} is one running machine; name its class, or declare "
            f"topophase.fsm.Live(lambda: {type(vars(module)[name]).__name__}(...))"
        )
    raise InvalidInput(
        f"{address} is no System, Live or machine class; "
        "wrap it in topophase.fsm.System(...) or topophase.fsm.Live(...)"
    )


def _can_be_checked(thing: object) -> bool:
    is_machine = isinstance(thing, type) and issubclass(thing, StateChart)
    return isinstance(thing, System | Live) or (is_machine and bool(getattr(thing, "states", ())))


def load(address: str) -> Loaded:
    found = found_at(address)
    if not isinstance(found, System):
        raise InvalidInput(
            f"{address} is no System, and this needs a record's fields; "
            "declare its machine in topophase.fsm.System(...)"
        )
    return Loaded.of(found, address)


_load_once = cache(load)
_load_once.__name__ = _load_once.__qualname__ = "_load_once"


def explained(error: BaseException) -> str:
    """An exception from the user's code, with the last line of theirs that it passed."""
    libraries = ("topophase", "statemachine", "attr", "importlib", "_frozen_importlib")
    places = [
        (Path(frame.f_code.co_filename), line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not str(frame.f_globals.get("__name__")).startswith(libraries)
        and not frame.f_code.co_filename.startswith("<")
    ]
    # An error from a database's library is of use only with the line that called the library.
    own = [(file, line) for file, line in places if not _is_installed(file)] or places
    where = "".join(f" ({file.name}, line {line})" for file, line in own[-1:])
    return f"{type(error).__name__}: {error}{where}"


def _is_installed(file: Path) -> bool:
    return "site-packages" in file.parts or file.is_relative_to(sysconfig.get_path("stdlib"))


def _run(path: Path) -> ModuleType:
    """From its source: a cached copy can miss an edit made within the same second."""
    module = ModuleType(f"{path.stem}_under_check")
    module.__file__ = str(path)
    package: list[str] = []
    folder = path.parent
    while (folder / "__init__.py").exists():
        package.insert(0, folder.name)
        folder = folder.parent
    if package:
        module.__package__ = ".".join(package)
        sys.path.append(str(folder))
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


def forget_neighbours() -> None:
    """Two versions of one system may each have a `config.py`, and must not share it."""
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    forget_neighbours()
    linecache.checkcache()
    before, wrote = set(sys.modules), sys.dont_write_bytecode
    sys.path[:0] = [str(folder), str(Path.cwd())]
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote
        for name in sys.modules.keys() - before:
            file = Path(getattr(sys.modules[name], "__file__", None) or "/")
            is_installed = "site-packages" in file.parts or name.startswith("topophase")
            if file.is_relative_to(folder) and not is_installed:
                _neighbours.add(name)
