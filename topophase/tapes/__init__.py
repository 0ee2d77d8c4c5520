"""Tapes: JSON Lines of operations, with what each should do."""

from .lines import Line, parse_line
from .loading import read_tape

__all__ = ["Line", "parse_line", "read_tape"]
