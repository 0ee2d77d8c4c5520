"""Guarded machines: `System` for your own, and the five of the memory core."""

from .guard import DeclarationError
from .outcomes import Option, Refusal
from .system import System

__all__ = ["DeclarationError", "Option", "Refusal", "System"]
