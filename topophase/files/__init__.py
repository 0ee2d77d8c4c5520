"""Reads files as people really save them, in bounded memory. It knows nothing of a store.

A `source.Source` turns a file's bytes into text. `csv_rows.rows` or `json_rows.items` then yields
that text a row at a time, each with its place, `name:line`, for errors to name. `json_rows` decides
which values are rows, and leaves the parsing to `json_stream`, which drives ijson.

Much that is valid CSV is not what its writer meant. `csv_header` tells the header from titles and
data, `csv_quotes` notices rows that stray quotes have joined, and `csv_shifts` notices cells that
an unquoted comma has moved. None of them repairs a file. They refuse it, or warn of a doubt.

`headings` and `dates` read what is inside a row: the names of its columns, and its times.
`foreign` names a file that is neither a table nor JSON.
"""
