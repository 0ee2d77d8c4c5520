"""In and out of a store: import, export, copy and the doctor. They are users of `Memory`.

`files.py` has `import_file` and `export_file`. An import is one batch, so it is whole or absent,
and `importing.py` sends it one of two ways. A user's rows and a tape's lines become ordinary calls
(`columns.py`, then `import_writes.py`), and so do the rows that `formats/` finds in the files of
other programs. An export holds rows that no call could make, such as tombstones, so
`import_export.py` stores those as they are, and then checks them all.

Most of the rest is about an id that the scope already has. `differences.py` says whether a row is
the one that made the record, `chats.py` whether it is another chat's message of the same number,
`tape_progress.py` whether a tape's line was applied before, and `divergence.py` whether an export
knows more than the scope. `revisions.py` deals with a text that another program has since changed.
`history.py` reads the audit for them.

Rows that did not come from a write may be anything. `shapes.py` checks what the catalogue takes
for granted, both for an export and for `doctor.py`, which examines a whole store.
"""
