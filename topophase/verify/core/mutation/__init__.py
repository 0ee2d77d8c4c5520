"""Breaks the engine from outside, to test the checkers and to see what each mechanism is for."""
