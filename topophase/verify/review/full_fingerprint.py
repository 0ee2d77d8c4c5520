"""What spec format 2 adds to `fingerprint.py`, and a list of what still cannot be fingerprinted.

The walk is the same one, and it also takes in:

- what a value holds beside its items, such as the factory of a `defaultdict`;
- the user's functions inside a library's wrappers and validators;
- what each class declares (`class_parts.py`), and the methods that only a library calls;
- every import inside a function;
- every member of the classes that were reached, if the code works a name out for `getattr`.

As there, each text goes into digests that users have approved.
"""

import ast
import dataclasses
import inspect
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial, partialmethod, singledispatchmethod
from importlib.util import resolve_name
from types import FunctionType, MethodWrapperType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import attrs

from ...fsm import source
from .class_parts import annotation_parts, declared_by
from .fingerprint import DependencyWalk, attributes_of, digest_of, is_declaration, package_of

# What these do with a declaration is TopoPhase's concern, and not the reviewer's.
FRAMEWORKS = (
    *("annotated_types", "attr", "attrs", "pydantic", "pydantic_core"),
    *("statemachine", "topophase"),
)
_READ_OUTSIDE = (
    *("configparser", "contextvars", "http", "io", "os", "pathlib", "random", "secrets"),
    *("shutil", "socket", "sqlite3", "subprocess", "time", "urllib", "uuid"),
)
_OTHER_NAMES = {"posix": "os", "nt": "os", "_io": "io"}
_CLOCKS = {"now", "today", "utcnow"}
_FIND_ANYTHING = (
    *("__import__", "__subclasses__", "eval", "exec", "get_type_hints", "globals"),
    *("import_module", "resolve_name"),
)
_REFLECTIONS = ("__annotations__", "__doc__", "__globals__", "sys.modules")
_FIND_MEMBERS = {"getattr": 1, "hasattr": 1, "attrgetter": 0, "methodcaller": 0}  # Which argument.
_SET_BY_PYTHON = re.compile(r"_\w+_|_abc_impl|_is_protocol|_is_runtime_protocol")
_MAX_NESTED_TEXT = 2000


class Covered(NamedTuple):
    uses: dict[str, str]
    gaps: list[str]  # What is not covered, in words.


_FIELD_OF_A_TUPLE = type(vars(Covered)["uses"])  # Each version of Python prints one in its own way.


def covered(parts: Mapping[str, Any], classes: Iterable[type] = ()) -> Covered:
    """Like `fingerprint.uses`. What `classes` declare is left out, unless they are `parts` too."""
    walk = _FullWalk(parts, classes)
    return Covered(walk.run(), sorted(walk.gaps))


class _FullWalk(DependencyWalk):
    max_depth = 40

    def __init__(self, parts: Mapping[str, Any], classes: Iterable[type]) -> None:
        super().__init__(parts, classes)
        self.gaps: set[str] = set()
        self._declared: dict[Any, dict[str, Any]] = {
            each: {} for each in self._namespaces if all(each is not p for p in parts.values())
        }
        self._texts: dict[int, tuple[Any, str]] = {}  # With the value, so that no id is reused.
        self._takes_every_member = False

    def _describe(self, thing: Any, depth: int) -> str:
        if id(thing) in self._texts:
            return self._texts[id(thing)][1]
        if depth > self.max_depth:
            self.gaps.add(f"values that are nested more than {self.max_depth} deep")
            return "..."
        self._note_library(thing)
        if not isinstance(thing, FunctionType):  # A function may well call itself.
            self._texts[id(thing)] = thing, "itself"
        text = super()._describe(thing, depth)
        if type(thing) is tuple:
            text = f"({text[1:-1]})"
        if held := self._held_by(thing, text):
            text += f" with {', '.join(self._describe_each(held, depth + 1))}"
        if len(text) > _MAX_NESTED_TEXT:
            text = f"value {digest_of(text)}"
        self._texts[id(thing)] = thing, text
        return text

    def _held_by(self, thing: Any, text: str) -> list[Any]:
        """What the thing's behaviour rests on, and `text` does not show."""
        kind = type(thing)
        held: list[Any] = []
        if isinstance(thing, type | ModuleType):
            return []
        if isinstance(thing, Enum):
            return [] if type(thing.value) in (int, str) else [thing.value]
        if isinstance(thing, defaultdict):
            held.append(thing.default_factory)
        if kind.__name__ == "TypeAliasType":  # It prints as its name alone.
            held.append(annotation_parts(thing.__value__))
        if isinstance(thing, deque):
            held.append(list(thing))
        if self._is_own(kind):
            is_shown = text.startswith(f"{kind.__name__}({{")
            held += [] if is_shown else [kind, attributes_of(thing)]
            return held + list(filter(None, [getattr(thing, "__pydantic_private__", None)]))
        if isinstance(thing, FunctionType):
            return self._held_by_function(thing)
        if inside := _inside_wrapper(thing):
            return inside
        if package_of(kind) == "operator":
            self._mentioned.update(re.findall(r"\w+", text))  # Such as `attrgetter("vip")`.
        if text == kind.__name__ and kind is not object and not held:
            held = _data_of(thing)
            if not held and package_of(kind) not in FRAMEWORKS:
                self.gaps.add(f"what a `{kind.__name__}` holds")
        return held

    def _held_by_function(self, function: FunctionType) -> list[Any]:
        if self._is_own(function):
            attached = {k: v for k, v in vars(function).items() if not k.startswith("_")}
            is_async = inspect.iscoroutinefunction(function)
            return list(filter(None, [attached, "async" if is_async else None]))
        enclosed = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # It has no value yet.
                enclosed.append(cell.cell_contents)
        if package_of(function) == "attr":  # Such as `converters.default_if_none(5)`.
            return enclosed
        wrapped = vars(function).get("__wrapped__")
        held = [each for each in [wrapped, *enclosed] if self._has_own_code(each)]
        if package_of(function) == "pydantic" and wrapped:  # `validate_call` acts on these.
            held += map(annotation_parts, inspect.get_annotations(wrapped).values())
        return held

    def _has_own_code(self, thing: Any) -> bool:
        function = source.function_in(thing)
        if function is None or function.__code__.co_filename.startswith("<"):
            return False  # What attrs or dataclasses generate has a file name such as "<string>".
        if function.__code__.co_name == "__annotate__":  # The compiler's, from Python 3.14 on.
            return False
        return self._is_own(function) or self._has_own_code(vars(function).get("__wrapped__"))

    def _note_library(self, thing: Any) -> None:
        is_named = isinstance(thing, type | ModuleType) or inspect.isroutine(thing)
        named = thing if is_named else type(thing)
        package = package_of(named)
        if self._is_own(named) or package == "None":
            return
        package = _OTHER_NAMES.get(package, package)
        if package in _READ_OUTSIDE:
            self.gaps.add(f"what it gets from `{package}` as it runs")
        elif package not in sys.stdlib_module_names and package not in FRAMEWORKS:
            self.gaps.add(f"the code of the library `{package}`")

    def _follow(self, function: FunctionType) -> None:
        if id(function) in self._followed:
            return
        super()._follow(function)
        tree = source.syntax(function)
        for node in (each for s in source.statements(tree) for each in ast.walk(s)) if tree else ():
            if isinstance(node, ast.ImportFrom):
                self._import_from(node, function.__globals__.get("__package__"))
            elif isinstance(node, ast.Call):
                self._note_call(node)
            elif isinstance(node, ast.Attribute):
                self._takes_every_member |= node.attr == "__dict__"
                names = node.attr, f"{getattr(node.value, 'id', '')}.{node.attr}"
                self.gaps |= {f"what it finds with `{n}`" for n in names if n in _REFLECTIONS}
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                # A format such as "{0.limit}", or a path for `attrgetter`, names members.
                self._mentioned.update(re.findall(r"(?<=\w\.)\w+|\w+(?=\.\w)", node.value))

    def _note_call(self, call: ast.Call) -> None:
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        if name in _FIND_ANYTHING:
            self.gaps.add(f"what it finds with `{name}`")
        elif name in _CLOCKS:
            self.gaps.add(f"what it gets from `{name}` as it runs")
        elif name == "open":
            self.gaps.add("the files that it opens")
        elif name in _FIND_MEMBERS:
            given = call.args[_FIND_MEMBERS[name] :][:1]
            self._takes_every_member |= not any(isinstance(each, ast.Constant) for each in given)
        elif name in ("vars", "__getattribute__"):
            self._takes_every_member = True

    def _import_from(self, node: ast.ImportFrom, package: str | None) -> None:
        with suppress(ImportError, ValueError):
            module = resolve_name("." * node.level + (node.module or ""), package)
            self._import(module)
            for alias in node.names:  # Each may be a module of its own.
                self._import(f"{module}.{alias.name}")

    def _import(self, name: str) -> None:
        super()._import(name)
        if name in sys.modules:
            self._note_library(sys.modules[name])

    def _reached_members(self) -> Iterator[tuple[str, Any]]:
        for name, member in super()._reached_members():
            if not isinstance(member, _FIELD_OF_A_TUPLE):
                yield name, member
        for namespace, prefix in self._namespaces.items():
            if namespace not in self._declared:
                self._declared[namespace] = self._declarations(namespace)
            yield from self._declared[namespace].items()
            for owner in self._owners(namespace) if self._takes_every_member else ():
                for name, member in sorted(vars(owner).items()):
                    if self._is_written_by_hand(owner, name):
                        yield prefix + name, member

    def _owners(self, namespace: Any) -> list[Any]:
        return [each for each in getattr(namespace, "__mro__", [namespace]) if self._is_own(each)]

    def _is_written_by_hand(self, owner: Any, name: str) -> bool:
        member = vars(owner)[name]
        if _SET_BY_PYTHON.fullmatch(name) or is_declaration(owner, name):
            return False
        is_code = inspect.isroutine(member) or inspect.isdatadescriptor(member)
        return self._has_own_code(member) or not is_code

    def _declarations(self, namespace: Any) -> dict[str, Any]:
        """With the methods that Python or a library calls, and that the user's code need not."""
        is_class = isinstance(namespace, type)
        found = declared_by(namespace) if is_class else {}
        libraries = [each for each in getattr(namespace, "__mro__", ()) if not self._is_own(each)]
        for library in libraries:
            self._note_library(library)
        if vars(namespace).get("_is_runtime_protocol"):  # `isinstance` looks for its members.
            self._mentioned.update(name for name in vars(namespace) if not name.startswith("_"))
        if self._is_own(type(namespace)):
            found[f"metaclass of {namespace.__name__}"] = type(namespace)
        for owner in self._owners(namespace):
            for name, member in vars(owner).items():
                is_called = name.startswith("__") or any(name in vars(each) for each in libraries)
                if is_called and self._has_own_code(member):
                    found[f"{owner.__name__.rpartition('.')[2]}.{name}"] = member
        return found


def _inside_wrapper(thing: Any) -> list[Any]:
    """The parts of one of Python's own wrappers that `source.function_in` does not get to."""
    if isinstance(thing, property):
        return list(filter(None, [thing.fset, thing.fdel]))
    if isinstance(thing, singledispatchmethod):
        return [dict(thing.dispatcher.registry)]
    if isinstance(thing, partial | partialmethod):
        is_plain = isinstance(thing.func, FunctionType)
        return [] if is_plain else [thing.func, thing.args, thing.keywords]
    if inspect.isbuiltin(thing) or isinstance(thing, MethodWrapperType):
        is_bound = not isinstance(thing.__self__, ModuleType | None)
        return [thing.__name__, thing.__self__] if is_bound else []
    wrapped = inspect.getattr_static(thing, "__wrapped__", None) is not None
    return [thing.__wrapped__] if wrapped and not source.function_in(thing) else []


def _data_of(thing: Any) -> list[Any]:
    """Of a library's object, if it is one that only holds what it was given."""
    kind = type(thing)
    is_a_check = package_of(kind) in ("annotated_types", "attr", "pydantic")
    if is_a_check or attrs.has(kind) or dataclasses.is_dataclass(kind) or kind is SimpleNamespace:
        # A later release of the library may add an option, which is then unset.
        return [{key: each for key, each in attributes_of(thing).items() if each is not None}]
    return []
