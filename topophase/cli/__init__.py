"""The `topophase` command. Each command parses its options, calls the library, and prints.

`main.py` imports only the module of the command that was asked for, so each starts quickly and
checking a user's system loads nothing of the memory. It also turns errors into exit statuses.

`check`, `fuzz`, `run` and `spec` work alike on the memory core and on a user's system. They ask
`subjects/` for the one that was named, and never ask which it is. All printing goes through
`output.py`, so that users' text cannot act as markup or as terminal codes.
"""
