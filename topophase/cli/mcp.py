"""`topophase mcp`."""

import click

from ..memory.memory import Memory
from ..models.errors import InvalidInput
from .store import db_option, scope_option


@click.command()
@db_option
@scope_option
@click.option("--timezone", metavar="ZONE", help="For times with no offset, as in Asia/Tokyo.")
@click.option("--embed", is_flag=True, help="Also search by meaning, with MiniLM.")
def mcp(db: str, scope: str, timezone: str | None, embed: bool) -> None:
    """Serve one scope to an agent, over standard input and output."""
    embedder = None
    try:
        from ..integrations.mcp import server

        if embed:
            from ..integrations.minilm import MiniLM

            embedder = MiniLM()
    except ImportError as error:
        raise InvalidInput(str(error)) from None
    with Memory(db, scope=scope, timezone=timezone, embedder=embedder) as memory:
        memory.reindex()
        server(memory).run()
