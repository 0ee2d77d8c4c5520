"""Stores and finds rows. It decides nothing.

The engine sees a back end through the two protocols in `protocol.py`, which is the file to read
first. A `Store` is a whole database. Its `reading(scope)` and `writing(scope)` each give a
`ScopeTransaction`: one scope's rows, word index, vectors and audit, for the length of one
operation. A write commits whole or not at all. A `batch` groups writes into one transaction, in
which each is a savepoint. It belongs to the thread or asyncio task that opened it.

`opening.py` picks the back end, `sqlite/` or `postgres/`, from what the caller names. They share
the rules of transactions in `batches.py`, the lending of connections in `pool.py`, the portable SQL
in `transaction.py` and `statements.py`, the word index in `word_index.py` and `counts.py`, the
layout of a row in `columns.py` and the compression of cold text in `packing.py`. `faults.py` wraps
either one so that its writes fail part of the way in. `whole_files.py` writes backups and exports.
"""
