"""The two sides of a diff, as the command line names them."""

from pathlib import Path

from ..models.errors import InvalidInput
from ..verify.review import diff as comparing
from ..verify.review import files
from ..verify.review.witness import Side, with_sequences
from .running import no_litter
from .subjects import subject_at


def side_at(given: str, name: str | None = None) -> Side:
    """What OLD or NEW names. `name` is that of the other side, whose file a bare revision means."""
    revision, colon, path = given.partition(":")
    if Path(given).is_file() and given.endswith(".py"):
        raise InvalidInput(f"say which system in {given} is meant: {given}:name")
    if Path(given).is_file() or (given.endswith(".json") and not colon):
        return Side(files.read(Path(given)))
    if given.endswith(".json"):
        return Side(files.read_from_git(revision, path))
    if name and not colon and given != "core":
        return Side(files.read_from_git(given, files.default_path(name).as_posix()))
    return subject_at(given).side()


def compared(old: Side, new: Side) -> list[comparing.Change]:
    with no_litter():
        return with_sequences(comparing.changes(old.spec, new.spec), old, new)
