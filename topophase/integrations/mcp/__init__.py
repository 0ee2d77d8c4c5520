"""One scope as MCP tools. No tool takes a scope, and none reads past the read policy.

`tools.py` has the tools, with all that a model is told about them. `serving.py` lists them for a
client and checks the names in a call, and `replies.py` words their results and errors.
"""

from ...models.errors import needing_extra

with needing_extra("mcp", "The MCP server"):
    import mcp.server.mcpserver  # noqa: F401

from .serving import server

__all__ = ["server"]
