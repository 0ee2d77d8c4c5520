"""Everything that a guard's behaviour rests on, so that a change to any of it shows.

Comments, docstrings and layout do not count. Installed libraries count only by name.
"""

import ast
import hashlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any

import attrs
from statemachine import StateChart

from ...fsm import source
from ...fsm.guard import Precondition
from ...fsm.table import Table

_LONGEST_SHOWN = 80
_DEEPEST = 8


def digest_of(text: str, length: int = 12) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]


def uses(parts: Mapping[str, Any], classes: Iterable[type] = ()) -> dict[str, str]:
    """Each function and constant that `parts` reach, by name: a constant's value, or a digest.

    A member of one of `classes` is reached by anything that mentions its name.
    """
    return _Reach(parts, classes).found


class _Reach:
    def __init__(self, parts: Mapping[str, Any], classes: Iterable[type]) -> None:
        self.found: dict[str, str] = {}
        self._packages = {_package(source.function_in(part) or part) for part in parts.values()}
        self._holders: dict[Any, str] = dict.fromkeys(classes, "")
        self._mentioned: set[str] = set()
        self._visited: set[tuple[str, int]] = set()
        self._kept: list[Any] = []  # So that no id in `_visited` is reused.
        pending = list(parts.items())
        while pending:
            for name, thing in pending:
                self._visit(name, thing)
            pending = [
                each for each in self._members() if (each[0], id(each[1])) not in self._visited
            ]
        self.found = dict(sorted(self.found.items()))

    def _members(self) -> Iterator[tuple[str, Any]]:
        for holder, prefix in list(self._holders.items()):
            owners = [holder] if isinstance(holder, ModuleType) else holder.__mro__
            for owner in filter(self._is_own, owners):
                members = vars(owner)
                yield from _implicit(owner)
                for name in sorted(self._mentioned & members.keys()):
                    if name[:2] != "__" and not _is_declaration(owner, name):
                        yield prefix + name, members[name]

    def _visit(self, name: str, thing: Any) -> None:
        if (name, id(thing)) in self._visited:
            return
        self._visited.add((name, id(thing)))
        self._kept.append(thing)
        text = self._text(thing, 0)
        text = text if len(text) <= _LONGEST_SHOWN else f"value {digest_of(text)}"
        while self.found.setdefault(name, text) != text:
            name += "'"

    def _text(self, thing: Any, depth: int) -> str:
        def inner(parts: Iterable[Any]) -> list[str]:
            return [self._text(part, depth + 1) for part in parts]

        if isinstance(thing, Enum):
            self._holder(type(thing))
        if thing is None or isinstance(thing, Enum | str | bytes | int | float):
            return repr(thing)
        if isinstance(thing, Table | Precondition):
            return f"the {thing.name} guards"  # The spec has them in full.
        if depth > _DEEPEST:
            return "..."
        if isinstance(thing, Mapping):
            pairs = zip(inner(thing), inner(thing.values()), strict=True)
            return "{" + ", ".join(f"{key}: {value}" for key, value in pairs) + "}"
        if isinstance(thing, set | frozenset):
            return "{" + ", ".join(sorted(inner(sorted(thing, key=repr)))) + "}"
        if isinstance(thing, list | tuple):
            return "[" + ", ".join(inner(thing)) + "]"
        if isinstance(thing, type | ModuleType):
            return self._holder(thing)
        if function := source.function_in(thing):
            bound = [getattr(thing, name, None) for name in ("args", "keywords", "__self__")]
            # Its attributes, among them the implementations of a `singledispatch` function.
            bound += [v for k, v in vars(function).items() if k in self._mentioned | {"registry"}]
            return " ".join([self._function(function), *inner(filter(None, bound))])
        if self._is_own(type(thing)):
            self._holder(type(thing))
            names = sorted({*getattr(thing, "__dict__", ()), *_slots(type(thing))})
            values = {name: getattr(thing, name, None) for name in names if name[:2] != "__"}
            return f"{type(thing).__name__}({inner([values])[0]})"
        if isinstance(thing, re.Pattern):
            return f"re.compile({thing.pattern!r}, {thing.flags})"
        is_library = _package(type(thing)) not in {*sys.stdlib_module_names, "attr"}
        return type(thing).__name__ if is_library or " at 0x" in repr(thing) else repr(thing)

    def _holder(self, thing: type | ModuleType) -> str:
        name = thing.__name__.rpartition(".")[2]
        if self._is_own(thing) and thing not in self._holders:
            self._holders[thing] = f"{name}."
        if isinstance(thing, type) and issubclass(thing, Enum):
            return f"{name}{[member.value for member in thing]}"
        return f"{'class' if isinstance(thing, type) else 'module'} {name}"

    def _function(self, function: FunctionType) -> str:
        if not self._is_own(function):
            return f"library {function.__name__}"
        if ("", id(function)) not in self._visited:
            self._visited.add(("", id(function)))
            self._kept.append(function)
            self._mentioned |= source.mentions(function)
            for module in source.operands(function, "IMPORT_NAME"):
                self._import(module)
            for name, thing in source.surroundings(function).items():
                self._visit(name, thing)
        node = source.syntax(function)
        if node is None:
            return f"bytecode {digest_of(_bytecode(function.__code__))}"
        return f"code {digest_of(_canonical([node.args, source.statements(node)]))}"

    def _import(self, name: str) -> None:
        """An import inside a function has perhaps not happened yet."""
        try:
            __import__(name)
        except (ImportError, ValueError):
            return
        self._holder(sys.modules[name])

    def _is_own(self, thing: Any) -> bool:
        package = _package(thing)
        if package in self._packages - {"builtins"}:
            return True
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_installed = "site-packages" in file or "dist-packages" in file or package == "topophase"
        return not is_installed and package not in sys.stdlib_module_names


def _implicit(owner: Any) -> Iterator[tuple[str, Any]]:
    """What runs without being named: special methods, converters and validators."""
    if not isinstance(owner, type) or issubclass(owner, StateChart):
        return
    for name, member in vars(owner).items():
        is_written = isinstance(member, FunctionType) and member.__code__.co_filename[0] != "<"
        if name[:2] == "__" and is_written and _package(member) == _package(owner):
            yield f"{owner.__name__}.{name}", member
    for field in attrs.fields(owner) if attrs.has(owner) else ():
        for role in ("converter", "validator"):
            if function := getattr(field, role):
                yield f"{role} of {field.name}", function


def _is_declaration(owner: Any, name: str) -> bool:
    """A field, an enum's member, or what the library puts on a machine: described elsewhere."""
    member = vars(owner)[name]
    if isinstance(owner, type) and issubclass(owner, StateChart):
        return name in StateChart.__annotations__ or _package(type(member)) == "statemachine"
    return inspect.ismemberdescriptor(member) or name in getattr(owner, "__members__", ())


def _package(thing: Any) -> str:
    if isinstance(thing, FunctionType):
        name = thing.__globals__.get("__name__", "")
    else:
        name = (
            thing.__name__
            if isinstance(thing, ModuleType)
            else getattr(thing, "__module__", "builtins")
        )
    top = str(name).partition(".")[0]
    return "__main__." if top == "__main__" else top


def _slots(owner: type) -> list[str]:
    members = (item for each in owner.__mro__ for item in vars(each).items())
    return [name for name, member in members if inspect.ismemberdescriptor(member)]


def _canonical(node: Any) -> str:
    """Like `ast.dump`, but the same in every version of Python."""
    if isinstance(node, list):
        return "[" + ",".join(map(_canonical, node)) + "]"
    if not isinstance(node, ast.AST):
        return repr(node)
    parts = [
        f"{name}={_canonical(value)}"
        for name, value in ast.iter_fields(node)
        if value is not None and value != [] and name not in ("annotation", "returns")
    ]
    return f"{type(node).__name__}({','.join(parts)})"


def _bytecode(code: CodeType) -> str:
    constants = [
        _bytecode(each)
        if isinstance(each, CodeType)
        else sorted(map(repr, each))
        if isinstance(each, frozenset)
        else each
        for each in code.co_consts
    ]
    return repr((code.co_code, code.co_names, constants))
