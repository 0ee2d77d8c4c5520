"""Other people's packages, each behind an extra.

Each module stands alone, so start with the one that you need. Importing it without its extra raises
an error that names the extra. `import topophase` imports none of them.

`mcp/` and `langgraph/` put another interface in front of one scope: MCP tools, and a LangGraph
`BaseStore`. Each writes by ordinary operations on `Memory` and reads through its policy, so the
guards and erasure apply as they do to any caller. `minilm.py` goes the other way: it is an embedder
that a `Memory` calls. `peers/` has the adapters through which other stores are fuzzed.
"""
