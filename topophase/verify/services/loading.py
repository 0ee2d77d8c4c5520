"""From two addresses to a system and the class that implements it."""

import importlib
import importlib.util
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
        module_address = _imported(implementation)
        loaded = load(_imported(system))
        module, name = module_at(module_address, "implementation")
    if not hasattr(module, name):
        classes = [key for key, each in vars(module).items() if isinstance(each, type)]
        raise unknown(f"class in {implementation.removesuffix(name)}", name, classes)
    return loaded, Implementation(loaded.declared, getattr(module, name))


def _file_of(address: str) -> Path | None:
    path = Path(address.rpartition(":")[0])
    return path.resolve() if path.suffix == ".py" and path.is_file() else None


def _imported(address: str) -> str:
    """Imports what the address names, and gives it as `module:name`."""
    place, _, name = address.rpartition(":")
    file = _file_of(address)
    if not place or not name.isidentifier() or (place.endswith(".py") and not file):
        return address  # `module_at` says what is wrong with it.
    try:
        if file:
            place = _module_of(file) or _import_by_name(file) or _import_by_path(file)
        else:
            importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load {address}: {explained(error)}") from None
    return f"{place}:{name}"


def _module_of(file: Path) -> str | None:
    """The name under which the file has been imported, if it has."""
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__spec__", None) if file.stem in name else None
        if spec and spec.origin and Path(spec.origin).resolve() == file:
            return name
    return None


def _import_by_name(file: Path) -> str | None:
    """`None` if its name cannot be imported, or is another module's, as that of `queue.py` is."""
    parts, root = [file.stem], file.parent
    while (root / "__init__.py").exists():
        parts.insert(0, root.name)
        root = root.parent
    if any("." in part for part in parts):
        return None
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()
    name = ".".join(parts)
    if not importlib.util.find_spec(name):
        return None
    importlib.import_module(name)
    return _module_of(file)


def _import_by_path(file: Path) -> str:
    name = f"{file.stem}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return name
