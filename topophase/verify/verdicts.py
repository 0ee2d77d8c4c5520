"""How well something is established."""

from enum import StrEnum


class Verdict(StrEnum):
    """Weakest first."""

    VIOLATED = "violated"
    UNKNOWN = "unknown"
    SAMPLED = "sampled"
    EXHAUSTED = "exhausted"
    PROVED = "proved"

    def reaches(self, required: "Verdict") -> bool:
        order = list(Verdict)
        return order.index(self) >= order.index(required)
