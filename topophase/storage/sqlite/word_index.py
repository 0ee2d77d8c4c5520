"""Changes to the word index wait here until a commit or a search needs them.

FTS5 writes out a segment at every savepoint, and takes out each word of each document by itself.
Gathering a transaction's changes avoids both. A small transaction's new terms then wait in the
plain table `recent_words`, which a search also reads, until there are enough for a segment.
"""

from attrs import define, field

from .connection import Connection

_MOST_RECENT = 128  # Documents that wait in `recent_words`.
_LONGEST_RECENT = 4000  # Characters of terms in a transaction that counts as small.
# A buffer with more documents or characters than these is written before the commit.
_MOST_CHANGES = 20_000
_MOST_CHARACTERS = 2_000_000
# Securely removing a term costs about as much as indexing this many.
_REMOVAL_COST = 20
_FEWEST_FOR_REBUILD = 20_000


@define
class _Level:
    """One savepoint's changes: each document's terms, or `None` to remove it."""

    terms: dict[int, str | None] = field(factory=dict)
    characters: int = 0
    removed: int = 0  # How many terms the removed documents had.
    # The outer levels' changes were written during this one. They are kept all the same, since
    # undoing this savepoint would undo that writing too.
    wrote_outer: bool = False

    def absorb(self, inner: "_Level") -> None:
        self.terms.update(inner.terms)
        self.characters += inner.characters
        self.removed += inner.removed


class WordIndex:
    """One transaction's buffer: a stack with a level of changes for each open savepoint."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._levels = [_Level()]
        self._must_rebuild = False

    def add(self, document: int, terms: str) -> None:
        """Index a document under these terms, which are joined by spaces."""
        self._levels[-1].terms[document] = terms
        # One more, so that an entry with no terms also counts as an addition.
        self._levels[-1].characters += len(terms) + 1
        self.write_if_large()

    def remove(self, document: int, length: int) -> None:
        """Take out a document that has `length` terms."""
        self._levels[-1].terms[document] = None
        self._levels[-1].removed += length
        self.write_if_large()

    def open_level(self, depth: int) -> None:
        """A savepoint is beginning. The first inside the transaction has a depth of 1."""
        self.keep_level(depth)  # An interrupt may have left one.
        self.write_if_large()
        self._levels.append(_Level())

    def undo_level(self, depth: int) -> None:
        """The savepoint is rolled back, so its changes are dropped."""
        del self._levels[depth:]

    def keep_level(self, depth: int) -> None:
        """The savepoint has ended, so any changes of its own pass to the level around it."""
        while len(self._levels) > depth:
            inner = self._levels[-1]
            if inner.wrote_outer:
                del self._levels[-2]
            else:
                self._levels[-2].absorb(inner)
                del self._levels[-1]

    def write(self) -> None:
        """Write every buffered change to the database."""
        due = _Level()
        for level in self._levels:
            if level.wrote_outer:
                due = _Level()
            due.absorb(level)
        if due.terms:
            self._store(due)
        self.discard()

    def write_additions(self) -> None:
        """For a lookup that can do without the removals, which are quicker made all at once."""
        for level in reversed(self._levels):
            if level.characters:
                self.write()
            if level.characters or level.wrote_outer:
                return

    def discard(self) -> None:
        """Treat every buffered change as written."""
        self._levels[-1] = _Level(wrote_outer=True)

    def write_if_large(self) -> None:
        """Keeps a large transaction's buffer within bounded memory."""
        level = self._levels[-1]
        if len(level.terms) > _MOST_CHANGES or level.characters > _MOST_CHARACTERS:
            self.write()

    def _store(self, due: _Level) -> None:
        """Put new terms in `recent_words` while they are few, and else move them all to FTS5.

        A search inside a batch gets here with no savepoint to undo an interrupt. So nothing is
        dropped before it is stored elsewhere, and all of it can be repeated.
        """
        run, run_each = self._connection.run, self._connection.run_each
        gone = sorted((document,) for document, terms in due.terms.items() if terms is None)
        new = {document: terms for document, terms in due.terms.items() if terms is not None}
        # A removal never waits: it may be an erasure.
        if gone:
            run_each("DELETE FROM recent_words WHERE document = ?", gone)
        is_small = len(new) < _MOST_RECENT and due.characters < _LONGEST_RECENT
        if is_small and self._connection.get("SELECT count(*) FROM recent_words") < _MOST_RECENT:
            run_each("INSERT OR REPLACE INTO recent_words VALUES (?, ?)", new.items())
            for_fts = {}
        else:
            for_fts = dict(run("SELECT document, terms FROM recent_words")) | new
        self._must_rebuild = self._must_rebuild or self._is_cheaper_to_rebuild(due.removed)
        if self._must_rebuild:
            # Changing only the table that FTS5 reads from leaves its index for the rebuild.
            table, columns = "words_content", "id, c0"
        else:
            table, columns = "words", "rowid, terms"
        if gone:
            run_each(f"DELETE FROM {table} WHERE rowid = ?", gone)
        if for_fts:
            run_each(
                f"INSERT OR REPLACE INTO {table} ({columns}) VALUES (?, ?)", sorted(for_fts.items())
            )
            run("DELETE FROM recent_words")
        if self._must_rebuild:
            run("INSERT INTO words (words) VALUES ('rebuild')")
            self._must_rebuild = False

    def _is_cheaper_to_rebuild(self, removed: int) -> bool:
        """Whether indexing all the terms that are left costs less than removing this many."""
        if removed < _FEWEST_FOR_REBUILD:
            return False
        left = self._connection.get("SELECT total(terms) FROM scopes")
        return bool(removed * _REMOVAL_COST > left)
