"""The statements of one operation on one scope, with its inserts held back to go together.

A write inserts a row into each of several tables, and a bulk write inserts hundreds. On a server,
each statement is a round trip. So inserts wait here until another statement might need them, or
the operation ends. If it fails, they are dropped with this object.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

_MOST_HELD = 1000  # Rows for one table.

Inserts = Mapping[str, list[tuple[Any, ...]]]


class Ends(NamedTuple):
    """Where a scope's records, audit and queue of documents end. A write goes on from there."""

    newest: int = 0
    sequence: int = 0
    last_audited: int | None = None
    posted: int = 0
    queued: int = 0


class ScopeStatements(ABC):
    """In a statement the scope is bound first, as `?1` or the first `?`, and then the values."""

    def __init__(self, scope: object) -> None:
        self.scope: Any = scope
        self.held: dict[str, list[tuple[Any, ...]]] = {}
        # Called before anything but an insert, if there is other work that it has to see.
        self.catch_up: Callable[[], None] | None = None

    def query(self, statement: str, *values: Any) -> list[Any]:
        if self.held or self.catch_up:
            self.flush()
        return self.execute(statement, (self.scope, *values))

    def change(self, statement: str, *values: Any) -> list[Any]:
        """`query` for a statement that changes something."""
        self.count_change()
        return self.query(statement, *values)

    def change_alone(self, statement: str, *values: Any) -> None:
        """`change` for a statement that `catch_up` has no bearing on."""
        self.count_change()
        if self.held:
            self.flush()
        self.execute(statement, (self.scope, *values))

    def insert(self, statement: str, rows: Iterable[tuple[Any, ...]]) -> None:
        """The statement has `{}` in place of its values. The scope is put before each row."""
        for row in rows:
            held = self.held.setdefault(statement, [])
            held.append((self.scope, *row))
            if len(held) >= _MOST_HELD:
                self.flush()

    def flush(self) -> None:
        held, self.held = self.held, {}
        # It was asked for before those inserts, or they would have been sent by then.
        if catch_up := self.catch_up:
            self.catch_up = None
            catch_up()
        for inserts in (self.held, held):
            if inserts:
                self.count_change()
                self.insert_all(inserts)
        self.held = {}

    @abstractmethod
    def first_ends(self) -> Ends:
        """As they were before this operation added anything."""

    @abstractmethod
    def execute(self, statement: str, values: tuple[Any, ...]) -> list[Any]: ...

    @abstractmethod
    def insert_all(self, inserts: Inserts) -> None: ...

    @abstractmethod
    def count_change(self) -> None:
        """For a back end whose driver does not count them."""
