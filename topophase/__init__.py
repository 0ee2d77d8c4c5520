"""State machines with checked invariants, and an agent memory built on them.

Two products share this package. The framework is `fsm`, to declare and run machines, and `verify`,
to search, fuzz and review them. The memory is `memory`, on `storage`, held to `invariants`; above
it are `conversation`, `tracking`, `formation`, `tapes`, `transfer` and `integrations`. `cli` serves
both.

The names that this module offers are the memory's, and are listed in `_exports.py`.
docs/design.md has the whole layout.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from topophase._exports import *  # noqa: F403
else:
    # Loaded at first use, so that `topophase.fsm` starts without the engine.
    def __getattr__(name: str) -> object:
        exports = import_module("topophase._exports")
        if name == "__all__":
            return [*exports.__all__, "__version__"]
        if name not in exports.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found = getattr(exports, name)
        return found

    def __dir__() -> list[str]:
        return __getattr__("__all__")
