"""Other people's packages, each behind an extra. They use only the public `Memory`.

Each module stands alone, so start with the one that you need. Importing it without its extra raises
an error that names the extra. `import topophase` imports none of them.

`mcp.py` and `langgraph.py` put another interface in front of one scope: MCP tools, and a LangGraph
`BaseStore`. Each turns a call into ordinary operations on `Memory`, so the guards, the read policy
and erasure apply as they do to any caller. `minilm.py` goes the other way: it is an embedder that
a `Memory` calls. `peers/` has the adapters through which other stores are fuzzed.
"""
