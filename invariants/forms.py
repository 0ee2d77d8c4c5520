"""What content may look like. Problems are described without quoting the content."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..models.states import Form

INTERPRETIVE_KEYS = frozenset(
    {
        *("emotion", "emotions", "mood", "moods", "feeling", "feelings"),
        *("sentiment", "sentiments", "intent", "intents", "intention", "intentions"),
    }
)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_token(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[\w-]{1,32}", value) is not None


_Rule = tuple[str, Callable[[Any], bool]]
_AMOUNT: _Rule = ("a number, zero or more", lambda value: _is_number(value) and value >= 0)

CLOSED_FORMS: Mapping[Form, Mapping[str, _Rule]] = {
    Form.SPEECH: {
        "transcript": ("text", lambda value: isinstance(value, str)),
        "duration_ms": _AMOUNT,
    },
    Form.PAUSE: {"duration_ms": _AMOUNT},
    Form.OVERLAP: {"duration_ms": _AMOUNT, "participants": ("a list of names", _is_names)},
    Form.PROSODY: {
        "level_change": ("drop, rise or flat", lambda value: value in ("drop", "rise", "flat")),
        "pitch_hz": _AMOUNT,
        "intensity_db": ("a number", _is_number),
    },
    Form.GESTURE: {
        "movement": ("one word of up to 32 characters", _is_token),
        "duration_ms": _AMOUNT,
    },
}
_REQUIRED = {Form.SPEECH: "transcript", Form.GESTURE: "movement"}


def form_problem(form: Form | None, content: Any) -> str | None:
    """What keeps this content from being of this form, if anything."""
    if form == Form.TEXT:
        return None if isinstance(content, str) else "The form is text, so content must be too."
    if not isinstance(content, dict):
        return f"The form is {form}, so content must be a JSON object."
    if form is None or form not in CLOSED_FORMS:
        return None
    rules = CLOSED_FORMS[form]
    if not content or not content.keys() <= rules.keys():
        return (
            f"The form {form} takes {', '.join(rules)} and no other key. "
            "Store a reading of it as a separate system_inference."
        )
    if form in _REQUIRED and _REQUIRED[form] not in content:
        return f"The form {form} needs {_REQUIRED[form]}."
    for key, value in content.items():
        expected, accepts = rules[key]
        if not accepts(value):
            return f"In the form {form}, {key} must be {expected}."
    return None


def interprets(value: Any) -> bool:
    """Whether an interpretive key is anywhere inside this JSON value."""
    if isinstance(value, dict):
        return any(key.casefold() in INTERPRETIVE_KEYS or interprets(v) for key, v in value.items())
    return isinstance(value, list) and any(map(interprets, value))
