"""Makes a fork safe for C libraries that have locks of their own.

If another thread is inside SQLite when the process forks, the child gets SQLite's mutexes locked,
and nothing can unlock them. So each call goes through `between_forks`. A fork waits until no call
is running, and no new one starts until it is done. It does not wait for whole transactions, since
one of those may be waiting for the child.
"""

import logging  # noqa: F401 (Its own fork hook takes a lock, and so must run after ours.)
import os
import time
from collections.abc import Callable
from threading import get_ident
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

LONGEST_WAIT = 30.0  # Seconds that a fork waits for a call, such as the backup of a large store.
_BETWEEN_CHECKS = 0.0005

_running: set[int] = set()  # The threads that are inside a call.
_fork: dict[str, int] = {}  # During a fork, "thread" is the one that is forking.
_in_child: list[Callable[[], None]] = []
_process = os.getpid()
_is_sound = True


def between_forks(function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """Call the function. No other thread forks meanwhile."""
    me = get_ident()
    if me in _running:  # A finalizer or a signal handler, inside another call.
        return function(*arguments, **options)
    try:
        _running.add(me)
        if _fork:
            _enter(me)
        result = function(*arguments, **options)
        _running.discard(me)
    except BaseException:
        _running.discard(me)
        raise
    return result


def sleep(seconds: float) -> None:
    """Pause inside `between_forks`, at a point where other threads may fork."""
    me = get_ident()
    try:
        _running.discard(me)
        time.sleep(seconds)
    finally:
        _enter(me)


def in_child(function: Callable[[], None]) -> None:
    """Call this in every child of a fork. If it is interrupted, it is called again."""
    _in_child.append(function)


def is_sound() -> bool:
    """False in a child that was forked during a call, where the library cannot be used again."""
    return _is_sound


def clear_up_if_forked() -> None:
    """Run the `in_child` functions, unless this process has.

    Call it before using anything that may be inherited, since a server written in C may fork
    without running Python's hooks.
    """
    global _process, _is_sound
    if _process == os.getpid():
        return
    if _running - {get_ident()} and "has_waited" not in _fork:
        _is_sound = False
    _running.clear()
    _fork.clear()
    for function in _in_child:
        function()
    _process = os.getpid()


def _enter(me: int) -> None:
    # In this order, so that either the fork sees this thread or this thread sees the fork.
    _running.add(me)
    while _fork.get("thread", me) != me:
        _running.discard(me)
        time.sleep(_BETWEEN_CHECKS)
        _running.add(me)


def _before_fork() -> None:
    clear_up_if_forked()
    me, deadline = get_ident(), time.monotonic() + LONGEST_WAIT
    while _fork.setdefault("thread", me) != me:  # One fork at a time.
        time.sleep(_BETWEEN_CHECKS)
    while _running - {me}:
        if time.monotonic() > deadline:
            return
        time.sleep(_BETWEEN_CHECKS)
    _fork["has_waited"] = True


if hasattr(os, "register_at_fork"):
    # `dict.clear` is written in C, so no signal that came during the fork can interrupt it.
    os.register_at_fork(
        before=_before_fork, after_in_parent=_fork.clear, after_in_child=clear_up_if_forked
    )
