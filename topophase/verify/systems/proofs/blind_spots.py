"""Finds code that can tell CrossHair's unknown number, or a copied value, from the real one.

CrossHair then takes one branch without noticing that there was another.
"""

import dis
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from crosshair.libimpl.builtinslib import SymbolicBool
from crosshair.tracers import TracingModule, frame_stack_read  # type: ignore[attr-defined]

from ..chance import watching_calls
from ..sameness import goes_by_value

# These ask such things only of records and of their own objects.
_TRUSTED = ("attr", "crosshair", "dataclasses", "enum", "pydantic", "statemachine", "topophase")


class IdentityWatch(TracingModule):  # type: ignore[no-untyped-call]
    """While CrossHair traces, notes any `is` between two values that might only be equal."""

    opcodes_wanted = frozenset([dis.opmap["IS_OP"]])
    has_seen = False

    def trace_op(self, frame: FrameType, *_: Any) -> None:
        sides = frame_stack_read(frame, -1), frame_stack_read(frame, -2)
        if all(goes_by_value(each) and type(each) is not SymbolicBool for each in sides):
            self.has_seen = self.has_seen or not _is_trusted(frame)


@contextmanager
def watching_for_class_tests() -> Iterator[list[CodeType]]:
    """The list gets each function that is called inside, and that may ask for a value's true class.

    `isinstance` and `type` are no such ways, since CrossHair answers those for itself.
    """
    seen: list[CodeType] = []

    def hook(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and not _is_trusted(frame):
            is_standard = _package_of(frame) in sys.stdlib_module_names
            seen.extend([frame.f_code] if _asks_for_a_class(frame.f_code, is_standard) else [])

    with watching_calls(hook):
        yield seen


def _is_trusted(frame: FrameType) -> bool:
    code = frame.f_code
    is_generated = code.co_filename.startswith("<attrs") or "__create_fn__" in code.co_qualname
    return is_generated or _package_of(frame) in _TRUSTED


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


@lru_cache(maxsize=4096)
def _asks_for_a_class(code: CodeType, is_standard: bool) -> bool:
    # A library that is written in C may raise on an unknown number, and `except` would hide that.
    signs = {"MATCH_CLASS"} if is_standard else {"MATCH_CLASS", "PUSH_EXC_INFO"}
    return not {"__class__", "is_", "is_not"}.isdisjoint(code.co_names) or any(
        each.opname in signs or (each.opname, each.argval) == ("LOAD_GLOBAL", "id")
        for each in dis.get_instructions(code)
    )
