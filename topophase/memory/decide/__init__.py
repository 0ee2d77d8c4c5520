"""The pure middle of a write: rows and an operation in, a draft or a refusal out.

Each operation has one rule, a function that takes a `Draft` and the operation; `calls.py` says
which. A rule reads rows through the draft, asks the guards with `draft.require` and `draft.take`,
and puts new rows into the draft. Nothing is stored until `commit.py` has checked all of it.

`records.py`, `succession.py`, `phases.py` and `tiers.py` have the rules. `pinning.py` turns refs
into links to exact versions, and `propagation.py` carries a change along those links. After
every rule, `settling.py` works out what is now overtaken, and how far a loss of consent goes.
Nothing here does I/O or reads a clock.
"""
