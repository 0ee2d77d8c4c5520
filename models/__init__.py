"""The values that everything else is written in. All are frozen, and nothing here does I/O.

A record has two shapes. Inside, every version of every record is a `Row` (`rows.py`), with all its
text in one value and its links to other rows beside that. Callers get the classes of `records.py`,
whose text is filled in only where the read policy allows. A write is a value too, from
`operations.py`. `states.py` has the enums, and `exports.py` the export format.

`arguments.py` and `instants.py` check single values from a caller. They and `errors.py` are also
used by the framework for users' systems.
"""
