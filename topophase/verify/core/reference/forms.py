"""What an observation's content may look like."""

from collections.abc import Callable
from typing import Any

READINGS = ("emotion", "mood", "feeling", "sentiment", "intent", "intention")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_one_word(value: Any) -> bool:
    return (
        type(value) is str and 0 < len(value) < 33 and all(c.isalnum() or c in "-_" for c in value)
    )


VALUES: dict[str, Callable[[Any], bool]] = {
    "transcript": lambda value: type(value) is str,
    "duration_ms": lambda value: _is_number(value) and not value < 0,
    "participants": lambda value: type(value) is list and {*map(type, value)} <= {str},
    "level_change": lambda value: value in ["drop", "rise", "flat"],
    "pitch_hz": lambda value: _is_number(value) and not value < 0,
    "intensity_db": _is_number,
    "movement": _is_one_word,
}
# For each measured form, the keys that it must have and those that it may.
KEYS: dict[str, tuple[set[str], set[str]]] = {
    "speech": ({"transcript"}, {"duration_ms"}),
    "pause": (set(), {"duration_ms"}),
    "overlap": (set(), {"duration_ms", "participants"}),
    "prosody": (set(), {"level_change", "pitch_hz", "intensity_db"}),
    "gesture": ({"movement"}, {"duration_ms"}),
}


def fits(form: str, content: Any) -> bool:
    if form == "text" or isinstance(content, str):
        return form == "text" and isinstance(content, str)
    if form == "structured":
        return True
    needed, optional = KEYS[form]
    has_right_keys = content != {} and needed <= set(content) <= needed | optional
    return has_right_keys and all(VALUES[key](value) for key, value in content.items())


def interprets(value: Any) -> bool:
    """Whether some JSON has a key such as `mood`, at any depth, which no measurement may have."""
    if isinstance(value, dict):
        singulars = {key.lower().removesuffix("s") for key in value}
        return not singulars.isdisjoint(READINGS) or interprets(list(value.values()))
    return isinstance(value, list) and any(map(interprets, value))
