"""Sudden crystallization, and the baselines for a late cue."""

from .baselines import recent_window, word_overlap
from .crystallizer import Crystallizer, Decision
from .fitting import Series, Timing, cross_validate, fit, score, timing
from .samples import Sample, Thresholds

__all__ = [
    "Crystallizer",
    "Decision",
    "Sample",
    "Series",
    "Thresholds",
    "Timing",
    "cross_validate",
    "fit",
    "recent_window",
    "score",
    "timing",
    "word_overlap",
]
