"""Reads the user's source for the names that can sway what a machine does.

Which object an attribute belongs to cannot be known without running the code, so this goes by name
alone. It errs towards "read", which can only weaken a verdict or make a state finer.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from statemachine import StateChart

from ...fsm import source
from ...fsm.reach import Reach

_ADDING = {"add", "append", "appendleft", "extend", "insert", "update", "write"}
_LOGGING = {"critical", "debug", "error", "exception", "info", "log", "print", "warning"}
_OPERATORS = {"bool", "call", "contains", "getattr", "getitem", "iter", "len", "setattr", "setitem"}


class Sources:
    """`functions` are those that a step or an invariant can run, with the names that each reads."""

    def __init__(
        self, roots: list[Any], classes: list[type], facts: Collection[str], compared: set[str]
    ) -> None:
        """A root is a function, or the name of a method, or an expression over such names.

        `classes` are the user's, with their bases. `compared` has the names of the state's data.
        """
        texts = [root if isinstance(root, str) else getattr(root, "action", "") for root in roots]
        self.read: set[str] = set(re.findall(r"\w+", " ".join(map(str, texts))))
        members = [(name, member) for _, name, member in _members(classes) if name not in facts]
        parts = [each for each in roots if source.name_of(each) not in facts]
        parts += [member for name, member in members if name in self.read or _runs_unnamed(name)]
        parts += [member.fset for _, member in members if isinstance(member, property)]
        reach = Reach(parts, classes, leaving_out=facts)
        self.functions: dict[FunctionType, set[str]] = {
            function: set() for function in reach.functions
        }
        namespaces = [each for each in reach.values if isinstance(each, type | ModuleType)]
        bases = [base for each in namespaces for base in getattr(each, "__mro__", [each])]
        self.members = [each for each in _members([*classes, *bases]) if each[1] not in facts]
        self._find_reads(compared)

    def _find_reads(self, compared: set[str]) -> None:
        """What is only stored under a name that is neither read nor compared is not read either."""
        functions = {name: source.function_in(member) for _, name, member in self.members}
        methods = {name for name, function in functions.items() if function in self.functions}
        methods |= set(dir(StateChart))
        count = None
        while count != (count := len(self.read)):
            for function, names in self.functions.items():
                if node := source.syntax(function):
                    local = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
                    reader = _Reads(self.read | methods | compared, local, methods)
                    for statement in source.statements(node):
                        reader.visit(statement)
                    names |= reader.names
                else:
                    names |= source.mentions(function)
                self.read |= names
                # Python stores `self.__x` as `_Class__x`.
                owner = function.__qualname__.rpartition(".")[0].rpartition(".")[2].lstrip("_")
                self.read |= {f"_{owner}{name}" for name in names if name.startswith("__")}


def surroundings(function: FunctionType) -> dict[str, Any]:
    with suppress(ValueError):  # An enclosed variable has no value yet.
        return source.surroundings(function)
    return {}


def _members(namespaces: Iterable[Any]) -> Iterator[tuple[Any, str, Any]]:
    for each in dict.fromkeys(namespaces):
        yield from ((each, name, member) for name, member in list(vars(each).items()))


def _runs_unnamed(name: str) -> bool:
    return name in ("send", "raise_") or (name.startswith("__") and name.strip("_") in _OPERATORS)


class _Reads(ast.NodeVisitor):
    def __init__(self, live: set[str], local: set[str], methods: set[str]) -> None:
        self.names: set[str] = set()
        self._live, self._local, self._methods = live, local, methods

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self.names.add(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Load):
            self.names.add(node.attr)
        self.visit(node.value)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):  # As in `getattr(self, "count")`.
            self.names.add(node.value)

    def visit_MatchClass(self, node: ast.MatchClass) -> None:
        self.names.update(node.kwd_attrs)
        self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> None:
        if any(map(self._matters, node.targets)):
            self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if self._matters(node.target):
            self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> None:
        """A call whose result is dropped reads its arguments, but not what it is called on."""
        call = node.value.value if isinstance(node.value, ast.Await) else node.value
        if not isinstance(call, ast.Call):
            self.generic_visit(node)
            return
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        if name in _ADDING:
            self.visit(call)
        elif name in self._methods or name not in _LOGGING:
            for each in [*call.args, *call.keywords]:
                self.visit(each)

    def visit_Call(self, node: ast.Call) -> None:
        called = node.func
        is_adding = isinstance(called, ast.Attribute) and called.attr in _ADDING - self._methods
        if not is_adding or self._matters(getattr(called, "value", called)):
            self.generic_visit(node)

    def _matters(self, target: ast.expr) -> bool:
        while isinstance(target, ast.Subscript):
            target = target.value
        if isinstance(target, ast.Attribute):
            return target.attr in self._live
        if isinstance(target, ast.Name):
            return target.id in self._live or target.id in self._local
        return True
