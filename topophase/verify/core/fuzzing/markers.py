"""Finds the markers that the fuzzer's texts are made of."""

import re
from typing import Any

import msgspec

# A marker, backwards: a pattern that starts with a fixed letter is several times quicker.
_MARKER = re.compile("x[0-9]+[a-z]+")


def markers(value: Any) -> list[str]:
    """Every marker, such as `note7x`, anywhere in a JSON value."""
    backwards = msgspec.json.encode(value).decode().lower()[::-1]
    return [found[::-1] for found in reversed(_MARKER.findall(backwards))]
