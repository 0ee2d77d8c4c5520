"""Reads the user's source for the names that can sway what a machine does.

Which object an attribute belongs to cannot be known without running the code, so this goes by name
alone. It errs towards "read", which can only weaken a verdict or make a state finer.
"""

import ast
import inspect
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from statemachine import StateChart

from ...fsm import source
from .kinds import Owner

_ADDING = {"add", "append", "appendleft", "extend", "insert", "update", "write"}
_LOGGING = {"critical", "debug", "error", "exception", "info", "log", "print", "warning"}
_NOT_IN_A_STEP = {"__init__", "__post_init__", "__attrs_post_init__", "__repr__", "__annotate__"}


class Sources:
    """`functions` are those that a step or an invariant can run, with the names that each reads."""

    def __init__(
        self, roots: Iterable[Any], classes: Iterable[type], owner: Owner, facts: Collection[str]
    ) -> None:
        """A root is a function, or the name of a method, or an expression over such names."""
        self._owner, self._facts = owner, facts
        self.namespaces: dict[Any, None] = {}  # The classes and modules whose members count.
        self.functions: dict[FunctionType, set[str]] = {}
        self._mentioned: set[str] = {"send", "raise_"}
        self.read: set[str] = set()
        for cls in classes:
            self._add(cls)
        for root in roots:
            text = root if isinstance(root, str) else getattr(root, "action", "")
            self.read.update(re.findall(r"\w+", str(text)))
            self._add(root)
        self._mentioned |= self.read
        self._follow_members()
        self._find_reads()

    def members(self) -> Iterator[tuple[Any, str, Any]]:
        for namespace in list(self.namespaces):
            for name, member in list(vars(namespace).items()):
                if name not in self._facts:
                    yield namespace, name, member

    def _add(self, thing: Any) -> None:
        if isinstance(thing, type | ModuleType):
            bases = thing.__mro__ if isinstance(thing, type) else [thing]
            self.namespaces |= dict.fromkeys(filter(self._owner.is_own, bases))
            return
        function = source.function_in(thing)
        if isinstance(thing, property) and thing.fset:
            self._add(thing.fset)
        if function is None:
            if self._owner.is_own(type(thing)):
                self._add(type(thing))
        elif hasattr(function, "__wrapped__") and function not in self.functions:
            self.functions[function] = set()
            self._add(function.__wrapped__)
        elif function not in self.functions and self._owner.is_own(function):
            if function.__name__ not in self._facts:
                self.functions[function] = set()
                self._mentioned |= source.mentions(function)
                for each in surroundings(function).values():
                    self._add(each)

    def _follow_members(self) -> None:
        count = None
        while count != (count := (len(self.functions), len(self.namespaces))):
            for namespace, name, member in self.members():
                is_special = name.startswith("__") and name.endswith("__")
                if is_special and (name in _NOT_IN_A_STEP or not inspect.isfunction(member)):
                    continue
                is_mentioned = name in self._mentioned or _unmangled(namespace, name) in self._mentioned
                if is_mentioned or (is_special and not member.__code__.co_filename.startswith("<")):
                    self._add(member)

    def _find_reads(self) -> None:
        """What is only stored under a name that nothing reads is not read either."""
        methods = {name for _, name, member in self.members() if source.function_in(member)}
        methods |= set(dir(StateChart))
        count = None
        while count != (count := len(self.read)):
            for function, names in self.functions.items():
                if node := source.syntax(function):
                    local = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
                    reader = _Reads(self.read | methods, local, methods)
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


def _unmangled(namespace: Any, name: str) -> str:
    return name.removeprefix(f"_{namespace.__name__.lstrip('_')}")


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
