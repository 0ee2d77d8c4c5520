"""Current values through chains of references, and problems to test readers of such chains.

After `a <- 37; b <- a; a <- 5`, no line says that b is 37. Searching for mentions of b cannot find
its value; only applying the updates in order can. `Ledger`, in `ledger.py`, does that for an
application, and is the place to start. It stores each update as an observation, so correcting or
forgetting one works as it does for any record. `table.py` folds the updates into current values,
and `following.py` keeps that table up to date by reading the scope's audit.

The rest measures how well a reader, such as a language model, does the same job. `programs.py`
defines a program of updates and runs it. `families.py` generates programs, `prompts.py` words them
as questions, and `interchange.py` reads and writes them as records. `problem_set.py` finds the
problem that an answer names, `scoring.py` marks answers, and `readers.py` has two readers to
compare with. `topophase track` is the command for all of these.
"""
