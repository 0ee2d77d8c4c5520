"""The engine: `Memory`, and what it is made of.

A write travels one way:

    arguments -> operation -> decide -> check -> commit

`parsing.py` checks the arguments and makes an operation, a frozen value. A rule in `decide/` turns
the operation and the rows that it touches into a draft, or a refusal. `commit.py` has the catalogue
check the draft, and saves it. `writer.py` does those last steps inside one transaction. Deciding
and checking do no I/O, so the exhaustive search runs the very same code on rows held in RAM.

A read starts in `reads.py`, finds rows, and has `reading/` present them. `policy.py` alone says
whose text may be shown.

Start with `calls.py`, the table of every call. `memory.py` is the public class, and `engine.py`
holds what the calls share: the store, the scope, the clock and the caches. Import, export, tapes,
ledgers and the doctor are users of this package, and it knows nothing of them.
"""
