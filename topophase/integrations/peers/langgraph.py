"""The adapter for any LangGraph `BaseStore`."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from ...memory.memory import Memory
from ...models.errors import InvalidInput, needing_extra
from ...verify.stores.adapter import DIMENSIONS, hashed_words
from ..langgraph import TopoPhaseStore

__all__ = ["BaseStoreAdapter", "DurableBaseStoreAdapter"]

_INDEX: Any = {"dims": DIMENSIONS, "embed": hashed_words, "fields": ["text"]}


class BaseStoreAdapter:
    """An `Adapter` for a LangGraph store, with a namespace for each user.

    Args:
        store: An empty `BaseStore`. A text is put as `{"text": text}`, so it must index that field.
    """

    def __init__(self, store: Any) -> None:
        self._store = store
        self._keys = count()

    def add(self, user: str, text: str) -> str:
        """Put a text under a new key, and return that key as its id.

        Args:
            user: Whose text it is. The namespace is `("memories", user)`.
            text: What to store.
        """
        key = f"key{next(self._keys)}"
        self.update(user, key, text)
        return key

    def update(self, user: str, id: str, text: str) -> None:
        """Put another text under an item's key.

        Args:
            user: Whose item it is.
            id: The key that `add` returned.
            text: The new text.
        """
        self._store.put(("memories", user), id, {"text": text})

    def delete(self, user: str, id: str) -> None:
        """Delete an item.

        Args:
            user: Whose item it is.
            id: The key that `add` returned.
        """
        self._store.delete(("memories", user), id)

    def get(self, user: str, id: str) -> Any:
        """An item's text, or `None` if the store has no such item.

        Args:
            user: Whose item it is.
            id: The key that `add` returned.
        """
        item = self._store.get(("memories", user), id)
        return item and item.value["text"]

    def search(self, user: str, query: str) -> list[str]:
        """The texts of the store's first page of hits.

        Args:
            user: Whose namespace to search.
            query: What to search for.
        """
        return [item.value["text"] for item in self._store.search(("memories", user), query=query)]


class DurableBaseStoreAdapter(BaseStoreAdapter):
    """The same for one on files. `opened(folder)` is a context manager for the store.

    Args:
        opened: Opens the store that is kept in a folder. It is called again at each `reopen`.
        folder: An empty folder for the store's files.
    """

    def __init__(self, opened: Callable[[Path], AbstractContextManager[Any]], folder: Path) -> None:
        self._opened = opened
        self._folder = folder
        self._stack = ExitStack()
        super().__init__(self._stack.enter_context(opened(folder)))

    def reopen(self) -> None:
        """Close the store, and open it again from its files."""
        self.close()
        self._store = self._stack.enter_context(self._opened(self._folder))

    def files(self) -> list[Path]:
        """Where to look for text that should have been erased: the store's folder."""
        return [self._folder]

    def close(self) -> None:
        """Close the store, by leaving its context manager."""
        self._stack.close()


def in_memory(folder: Path) -> BaseStoreAdapter:
    """The adapter for LangGraph's `InMemoryStore`, which has no use for the folder."""
    from langgraph.store.memory import InMemoryStore

    return BaseStoreAdapter(InMemoryStore(index=_INDEX))


def on_sqlite(folder: Path) -> BaseStoreAdapter:
    """The adapter for LangGraph's `SqliteStore`."""
    with needing_extra("peers", "LangGraph's SqliteStore"):
        from langgraph.store.sqlite import SqliteStore

    if not hasattr(sqlite3.Connection, "enable_load_extension"):
        raise InvalidInput("its vector index needs a Python whose sqlite3 loads extensions")

    def opened(folder: Path) -> Any:
        return SqliteStore.from_conn_string(str(folder / "store.db"), index=_INDEX)

    return DurableBaseStoreAdapter(opened, folder)


def on_topophase(folder: Path) -> BaseStoreAdapter:
    """The adapter for `TopoPhaseStore`."""

    @contextmanager
    def opened(folder: Path) -> Iterator[TopoPhaseStore]:
        with Memory(folder / "memory.db", embedder=hashed_words) as memory:
            yield TopoPhaseStore(memory)

    return DurableBaseStoreAdapter(opened, folder)
