"""Stops a callback that reaches outside the process, since a check calls it thousands of times.

This is no sandbox. It sees what Python reports to audit hooks, which leaves out files and
connections that are already open, and whatever an extension module does by itself.
"""

import os
import socket
import sys
import threading
from functools import cache
from typing import Any

_SOCKET, _PROCESS, _FILE = "opens a socket", "starts a process", "writes a file"
_THREAD = "starts a thread"
_EVENTS = {
    **{f"socket.{name}": _SOCKET for name in ("__new__", "bind", "connect", "sendmsg", "sendto")},
    **{f"socket.{name}": _SOCKET for name in ("getaddrinfo", "gethostbyaddr", "gethostbyname")},
    **{f"os.{name}": _PROCESS for name in ("exec", "fork", "forkpty", "posix_spawn", "spawn")},
    **dict.fromkeys(("os.startfile", "os.system", "subprocess.Popen"), _PROCESS),
    **{f"os.{name}": _FILE for name in ("chmod", "chown", "link", "mkdir", "remove", "rename")},
    **{f"os.{name}": _FILE for name in ("rmdir", "symlink", "truncate", "utime")},
    **dict.fromkeys(("open", "sqlite3.connect"), _FILE),
    _THREAD: _THREAD,  # From `start_thread`.
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_POOLS = ("ThreadPoolExecutor", "asyncio_")  # How the threads of a pool are named.
_start = threading.Thread.start


class Stopped(BaseException):
    """Not an `Exception`, which the library would turn into an error event."""


class Precaution:
    """In force inside `with`, for this thread and for pools that it hands work to."""

    _in_force: "Precaution | None" = None

    def __init__(self) -> None:
        _listen()
        self.stopped: Stopped | None = None  # Kept, in case a bare `except` swallows it.
        self._thread = 0

    def __enter__(self) -> None:
        self.stopped, self._thread = None, threading.get_ident()
        Precaution._in_force = self

    def __exit__(self, *_: object) -> None:
        Precaution._in_force = None

    @classmethod
    def audit(cls, event: str, arguments: tuple[Any, ...]) -> None:
        self = cls._in_force  # Not by name: the hook outlives this module's globals at exit.
        if self is None or event not in _EVENTS or _is_harmless(event, arguments):
            return
        thread = threading.current_thread()
        if thread.ident == self._thread or thread.name.startswith(_POOLS):
            what = _EVENTS[event]
            stopped = Stopped(f"{what}, {arguments[0]}" if what == _FILE else what)
            self.stopped = self.stopped or stopped
            raise stopped


def start_thread(thread: threading.Thread) -> None:
    """Stands in for `Thread.start`, which Python 3.11 does not report to audit hooks."""
    Precaution.audit(_THREAD, (thread,))
    _start(thread)


@cache
def _listen() -> None:
    """Once, because an audit hook cannot be removed."""
    sys.addaudithook(Precaution.audit)


def _is_harmless(event: str, arguments: tuple[Any, ...]) -> bool:
    what = _EVENTS[event]
    if event == "socket.__new__":  # An event loop wakes itself through a pair of these.
        return bool(arguments[1] == getattr(socket, "AF_UNIX", None))
    if what == _THREAD:  # A caller waits for what it gives to a pool.
        return bool(arguments[0].name.startswith(_POOLS))
    if what != _FILE:
        return False
    path = str(arguments[0])
    if event == "sqlite3.connect":
        return ":memory:" in path or "mode=memory" in path or "mode=ro" in path
    if event == "open" and (isinstance(arguments[0], int) or not arguments[2] & _WRITING):
        return True
    return path == os.devnull or "__pycache__" in path  # An import caches its bytecode.
