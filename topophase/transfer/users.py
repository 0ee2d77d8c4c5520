"""Notices when the rows of several users are about to share a scope."""

from ..models.errors import InvalidInput
from .entries import Entry
from .report import Imported, warn

_CHOICE = (
    'give --column scope={0} (columns={{"scope": "{0}"}}) for a scope each, or '
    "--column metadata={0} to keep them together"
)


class Users:
    """For all the files of one import."""

    def __init__(self) -> None:
        # Both by the scope that the rows name.
        self._first: dict[str | None, str] = {}
        self._first_private: dict[str | None, str] = {}
        self._has_warned = False

    def see(self, entry: Entry, is_private: bool, place: str, report: Imported) -> None:
        """Any table may have a column of users, as a group's chat does. That is only a warning."""
        if entry.user is None:
            return
        name, user = entry.user
        if is_private and self._first_private.setdefault(entry.scope, user) != user:
            raise InvalidInput(
                f"this row has another {name} than one before it, and several users' rows do not "
                f"share a scope unless you ask; {_CHOICE.format(name)}"
            )
        if self._first.setdefault(entry.scope, user) != user and not self._has_warned:
            self._has_warned = True
            doubt = f"rows with more than one {name} now share a scope"
            warn(report, f"{place}: {doubt}; next time, {_CHOICE.format(name)}")
