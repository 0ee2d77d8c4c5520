"""From text to the terms that search stores and looks up.

`words.py` splits a text into words, without case or accents. `stems.py` takes off their endings,
and `spellings.py` finds the other ways to write the same thing, as 12500 is for 12,500. `terms.py`
puts these together, for a record and for a query. `records.py` says which parts of a record are
searched. Terms are stored, so a change to those of a record is a change of format.
"""
