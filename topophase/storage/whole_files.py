"""Writes a backup or an export under a hidden name, which it gives up once the file is whole.

The unfinished file has text that a later `forget` cannot reach, so it must not be left behind.
"""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..concurrency.blocks import Hold, block, holding
from ..models.errors import ignoring_os_errors

# These end a process without running any `finally`, unless the program handles them.
_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]
_ABANDONED = 3600  # Seconds without a write.
_unfinished: dict[Path, int] = {}  # With the process that is writing each.


@block
def whole_file(destination: Path) -> Iterator[Path]:
    """An empty file to write, which takes the destination's place if the block ends well."""
    _remove_orphans(destination)
    name = f".{destination.name}.{os.getpid()}.{os.urandom(4).hex()}.partial"
    with holding(_Unfinished(destination.with_name(name))) as unfinished:
        yield unfinished.path
        _sync(unfinished.path)
        unfinished.path.replace(destination)
        with ignoring_os_errors():  # Not every system can sync a folder.
            _sync(destination.parent)


def create_private(path: Path) -> None:
    """Create an empty file that only its owner can use. It must not exist yet."""
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


class _Unfinished(Hold):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._signals = []
        if threading.current_thread() is threading.main_thread():  # No other can set a handler.
            self._signals = [each for each in _ENDING if signal.getsignal(each) == signal.SIG_DFL]

    def acquire(self) -> None:
        _unfinished[self.path] = os.getpid()
        for number in self._signals:
            signal.signal(number, _remove_and_end)
        create_private(self.path)

    def release(self) -> None:
        if _unfinished.get(self.path) == os.getpid():
            _remove(self.path)
            del _unfinished[self.path]
        for number in self._signals:
            if signal.getsignal(number) is _remove_and_end:
                signal.signal(number, signal.SIG_DFL)


def _remove(path: Path) -> None:
    for each in (Path(f"{path}-journal"), path):  # SQLite keeps a journal while it makes a backup.
        with ignoring_os_errors():
            each.unlink()


def _remove_and_end(number: int, _: Any) -> None:
    """Remove the unfinished files, and let the signal end the process as it would have."""
    for path, process in list(_unfinished.items()):
        if process == os.getpid():
            _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    # The first process of a container is not ended by a signal that it does not handle.
    os._exit(128 + number)


def _remove_orphans(destination: Path) -> None:
    """Remove what killed processes left in the destination's folder."""
    for path in destination.parent.glob(".*.partial"):
        found = re.fullmatch(r"\.(.+)\.(\d{1,9})\.[0-9a-f]{8}\.partial", path.name, re.DOTALL)
        if not found or path in _unfinished or _is_another_process(int(found[2])):
            continue
        with ignoring_os_errors():
            # Another machine may be writing to this folder, and its processes cannot be seen.
            if found[1] == destination.name or time.time() - path.stat().st_mtime > _ABANDONED:
                _remove(path)


def _is_another_process(process: int) -> bool:
    # Windows has no harmless signal to ask with, but it refuses to remove a file that is in use.
    if process == os.getpid() or sys.platform == "win32":
        return False
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    return True


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # There, `fsync` stops at the drive's cache.
            import fcntl

            with ignoring_os_errors():  # Network drives refuse it.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
