"""Checking a user's own `System`. Nothing here loads the memory.

`loading.py` finds the system. `walk.py` takes one record through it, checks each step, and tells
the story when one fails. `search.py` visits every state within the listed values, and `fuzzing.py`
takes random walks, which go beyond them. `check.py` runs both for a verdict on each invariant, and
adds the warnings of `smells.py` and `omissions.py`. `chance.py` keeps a step that draws lots from
passing for exhausted, and `nearby.py` searches again with the values around each constant. A
counterexample is a tape, which `tapes.py` plays.
"""
