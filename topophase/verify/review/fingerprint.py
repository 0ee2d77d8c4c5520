"""Everything that a guard's behaviour rests on, so that a change to any of it shows.

Starting from a function, this follows the globals, enclosed variables and defaults that it uses,
and so on from those. Which object an attribute is read from cannot be known without running the
code, so a member of any class or module that was reached counts if any function mentions its name.

Comments, docstrings and layout do not count. Installed libraries count only by name.

Every text made here goes into digests that users have approved. Rewording one, or visiting things
in another order, can make their specs drift. That is why this walk stays as spec format 1 had it,
and `full_fingerprint.py` adds what it misses.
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

_MAX_TEXT_LENGTH = 80  # A longer text is replaced by its digest.


def digest_of(text: str, length: int = 12) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]


def uses(parts: Mapping[str, Any], classes: Iterable[type] = ()) -> dict[str, str]:
    """Each function and constant that `parts` reach, by name: a constant's value, or a digest.

    A member of one of `classes` is reached by anything that mentions its name.
    """
    return DependencyWalk(parts, classes).run()


class DependencyWalk:
    """One traversal. Describing a thing also visits whatever it uses."""

    max_depth = 8  # Of values inside values. It also ends a cycle.

    def __init__(self, parts: Mapping[str, Any], classes: Iterable[type]) -> None:
        self._parts = parts
        self._own_packages = {
            package_of(source.function_in(part) or part) for part in parts.values()
        }
        self._own_packages.discard("builtins")
        # The classes and modules that were reached, each with the prefix for its members' names.
        self._namespaces: dict[Any, str] = dict.fromkeys(classes, "")
        self._mentioned: set[str] = set()
        self._fingerprints: dict[str, str] = {}
        # These two are keyed by `id`, and hold the objects so that no id is reused.
        self._visited: dict[tuple[str, int], Any] = {}
        self._followed: dict[int, FunctionType] = {}

    def run(self) -> dict[str, str]:
        # A member can mention more names and reach more classes, so repeat until none is new.
        pending = list(self._parts.items())
        while pending:
            for name, thing in pending:
                self._visit(name, thing)
            pending = [
                (name, member)
                for name, member in self._reached_members()
                if (name, id(member)) not in self._visited
            ]
        return dict(sorted(self._fingerprints.items()))

    def _reached_members(self) -> Iterator[tuple[str, Any]]:
        """The members of the namespaces so far that are mentioned, or that run unmentioned."""
        for namespace, prefix in self._namespaces.items():
            owners = [namespace] if isinstance(namespace, ModuleType) else namespace.__mro__
            for owner in owners:
                if not self._is_own(owner):
                    continue
                yield from _implicit_members(owner)
                members = vars(owner)
                for name in sorted(self._mentioned & members.keys()):
                    if not name.startswith("__") and not is_declaration(owner, name):
                        yield prefix + name, members[name]

    def _visit(self, name: str, thing: Any) -> None:
        """Record the fingerprint of one named thing."""
        if (name, id(thing)) in self._visited:
            return
        self._visited[name, id(thing)] = thing
        text = self._describe(thing, depth=0)
        if len(text) > _MAX_TEXT_LENGTH:
            text = f"value {digest_of(text)}"
        # Different things may share a name. The later ones get primes: LIMIT, LIMIT', LIMIT''.
        while name in self._fingerprints and self._fingerprints[name] != text:
            name += "'"
        self._fingerprints[name] = text

    def _describe(self, thing: Any, depth: int) -> str:
        """A text that differs if the thing does, and is the same from one process to the next."""
        if isinstance(thing, Enum):
            self._add_namespace(type(thing))
            return repr(thing)
        if thing is None or isinstance(thing, str | bytes | int | float):
            return repr(thing)
        if isinstance(thing, Table | Precondition):
            return f"the {thing.name} guards"  # The spec has them in full.
        if depth > self.max_depth:
            return "..."

        if isinstance(thing, Mapping):
            keys = self._describe_each(thing, depth + 1)
            values = self._describe_each(thing.values(), depth + 1)
            items = [f"{key}: {value}" for key, value in zip(keys, values, strict=True)]
            return "{" + ", ".join(items) + "}"
        if isinstance(thing, set | frozenset):
            # Sorted first so that they are visited in a fixed order, and again as described.
            members = self._describe_each(sorted(thing, key=repr), depth + 1)
            return "{" + ", ".join(sorted(members)) + "}"
        if isinstance(thing, list | tuple):
            return "[" + ", ".join(self._describe_each(thing, depth + 1)) + "]"
        if isinstance(thing, type | ModuleType):
            self._add_namespace(thing)
            return _describe_namespace(thing)

        function = source.function_in(thing)
        if function is not None:
            # Taken before the function is followed, which adds to the names that are mentioned.
            attached = self._attached_values(thing, function)
            if self._is_own(function):
                self._follow(function)
                code = _describe_code(function)
            else:
                code = f"library {function.__name__}"
            return " ".join([code, *self._describe_each(filter(None, attached), depth + 1)])

        if self._is_own(type(thing)):
            self._add_namespace(type(thing))
            return f"{type(thing).__name__}({self._describe(attributes_of(thing), depth + 1)})"
        return _describe_library_object(thing)

    def _describe_each(self, things: Iterable[Any], depth: int) -> list[str]:
        return [self._describe(thing, depth) for thing in things]

    def _attached_values(self, wrapper: Any, function: FunctionType) -> list[Any]:
        """What a partial or a bound method passes to its function, and the function's attributes.

        The attribute `registry` has the implementations of a `singledispatch` function.
        """
        values = [getattr(wrapper, name, None) for name in ("args", "keywords", "__self__")]
        for name, value in vars(function).items():
            if name in self._mentioned or name == "registry":
                values.append(value)
        return values

    def _follow(self, function: FunctionType) -> None:
        """Visit everything that a function uses."""
        if id(function) in self._followed:
            return
        self._followed[id(function)] = function
        names = source.names_in(function)
        self._mentioned |= names.mentioned
        for module in names.imports:
            self._import(module)
        for name, thing in source.surroundings(function).items():
            self._visit(name, thing)

    def _import(self, name: str) -> None:
        """An import inside a function has perhaps not happened yet."""
        try:
            __import__(name)
        except (ImportError, ValueError):
            return
        self._add_namespace(sys.modules[name])

    def _add_namespace(self, namespace: type | ModuleType) -> None:
        if self._is_own(namespace) and namespace not in self._namespaces:
            self._namespaces[namespace] = f"{_short_name(namespace)}."

    def _is_own(self, thing: Any) -> bool:
        """Whether it belongs to the code under review, and not to a library."""
        package = package_of(thing)
        if package in self._own_packages:
            return True
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_installed = "site-packages" in file or "dist-packages" in file or package == "topophase"
        return not is_installed and package not in sys.stdlib_module_names


def package_of(thing: Any) -> str:
    """The top-level package in which a function, module, class or instance was defined."""
    if isinstance(thing, FunctionType):
        module = thing.__globals__.get("__name__", "")
    elif isinstance(thing, ModuleType):
        module = thing.__name__
    else:
        module = getattr(thing, "__module__", "builtins")
    package, _, _ = str(module).partition(".")
    if package == "__main__":
        # No module has this name, so a script never counts as installed, wherever its file is.
        return "__main__."
    return package


def _short_name(namespace: type | ModuleType) -> str:
    _, _, name = namespace.__name__.rpartition(".")
    return name


def _implicit_members(owner: Any) -> Iterator[tuple[str, Any]]:
    """What runs without being named: special methods, converters and validators."""
    if not isinstance(owner, type) or issubclass(owner, StateChart):
        return
    for name, member in vars(owner).items():
        if not name.startswith("__") or not isinstance(member, FunctionType):
            continue
        # What attrs or dataclasses generate has a file name such as "<string>".
        is_generated = member.__code__.co_filename.startswith("<")
        # From Python 3.14 on, the compiler adds a function that evaluates the annotations.
        is_generated |= member.__code__.co_name == "__annotate__"
        if not is_generated and package_of(member) == package_of(owner):
            yield f"{owner.__name__}.{name}", member
    if attrs.has(owner):
        for field in attrs.fields(owner):
            if field.converter:
                yield f"converter of {field.name}", field.converter
            if field.validator:
                yield f"validator of {field.name}", field.validator


def is_declaration(owner: Any, name: str) -> bool:
    """A field, an enum's member, or what the library puts on a machine: described elsewhere."""
    member = vars(owner)[name]
    if isinstance(owner, type) and issubclass(owner, StateChart):
        return name in StateChart.__annotations__ or package_of(type(member)) == "statemachine"
    return inspect.ismemberdescriptor(member) or name in getattr(owner, "__members__", ())


def attributes_of(instance: Any) -> dict[str, Any]:
    """What an object has in its `__dict__` and its slots, in order of name."""
    names = set(getattr(instance, "__dict__", ()))
    for base in type(instance).__mro__:
        for name, member in vars(base).items():
            if inspect.ismemberdescriptor(member):
                names.add(name)
    return {
        name: getattr(instance, name, None) for name in sorted(names) if not name.startswith("__")
    }


def _describe_namespace(namespace: type | ModuleType) -> str:
    name = _short_name(namespace)
    if not isinstance(namespace, type):
        return f"module {name}"
    if issubclass(namespace, Enum):
        values = [member.value for member in namespace]
        return f"{name}{values}"
    return f"class {name}"


def _describe_library_object(thing: Any) -> str:
    """Its `repr` where that can be relied on to stay the same, and otherwise its type."""
    if isinstance(thing, re.Pattern):
        return f"re.compile({thing.pattern!r}, {thing.flags})"  # Its `repr` cuts long ones short.
    package = package_of(type(thing))
    is_stable = package in sys.stdlib_module_names or package == "attr"
    if is_stable and " at 0x" not in repr(thing):
        return repr(thing)
    return type(thing).__name__


def _describe_code(function: FunctionType) -> str:
    """A digest of a function's parameters and body or, if it has no source, of its bytecode."""
    node = source.syntax(function)
    if node is None:
        return f"bytecode {digest_of(_dump_bytecode(function.__code__))}"
    return f"code {digest_of(dump_syntax([node.args, source.statements(node)]))}"


def dump_syntax(node: Any, ignored: tuple[str, ...] = ("annotation", "returns")) -> str:
    """Like `ast.dump`, but the same in every version of Python, and without `ignored` fields."""
    if isinstance(node, list):
        return "[" + ",".join(dump_syntax(each, ignored) for each in node) + "]"
    if not isinstance(node, ast.AST):
        return repr(node)
    # Empty fields are left out, because each version of Python adds some.
    parts = [
        f"{name}={dump_syntax(value, ignored)}"
        for name, value in ast.iter_fields(node)
        if value is not None and value != [] and name not in ignored
    ]
    return f"{type(node).__name__}({','.join(parts)})"


def _dump_bytecode(code: CodeType) -> str:
    constants: list[Any] = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constants.append(_dump_bytecode(constant))
        elif isinstance(constant, frozenset):
            constants.append(sorted(map(repr, constant)))  # A set's own order varies by process.
        else:
            constants.append(constant)
    return repr((code.co_code, code.co_names, constants))
