"""What the reads and writes of one `Memory` share: a store, a scope in it, a clock and caches."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, tzinfo

from attrs import field, frozen

from ..concurrency.blocks import block
from ..models.instants import instant
from ..models.rows import Row
from ..storage.protocol import ScopeTransaction, Store
from .clock import Clock, scope_time
from .decide.draft import Draft
from .reading.cache import HotCache
from .reading.reader import Reader
from .vectors.arithmetic import decoded
from .vectors.embedding import Embedding


@frozen(kw_only=True, eq=False)
class Engine:
    """The scopes of one open store have engines that differ only in `scope`."""

    store: Store
    scope: str
    clock: Clock
    zone: tzinfo | None
    embedding: Embedding | None
    cache: HotCache = field(factory=HotCache)
    # Told of each draft before it is checked. The fuzzer counts the edges that were taken.
    on_draft: Callable[[Draft], object] | None = None

    def now(self, transaction: ScopeTransaction) -> int:
        """The present in this scope, which does not run backwards with a clock that is behind."""
        return scope_time(self.clock, transaction.last_audited())

    @block
    def reading(
        self, as_of: datetime | str | None = None, with_vectors: bool = False
    ) -> Iterator[tuple[Reader, ScopeTransaction]]:
        """A consistent view of the scope, with windows judged now or at `as_of`."""
        then = None if as_of is None else instant("as_of", as_of, self.zone)
        embedding = self.embedding if with_vectors else None
        space = embedding.space(self.scope) if embedding else None

        def vector_of(id: str) -> list[float] | None:
            vector = transaction.vector(id, space) if space else None
            return list(decoded(vector)) if vector else None

        with self.store.reading(self.scope) as transaction:
            now = self.now(transaction) if then is None else then
            yield Reader(transaction, now, vector_of if embedding else None), transaction

    @block
    def writing(self) -> Iterator[ScopeTransaction]:
        """One write, whole or not at all. What it queued for embedding is embedded after it."""
        with self.store.writing(self.scope) as transaction:
            yield transaction
        self.embed_queued()

    def queue_for_embedding(self, rows: Iterable[Row] | None) -> None:
        """These rows, or with `None` any in the scope, may need a vector."""
        if self.embedding:
            self.embedding.note(self.scope, rows)

    def embed_queued(self) -> None:
        """Inside a batch this does nothing, since the batch may yet be undone."""
        if self.embedding:
            self.embedding.catch_up()

    def drop_caches(self) -> None:
        """So that no text that was erased from the store stays in this process."""
        self.cache.clear()
        if self.embedding:
            self.embedding.cache.clear()
