"""Sudden crystallization, and the baselines for a late cue."""

from topophase.engine.formation.baselines import recent_window, word_overlap
from topophase.engine.formation.crystallizer import Crystallizer, Decision
from topophase.engine.formation.fitting import Series, Timing, cross_validate, fit, score, timing
from topophase.engine.formation.samples import Sample, Thresholds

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
