"""Tapes: JSON Lines of operations, with what each should do."""

from .lines import Line, parse_line
from .loading import read_tape
from .player import Outcome, Player

__all__ = ["Line", "Outcome", "Player", "parse_line", "read_tape"]
