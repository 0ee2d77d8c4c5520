"""The fast way to search a `System`: a state is one integer, and most steps are looked up.

`layout.py` gives each field some bits of that integer, and `graph.py` stores such states.
`watching.py` runs the user's code on a record full of `stand_ins.py`, to see which fields are read
and written. `memo.py` keeps the result under those fields' bits, so it serves every state that
agrees on them, and `groups.py` looks up several moves at once. `steps.py` expands a state from
those, and takes any step for real that they lack.

A result is kept only if the watched run agrees with the real one. A kind of record that cannot be
packed or watched raises `CannotPackError`, and gets the plain search.
"""
