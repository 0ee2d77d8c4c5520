"""Keeps what a process shares in order, whatever threads, interrupts and forks do.

Python can raise `KeyboardInterrupt`, or whatever else a signal handler raises, between almost any
two instructions: just after a lock is taken, say, or before `__exit__` has run its first line. And
a fork copies each lock as it stands, without the thread that would have released it. So code that
takes a lock or opens a transaction uses these modules, and not `contextlib` or `threading.Lock`.

- `blocks.py`: a `with` block that ends even if its `__exit__` is interrupted. Read it first.
- `locks.py`: a lock that neither an interrupt nor a fork can leave held.
- `forks.py`: makes a fork wait for calls into C libraries, and lets the child clear up.
- `per_process.py`: a pool of threads, or the like, that a forked child makes anew.
- `callers.py`: which thread and task is running.
"""
