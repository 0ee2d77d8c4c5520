"""Timing that is fair on a machine whose speed drifts, and the rows of the report."""

import random
import time
from itertools import accumulate
from statistics import median

_WORDS = [
    f"{''.join(random.Random(n).choices('abcdefghiklmnoprstu', k=6))}x" for n in range(20_000)
]
_ODDS = list(accumulate(1 / (rank + 10) for rank in range(len(_WORDS))))


def sentence(number, words=20):
    """Made-up words, some common and most rare, as in speech with its commonest words left out."""
    return " ".join(random.Random(number).choices(_WORDS, cum_weights=_ODDS, k=words))


def common_words(number, words):
    """Some of the twenty commonest, each of which is in a tenth to a quarter of the sentences."""
    return " ".join(random.Random(number).sample(_WORDS[:20], words))


def question(number):
    """Four words of that sentence."""
    return " ".join(sentence(number).split()[:4])


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def in_turns(calls, inputs, rounds=10):
    """Seconds a call, by name. Each takes some inputs in turn, and its median round counts."""
    times, size = {name: [] for name in calls}, len(inputs) // rounds
    for start in range(0, size * rounds, size):
        for name, call in calls.items():
            times[name].append(seconds(list, map(call, inputs[start : start + size])) / size)
    return {name: median(each) for name, each in times.items()}


def rate(work, against, ours, theirs, at_least=None):
    """Given both times, reports our speed as a multiple of theirs."""
    ratio = theirs / ours
    target = "" if at_least is None else f"at least {at_least:g}x"
    _row(work, against, f"{ratio:.2f}x the speed", ours, theirs, target, ratio >= (at_least or 0))


def growth(work, against, ours, theirs, at_most):
    ratio = ours / theirs
    _row(
        work,
        against,
        f"{ratio:.2f}x the time",
        ours,
        theirs,
        f"at most {at_most:g}x",
        ratio <= at_most,
    )


def say(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def _row(work, against, result, ours, theirs, target, is_met):
    verdict = target and f"{target}: {'met' if is_met else '**missed**'}"
    say(work, against, result, f"{_short(ours)}, {_short(theirs)}", verdict)


def _short(seconds):
    unit, scale = next(
        each
        for each in [("s", 1), ("ms", 1e3), ("µs", 1e6)]
        if seconds * each[1] >= 1 or each[1] == 1e6
    )
    return f"{seconds * scale:.3g} {unit}"
