"""The list of SQLite's open connections, and how a forked child gets rid of them.

SQLite counts a process's locks on each file in one table that all its connections share. A child
inherits that table, but not the locks. Until every inherited connection to the file is closed,
even a new one believes that it has locks that it lacks, and other processes may then delete the
log that it commits to.

An idle connection can simply be closed. Closing one inside a transaction would roll that back, in
the index of the log that the child still shares with its parent. So for those, only the file
beneath the connection is closed, through SQLite's public `sqlite3_io_methods`, and the connection
is never touched or freed again.
"""

import ctypes
from contextlib import suppress
from typing import cast

import apsw

from ...concurrency import forks

_OPEN: set["Handle"] = set()


class _Methods(ctypes.Structure):
    """`sqlite3_io_methods`, as far as is needed."""

    _fields_ = (
        ("iVersion", ctypes.c_int),
        ("xClose", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)),
        ("from_xRead_to_xShmBarrier", ctypes.c_void_p * 14),
        ("xShmUnmap", ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)),
    )


class Handle:
    """One connection. Make and close it only `between_forks`."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        self.is_waiting = False  # A statement is waiting for a lock, so SQLite is inside a call.
        self.is_open = True
        self.connection = apsw.Connection(path or ":memory:", flags=apsw.SQLITE_OPEN_READWRITE)
        # Asked for now, since a connection that is waiting for a lock answers nothing.
        self._file = ctypes.c_void_p()
        address = ctypes.addressof(self._file)
        self.connection.file_control("main", apsw.SQLITE_FCNTL_FILE_POINTER, address)

    def register(self) -> None:
        _OPEN.add(self)

    def close(self) -> None:
        if self in _OPEN:
            self.is_open = False
            self.connection.close()
            _OPEN.discard(self)

    def disown(self) -> None:
        """In a child, let go of the file without disturbing the parent. It can be repeated."""
        self.is_open = False
        # Or Python would close it on its way out, and that too would roll back.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.connection))
        if forks.is_sound():
            with suppress(apsw.ConnectionClosedError):
                if self.is_waiting or self.connection.in_transaction:
                    self._close_file()
                else:
                    self.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
                    self.connection.close()
        _OPEN.discard(self)

    def _close_file(self) -> None:
        # A `sqlite3_file` begins with a pointer to its methods, which is null once it is closed.
        if methods := ctypes.POINTER(_Methods).from_address(cast(int, self._file.value)):
            methods.contents.xShmUnmap(self._file, 0)
            methods.contents.xClose(self._file)


def open_paths() -> set[str]:
    """The databases that this process has open."""
    return {handle.path for handle in list(_OPEN) if handle.path}


def _disown_inherited() -> None:
    for handle in list(_OPEN):
        # A database in RAM is the child's own copy.
        if not (handle.path is None and forks.is_sound()):
            handle.disown()


forks.in_child(_disown_inherited)
