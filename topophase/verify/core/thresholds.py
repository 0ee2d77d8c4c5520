"""The engine's thresholds and cache sizes, and a way to change them for a while.

At their real values, a short run would never fill a cache, flush the word index or turn a page.
So the fuzzer sets them low, differently for each run. That is done from outside, so that the code
under test is the code that ships. It affects the whole process.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock

from ...models import arguments as check
from ...models.errors import InvalidInput, unknown


class Threshold(NamedTuple):
    owner: str  # A module or a class.
    constant: str
    tried: tuple[int, ...]  # What the fuzzer chooses from, when it does not leave the real value.


_INDEX = "storage.word_index"
THRESHOLDS = {
    # No result may depend on these.
    "recent_documents": Threshold(_INDEX, "_MOST_WAITING", (1, 1, 3, 4, 8)),
    "buffered_documents": Threshold(_INDEX, "_MOST_AT_ONCE", (1, 2)),
    "buffered_characters": Threshold(_INDEX, "_LONGEST_AT_ONCE", (1, 30, 600)),
    "number_step": Threshold("storage.transaction", "NUMBER_STEP", (3, 700, 2048, 5000)),
    "inserts_held": Threshold("storage.statements", "_MOST_HELD", (1, 2)),
    "places_listed": Threshold("storage.counts", "_LONGEST_LIST", (1, 2, 4)),
    "postings_scored": Threshold("memory.reading.bm25", "_MOST_SCORED", (1, 1, 10)),
    "steps_allowed": Threshold("memory.reading.bm25", "_FEWEST_STEPS", (1, 5, 12)),
    "filter_misses": Threshold("memory.reading.matches", "_MOST_MISSES", (1, 1, 2)),
    "few_looked_up": Threshold("memory.lookups", "_FEW", (1, 2)),
    "chunk_records": Threshold("memory.chunks", "_MOST_RECORDS", (1, 2, 3)),
    "page_records": Threshold("memory.reading.listing", "PAGE", (1, 1, 3)),
    "page_rows": Threshold("storage.transaction.SqlTransaction", "PAGE_ROWS", (1, 3)),
    "hot_cache_bytes": Threshold("memory.reading.cache", "MAX_BYTES", (1, 2000)),
    "vector_cache_bytes": Threshold("memory.vectors.nearest", "MAX_BYTES", (1, 4000)),
    "vector_block": Threshold("memory.vectors.nearest", "_BLOCK", (1, 2, 4)),
    "vectors_read": Threshold("memory.vectors.embedding", "_MOST_READ", (1,)),
    "embedded_at_once": Threshold("memory.vectors.embedding", "_CHUNK", (1, 2)),
    "embeddings_due": Threshold("memory.vectors.embedding", "_MOST_DUE", (1, 2)),
    "ledgers_followed": Threshold("tracking.following", "_MOST_FOLLOWED", (1,)),
    "ledger_page": Threshold("tracking.following", "_PAGE", (1, 2, 3)),
    "updates_between_marks": Threshold("tracking.table", "_FEWEST_BETWEEN_MARKS", (1,)),
    "ids_in_a_note": Threshold("transfer.chats", "_IDS_IN_A_NOTE", (2, 3)),
    # Results do depend on these, so the reference model is told.
    "page_bytes": Threshold("storage.transaction.SqlTransaction", "PAGE_BYTES", (1,)),
    "doubts_shown": Threshold("memory.reading.entries", "_MOST_AGAINST", (1, 2)),
    "matches_weighed": Threshold("memory.reading.search", "_FEWEST_MATCHES", (1, 2, 4)),
    "nearest_vectors": Threshold("memory.reading.own_scores", "_NEAREST", (1, 2, 4)),
    "holders_of_rare_word": Threshold("memory.reading.remaining", "_FEW", (1, 2)),
    "holders_looked_up": Threshold("memory.reading.remaining", "MOST_HOLDERS", (2, 3)),
    "read_outside_index": Threshold("memory.reading.remaining", "MOST_READ", (1, 3)),
    "summary_length": Threshold("memory.reading.views", "SUMMARY_LENGTH", (9, 10, 19)),
}
_NO_LONGER_USED = {"recent_characters", "terms_for_rebuild"}  # Older tapes may name them.


@contextmanager
def changed(values: object) -> Iterator[None]:
    """Give these thresholds, by name, these values."""
    if not isinstance(values, Mapping):
        raise check.wrong_type("thresholds", "an object of names and numbers", values)
    with ExitStack() as stack:
        for name, value in values.items():
            if name in _NO_LONGER_USED:
                continue
            if name not in THRESHOLDS:
                raise unknown("threshold", name, THRESHOLDS)
            if check.count(name, value) < 1:
                raise InvalidInput(f"{name} must be 1 or more")
            owner, constant, _ = THRESHOLDS[name]
            stack.enter_context(mock.patch(f"topophase.{owner}.{constant}", value))
        yield
