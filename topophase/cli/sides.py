"""The two sides of a diff, as the command line names them."""

import sys
from contextlib import suppress
from pathlib import Path

import click
from attrs import evolve

from ..models.errors import InvalidInput, TopoPhaseError
from ..verify.review import files
from ..verify.review.change import Change, Comparison
from ..verify.review.comparison import Side, compare
from ..verify.review.imports import OwnImports
from ..verify.review.revisions import Copy, copy_of
from .running import no_litter
from .subjects import subject_at
from .subjects.users import UsersSubject

files_only_option = click.option(
    "--files-only",
    is_flag=True,
    help="For a git revision, read the spec file that it has, and run none of its code.",
)


def new_side(given: str) -> Side:
    return _spec_file(given) or subject_at(given).side()


def old_side(given: str, new: str | None, files_only: bool) -> Side:
    """Call it before the new side is loaded. A bare revision stands for what `new` names."""
    if side := _spec_file(given):
        return side
    if given == "core":
        return subject_at(given).side()
    if ":" in given:
        return _loaded_apart(given, OwnImports())
    new = new or "core"
    written = _spec_file(new)
    path = files.default_path(written.spec["name"] if written else new.rpartition(":")[2])
    if written or files_only or new == "core":
        return Side(files.read_from_git(given, path.as_posix()))
    copy = click.get_current_context().with_resource(copy_of(given))
    try:
        side = _from_copy(new, copy)
    except (TopoPhaseError, OSError) as error:
        why = str(error).replace(f"{copy.top}/", "")
        if not copy.of(path).exists():
            raise InvalidInput(
                f"at {given}: {why}; nor is there a {path} to compare with"
            ) from None
        note = f"The code at {given} could not be run, so its spec file was read: {why}."
        return Side(files.read_from_git(given, path.as_posix()), notes=(note,))
    return evolve(side, unreviewed=_unreviewed(side, given, path))


def compared(old: Side, new: Side, with_proofs: bool = True) -> Comparison:
    with no_litter():
        return compare(old, new, with_proofs)


def _spec_file(given: str) -> Side | None:
    """`None` unless it names one, here or in git."""
    revision, colon, path = given.partition(":")
    if Path(given).is_file() and given.endswith(".py"):
        raise InvalidInput(f"say which system in {given} is meant: {given}:name")
    if Path(given).is_file() or (given.endswith(".json") and not colon):
        return Side(files.read(Path(given)))
    return Side(files.read_from_git(revision, path)) if given.endswith(".json") else None


def _loaded_apart(address: str, imports: OwnImports, copy: Copy | None = None) -> Side:
    with imports.loading():
        subject = subject_at(address)
        assert isinstance(subject, UsersSubject)
        module = sys.modules.get(address.rpartition(":")[0])
        if copy and module and not Path(module.__file__ or "").is_relative_to(copy.top):
            raise InvalidInput(f"{module.__name__} is not in the repository")
        return subject.side(imports.in_place)


def _from_copy(address: str, copy: Copy) -> Side:
    place, colon, name = address.rpartition(":")
    if place.endswith(".py"):
        place = str(copy.of(Path(place)))
        if not Path(place).is_relative_to(copy.top):
            raise InvalidInput(f"{place} is not in the repository")
    return _loaded_apart(place + colon + name, OwnImports(copy), copy)


def _unreviewed(side: Side, revision: str, path: Path) -> Change | None:
    """If the old code is not what the old spec says, a diff of the code alone would hide that."""
    written = None
    with suppress(InvalidInput):  # There need be no spec file.
        written = Side(files.read_from_git(revision, path.as_posix()))
    found = compared(written, Side(side.spec), with_proofs=False).changes if written else []
    if not found:
        return None
    return Change(
        "unknown",
        f"the code at {revision} does not match its own {path.as_posix()}",
        causes=[f"{change.kind}: {change.summary}" for change in found],
        note="the other changes are since that code; --files-only gives those since that file",
    )
