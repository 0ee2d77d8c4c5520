"""Agent memory on declared state machines, with checked invariants."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from topophase._exports import *  # noqa: F403
else:
    # Loaded at first use, so that `topophase.fsm` starts without the engine.
    def __getattr__(name: str) -> object:
        face = import_module("topophase._exports")
        if name == "__all__":
            return [*face.__all__, "__version__"]
        if name not in face.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found = getattr(face, name)
        return found

    def __dir__() -> list[str]:
        return __getattr__("__all__")
