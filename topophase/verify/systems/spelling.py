"""Finds misspelt events and states in invariants, which would else hold without saying anything.

A text is suspect if it is compared with the event, or with an attribute that holds a state, and is
none of their names. So is any text that the invariant reaches, if it is nearly such a name.
"""

import ast
import difflib
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any, NamedTuple

from ...fsm import source
from ...fsm.reach import Reach
from ..values import plain

_NEARLY = 0.75  # Two swapped letters of five are 0.8 alike.


class _Comparison(NamedTuple):
    subject: ast.expr
    text: str
    is_partial: bool = False  # As in `event.startswith(text)`.


def misspellings(
    functions: Mapping[str, Callable[..., Any]],
    events: Collection[str],
    states: Mapping[str, Collection[Any]],
    other_words: Iterable[str] = (),
    classes: Iterable[type] = (),
    inputs: Iterable[str] = (),
) -> list[str]:
    """A warning for each suspect text.

    Args:
        functions: The invariants, by name. Of one that needs three arguments, the second is the
            event.
        events: Their names.
        states: For each attribute that holds a state, the values that it can have.
        other_words: Texts that are right, such as the names of fields and their values.
        classes: Those whose methods and properties an invariant may use.
        inputs: The names of arguments and facts, as in `getattr(event, name, None)`.
    """
    names = {"argument or fact": list(inputs), "event": list(events)}
    names |= {f"state of {field}": [str(plain(s)) for s in each] for field, each in states.items()}
    other_words, classes = set(other_words), list(classes)
    right = other_words.union(*names.values(), states)
    warnings = []
    for name, function in functions.items():
        reach = Reach([function], classes)
        suspects: dict[str, str] = {}  # A text, and what it should be the name of.
        explained = set(right)
        for each in reach.functions:
            event_name = _event_parameter(each, function)
            for subject, text, is_partial in _comparisons(each):
                attribute = subject.attr if isinstance(subject, ast.Attribute) else ""
                # `order.customer.status` and `event.status` may be data, and no machine's state.
                owner = getattr(getattr(subject, "value", None), "id", None)
                is_inner = owner is None or owner == event_name
                among: Collection[Any]
                if isinstance(subject, ast.Name) and subject.id == event_name:
                    kind, among = "event", events
                elif attribute in states and not (text in other_words and is_inner):
                    kind, among = f"state of {attribute}", states[attribute]
                else:
                    if attribute in other_words:  # It is compared with data.
                        explained.add(text)
                    continue
                explained.add(text)
                if not any(text in str(one) if is_partial else text == one for one in among):
                    suspects[text] = kind
        for text in (each for each in reach.values if type(each) is str):
            if text.isidentifier() and text not in explained:
                suspects |= _nearly(text, names)
        warnings += [_warning(name, text, kind, names[kind]) for text, kind in suspects.items()]
    return warnings


def words_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value if isinstance(value, list) else [*value, *value.values()]:
            yield from words_in(each)


def _nearly(text: str, names: Mapping[str, list[str]]) -> dict[str, str]:
    kinds = {name: kind for kind, each in names.items() for name in each}
    close = difflib.get_close_matches(text.casefold(), kinds, n=1, cutoff=_NEARLY)
    return {text: kinds[close[0]]} if close else {}


def _warning(invariant: str, text: str, kind: str, names: list[str]) -> str:
    close = difflib.get_close_matches(text.casefold(), names, n=1)
    if text in names:
        hint = "the states are not texts, so compare with the member itself"
    else:
        hint = f"did you mean {close[0]!r}?" if close else f"expected {', '.join(names)}"
    return f"misspelt name: `{invariant}` has {text!r}, which is no {kind}; {hint}"


def _event_parameter(function: FunctionType, invariant: Callable[..., Any]) -> str | None:
    """What the invariant, or this helper of it, calls the event."""
    parameters = source.parameters(invariant).values()
    needed = [each.name for each in parameters if each.default is each.empty]
    if len(needed) != 3:
        return None
    own = source.function_in(invariant)
    return needed[1] if own and function is inspect.unwrap(own) else "event"


def _comparisons(function: FunctionType) -> Iterator[_Comparison]:
    tree = source.syntax(function)
    if tree is None:
        return
    around = source.surroundings(function)
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            for left, operator, right in zip(sides, node.ops, sides[1:], strict=False):
                yield from (_Comparison(left, text) for text in _texts(right, around))
                is_in = isinstance(operator, ast.In | ast.NotIn)
                yield from (_Comparison(right, text, is_in) for text in _texts(left, around))
        elif isinstance(node, ast.Match):
            patterns = (each for case in node.cases for each in _alternatives(case.pattern))
            for pattern in patterns:
                if isinstance(pattern, ast.MatchValue):
                    texts = _texts(pattern.value, around)
                    yield from (_Comparison(node.subject, text) for text in texts)
        elif (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and node.func.attr in ("startswith", "endswith")
        ):
            texts = [text for each in node.args for text in _texts(each, around)]
            yield from (_Comparison(node.func.value, text, True) for text in texts)


def _alternatives(pattern: ast.pattern) -> list[ast.pattern]:
    return pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]


def _texts(node: ast.expr, around: Mapping[str, Any]) -> list[str]:
    """The text that an expression stands for, or the texts in its collection."""
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return [text for each in node.elts for text in _texts(each, around)]
    value = None
    if isinstance(node, ast.Constant):
        value = node.value
    elif isinstance(node, ast.Name):
        value = around.get(node.id)
    if isinstance(value, tuple | list | set | frozenset | dict):
        return sorted(each for each in value if type(each) is str)
    return [value] if type(value) is str else []
