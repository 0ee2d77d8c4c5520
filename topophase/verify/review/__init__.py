"""Specs: what a system permits, as data that can be signed, compared and shown.

A spec is JSON that is generated from a system's declarations, by `system_spec` with the help of
`describing`; the memory core's comes from `verify.core.spec`. It lists each machine's transitions
and, for each guard, the cases in which it is true (`cases`) and all the code and constants that it
reaches (`fingerprint`). The core's also covers whole files (`source_files`). `files` adds the
digest that a reviewer approves, and reads specs back.

`diff` compares two specs without running anything, so an old one needs no old code. `witness` then
runs whichever sides it can, to find a sequence of events that shows each change.

`reading` arranges a spec and its changes for people. `markdown`, the HTML page in `report` and the
terminal output in `cli.spec_text` each present that.
"""
