"""Search by meaning: vectors made by the caller's embedder, and kept beside the word index.

A write only notes which records need a vector. `embedding.py` calls the embedder after the commit,
outside the write lock, and stores the vectors of those records that have not changed meanwhile. So
a slow or failing embedder leaves a backlog, and never a failed write. A vector is removed with its
record's index entry. `nearest.py` compares a query with every vector of a scope, and
`awaiting.py` hands an async embedder's coroutine to the caller's event loop.
"""
