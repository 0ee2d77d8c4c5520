"""The adapter for Chroma: one collection, with the user in each record's metadata."""

from itertools import count
from pathlib import Path
from typing import Any

from ...models.errors import needing_extra
from ...verify.stores.adapter import hashed_words

with needing_extra("peers", "The Chroma adapter"):
    import chromadb


class ChromaAdapter:
    """An `Adapter` for a persistent Chroma client in this folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._ids = folder, count()
        self._open()

    def _open(self) -> None:
        settings = chromadb.Settings(anonymized_telemetry=False)
        self._client = chromadb.PersistentClient(str(self._folder), settings)
        self._collection = self._client.get_or_create_collection(
            "memories", embedding_function=None
        )

    def add(self, user: str, text: str) -> str:
        id = f"id{next(self._ids)}"
        self._collection.add([id], hashed_words([text]), [{"user": user}], [text])
        return id

    def update(self, user: str, id: str, text: str) -> None:
        self._collection.update([id], hashed_words([text]), documents=[text])

    def delete(self, user: str, id: str) -> None:
        self._collection.delete([id])

    def get(self, user: str, id: str) -> Any:
        documents = self._collection.get([id])["documents"]
        return documents[0] if documents else None

    def search(self, user: str, query: str) -> Any:
        return self._collection.query(hashed_words([query]), where={"user": user})["documents"][0]

    def erase_user(self, user: str) -> None:
        self._collection.delete(where={"user": user})

    def reopen(self) -> None:
        self.close()
        self._open()

    def files(self) -> list[Path]:
        return [self._folder]

    def close(self) -> None:
        self._client.close()
