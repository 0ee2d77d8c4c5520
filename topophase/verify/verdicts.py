"""How well something is established."""

from enum import StrEnum


class Verdict(StrEnum):
    """Weakest first."""

    VIOLATED = "violated"  # There is a counterexample.
    UNKNOWN = "unknown"  # A search or a proof stopped short.
    SAMPLED = "sampled"  # It held on random steps.
    EXHAUSTED = "exhausted"  # It holds in every state within the bounds.
    PROVED = "proved"  # It holds for all inputs of the functions that decide it.

    def reaches(self, required: "Verdict") -> bool:
        order = list(Verdict)
        return order.index(self) >= order.index(required)
