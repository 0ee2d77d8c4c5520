"""The small edits that are made mechanically, wherever they fit in a function.

Each is a slip that a person might make, and most leave the types right, so that the mutant runs and
gives a wrong answer. One that only crashed would flatter the checkers. The wording of messages is
left alone: strings, and whatever is inside a `raise` or an f-string.
"""

import ast
from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

_OTHER_COMPARISON: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_OTHER_FUNCTION = {"min": "max", "max": "min", "any": "all", "all": "any"}
_LEFT_ALONE = (ast.Raise, ast.JoinedStr, ast.Assert, ast.pattern, ast.arguments)


class Edit(NamedTuple):
    """`new` takes the place of `old`. With `None`, a statement is left out."""

    old: ast.expr | ast.stmt
    new: ast.expr | None


def edits(function: ast.FunctionDef) -> Iterator[Edit]:
    bound = {argument.arg for argument in ast.walk(function.args) if isinstance(argument, ast.arg)}
    for node in _nodes(function.body):
        if isinstance(node, ast.stmt) and _can_be_left_out(node, bound):
            yield Edit(node, None)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.add(node.id)
        if isinstance(node, ast.If | ast.IfExp):
            yield Edit(node.test, ast.Constant(False))
            yield Edit(node.test, ast.Constant(True))
        if isinstance(node, ast.comprehension):
            yield from (Edit(test, ast.Constant(True)) for test in node.ifs)
        if isinstance(node, ast.For | ast.comprehension):
            first_two = ast.parse(f"[*({ast.unparse(node.iter)})][:2]", mode="eval")
            yield Edit(node.iter, first_two.body)
        if isinstance(node, ast.expr):
            yield from (Edit(node, new) for new in _instead_of(node))


def _nodes(start: list[Any]) -> Iterator[ast.AST]:
    """These nodes and all under them, each before its parts, and without annotations."""
    for node in start:
        if not isinstance(node, ast.AST):
            continue
        yield node
        if isinstance(node, _LEFT_ALONE):
            continue
        for name, part in ast.iter_fields(node):
            if name not in ("annotation", "returns"):
                yield from _nodes(part if isinstance(part, list) else [part])


def _can_be_left_out(statement: ast.stmt, bound: set[str]) -> bool:
    """Not the first assignment to a name, nor a result, without which nothing would run."""
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.Assign):
        targets = (each for target in statement.targets for each in ast.walk(target))
        return all(
            each.id in bound
            for each in targets
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        )
    return isinstance(statement, ast.AugAssign | ast.Delete | ast.Raise | ast.Break | ast.Continue)


def _instead_of(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.Compare(ops=comparisons):
            for place, each in enumerate(comparisons):
                changed = [*comparisons]
                changed[place] = _OTHER_COMPARISON[type(each)]()
                yield _with(node, ops=changed)
        case ast.BoolOp(op=joint, values=values):
            yield _with(node, op=ast.Or() if isinstance(joint, ast.And) else ast.And())
            for others in _without_one(values):
                yield others[0] if len(others) == 1 else _with(node, values=others)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield operand
        case ast.BinOp(left=left, op=operator, right=right):
            yield left
            if isinstance(operator, ast.Add | ast.BitAnd | ast.BitOr):
                yield right
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Set(elts=items) | ast.List(elts=items, ctx=ast.Load()) if len(items) > 1:
            yield from (_with(node, elts=others) for others in _without_one(items))
        case ast.Tuple(elts=items, ctx=ast.Load()) if _are_alternatives(items):
            yield from (_with(node, elts=others) for others in _without_one(items))
        case ast.Call():
            yield from _instead_of_call(node)


def _instead_of_call(call: ast.Call) -> Iterator[ast.expr]:
    name = call.func.id if isinstance(call.func, ast.Name) else None
    if name in _OTHER_FUNCTION:
        yield _with(call, func=ast.Name(_OTHER_FUNCTION[name], ast.Load()))
    if name in ("sorted", "reversed"):
        yield ast.Call(ast.Name("list", ast.Load()), call.args, [])
    if name == "evolve":
        yield from (_with(call, keywords=others) for others in _without_one(call.keywords))
    if _are_alternatives(call.args):
        yield from (_with(call, args=others) for others in _without_one(call.args))


def _are_alternatives(items: list[ast.expr]) -> bool:
    """Whether they are several texts or several members of one class, as `Role.A, Role.B` are."""

    def sort(item: ast.expr) -> str | None:
        match item:
            case ast.Constant(value=str()):
                return "str"
            case ast.Attribute(value=ast.Name(id=owner), attr=member) if member.isupper():
                return owner
        return None

    sorts = set(map(sort, items))
    return len(items) > 1 and len(sorts) == 1 and None not in sorts


def _without_one(items: list[Any]) -> Iterator[list[Any]]:
    return (items[:place] + items[place + 1 :] for place in range(len(items)))


def _with(node: ast.expr, **fields: object) -> ast.expr:
    changed = copy(node)
    vars(changed).update(fields)
    return changed
