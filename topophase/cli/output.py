"""How commands print. Users' text is never read as markup or as terminal codes."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ..models.errors import InvalidInput
from ..models.serialization import to_json

GOOD, BAD, WARNING, QUIET = "green", "bold red", "yellow", "dim"
_SECONDS_BETWEEN_REMARKS = 5
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal and made.width == 80:
        made.width = 110  # A pipe has no width; 80 is only Rich's guess.
    return made


def safe(text: str) -> str:
    """With control characters, and those that reorder text, written as escapes."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(*parts: str | tuple[str, str], stderr: bool = False) -> None:
    """Print one line, unwrapped. A part is text, or text and a style."""
    pieces = [(part, "") if isinstance(part, str) else part for part in parts]
    stream = sys.stderr if stderr else sys.stdout
    if stream.isatty() or "FORCE_COLOR" in os.environ:
        line = Text.assemble(*((safe(text), style) for text, style in pieces))
        console(stderr).print(line, soft_wrap=True)
    else:  # Rich would take a hundred times as long, over what can be a million lines.
        print("".join(safe(text) for text, _ in pieces), file=stream, flush=True)


def many(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def say_json(value: object) -> None:
    click.echo(safe(json.dumps(value, ensure_ascii=False, default=to_json)))


def table(*headings: str) -> Table:
    """A heading that ends in `>` makes its column right-aligned."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        is_number = heading.endswith(">")
        made.add_column(
            heading.rstrip(">"), justify="right" if is_number else "left", overflow="fold"
        )
    return made


def show(renderable: Any, indent: int = 0) -> None:
    out = console()
    with out.capture() as captured:
        out.print(Padding(renderable, (0, 0, 0, indent), expand=False) if indent else renderable)
    # Rich pads every line of a table, which would show in a diff or a narrower window.
    out.file.write(re.sub(" +\n", "\n", captured.get()))


@contextmanager
def progress(total: float | None) -> Iterator[Callable[[float, str], None]]:
    """A bar on standard error, which disappears when done. It takes how far, and a remark."""
    errors = console(stderr=True)
    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("", total=total)
        reported = time.monotonic()

        def advance(done: float, remark: str) -> None:
            nonlocal reported
            bar.update(task, completed=done, description=remark)
            if not errors.is_terminal and time.monotonic() > reported + _SECONDS_BETWEEN_REMARKS:
                reported = time.monotonic()
                say(f"... {remark}", stderr=True)

        yield advance


def write_file(path: Path, text: str, or_print: bool = False) -> None:
    """With `or_print`, what cannot be written is printed, so that it is not lost."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="backslashreplace"))
    except OSError as error:
        if not or_print:
            raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
        say(f"cannot write {path} ({error.strerror}), so here it is:\n{text}", stderr=True)
