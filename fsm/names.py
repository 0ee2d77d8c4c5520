"""Which names a function uses, with the same answer on every version of Python.

A spec covers whatever these names lead to, and users have approved digests that were made from
the bytecode of Python 3.11. Later compilers keep other names and strings for the same source,
which would show as drift. So `in_syntax` works out from the source what `in_bytecode` finds on
3.11, where a test holds one to the other.
"""

import __future__

import ast
import dis
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

Syntax = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Names(NamedTuple):
    """Of a function and the functions inside it. The lists are in order of first use."""

    mentioned: set[str]  # Variables, attributes and strings.
    globals: list[str]
    imports: list[str]


def in_bytecode(code: CodeType) -> Names:
    found = Names(set(), [], [])
    for each in _nested(code):
        names = (*each.co_names, *each.co_varnames, *each.co_consts)
        found.mentioned.update(name for name in names if isinstance(name, str))
        for instruction in dis.get_instructions(each):
            if instruction.opname == "LOAD_GLOBAL":
                found.globals.append(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                found.imports.append(instruction.argval)
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def in_syntax(node: Syntax, code: CodeType) -> Names:
    """`code` is asked only about what stands around the function."""
    reader = _Reader(code)
    reader.read_function(node)
    found = Names(reader.mentioned, [], [])
    for scope in reader.scopes:
        found.imports.extend(scope.imports)
        for name in [*scope.loaded, *scope.stored]:
            owner = scope.owner_of(name)
            if owner is None:
                found.mentioned.add(name)
                if name in scope.loaded and not scope.is_class:
                    found.globals.append(name)
            elif owner is not scope:
                owner.shared.add(name)
    for scope in reader.scopes:
        # A variable that an inner scope shares was not listed among the locals.
        found.mentioned.update(scope.stored - scope.shared - scope.nonlocals)
    return found


class _Scope:
    """A function, class or comprehension: each had code of its own in 3.11."""

    def __init__(self, parent: "_Scope | None", class_name: str, is_class: bool = False) -> None:
        self.parent = parent
        self.class_name = class_name  # Of the nearest class, which private names are prefixed with.
        self.is_class = is_class
        self.is_comprehension = False
        self.loaded: dict[str, None] = {}  # In order.
        self.stored: set[str] = set()
        self.shared: set[str] = set()
        self.globals: set[str] = set()
        self.nonlocals: set[str] = set()
        self.imports: list[str] = []

    def owner_of(self, name: str) -> "_Scope | None":
        """The scope whose variable this is, or `None` for a global."""
        scope: _Scope | None = self
        while scope and name not in scope.globals:
            is_visible = scope is self or not scope.is_class
            if is_visible and name in scope.stored and name not in scope.nonlocals:
                return scope
            scope = scope.parent
        return None


class _Reader(ast.NodeVisitor):
    """Visits a function in the order in which it was compiled, and notes the names."""

    def __init__(self, code: CodeType) -> None:
        self.mentioned: set[str] = set()
        self.scopes: list[_Scope] = []
        self._scope = _Scope(None, class_around(code))
        self._scope.stored.update(code.co_freevars)
        self._defers_annotations = bool(code.co_flags & __future__.annotations.compiler_flag)

    def _visit_all(self, *nodes: ast.AST | None) -> None:
        for node in nodes:
            if node is not None:
                self.visit(node)

    def _new_scope(self, class_name: str | None = None) -> _Scope:
        scope = _Scope(self._scope, class_name or self._scope.class_name, bool(class_name))
        self.scopes.append(scope)
        return scope

    def _visit_in(self, scope: _Scope, *nodes: ast.AST) -> None:
        outer, self._scope = self._scope, scope
        self._visit_all(*nodes)
        self._scope = outer

    def _mangled(self, name: str) -> str:
        return mangled(name, self._scope.class_name)

    def _store(self, name: str | None) -> None:
        if name:
            self._scope.stored.add(self._mangled(name))

    # Scopes.

    def read_function(self, node: Syntax) -> None:
        scope = self._new_scope()
        scope.stored.update(self._mangled(each.arg) for each in _parameters(node))
        self.mentioned |= scope.stored
        self._visit_in(scope, *([node.body] if isinstance(node, ast.Lambda) else node.body))

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self._visit_all(*node.args.defaults, *node.args.kw_defaults)
        self.read_function(node)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._visit_all(*node.decorator_list, *node.args.defaults, *node.args.kw_defaults)
        self._visit_annotations(*(each.annotation for each in _parameters(node)), node.returns)
        self.read_function(node)
        self._store(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all(*node.decorator_list)
        self._visit_in(self._new_scope(node.name), *node.body)
        self._visit_all(*node.bases, *node.keywords)
        self.mentioned.add(node.name)
        self._store(node.name)

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> None:
        scope = self._new_scope()
        scope.is_comprehension = True
        first, *others = node.generators
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._visit_in(scope, first.target, *first.ifs, *others, *results)
        self._visit_collection(first.iter)  # This alone is evaluated outside.

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    # Variables and attributes.

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._scope.loaded[self._mangled(node.id)] = None
        else:
            self._store(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.visit(node.value)
        self.mentioned.add(self._mangled(node.attr))

    def visit_Global(self, node: ast.Global) -> None:
        self._scope.globals.update(map(self._mangled, node.names))

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        self._scope.nonlocals.update(map(self._mangled, node.names))

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)
        scope = self._scope
        while scope.is_comprehension and scope.parent:
            scope.nonlocals.add(self._mangled(node.target.id))
            self._visit_in(scope, node.target)
            scope = scope.parent
        self._visit_in(scope, node.target)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all(node.value, *node.targets)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.visit(ast.Name(node.target.id, ast.Load()))
        self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._visit_all(node.value, node.target)
        if self._scope.is_class:
            self._visit_annotations(node.annotation)

    def _visit_annotations(self, *nodes: ast.expr | None) -> None:
        if self._defers_annotations:
            self.mentioned.update(ast.unparse(node) for node in nodes if node)
        else:
            self._visit_all(*nodes)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._scope.imports.append(alias.name)
            self.mentioned.add(alias.name)
            if alias.asname:
                self.mentioned.update(alias.name.split(".")[1:])
            self._store(alias.asname or alias.name.split(".")[0])

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._scope.imports.append(node.module or "")
        self.mentioned.add(node.module or "")
        for alias in node.names:
            self.mentioned.add(alias.name)
            self._store(alias.asname or alias.name)

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        self._visit_all(*node.body, *node.orelse, *node.handlers, *node.finalbody)

    visit_TryStar = visit_Try

    def visit_ExceptHandler(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar) -> None:
        self._store(node.name)
        self.generic_visit(node)

    visit_MatchAs = visit_MatchStar = visit_ExceptHandler

    def visit_MatchMapping(self, node: ast.MatchMapping) -> None:
        self._store(node.rest)
        self.generic_visit(node)

    # Strings. Those that 3.11 packed into one constant with others did not count.

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.mentioned.add(node.value)

    def visit_Tuple(self, node: ast.Tuple) -> None:
        if not _are_constant(node.elts):
            self.generic_visit(node)

    def visit_List(self, node: ast.List | ast.Set) -> None:
        if len(node.elts) < 3 or not _are_constant(node.elts):
            self.generic_visit(node)

    visit_Set = visit_List

    def _visit_collection(self, node: ast.expr) -> None:
        """A list or set that is only looked through was packed however short it was."""
        if not (isinstance(node, ast.List | ast.Set) and _are_constant(node.elts)):
            self.visit(node)

    def visit_For(self, node: ast.For) -> None:
        self._visit_collection(node.iter)
        self._visit_all(node.target, *node.body, *node.orelse)

    def visit_comprehension(self, node: ast.comprehension) -> None:
        self._visit_collection(node.iter)
        self._visit_all(node.target, *node.ifs)

    def visit_Compare(self, node: ast.Compare) -> None:
        self._visit_all(node.left, *node.comparators[:-1])
        if isinstance(node.ops[-1], ast.In | ast.NotIn):
            self._visit_collection(node.comparators[-1])
        else:
            self.visit(node.comparators[-1])

    def visit_Dict(self, node: ast.Dict) -> None:
        packed = _packed_keys(node.keys, longest_run=17)
        for key, value in zip(node.keys, node.values, strict=True):
            self._visit_all(None if key in packed else key, value)

    def visit_Call(self, node: ast.Call) -> None:
        keys = [ast.Constant(each.arg) if each.arg else None for each in node.keywords]
        unpacks = None in keys or any(isinstance(each, ast.Starred) for each in node.args)
        if not unpacks and len(node.args) + 2 * len(keys) <= 30:
            self.generic_visit(node)
            return
        # The arguments of such a call were gathered as a list, and the keywords as a dict.
        self._visit_all(node.func, ast.List(node.args, ast.Load()), *node.keywords)
        packed = _packed_keys(keys, longest_run=len(keys))
        self._visit_all(*(key for key in keys if key not in packed))


def _parameters(node: Syntax) -> list[ast.arg]:
    return [each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]


def mangled(name: str, class_name: str) -> str:
    """What Python makes of a name such as `__limit` that is written inside this class."""
    prefix = class_name.lstrip("_")
    is_private = name.startswith("__") and not name.endswith("__")
    return f"_{prefix}{name}" if prefix and is_private else name


def class_around(code: CodeType) -> str:
    """The name of the nearest class around a function, if there is one."""
    classes = [
        name
        for name, following in pairwise(code.co_qualname.split("."))
        if name.isidentifier() and following != "<locals>"
    ]
    return classes[-1] if classes else ""


def _are_constant(nodes: Iterable[ast.expr]) -> bool:
    """Counting what the compiler works out from constants, such as `-1`."""
    kinds = (
        ast.Constant | ast.Tuple | ast.Load | ast.UnaryOp | ast.unaryop | ast.BinOp | ast.operator
    )
    return all(isinstance(each, kinds) for node in nodes for each in ast.walk(node))


def _packed_keys(keys: Sequence[ast.expr | None], longest_run: int) -> set[ast.expr]:
    """Keys were taken in runs, which each `**` ended. A run of 2 to 15 constants was packed."""
    runs: list[list[ast.expr]] = [[]]
    for key in keys:
        if key is None or len(runs[-1]) == longest_run:
            runs.append([])
        if key is not None:
            runs[-1].append(key)
    return {key for run in runs if 2 <= len(run) <= 15 and _are_constant(run) for key in run}
