"""Fingerprints of all that some source files define, whether or not anything is seen to use it.

`fingerprint.py` follows a function to what it uses, which suits a guard. This suits a body of code
that counts as a whole. It reads the files and imports none of them, so the result does not depend
on what is installed, or on what a running process has patched. Comments, docstrings, layout and the
order of definitions and imports do not count.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources.abc import Traversable

from .fingerprint import digest_of, dump_syntax

_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


def fingerprints(root: Traversable, paths: Iterable[str]) -> dict[str, dict[str, str]]:
    """By file, and then by name. Each path is a file under `root`, or a folder taken whole."""
    found = {
        name: dict(_of_source(file.read_bytes()))
        for path in paths
        for name, file in _python_files(root.joinpath(path), path)
    }
    return {name: found[name] for name in sorted(found) if found[name]}


def _python_files(place: Traversable, path: str) -> Iterator[tuple[str, Traversable]]:
    if path.endswith(".py"):
        yield path, place
        return
    for child in place.iterdir():
        # What cannot be imported, such as an editor's lock file, is no part of the code.
        is_importable = child.name.removesuffix(".py").isidentifier()
        if is_importable and (child.is_dir() or child.name.endswith(".py")):
            yield from _python_files(child, f"{path}/{child.name}")


@lru_cache(maxsize=256)
def _of_source(source: bytes) -> dict[str, str]:
    texts: dict[str, list[str]] = defaultdict(list)  # A name can be defined more than once.
    for name, node in _definitions(_without_trivia(ast.parse(source)).body):
        # Annotations count, since attrs and msgspec act on them.
        texts[name].append(dump_syntax(node, ignored=()))
    texts.get("imports", []).sort()
    return {name: digest_of("\n".join(texts[name])) for name in sorted(texts)}


def _definitions(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.AST]]:
    """Every statement of a module under some name. A class is apart from its methods."""
    for node in statements:
        if isinstance(node, _FUNCTIONS):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            methods = [each for each in node.body if isinstance(each, _FUNCTIONS)]
            yield from ((f"{node.name}.{method.name}", method) for method in methods)
            node.body = [each for each in node.body if each not in methods]
            yield node.name, node
        elif isinstance(node, ast.Assign):
            yield ", ".join(name for each in node.targets for name in _names(each)), node
        elif isinstance(node, ast.AnnAssign):
            yield ", ".join(_names(node.target)), node
        elif isinstance(node, ast.Import):
            yield from (("imports", ast.Import([alias])) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield "imports", ast.ImportFrom(node.module, [alias], node.level)
        else:
            yield "other statements", node


def _names(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _without_trivia(module: ast.Module) -> ast.Module:
    """Drop docstrings, `pass`, and the empty pieces that some Pythons put in f-strings."""
    for node in ast.walk(module):
        if isinstance(node, ast.JoinedStr):
            node.values = [each for each in node.values if getattr(each, "value", None) != ""]
        elif isinstance(node, ast.Module | ast.ClassDef | _FUNCTIONS):
            node.body = [each for each in node.body if not _does_nothing(each)]
    return module


def _does_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Pass)
