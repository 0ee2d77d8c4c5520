"""The data from which the page's script lets a reviewer walk through a machine.

The script knows no rule of any machine. `exploring` takes the steps beforehand, on the real code,
and `replays` does the like for a counterexample or a change. Both write through `tables`, whose
docstring has the format. `tapes` gives each step its line of a tape, and `caveats` says what a walk
on the page does not show.
"""
