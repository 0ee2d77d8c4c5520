"""Compares a user's service with the `System` that says what it should do.

`loading.py` imports the two, and `implementation.py` checks that the class has what is asked of it
and calls it. `walk.py` gives each step to both, and fails at the first that they treat differently;
`comparing.py` says when two values are the same. `routes.py` chooses the steps: a tour of all that
the search found, then random walks. `campaign.py` runs those and reports what was left out. A
failure is made short in `shrinking.py`, and saved as a tape, which `tapes.py` plays.
"""
