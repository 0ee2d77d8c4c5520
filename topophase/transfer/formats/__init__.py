"""Readers for the files that other programs write: chat exports, API logs and other memories.

`table.py` lists each format, with how a JSON value is known to be of it and the reader for it. A
reader turns one value, such as a conversation, into the rows that a person might have written, and
counts what it leaves out. It knows nothing of a store. The rows then go the way of any others, so
ids, times, forgetting and importing again work as they always do.

`reading.py` puts a file's values to the table, one at a time, and passes on those of no format.
`found.py` has what a reader gives and the checks that all share, and `branches.py` has what the two
chat exports share. To add a format, write its reader and give it a line in the table.
"""
