"""What checking a log came to."""

import json
from collections import Counter
from collections.abc import Iterator
from json.encoder import encode_basestring_ascii as quoted
from typing import IO

from attrs import Factory, define

from .history import Step

# A wrong --event can make every row a kind of its own.
MOST_KINDS = 1000
MOST_ERRORS = 20


@define
class Group:
    """The violations of one kind, with the story of the first.

    Attributes:
        id: The entity that had the first.
        steps: Its latest steps, of which the violation is the last.
        is_cut: Whether it had steps before those.
        data: Its fields at that time.
        lines: Where the first few are.
    """

    reason: str
    id: str
    steps: list[Step]
    is_cut: bool
    data: str
    lines: list[int] = Factory(list)
    count: int = 0


@define
class Problem:
    """Rows that could not be checked, for the same cause. `line` is the first of them."""

    line: int
    cause: str
    count: int = 0


@define
class Report:
    """Each of `events` was checked, ignored, or is among `unchecked`.

    Attributes:
        listing: Where to keep every violation, as JSON, if they are wanted.
        groups: By kind, up to `MOST_KINDS`.
        problems: By cause, up to `MOST_ERRORS`.
        stopped: Why the log was not read to its end, if it was not.
    """

    name: str
    listing: IO[bytes] | None = None
    events: int = 0
    entities: int = 0
    ignored: Counter[str] = Factory(Counter)
    unchecked: int = 0
    violations: int = 0
    violators: int = 0
    groups: dict[str, Group] = Factory(dict)
    problems: dict[str, Problem] = Factory(dict)
    stopped: str | None = None
    left_out: list[str] = Factory(list)

    @property
    def checked(self) -> int:
        return self.events - self.ignored.total() - self.unchecked

    def add_violation(self, line: int, id: str, event: str, reason: str) -> None:
        self.violations += 1
        if self.listing:
            # Written by hand, since `json.dumps` would take as long as the step itself.
            self.listing.write(
                f'{", " if self.violations > 1 else ""}{{"line": {line}, "id": {quoted(id)}, '
                f'"event": {quoted(event)}, "reason": {quoted(reason)}}}'.encode()
            )

    def add_problem(self, line: int, cause: str) -> None:
        self.unchecked += 1
        if cause not in self.problems and len(self.problems) < MOST_ERRORS:
            self.problems[cause] = Problem(line, cause)
        if cause in self.problems:
            self.problems[cause].count += 1

    def errors(self) -> list[str]:
        """What was wrong with the input. If anything was, no verdict covers the whole log."""
        found = []
        for problem in self.problems.values():
            others = f" (and {problem.count - 1:,} more like it)" if problem.count > 1 else ""
            found.append(f"{self.name}:{problem.line}: {problem.cause}{others}")
        if len(self.problems) == MOST_ERRORS:
            found.append(f"{self.name}: only the first {MOST_ERRORS} causes are listed")
        if self.stopped:
            found.append(self.stopped)
        if not self.checked and not found:
            why = "every event was ignored" if self.events else "it has no events"
            found.append(f"{self.name}: nothing was checked, since {why}")
        return found

    def json_pieces(self) -> Iterator[str]:
        """One JSON object, in pieces, since its violations may not fit in memory."""
        summary = {
            "events": self.events,
            "entities": self.entities,
            "checked": self.checked,
            "errors": self.errors(),
            "left_out": self.left_out,
        }
        yield json.dumps(summary).removesuffix("}") + ', "violations": ['
        if self.listing:
            self.listing.seek(0)
            while block := self.listing.read(1 << 16):
                yield block.decode()
        yield "]}\n"
