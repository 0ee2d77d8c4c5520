"""Checking a user's own `System`. Nothing here loads the memory.

`loading.py` finds the system, and `samples.py` chooses values for its types. `walk.py` takes one
record through it, checks each step, and tells the story when one fails. `exploring.py` visits every
state within the listed values, quickly by way of `packed/`, and `search.py` judges each rule on
them. `fuzzing.py` takes random walks, which go beyond those values, and `proving.py` asks the
solver in `proofs/` about all values.

`check.py` runs these for a verdict on each invariant, and adds the warnings of `smells.py` and
`omissions.py`. `chance.py` keeps a step that draws lots from passing for exhausted, and `nearby.py`
searches again with the values around each constant. A counterexample is a tape, which `tapes.py`
plays.
"""
