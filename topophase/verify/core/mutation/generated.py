"""Mutants that nobody picked: every edit of `edits.py`, in every function of `areas.py`.

A mutant is planted by compiling its edited file and giving the running function the new code. So
what a module works out when it is imported, such as a constant or a default argument, has none.
"""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from random import Random
from types import CodeType, FunctionType, ModuleType
from typing import Any
from unittest import mock

from attrs import frozen

from ..areas import AREAS, ROOT, files_of
from .edits import Edit, edits

_LONGEST_QUOTE = 60


@frozen
class Generated:
    name: str
    area: str
    file: str
    function: str  # Its qualified name.
    start: int  # Where the edit is, in the bytes of the file.
    end: int
    new: str | None  # An expression, or `None` to leave a statement out.

    @contextmanager
    def plant(self, on_run: Callable[[], None] = lambda: None) -> Iterator[None]:
        """`on_run` is called whenever the edited place runs."""
        module = import_module("topophase." + self.file.removesuffix(".py").replace("/", "."))
        source = (ROOT / self.file).read_bytes()
        new = "__ran__()" if self.new is None else f"(__ran__() or ({self.new}))"
        edited = source[: self.start] + new.encode() + source[self.end :]
        code = _code_of(self.function, compile(edited, self.file, "exec"))
        function = _function_of(self.function, module)
        original, function.__code__ = function.__code__, code
        _clear_caches(module)
        try:
            with mock.patch.object(module, "__ran__", on_run, create=True):
                yield
        finally:
            function.__code__ = original
            _clear_caches(module)


def _clear_caches(module: ModuleType) -> None:
    """A cached answer would hide the fault, or outlive it."""
    for member in vars(module).values():
        if hasattr(member, "cache_clear"):
            member.cache_clear()


@cache
def generated() -> dict[str, Generated]:
    every = (each for area in AREAS for file in files_of(area) for each in _of_file(area, file))
    return {each.name: each for each in every}


def sample(size: int, seed: int, only: str = "") -> list[str]:
    """The names of this many, each as likely as any other, in the order of the files."""
    names = [name for name in generated() if only in name]
    chosen = set(Random(seed).sample(names, min(size, len(names))))
    return [name for name in names if name in chosen]


def _of_file(area: str, file: str) -> Iterator[Generated]:
    source = (ROOT / file).read_bytes()
    line_starts = [0]
    for line in source.splitlines(keepends=True):
        line_starts.append(line_starts[-1] + len(line))
    seen = set()
    for function, node in _functions(ast.parse(source).body):
        for edit in edits(node):
            old, new = edit.old, ast.unparse(edit.new) if edit.new else None
            assert old.end_lineno is not None
            assert old.end_col_offset is not None
            start = line_starts[old.lineno - 1] + old.col_offset
            end = line_starts[old.end_lineno - 1] + old.end_col_offset
            if (start, end, new) not in seen:
                seen.add((start, end, new))
                name = f"{file}:{old.lineno}:{old.col_offset + 1} {_in_words(edit)}"
                yield Generated(name, area, file, function, start, end, new)


def _functions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.FunctionDef]]:
    """Functions and methods. One inside another is edited as part of that."""
    for node in body:
        if isinstance(node, ast.FunctionDef):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{prefix}{node.name}.")


def _in_words(edit: Edit) -> str:
    old = ast.unparse(edit.old)
    if edit.new is None:
        return f"{_cut(old)} → nothing"
    new = ast.unparse(edit.new)
    # In a long expression, show the part that differs.
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))
    skipped = max(0, same - _LONGEST_QUOTE // 2) if len(old) > _LONGEST_QUOTE else 0
    lead = "…" if skipped else ""
    return f"{lead}{_cut(old[skipped:])} → {lead}{_cut(new[skipped:])}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def _code_of(name: str, outer: CodeType) -> CodeType:
    for part in name.split("."):
        inner = (each for each in outer.co_consts if isinstance(each, CodeType))
        outer = next(code for code in inner if code.co_name == part)
    return outer


def _function_of(name: str, owner: Any) -> FunctionType:
    """The function itself, from under any property or decorator."""
    for part in name.split("."):
        owner = vars(owner)[part]
    for holder in ("fget", "func", "__func__"):
        owner = getattr(owner, holder, owner)
    function: FunctionType = inspect.unwrap(owner)
    return function
