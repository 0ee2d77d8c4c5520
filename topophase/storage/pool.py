"""Lends connections to one caller at a time.

psycopg has a pool, but an interrupt can make it lose a connection for good, and its threads do not
survive a fork. This one serves both back ends.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from ..concurrency.blocks import Block, holding
from ..concurrency.locks import Lock, Turn

_LONGEST_IDLE = 60.0  # Seconds after which a spare connection is closed, when another comes back.
_WAIT_FOR_RETURN = 1.0  # Seconds to wait for a lent connection, when no new one can be opened.


class Connection(Protocol):
    @property
    def is_usable(self) -> bool:
        """False once it is closed or broken, and in a forked child."""

    def roll_back(self) -> None:
        """End its transaction, if it has one."""

    def close(self) -> None: ...


C = TypeVar("C", bound=Connection)


class AllBusy(Exception):
    """No connection came free in time."""


class Pool(Generic[C]):
    """Up to `size` connections are lent at once, and other callers wait in order.

    A loan that has lasted `lease` seconds no longer counts, so then one more is opened. `error` is
    the class of the driver's own exceptions.
    """

    def __init__(
        self, connect: Callable[[], C], error: type[Exception], size: int, lease: float = math.inf
    ) -> None:
        self.connect = connect
        self.error = error
        self.lock = Lock(size, lease)
        self._idle: list[tuple[C, float]] = []  # Each with when it came back, the latest last.
        self._is_closed = False

    def lend(self, begin: Callable[[C], object], timeout: float = math.inf) -> Block["Loan[C]"]:
        """A connection on which `begin` has run. What is left uncommitted is undone."""
        return holding(Loan(self, begin, timeout))

    def take_idle(self) -> C | None:
        with suppress(IndexError):
            while True:
                connection, _ = self._idle.pop()
                if connection.is_usable:
                    return connection
        return None

    def give_back(self, connection: C) -> None:
        now = time.monotonic()
        self._idle.append((connection, now))
        with suppress(IndexError):  # Another thread has taken the last one.
            while (
                self._is_closed
                or len(self._idle) > self.lock.room
                or now - self._idle[0][1] > _LONGEST_IDLE
            ):
                self._idle.pop(0)[0].close()

    def close(self) -> None:
        """A connection that is lent out is closed when it comes back."""
        self._is_closed = True
        while connection := self.take_idle():
            connection.close()


class Loan(Turn, Generic[C]):
    """If an interrupt loses the connection on its way, it closes itself when it is freed."""

    connection: C

    def __init__(self, pool: Pool[C], begin: Callable[[C], object], timeout: float) -> None:
        super().__init__(pool.lock, timeout)
        self._pool = pool
        self._begin = begin
        self._is_out = False

    def acquire(self) -> None:
        super().acquire()
        if not self.has_come:
            raise AllBusy
        # After a server's restart every idle connection is dead, and trying the next is harmless.
        while idle := self._pool.take_idle():
            try:
                return self._start(idle)
            except self._pool.error:
                if idle.is_usable:
                    raise
                idle.close()
        return self._start(self._new())

    def release(self) -> None:
        if self._is_out:
            self.connection.roll_back()
            self._is_out = False  # First, so that it cannot be given back twice.
            if self.connection.is_usable:
                self._pool.give_back(self.connection)
            else:
                self.connection.close()
        super().release()

    def _start(self, connection: C) -> None:
        self.connection = connection
        self._is_out = True
        self._begin(connection)

    def _new(self) -> C:
        try:
            return self._pool.connect()
        except self._pool.error:
            # The server may allow fewer connections than the pool does.
            deadline = time.monotonic() + _WAIT_FOR_RETURN
            while time.monotonic() < deadline:
                if idle := self._pool.take_idle():
                    return idle
                if len(self._lock.queue) == 1:
                    break
                time.sleep(0.001)
            raise
