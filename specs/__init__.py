"""Data that the memory core is held to. It ships with the package, so an install can check itself.

`core.spec.json` is the reviewed spec, which `topophase spec check` compares with the code. The rest
are tapes, which the tests play on every back end. `contracts/` has the promises (C) and the
controls (O) that `topophase ablate` also plays. `scenarios/` has stories from use, and `finds/` has
a tape for each bug that a checker or a user has found.
"""
