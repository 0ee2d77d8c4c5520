"""From two addresses to a system and the class that implements it."""

import importlib
import sys
from contextlib import ExitStack
from pathlib import Path

from ...models.errors import InvalidInput, unknown
from ..systems.loading import Loaded, explained, importing_from, load, module_at
from .implementation import Implementation


def load_both(system: str, implementation: str) -> tuple[Loaded, Implementation]:
    """Either file may import the other, and each is run once.

    A second copy of a file would have enums of its own, which equal none of those in the records.
    """
    with ExitStack() as stack:
        for address in (system, implementation):
            file = _file_of(address)
            stack.enter_context(importing_from(file.parent if file else Path.cwd()))
        # The service comes first, so that the system's file has the name by which it is imported.
        module_address = _imported(implementation, "implementation")
        if _file_of(system) and _file_of(system) == _file_of(implementation):
            system = f"{module_address.rpartition(':')[0]}:{system.rpartition(':')[2]}"
        loaded = load(_imported(system, "system"))
        module, name = module_at(module_address, "implementation")
    if not hasattr(module, name):
        classes = [key for key, each in vars(module).items() if isinstance(each, type)]
        raise unknown(f"class in {implementation.removesuffix(name)}", name, classes)
    return loaded, Implementation(loaded.declared, getattr(module, name))


def _file_of(address: str) -> Path | None:
    path = Path(address.rpartition(":")[0])
    return path.resolve() if path.suffix == ".py" and path.is_file() else None


def _imported(address: str, what: str) -> str:
    """Imports what the address names, and gives it as `module:name`."""
    place, _, name = address.rpartition(":")
    file = _file_of(address)
    if not place or not name.isidentifier() or (place.endswith(".py") and not file):
        return address  # `module_at` says what is wrong with it.
    try:
        if not file:
            importlib.import_module(place)
            return address
        module_name = _module_of(file) or _import_file(file)
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load {address}: {explained(error)}") from None
    return f"{module_name or module_at(address, what)[0].__name__}:{name}"


def _import_file(file: Path) -> str | None:
    """The name of its module. `None` if it cannot have its own, as `queue.py` cannot."""
    parts, root = [file.stem], file.parent
    while (root / "__init__.py").exists():
        parts.insert(0, root.name)
        root = root.parent
    if any("." in part for part in parts):
        return None
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()
    importlib.import_module(".".join(parts))
    return _module_of(file)


def _module_of(file: Path) -> str | None:
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2] == file.stem:
            origin = getattr(module, "__file__", None)
            if origin and Path(origin).resolve() == file:
                return name
    return None
