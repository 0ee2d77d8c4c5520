"""Ways to change the running engine for a while. They affect the whole process."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import CodeType
from typing import Any
from unittest import mock

from ....memory import commit


@contextmanager
def rewritten(function: Callable[..., Any], old: str, new: str) -> Iterator[None]:
    """Run `function` with one piece of its source replaced, wherever it has been imported."""
    target = inspect.unwrap(function)
    source = inspect.getsource(target)
    if source.count(old) != 1:
        raise LookupError(
            f"{old!r} is in {target.__qualname__} {source.count(old)} times, not once"
        )
    module = compile(textwrap.dedent(source.replace(old, new)), "<planted>", "exec")
    codes = [each for each in module.co_consts if isinstance(each, CodeType)]
    original = target.__code__
    target.__code__ = next(code for code in codes if code.co_name == target.__name__)
    try:
        yield
    finally:
        target.__code__ = original


def _accept(*_: object) -> None:
    pass


def without_commit_checks() -> AbstractContextManager[object]:
    return mock.patch.object(commit, "enforce", _accept)
