"""Ways to change the running engine for a while. They affect the whole process."""

import inspect
import linecache
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any
from unittest import mock

from ....memory import commit
from ....memory.reading import context


@contextmanager
def rewritten(function: Callable[..., Any], old: str, new: str) -> Iterator[None]:
    """Run `function` with one piece of its source replaced, wherever it has been imported."""
    target = inspect.unwrap(function)
    source = inspect.getsource(target)
    if source.count(old) != 1:
        raise LookupError(
            f"{old!r} is in {target.__qualname__} {source.count(old)} times, not once"
        )
    edited = textwrap.dedent(source.replace(old, new))
    # The proofs read the source of what they run, as tracebacks do.
    name = f"<planted in {target.__module__}.{target.__qualname__}>"
    linecache.cache[name] = (len(edited), None, edited.splitlines(keepends=True), name)
    module = compile(edited, name, "exec")
    codes = [each for each in module.co_consts if isinstance(each, CodeType)]
    original = target.__code__
    target.__code__ = next(code for code in codes if code.co_name == target.__name__)
    try:
        yield
    finally:
        target.__code__ = original


def _accept(*_: object) -> None:
    pass


@contextmanager
def without_commit_checks() -> Iterator[None]:
    """Neither a write nor a context is put to the catalogue, so only a checker sees a fault."""
    with (
        mock.patch.object(commit, "enforce", _accept),
        mock.patch.object(context, "enforce", _accept),
    ):
        yield
