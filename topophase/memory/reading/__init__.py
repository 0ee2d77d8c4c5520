"""From rows to what a caller may see of them.

A `Reader`, in `reader.py`, is one scope at one instant. It makes the public records from rows, and
fills in their text only where the read policy allows. Every other module takes a reader, and builds
one kind of answer from it: a ranking in `search.py`, a prompt in `context.py`, a trace, the views
of a record, a snapshot, the lines of an export, or what a forget leaves in `remaining.py`. None of
them opens a transaction or writes.
"""
