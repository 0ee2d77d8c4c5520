"""Tapes: JSON Lines of steps, each with what it should do.

A tape is a test, a counterexample that can be replayed, or bulk input. There are two kinds, for
the memory and for a user's system. They share `runner.py`, which reads a tape and plays it up to
its first failing line, and `matching.py`, which compares a result with what a line expects.
Neither of those knows the memory, and this file imports nothing, so a system's tape loads none.

`lines.py` is the format of a memory's tape, and `playback.py` carries its lines out. An import
needs no more than that. To judge a line is a check, so that is in `verify/`.
"""
