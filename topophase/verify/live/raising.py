"""What an exception from a machine means: a veto, a missing argument, or a crash."""

import dis
import re
import traceback
from collections.abc import Callable
from types import ModuleType, TracebackType
from typing import Any, NamedTuple

from statemachine.callbacks import CallbackGroup, CallbackWrapper

from .chart import callback_name

_BUGS = (AssertionError, NotImplementedError)  # Raised on purpose, but not to say no.
_SLIPS = (AttributeError, NameError, TypeError, LookupError, ArithmeticError)


class Raised(NamedTuple):
    error: BaseException
    callback: str | None  # The innermost one that was running.
    group: CallbackGroup | None
    event: str | None  # The event that it was called for.

    @classmethod
    def of(cls, error: BaseException) -> "Raised":
        found = cls(error, None, None, None)
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        # A traceback begins where the exception was caught, which may be inside the callback.
        callers = [frame for frame, _ in traceback.walk_stack(frames[0])] if frames else []
        for frame in [*reversed(callers), *frames]:
            running: Any = frame.f_locals.get("self")
            if issubclass(type(running), CallbackWrapper):
                event = frame.f_locals.get("kwargs", {}).get("event")
                found = cls(error, callback_name(running.meta), running.meta.group, event)
        return found

    def is_veto(self, is_own: Callable[[Any], bool]) -> bool:
        """Whether a callback said no on purpose, while the library could still turn back."""
        if self.group in (None, CallbackGroup.AFTER):
            return False
        if self.group == CallbackGroup.VALIDATOR and not isinstance(self.error, _SLIPS):
            return True
        last = self._innermost()
        frame = last.tb_frame
        is_raise_statement = dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        module = ModuleType(str(frame.f_globals.get("__name__")))
        return is_raise_statement and is_own(module) and not isinstance(self.error, _BUGS)

    @property
    def missing_arguments(self) -> list[str]:
        """Those that the library could not give to the callback."""
        is_in_call = self._innermost().tb_frame.f_code.co_name == "signature_adapter"
        _, _, names = str(self.error).partition(" required ")
        is_missing = isinstance(self.error, TypeError) and is_in_call
        return re.findall(r"'(\w+)'", names) if is_missing else []

    def _innermost(self) -> TracebackType:
        link = self.error.__traceback__
        assert link is not None
        while link.tb_next:
            link = link.tb_next
        return link
