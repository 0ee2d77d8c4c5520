"""Reads what a function says, without running it."""

import ast
import functools
import inspect
import linecache
import sys
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from . import names
from .names import Syntax
from .unparsing import unparse


def function_in(member: Any) -> FunctionType | None:
    """The plain function behind a method, property, partial or cached wrapper."""
    for attribute in ("fget", "__func__", "func", "__wrapped__"):
        # Looked for statically, since some objects act on any attribute that is asked of them.
        has_it = inspect.getattr_static(member, attribute, None) is not None
        if has_it and not isinstance(member, FunctionType | type | ModuleType):
            member = getattr(member, attribute)
    return member if inspect.isfunction(member) else None


def syntax(function: FunctionType) -> Syntax | None:
    """`None` if there is no source, as at an interactive prompt."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = [
        node
        for node in _functions(source).get(code.co_firstlineno, [])
        if getattr(node, "name", "<lambda>") == code.co_name and _holds(node, code)
    ]
    return found[-1] if found else None


@functools.lru_cache(maxsize=64)
def _functions(source: str) -> dict[int, list[Syntax]]:
    """By first line, outermost first."""
    found: dict[int, list[Syntax]] = {}
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return found
    for node in nodes:
        if isinstance(node, Syntax):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
            found.setdefault(first, []).append(node)
    return found


def _holds(node: Syntax, code: CodeType) -> bool:
    """Tells apart the lambdas on one line."""
    if not isinstance(node, ast.Lambda):
        return True
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return all(
        start <= (line, column) and (last_line, last_column) <= end
        for line, last_line, column, last_column in code.co_positions()
        if column is not None and (line, column) != (last_line, last_column)
    )


def statements(node: Syntax) -> list[ast.stmt] | list[ast.expr]:
    """The body without its docstring."""
    if isinstance(node, ast.Lambda):
        return [node.body]
    return node.body[1:] if ast.get_docstring(node) is not None else node.body


def body_text(function: FunctionType) -> str:
    node = syntax(inspect.unwrap(function))
    text = "\n".join(map(unparse, statements(node))) if node else ""
    return text.removeprefix("return ")


def name_of(thing: Any) -> str:
    """A lambda goes by the text of its body."""
    function = function_in(thing)
    if function is None:
        return str(getattr(thing, "__name__", type(thing).__name__))
    if function.__name__ == "<lambda>":
        return body_text(function) or function.__name__
    return function.__name__


def words_of(thing: Any) -> str:
    """The first paragraph of its docstring."""
    function = function_in(thing)
    docstring = inspect.getdoc(function) if function else None
    first_paragraph, _, _ = (docstring or "").partition("\n\n")
    return " ".join(first_paragraph.split())


def own_attributes(function: FunctionType, context: type[ast.expr_context]) -> set[str]:
    """The attributes of its first parameter that it loads, or stores."""
    function = inspect.unwrap(function)
    node = syntax(function)
    if node is None or not node.args.args:
        return set()
    return {
        names.mangled(each.attr, names.class_around(function.__code__))
        for each in ast.walk(node)
        if isinstance(each, ast.Attribute)
        and isinstance(each.ctx, context)
        and getattr(each.value, "id", None) == node.args.args[0].arg
    }


def names_in(function: FunctionType) -> names.Names:
    """The names that it uses, as Python 3.11 compiled them."""
    node = syntax(function) if sys.version_info >= (3, 12) else None
    if node is None:
        return names.in_bytecode(function.__code__)
    return names.in_syntax(node, function.__code__)


def mentions(function: FunctionType) -> set[str]:
    """Every name and string in it."""
    return names_in(function).mentioned


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """By name. Its annotations may name what is imported only for a type checker."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return dict(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters)
    return dict(inspect.signature(function).parameters)


def surroundings(function: FunctionType) -> dict[str, Any]:
    """The globals, enclosed variables and defaults that it uses, by name."""
    known = function.__globals__
    found = {name: known[name] for name in names_in(function).globals if name in known}
    code, defaults = function.__code__, function.__defaults__ or ()
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if name != "__class__":
            found[name] = cell.cell_contents
    found.update(zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False))
    return found | (function.__kwdefaults__ or {})
