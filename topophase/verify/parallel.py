"""Shares work between processes."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from typing import TypeVar

A = TypeVar("A")
R = TypeVar("R")


def cores() -> int:
    available = getattr(os, "sched_getaffinity", None)
    return min(8, len(available(0)) if available else os.cpu_count() or 1)


def in_order(
    work: Callable[[A], R], items: Iterable[A], workers: int, ahead: int | None = None
) -> Generator[R, None, None]:
    """Like `map`, starting at most `ahead` items early. Closing it ends the workers."""
    if workers == 1:
        yield from map(work, items)
        return
    items = iter(items)
    # Forking would copy the progress display's thread state. Ctrl-C is for the parent to handle.
    context = multiprocessing.get_context("spawn")
    with context.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        running = deque(pool.apply_async(work, (item,)) for item in islice(items, ahead))
        while running:
            yield running.popleft().get()
            running.extend(pool.apply_async(work, (item,)) for item in islice(items, 1))
