"""The adapter for TopoPhase itself."""

from pathlib import Path

from ...memory.memory import Memory
from ...models.errors import NotFound
from ...verify.stores.adapter import hashed_words


class TopoPhaseAdapter:
    """An `Adapter` for a `Memory` in one file, with a scope for each user."""

    embedder = staticmethod(hashed_words)

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._memory = Memory(folder / "memory.db", embedder=self.embedder)

    def add(self, user: str, text: str) -> str:
        return self._memory.scope(user).observe(text, speaker=user).id

    def update(self, user: str, id: str, text: str) -> None:
        self._memory.scope(user).correct(id, text)

    def delete(self, user: str, id: str) -> None:
        self._memory.scope(user).forget(id)

    def get(self, user: str, id: str) -> str | None:
        try:
            return str(self._memory.scope(user).get(id).text)
        except NotFound:
            return None

    def search(self, user: str, query: str) -> list[str]:
        return [str(hit.text) for hit in self._memory.scope(user).search(query)]

    def history(self, user: str, id: str) -> list[str]:
        try:
            return [str(each.text) for each in self._memory.scope(user).history(id)]
        except NotFound:
            return []

    def erase_user(self, user: str) -> None:
        self._memory.scope(user).forget_scope()

    def reopen(self) -> None:
        self.close()
        self._memory = Memory(self._folder / "memory.db", embedder=self.embedder)

    def files(self) -> list[Path]:
        return [self._folder]

    def close(self) -> None:
        self._memory.close()
