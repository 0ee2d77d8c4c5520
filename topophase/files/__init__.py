"""Reads files as people really save them, in bounded memory. It knows nothing of a store.

A `source.Source` turns a file's bytes into text. `csv_rows.rows` or `json_rows.items` then yields
that text a row at a time, each with its place, `name:line`, for errors to name. `json_rows` decides
which values are rows, and leaves the parsing to `json_stream`, which drives ijson.

`headings` and `dates` read what is inside a row: the names of its columns, and its times.
"""
