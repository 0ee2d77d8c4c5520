"""Adapters for fuzzing other stores: on local files, with no telemetry and no language model.

`topophase fuzz --store` drives a store through the small `Adapter` protocol in
`verify/stores/adapter.py`: add, update, delete, get and search, each for one user. Each module here
maps those calls onto one product's own API, with as many of the optional ones, such as `history`
and `reopen`, as it supports. An adapter is made anew for each run, with an empty folder. Where a
store needs vectors it gets `hashed_words`, which needs no model.

Read `own.py` first: it is TopoPhase's own adapter, and has every method. `langgraph.py` fits any
LangGraph store, and `chroma.py` and `mem0.py` need the `peers` extra.
"""
