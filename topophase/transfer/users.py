"""Notices when the rows of several users are about to share a scope."""

from itertools import chain, islice

from ..memory.memory import Memory, engine_of
from ..models.errors import InvalidInput
from .entries import Entry
from .report import Imported, warn

_CHOICE = (
    'give --column scope={0} (columns={{"scope": "{0}"}}) for a scope each, or '
    "--column metadata={0} to keep them together"
)
_MOST_LOOKED_AT = 1000  # An import must not cost more as its scope grows.


class Users:
    """For all the files of one import into `memory`."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._first: dict[str | None, str] = {}  # By the scope that the rows name.
        # By source too, since one person has another id in each program.
        self._owners: dict[tuple[str | None, str], str] = {}
        self._has_warned = False

    def see(self, entry: Entry, is_private: bool, place: str, report: Imported) -> None:
        """Any table may have a column of users, as a group's chat does. That is only a warning."""
        if entry.user is None:
            return
        name, user = entry.user
        if is_private:
            key = entry.scope, str(entry.arguments.get("source"))
            if key not in self._owners:
                earlier = self._users_there(*key)
                self._owners[key] = user if user in earlier else min(earlier, default=user)
            if self._owners[key] != user:
                raise InvalidInput(
                    f"this row has another {name} than one before it in the scope, and several "
                    f"users do not share a scope unless you ask; {_CHOICE.format(name)}"
                )
        elif self._first.setdefault(entry.scope, user) != user and not self._has_warned:
            self._has_warned = True
            doubt = f"rows with more than one {name} now share a scope"
            warn(report, f"{place}: {doubt}; next time, {_CHOICE.format(name)}")

    def _users_there(self, scope: str | None, source: str) -> set[str]:
        """mem0 lists one user's memories at a time, so each may come in an import of its own."""
        memory = self._memory if scope is None else self._memory.scope(scope)
        # Rows and not records, since a cold or withdrawn one is its user's all the same.
        with engine_of(memory).reading() as (_, transaction):
            rows = transaction.by_time(None, None, {}, _MOST_LOOKED_AT, backwards=True)
            rows += islice(chain.from_iterable(transaction.cold()), _MOST_LOOKED_AT)
        texts = (row.fields() for row in rows)
        given = (text.get("metadata", {}) for text in texts if text.get("source") == source)
        return {str(metadata["user_id"]) for metadata in given if metadata.get("user_id")}
