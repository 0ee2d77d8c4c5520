"""`with` blocks that clean up after an exception at any point, even inside their own cleanup.

There are two gaps to close. An interrupt can stop `__enter__` after it has done its work, or
`__exit__` before it has done any, and then `contextlib` leaves the generator suspended for as long
as anyone keeps the traceback. `block` closes that one. An interrupt can also stop the cleanup half
way. `holding` closes that one, by running the cleanup again.
"""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
H = TypeVar("H", bound="Hold")

# contextlib knows how to throw an exception into a generator and keep its traceback.
_manager_of: Callable[[Any], Any] = contextmanager(lambda generator: generator)
# Written in C, so that no interrupt can come between a callback's start and the generator.
_CALL_CLOSE = methodcaller("close")


class _Watch(weakref.ref[Any]):
    """A weak reference to one statement's `__exit__`. When that is freed, `close` is called."""

    def close(self) -> None:
        """Entering the block puts the generator's `close` in place of this."""


class _WatchedExit:
    """Gives each `with` statement an `__exit__` of its own, and watches it.

    A statement looks `__exit__` up before it enters, and drops it when it ends, however it ends.
    A traceback keeps no reference to it. So it is freed at just the moment that the block is over.
    """

    def __get__(self, block: "Block[Any] | None", owner: type) -> Callable[..., Any]:
        if block is None:  # `ExitStack` asks the class.
            return Block.leave
        own_exit = partial(Block.leave, block)
        if not block.is_entered:
            block.watch = _Watch(own_exit, _CALL_CLOSE)
        return own_exit


class Block(Generic[T_co]):
    """A generator as a context manager. If the statement ends without it, it is closed."""

    is_entered = False
    watch: _Watch | None = None

    def __init__(self, make: Callable[[], Iterator[T_co]]) -> None:
        self._make = make

    def __enter__(self) -> T_co:
        generator: Any = self._make()
        self._generator = generator
        self.is_entered = True
        if self.watch is not None:
            self.watch.close = generator.close  # type: ignore[method-assign]
        entered: T_co = next(generator)
        return entered

    def leave(self, kind: object, *error: object) -> None:
        if kind is None:
            next(self._generator, None)
        else:
            _manager_of(self._generator).__exit__(kind, *error)

    if TYPE_CHECKING:

        def __exit__(self, *error: object) -> None: ...

    else:
        __exit__ = _WatchedExit()

    def __call__(self, function: Callable[P, T]) -> Callable[P, T]:
        """As a decorator, it runs each call in a block of its own."""

        @wraps(function)
        def in_block(*arguments: P.args, **options: P.kwargs) -> T:
            with Block(self._make):
                return function(*arguments, **options)

        return in_block


def block(function: Callable[P, Iterator[T]]) -> Callable[P, Block[T]]:
    """Like `contextlib.contextmanager`, except that the generator cannot suppress an exception.

    Every context manager between a caller and a `Hold` must be made with this.
    """

    @wraps(function)
    def make_block(*arguments: P.args, **options: P.kwargs) -> Block[T]:
        return Block(partial(function, *arguments, **options))

    return make_block


class Hold(ABC):
    """Something that a block takes and must give back, such as a lock or a transaction."""

    # The block has ended. If the hold is still listed anywhere, then interrupts cut its release
    # short twice, and whoever finds it there should clear it away.
    is_over = False

    @abstractmethod
    def acquire(self) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """Must be right after any part of `acquire`, and after any part of itself."""


@block
def holding(hold: H) -> Iterator[H]:
    """Acquire the hold for the length of the block."""
    try:
        try:
            hold.acquire()
            yield hold
        finally:
            hold.release()
    except BaseException:
        hold.release()  # The exception may have come from inside the first release.
        raise
    finally:
        hold.is_over = True  # Python looks for signals only at calls and loops, so this is sure.
