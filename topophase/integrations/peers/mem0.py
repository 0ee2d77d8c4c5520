"""The adapter for mem0, on local Qdrant files. Import it before anything else imports mem0."""

import logging
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

from ...models.errors import needing_extra
from ...verify.stores.adapter import DIMENSIONS, hashed_words

os.environ["MEM0_TELEMETRY"] = "False"
logging.getLogger("mem0").setLevel(logging.ERROR)  # It lists its own extras at every opening.
with needing_extra("peers", "The mem0 adapter"):
    import mem0
    from mem0.utils.factory import EmbedderFactory, LlmFactory

_EMBEDDER = SimpleNamespace(embed=lambda text, *_, **__: hashed_words([text])[0])


class Mem0Adapter:
    """An `Adapter` for mem0 in this folder. Texts are stored as given, with no inference."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open()

    def _open(self) -> None:
        qdrant = {"path": str(self._folder / "qdrant"), "embedding_model_dims": DIMENSIONS}
        config = {
            "vector_store": {"provider": "qdrant", "config": qdrant | {"on_disk": True}},
            "history_db_path": str(self._folder / "history.db"),
        }
        # By default mem0 would make clients of a hosted embedder and language model.
        with (
            mock.patch.object(EmbedderFactory, "create", return_value=_EMBEDDER),
            mock.patch.object(LlmFactory, "create", return_value=None),
        ):
            self._memory = mem0.Memory.from_config(config)

    def add(self, user: str, text: str) -> Any:
        return self._memory.add(text, user_id=user, infer=False)["results"][0]["id"]

    def update(self, user: str, id: str, text: str) -> None:
        self._memory.update(id, text)

    def delete(self, user: str, id: str) -> None:
        self._memory.delete(id)

    def get(self, user: str, id: str) -> Any:
        return (self._memory.get(id) or {}).get("memory")

    def search(self, user: str, query: str) -> list[str]:
        found = self._memory.search(query, filters={"user_id": user})
        return [each["memory"] for each in found["results"]]

    def history(self, user: str, id: str) -> list[str]:
        entries = self._memory.history(id)
        return [entry[key] for entry in entries for key in ("old_memory", "new_memory")]

    def erase_user(self, user: str) -> None:
        self._memory.delete_all(user_id=user)

    def reopen(self) -> None:
        self.close()
        self._open()

    def files(self) -> list[Path]:
        return [self._folder]

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()
