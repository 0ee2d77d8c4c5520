"""How well something is established."""

from enum import StrEnum
from importlib.util import find_spec

MISSING_EXTRA = "Proofs need CrossHair: pip install 'topophase[prove]'"
# For the lists of what the core's proofs do not show, by their keys in the JSON.
LIMIT_HEADINGS = {
    "trusted": "The proofs take on trust that",
    "outside": "They leave out",
    "bounded": "What these mean was confirmed on small cases only",
}


def can_prove() -> bool:
    return find_spec("crosshair") is not None


class Verdict(StrEnum):
    """Weakest first."""

    VIOLATED = "violated"  # There is a counterexample.
    UNKNOWN = "unknown"  # A search or a proof stopped short.
    SAMPLED = "sampled"  # It held on random steps, or on some of a type's values.
    EXHAUSTED = "exhausted"  # It holds in every state within the bounds.
    PROVED = "proved"  # It holds for every value of what decides it.

    def reaches(self, required: "Verdict") -> bool:
        order = list(Verdict)
        return order.index(self) >= order.index(required)
