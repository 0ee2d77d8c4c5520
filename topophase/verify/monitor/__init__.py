"""Checks a log of what really happened against a system. Nothing here loads the memory or a fuzzer.

A log has a row for each event, and the rows of many entities are interleaved. `reading.py` streams
the rows of a CSV or JSON Lines file. `columns.py` says which cells are a row's id, event, starting
fields and inputs, by the loose spelling of `names.py`, and `cells.py` gives each its declared type.
`checking.py` keeps one record for each entity, and takes it through `machine.py`, the only module
that knows what a `System` is. What it finds is gathered in `report.py`.

Only the entities' present records stay in memory. Their earlier steps (`history.py`) and the list
of violations grow with the log, so they go to temporary files.
"""
