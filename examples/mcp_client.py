"""Starts `topophase mcp` and calls it as an agent would.

python examples/mcp_client.py
"""

import asyncio
import sys
import tempfile

from mcp import Client, StdioServerParameters


async def main(db):
    arguments = ["-m", "topophase", "mcp", "--db", db, "--scope", "ann"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        fact = {"id": "home", "content": "Lives in Lisbon", "speaker": "ann"}
        await client.call_tool("remember", fact)
        found = await client.call_tool("context", {"query": "where does Ann live?"})
        print(found.structured_content["text"])
        await client.call_tool("forget", {"id": "home"})
        refused = await client.call_tool("correct", {"id": "home", "content": "Lives in Porto"})
        print(refused.content[0].text)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(f"{folder}/memory.db"))
