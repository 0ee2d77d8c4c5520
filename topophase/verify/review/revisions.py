"""The code of an earlier git revision, in a temporary copy."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...models.errors import InvalidInput


class Copy(NamedTuple):
    original: Path  # The top of the working tree.
    top: Path

    def of(self, path: Path) -> Path:
        """Where a file of the working tree is in the copy. Any other stays where it is."""
        full = path.resolve()
        is_ours = full.is_relative_to(self.original) and not full.is_relative_to(self.top)
        return self.top / full.relative_to(self.original) if is_ours else full


@contextmanager
def copy_of(revision: str) -> Iterator[Copy]:
    """The repository is only read: its index and its working tree stay as they are."""
    if revision.startswith("-"):  # Git would take it for an option.
        raise InvalidInput(f"{revision!r} is no git revision")
    what = f"{revision}, which is no file here"
    original = Path(os.fsdecode(git(what, "rev-parse", "--show-toplevel").rstrip(b"\r\n")))
    with tempfile.TemporaryDirectory(prefix="topophase-") as folder:
        top = Path(folder).resolve() / original.name
        # Not `git archive`, which leaves out the files that are marked `export-ignore`.
        index = {"GIT_INDEX_FILE": f"{top}.index"}
        for step in (["read-tree", revision], ["checkout-index", "--all", f"--prefix={top}/"]):
            git(what, "-C", str(original), "-c", "core.sparseCheckout=false", *step, **index)
        yield Copy(original.resolve(), top)


def git(what: str, *arguments: str, **environment: str) -> bytes:
    """Its output. `what` names the thing that is being read, for an error message."""
    try:
        done = subprocess.run(
            ["git", *arguments], capture_output=True, env=os.environ | environment
        )
    except OSError as error:
        raise InvalidInput(f"cannot run git to read {what}: {error.strerror}") from None
    if done.returncode:
        first_line, _, _ = done.stderr.decode(errors="replace").strip().partition("\n")
        raise InvalidInput(f"cannot read {what}; git says: {first_line}")
    return done.stdout
