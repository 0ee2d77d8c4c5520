"""Vectors as stored: of length one, in little-endian 32-bit floats. NumPy only makes it quick."""

import importlib
import math
import operator
import struct
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

UNRELATED = 1e-6  # A cosine of zero, after rounding.


def encoded(vector: Iterable[float]) -> bytes:
    numbers = vector.tolist() if hasattr(vector, "tolist") else list(vector)
    length = math.hypot(*numbers)
    if not (numbers and math.isfinite(length)):
        raise ValueError("a vector must be one or more finite numbers")
    return struct.pack(f"<{len(numbers)}f", *[number / (length or 1) for number in numbers])


def decoded(vector: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(vector) // 4}f", vector)


def likeness(one: bytes, other: bytes) -> float:
    return float(likenesses(one, other)[0])


def likenesses(rows: bytes, query: bytes) -> Any:
    """The cosine of `query` with each of the vectors that stand end to end in `rows`."""
    if numpy := _numpy():
        matrix = numpy.frombuffer(rows, "<f4").reshape(-1, len(query) // 4)
        return matrix @ numpy.frombuffer(query, "<f4")
    asked = decoded(query)
    return [
        sum(map(operator.mul, row, asked)) for row in struct.iter_unpack(f"<{len(asked)}f", rows)
    ]


def joined(parts: list[Any]) -> Any:
    """The results of `likenesses`, end to end."""
    numpy = _numpy()
    if numpy and parts:
        return numpy.concatenate(parts)
    return [each for part in parts for each in part]


def largest(values: Any, names: Sequence[int], count: int | None) -> list[tuple[int, float]]:
    """The names of the largest values, with those values, largest first."""
    count = len(names) if count is None else min(count, len(names))
    if (numpy := _numpy()) and count:
        places = numpy.argpartition(values, -count)[-count:]
        values, names = values[places].tolist(), [names[n] for n in places.tolist()]
    best = sorted(zip(names, values, strict=True), key=operator.itemgetter(1), reverse=True)
    return best[:count]


@cache
def _numpy() -> Any:
    try:
        return importlib.import_module("numpy")
    except ImportError:
        return None
