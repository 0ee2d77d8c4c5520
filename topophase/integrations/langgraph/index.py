"""LangGraph's `index` setting: which fields to index, and what embeds them."""

from collections.abc import Mapping
from typing import Any

from attrs import evolve
from langgraph.store import base

from ...memory.memory import Memory, engine_of, with_engine
from ...memory.vectors.awaiting import can_await
from ...memory.vectors.embedding import Embedding
from ...models import arguments as check


def fields_of(index: Mapping[str, Any]) -> list[str]:
    """`SqliteStore` calls them `text_fields`, and also takes one by itself."""
    fields = index.get("fields") or index.get("text_fields") or ["$"]
    return [fields] if isinstance(fields, str) else list(fields)


def embeddings_of(index: Mapping[str, Any]) -> base.Embeddings | None:
    embed = index.get("embed")
    if embed is None:
        return None
    if not (isinstance(embed, base.Embeddings | str) or callable(embed)):
        expected = "a LangChain Embeddings, a function or a provider's name"
        raise check.wrong_type("the index's embed", expected, embed)
    return base.ensure_embeddings(embed)


def embedding_with(memory: Memory, embed: Any, embeddings: base.Embeddings) -> Memory:
    """The same scope, with the index's embedder. The caller's own memory is left as it is."""

    def documents(texts: list[str]) -> Any:
        if can_await():
            return embeddings.aembed_documents(texts)
        return embeddings.embed_documents(texts)

    def query(text: str) -> Any:
        return embeddings.aembed_query(text) if can_await() else embeddings.embed_query(text)

    engine = engine_of(memory)
    if isinstance(embed, base.Embeddings | str):
        embedding = Embedding(documents, engine.store, embed_query=query)
    else:
        # As it is, so that it keeps its `name` and the vectors that it made for a `Memory`.
        embedding = Embedding(embed, engine.store)
    return with_engine(memory, evolve(engine, embedding=embedding))
