"""Plants each mutant with the commit-time checks off, and sees which checker catches it."""

import faulthandler
import math
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import partial
from multiprocessing.connection import Connection

from attrs import frozen

from ...campaign import first_failure
from ...findings import Finding
from ..check import shortest_failure
from ..fuzzing.target import core_target
from ..search import DEFAULT
from .faults import FAULTS
from .generated import Generated, generated
from .guards import guard_mutants
from .patching import without_commit_checks

MUTANTS = {mutant.name: mutant for mutant in (*FAULTS, *guard_mutants())}
CHECKERS = ("fuzz", "search")
HANG = "hang"  # In place of a checker: a round of the fuzzer never ended.
_LONGEST_ROUND = 20  # Seconds. A sound one takes about half a second.
_SEARCHED_AREAS = ("decision", "reading")


@frozen
class Catch:
    """`checker` and `finding` are `None` for a survivor. `seconds` leaves out the shrinking."""

    mutant: str
    seconds: float
    checker: str | None = None
    finding: Finding | None = None
    has_run: bool | None = None  # Whether the edited code ran at all, where that is known.
    error: str | None = None  # How a checker itself went wrong. That is not a catch.


def mutate(
    names: Sequence[str],
    checkers: Sequence[str] = CHECKERS,
    seconds: float = 30,
    seed: int = 0,
    workers: int = 1,
) -> Iterator[Catch]:
    """Each is hunted in a process of its own, since it may hang or spoil what it leaves behind."""
    children: list[multiprocessing.process.BaseProcess] = []
    work = partial(_apart, children, checkers, seconds, seed)
    with ThreadPoolExecutor(workers) as pool:
        try:
            yield from pool.map(work, names)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for child in children:
                child.kill()


def hunt(
    name: str,
    checkers: Sequence[str] = CHECKERS,
    seconds: float = 30,
    seed: int = 0,
    on_round: Callable[[bool], None] = lambda is_fuzzing: None,
) -> Catch:
    """Try each checker in turn, in this process. `seconds` limits the fuzzer."""
    mutant = MUTANTS.get(name) or generated()[name]
    has_run = None

    def note_run() -> None:
        nonlocal has_run
        has_run = True

    planted: Callable[[], AbstractContextManager[object]] = mutant.plant
    if isinstance(mutant, Generated):
        planted, has_run = partial(mutant.plant, note_run), False
        if mutant.area not in _SEARCHED_AREAS:
            checkers = [each for each in checkers if each != "search"]
    target, started, rounds = core_target(), time.perf_counter(), 0

    def note_round(_: object) -> None:
        nonlocal rounds
        rounds += 1
        on_round(True)

    if "fuzz" in checkers:
        with without_commit_checks(), planted():
            on_round(True)
            finding = first_failure(target, seconds, seed, progress=note_round).failure
            on_round(False)
            taken = time.perf_counter() - started
            # Shrinking a generated one would cost more than finding it, and may hang.
            if finding and not isinstance(mutant, Generated):
                finding = target.shrink(finding)
        if finding:
            # Otherwise one false alarm would catch every mutant that lasted until its round.
            if target.round(seed, math.inf, rounds - 1)[1]:
                return Catch(name, taken, error="the fuzzer fails without the mutant too")
            return Catch(name, taken, "fuzz", finding, has_run)
    if "search" in checkers:
        with without_commit_checks(), planted():
            finding = shortest_failure(DEFAULT)
        if finding:
            return Catch(name, time.perf_counter() - started, "search", finding, has_run)
    return Catch(name, time.perf_counter() - started, has_run=has_run)


def _apart(
    children: list[multiprocessing.process.BaseProcess],
    checkers: Sequence[str],
    seconds: float,
    seed: int,
    name: str,
) -> Catch:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(sender, name, checkers, seconds, seed))
    started = time.perf_counter()
    with closing(receiver):
        with closing(sender):
            child.start()
        children.append(child)
        try:
            result: Catch = receiver.recv()
        except EOFError:
            taken = time.perf_counter() - started
            child.join()
            if child.exitcode != 1 or taken < _LONGEST_ROUND:
                raise RuntimeError(f"the hunt for {name!r} ended with {child.exitcode}") from None
            return Catch(name, taken, HANG, has_run=True)
    child.join()
    children.remove(child)
    return result


def _child(
    sender: Connection, name: str, checkers: Sequence[str], seconds: float, seed: int
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    with open(os.devnull, "w") as nowhere:

        def watch(is_fuzzing: bool) -> None:
            faulthandler.cancel_dump_traceback_later()
            if is_fuzzing:
                faulthandler.dump_traceback_later(_LONGEST_ROUND, file=nowhere, exit=True)

        started = time.perf_counter()
        try:
            sender.send(hunt(name, checkers, seconds, seed, watch))
        except Exception as error:
            sender.send(Catch(name, time.perf_counter() - started, error=repr(error)))
