"""Writes syntax as text, the same on every version of Python.

The text of a guard is part of a spec's digest. `ast.unparse` chooses other quotes for f-strings
from Python 3.12 on, so those are written here, with the quotes that 3.11 chose.
"""

import ast
import copy
import sys

_QUOTES = ("'", '"', '"""', "'''")  # The first that needs no backslash is used.


def unparse(node: ast.AST) -> str:
    if sys.version_info >= (3, 12):
        node = _FStringsAsText().visit(copy.deepcopy(node))
    return ast.unparse(node)


class _FStringsAsText(ast.NodeTransformer):
    """Replaces each f-string with a name that is its text, which `ast.unparse` leaves alone.

    What 3.11 could not have written, since it allowed no backslash and none of the outer quotes
    between the braces, is left as it is.
    """

    def __init__(self, is_between_braces: bool = False) -> None:
        self._is_between_braces = is_between_braces

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        parts = [self._text_of(value) for value in node.values]
        text = _quoted(["".join(parts)] if self._is_between_braces else parts)
        return ast.Name(f"f{text}") if text else node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if self._is_between_braces and isinstance(node.value, str):
            text = _quoted([self._escaped(node.value)])
            return ast.Name(f"{node.kind or ''}{text}") if text else node
        return node

    def _text_of(self, part: ast.expr) -> str:
        if isinstance(part, ast.Constant):
            return self._escaped(str(part.value)).replace("{", "{{").replace("}", "}}")
        if isinstance(part, ast.JoinedStr):  # What follows a colon.
            return "".join(map(self._text_of, part.values))
        assert isinstance(part, ast.FormattedValue)
        value = _FStringsAsText(is_between_braces=True).visit(copy.deepcopy(part.value))
        field = ast.unparse(ast.FormattedValue(value, part.conversion, None))
        if part.format_spec is None:
            return field
        return field.removesuffix("}") + ":" + self._text_of(part.format_spec) + "}"

    def _escaped(self, text: str) -> str:
        kept = "'\n\t" if self._is_between_braces else "'"
        return "".join(each if each in kept else repr(each)[1:-1] for each in text)


def _quoted(parts: list[str]) -> str | None:
    """The parts within quotes that none of them holds, if there are any."""
    quotes = list(_QUOTES)
    written = ""
    for part in filter(None, parts):
        quotes = [each for each in quotes if each not in part]
        if "\n" in part:
            quotes = [each for each in quotes if len(each) == 3]
        if not quotes:
            return None
        # A quote at the end of a part could run into the closing ones.
        last = part[-1]
        quotes.sort(key=lambda each: each[0] == last)
        written += f"{part[:-1]}\\{last}" if quotes[0][0] == last else part
    return quotes[0] + written + quotes[0]
