"""The formats that are read with no options. The first that knows a value reads it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...files.json_rows import Item
from ..report import Imported
from . import chatgpt, claude, langchain, mcp, mem0, responses
from .found import Found


class Format(NamedTuple):
    """One shape of JSON object.

    Attributes:
        name: What the user is told that we read.
        knows: Whether an object has this shape. It may be asked of any object, and never raises.
        read: Its rows. What has none is counted in the report.
        has_content: It has a key such as `content` or `text`. Otherwise an object that has one
            is someone's own row, whatever else it has.
    """

    name: str
    knows: Callable[[Item], bool]
    read: Callable[[Item, Imported], Iterator[Found]]
    has_content: bool = False


_RESPONSES, _LANGCHAIN = "OpenAI Responses items", "LangChain messages"
_MEM0, _MCP = "mem0's results", "the MCP memory server's file"
FORMATS = (
    Format("ChatGPT's conversations.json", chatgpt.is_conversation, chatgpt.read),
    Format("Claude's conversations.json", claude.is_conversation, claude.read),
    Format(_RESPONSES, responses.is_message, responses.read_message, has_content=True),
    Format(_RESPONSES, responses.is_response, responses.read_response, has_content=True),
    Format(_RESPONSES, responses.is_page, responses.read_page),
    Format(_RESPONSES, responses.is_step, responses.read_step),
    Format(_LANGCHAIN, langchain.is_wrapped, langchain.read_wrapped),
    Format(_LANGCHAIN, langchain.is_flat, langchain.read_flat, has_content=True),
    Format(_MEM0, mem0.is_memory, mem0.read_memory),
    Format(_MEM0, mem0.is_relation, mem0.read_relation),
    Format(_MCP, mcp.is_entity, mcp.read_entity),
    Format(_MCP, mcp.is_relation, mcp.read_relation),
)
# Objects of these formats may be listed under these keys, and such a list is streamed.
LISTS = ("results", "memories", "entities", "relations", "conversations")
# A conversation is read whole, since its tree is in no order. It may be larger than a row.
LARGE = ("mapping", "chat_messages")

WHAT_IS_READ = "`topophase import` reads CSV, JSON rows and chat logs, tapes, exports, " + (
    ", ".join(dict.fromkeys(each.name for each in FORMATS)).replace(f", {_MCP}", f" and {_MCP}")
)
