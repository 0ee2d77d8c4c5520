"""An embedder with no model, for tapes: two texts are alike exactly if they share a word."""

import os

from ...memory.text.words import words
from ...memory.vectors.embedding import PROBE

SIZE = 256


class Vocabulary:
    """Words past the first few are ignored, since sharing a place would make them alike."""

    def __init__(self) -> None:
        self.name = f"vocabulary {os.urandom(8).hex()}"  # Another one gives other places.
        self._places: dict[str, int] = {}

    def __call__(self, texts: list[str]) -> list[list[float]]:
        vectors = [[0.0] * SIZE for _ in texts]
        for text, vector in zip(texts, vectors, strict=True):
            for word in words(text) if text != PROBE else ():
                if (place := self._places.setdefault(word, len(self._places))) < SIZE:
                    vector[place] = 1
        return vectors
