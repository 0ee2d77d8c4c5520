"""Reads the source of the functions that a trace ran, for what running them cannot show.

`require_no_blind_spot` refuses code that could tell a stand-in from a real value.
`require_for_each` carries a proof from the one or two items that were traced to any number: it
refuses a loop in which an item's fate could depend on its position, or on how many there are.
"""

import ast
import builtins
import linecache
from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import CodeType, FunctionType, GeneratorType
from typing import Any

from ....fsm.table import Table
from .claim import NotFollowedError

_PLAIN_NODES = (
    *(ast.Expr, ast.Assign, ast.AnnAssign, ast.If, ast.For, ast.Return, ast.Raise, ast.Pass),
    *(ast.Name, ast.Attribute, ast.Constant, ast.Call, ast.keyword, ast.Starred, ast.Subscript),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict, ast.JoinedStr, ast.FormattedValue),
    *(ast.NamedExpr, ast.IfExp),
    *(ast.BoolOp, ast.boolop, ast.UnaryOp, ast.Not, ast.Compare, ast.cmpop, ast.expr_context),
    *(ast.BinOp, ast.BitOr, ast.Lambda, ast.arguments, ast.arg, ast.Yield, ast.YieldFrom),
    *(ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.comprehension),
)
_PLAIN_CALLS = {"isinstance", "type", "set", "frozenset", "tuple", "list", "sorted", "range"}
_MAPPINGS = {"dict", "defaultdict"}  # Made from pairs, one would keep only an item for each key.
# These give one answer for all the items, so they may end a function, but not steer one.
_SUMMARIES = {"all", "any", "min"}
_PLAIN_METHODS = {"add", "get", "items", "values", "fromkeys"}
_OTHER_METHODS = {
    name for kind in (list, set, dict, GeneratorType) for name in dir(kind)
} - _PLAIN_METHODS


def require_no_blind_spot(code: CodeType, names: Mapping[str, Any]) -> None:
    for node in _nodes(code):
        if _is_blind_spot(node, names):
            raise NotFollowedError(f"{code.co_qualname} has `{_quoted(node)}`, which is not traced")


def require_for_each(code: CodeType, names: Mapping[str, Any]) -> None:
    nodes = _nodes(code)
    for node in [*_unusual(nodes, names), *_carried(nodes)]:
        raise NotFollowedError(
            f"{code.co_qualname} has `{_quoted(node)}`, so it may not treat every item alike"
        )


def _is_blind_spot(node: ast.AST, names: Mapping[str, Any]) -> bool:
    if isinstance(node, ast.Compare):
        return any(
            isinstance(sign, ast.Is | ast.IsNot) and not _is_never_unknown(right, names)
            for sign, right in zip(node.ops, node.comparators, strict=True)
        )
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return node.func.id in ("type", "id", "hash")
    if isinstance(node, ast.ExceptHandler):
        return not isinstance(node.body[0], ast.Raise)
    return isinstance(node, ast.Match | ast.With | ast.Global | ast.Nonlocal)


def _is_never_unknown(node: ast.expr, names: Mapping[str, Any]) -> bool:
    if isinstance(node, ast.Name):
        return isinstance(names.get(node.id), Table)
    return isinstance(node, ast.Constant) and node.value is None


def _unusual(nodes: list[ast.AST], names: Mapping[str, Any]) -> Iterator[ast.AST]:
    """Whatever could count the items, pick one out or leave one out."""
    stored = {name.id for name in _names(nodes, ast.Store)}
    local = stored | {"id"}  # The usual name for a parameter; calling it is a blind spot.
    returned = {each for node in nodes if isinstance(node, ast.Return) for each in ast.walk(node)}
    for node in nodes:
        if not isinstance(node, _PLAIN_NODES):
            yield node
        elif isinstance(node, ast.Name) and node.id not in local:
            # A name from a library, such as `islice`, is no more trusted than a built-in one.
            value = names.get(node.id, getattr(builtins, node.id, None))
            is_foreign = callable(value) and not value.__module__.startswith("topophase.")
            is_summary = node.id in _SUMMARIES and node in returned
            if is_foreign and node.id not in _PLAIN_CALLS | _MAPPINGS and not is_summary:
                yield node
        elif _picks_an_item(node, names):
            yield node


def _picks_an_item(node: ast.AST, names: Mapping[str, Any]) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in _OTHER_METHODS
    if isinstance(node, ast.Subscript):
        is_number = isinstance(node.slice, ast.Name) and isinstance(names.get(node.slice.id), int)
        return is_number or isinstance(node.slice, ast.Constant)
    if isinstance(node, ast.Call) and ast.unparse(node.func) in _MAPPINGS:
        return [ast.unparse(each) for each in node.args] not in ([], ["list"])
    if isinstance(node, ast.Assign):
        is_unpacked = any(isinstance(target, ast.Tuple | ast.List) for target in node.targets)
        return is_unpacked and not isinstance(node.value, ast.Tuple)
    return False


def _carried(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """Whatever ends a loop early, or takes something from one round into the next."""
    loops = [node for node in nodes if isinstance(node, ast.For)]
    makers = [n for n in nodes if isinstance(n, ast.GeneratorExp | ast.ListComp | ast.SetComp)]
    for loop in loops:
        inside = list(ast.walk(loop))
        yield from (node for node in inside if isinstance(node, ast.Return))
        fields = (node for node in inside if isinstance(node, ast.Attribute | ast.Subscript))
        yield from (node for node in fields if isinstance(node.ctx, ast.Store))
        # A name that a round sets is used nowhere else, unless another loop sets it afresh.
        own = {name.id for name in _names(inside, ast.Store)}
        others = [other for other in [*loops, *makers] if loop not in ast.walk(other)]
        afresh = {name for other in others for name in _loop_variables(other)}
        for node in nodes:
            name = node.arg if isinstance(node, ast.arg) else getattr(node, "id", None)
            if name in own and node not in inside and node not in afresh:
                yield node
    for repeated in [*loops, *makers]:
        # A set may be filled for later, but not looked at while it is being filled.
        inside = list(ast.walk(repeated))
        filled = [n.value for n in inside if isinstance(n, ast.Attribute) and n.attr == "add"]
        spelled = {ast.unparse(node) for node in filled}
        for node in inside:
            is_name = isinstance(node, ast.Name | ast.Attribute)
            if is_name and node not in filled and ast.unparse(node) in spelled:
                yield node


def _loop_variables(loop: Any) -> list[ast.Name]:
    """Each use, within a loop or a comprehension, of a name that it steps through."""
    headers = [loop] if isinstance(loop, ast.For) else loop.generators
    targets = [node for header in headers for node in ast.walk(header.target)]
    bound = {name.id for name in _names(targets, ast.Store)}
    return [node for node in ast.walk(loop) if isinstance(node, ast.Name) and node.id in bound]


def _names(nodes: list[ast.AST], use: type) -> list[ast.Name]:
    return [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)]


def _quoted(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0] or type(node).__name__


def _nodes(code: CodeType) -> list[ast.AST]:
    """Those of a function's parameters and body, without the type annotations."""
    if code.co_name.startswith("<") and code.co_name != "<lambda>":
        return []  # A comprehension is read with the function that it is in.
    functions, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
    if code not in compiled:
        raise NotFollowedError(f"the source of {code.co_qualname} is not the code that runs")
    found: list[ast.AST] = []
    for function in functions[code.co_name, code.co_firstlineno]:
        found += [node for node in ast.walk(function.args) if isinstance(node, ast.arg)]
        body = function.body if isinstance(function.body, list) else [function.body]
        nodes = [node for part in body for node in ast.walk(part)]
        types = [ast.walk(node.annotation) for node in nodes if isinstance(node, ast.AnnAssign)]
        skipped = {node for annotation in types for node in annotation}
        found += [node for node in nodes if node not in skipped]
    return found


_Functions = dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]]


@lru_cache(maxsize=64)
def _parsed(source: str) -> tuple[_Functions, list[CodeType]]:
    """A file's functions by name and first line, and all the code that it compiles to."""
    tree = ast.parse(source)
    functions: _Functions = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            functions[node.name, line] = [node]
        elif isinstance(node, ast.Lambda):
            functions.setdefault(("<lambda>", node.lineno), []).append(node)
    return functions, _with_nested(compile(source, "<source>", "exec"))


def _with_nested(code: CodeType) -> list[CodeType]:
    """This code, and that of the functions and comprehensions inside it."""
    found = [code]
    for each in found:
        found += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
    return found


def words_in(function: FunctionType) -> set[str]:
    """The globals, attributes and strings that it mentions."""
    codes = _with_nested(function.__code__)
    strings = {each for code in codes for each in code.co_consts if isinstance(each, str)}
    return strings | {name for code in codes for name in code.co_names}
