"""What had happened in a scope before an import began, as far as the import needs to know."""

from collections import defaultdict
from functools import cached_property
from itertools import islice

from ..memory.engine import Engine
from ..storage.protocol import AuditRow

_NOTE = "import_"
_CHANGE_NOTHING_LATER = ("observe", "derive", "relate", "trace")


class History:
    """Make one before the first write to the scope of `engine`."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        with engine.store.reading(engine.scope) as transaction:
            self.newest = transaction.newest()  # The number of the last old record.
            self._audit_length = transaction.position().changes

    def calls(self, id: str) -> list[str]:
        """The calls and notes in the audit that name this record, oldest first."""
        return self._calls.get(id, [])

    def note(self, what: str, ids: tuple[str, ...]) -> None:
        """Put in the audit what the records do not show, for `calls` to tell a later import."""
        with self.engine.store.writing(self.engine.scope) as transaction:
            transaction.log(AuditRow(_NOTE + what, self.engine.now(transaction), ids))

    def audit_length(self) -> int:
        """As it is now. It grows with each write that changes something."""
        with self.engine.store.reading(self.engine.scope) as transaction:
            return transaction.position().changes

    def has_forgotten(self) -> bool:
        """Whether the scope now has a forgotten record."""
        with self.engine.store.reading(self.engine.scope) as transaction:
            return transaction.has_forgotten()

    @cached_property
    def _calls(self) -> dict[str, list[str]]:
        """Read only if it is asked for, since few imports need it."""
        calls = defaultdict(list)
        with self.engine.store.reading(self.engine.scope) as transaction:
            for op, _, ids in islice(transaction.audit(0), self._audit_length):
                if op not in _CHANGE_NOTHING_LATER:
                    call = op.removeprefix(_NOTE)
                    for id in ids:
                        calls[id].append(call)
        return calls
