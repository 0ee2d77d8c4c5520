"""Makes up what an observation holds besides plain text: measured forms, JSON and material."""

from typing import Any

from ...findings import Json
from .draws import Draws

# For each key of a measured form, values that suit it and values that do not.
_AMOUNTS: tuple[list[Any], list[Any]] = ([0, 400, 2.5], [-1, -0.5, True, "400"])
_VALUES: dict[str, tuple[list[Any], list[Any]]] = {
    "transcript": (["the plan", ""], [3, ["plan"]]),
    "duration_ms": _AMOUNTS,
    "participants": ([["a7", "b7", "c7"], []], ["a7", ["a7", "b7", 3], [3]]),
    "level_change": (["drop", "rise"], ["a7", 3]),
    "pitch_hz": _AMOUNTS,
    "intensity_db": ([-3, 0, 2.5], [True, "3"]),
    "movement": (["a7", "a7-b7", "7" * 32], ["a7 b7", "", "7" * 33, 3]),
}
_KEYS = {
    "speech": ["transcript", "duration_ms"],
    "pause": ["duration_ms"],
    "overlap": ["duration_ms", "participants"],
    "prosody": ["level_change", "pitch_hz", "intensity_db"],
    "gesture": ["movement", "duration_ms"],
}
_READINGS = ("emotion", "mood", "feeling", "sentiment", "intent", "intention")
FORMS = (*_KEYS, "structured", "text")


class Contents(Draws):
    def _in_form(self, form: str) -> Any:
        """Content that mostly fits this form."""
        if self._chance(0.05):
            form = self._random.choice(FORMS)
        if form == "text":
            return self._text("content")
        if form == "structured":
            return self._structured()
        keys = [key for key in _KEYS[form] if self._chance(0.85)]
        content = {key: self._random.choice(_VALUES[key][self._chance(0.2)]) for key in keys}
        return content | self._optional(loudness=(0.05, lambda: 3))

    def _structured(self) -> Json:
        content: Json = {"said": [self._text("content")]}
        if self._chance(0.3):
            content["said"] += [self._marker("second"), self._marker("third"), True, None]
        if self._chance(0.5):
            content[self._key()] = None
        return content | self._optional(
            other=(0.6, lambda: self._marker("other")), reading=(0.25, self._reading)
        )

    def _reading(self) -> Any:
        """Some JSON with an interpretive key, or one that is nearly so, at some depth."""
        key = self._random.choice(_READINGS) + self._random.choice(["", "", "s", "s", "y"])
        inner = {"first": 1, "second": 2, self._random.choice([key, key.title()]): 2}
        return self._random.choice([inner, [1, 2, inner], {"inner": inner}])

    def _metadata(self) -> Json:
        return {"mood": self._marker("metadata"), self._key(): 1} | self._optional(
            size=(0.8, lambda: self._random.choice([1, 1.0, True, 2, "1"])),
            tags=(0.5, lambda: self._random.sample(["a7", "b7", "c7", 1, True], 3)),
            inner=(0.3, lambda: {"size": self._random.choice([1, 2])}),
        )

    def _material(self) -> Json:
        return {"locator": self._marker("locator"), "media_type": "a7/b7", "sha256": "7" * 64}

    def _key(self) -> str:
        """A key for a JSON object. Search and `mentions` read it, while `remaining` must not."""
        earlier = self._markers_of("content")
        return (
            self._random.choice(earlier) if earlier and self._chance(0.1) else self._marker("field")
        )
