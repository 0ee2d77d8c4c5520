"""Sudden crystallization, and the baselines for a late cue.

An insight counts as sudden when, from one `Sample` to the next, the support for it rises and the
prediction error falls, on enough evidence. The application measures those; this package only
judges them. Read `samples.py` first: it has that rule and its `Thresholds`, and needs no store.
`Crystallizer` applies the rule to samples as they come, and crystallizes a candidate the first time
that it is met. `fitting.py` scores thresholds on labelled series, and searches for the best ones.

`baselines.py` stands apart. A late cue is an observation that makes sense of much earlier ones,
which `Memory.gather` finds through relations. The baselines choose by time or by shared words.
"""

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
