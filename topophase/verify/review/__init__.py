"""Specs: what a system permits, as data that can be signed, compared and shown.

A spec is JSON that is generated from a system's declarations, by `system_spec` with the help of
`describing`; the memory core's comes from `verify.core.spec`. It lists each machine's transitions
and, for each guard, the cases in which it is true (`cases`) and all the code and constants that it
reaches (`fingerprint`, `full_fingerprint`). The core's also covers whole files (`source_files`).
`formats` adds the digest that a reviewer approves, and `files` reads specs back.

`comparison` compares two versions in three stages. `diff` compares their specs and runs nothing, so
an old one needs no old code. `running` then searches both in `lockstep`, and where ranges are types
it asks the solver too (`paired`). `witness` makes a change of each step on which they disagree. The
old version's code comes from a copy of a git revision (`revisions`), with modules of its own
(`imports`).

`reading` arranges a spec and its changes for people. `markdown` with `mermaid`, the HTML page in
`report` and the terminal output in `cli.spec_text` each present that.
"""
