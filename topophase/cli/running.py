"""Runs a checker for a command: with a progress bar, and leaving nothing behind."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from unittest import mock

from ..verify.campaign import Report, Target, campaign
from ..verify.tally import Tally, unseen
from . import output


def summary(report: Report) -> str:
    rate = report.steps / report.seconds
    return f"{report.steps:,} checked steps ({report.seconds:.1f} s, {rate:,.0f} a second)"


def watched_fuzz(target: Target, seconds: float, seed: int, workers: int = 1) -> Report:
    started = time.monotonic()
    with output.progress(seconds) as advance, no_litter():

        def update(tally: Tally) -> None:
            taken = len(tally.transitions) - len(unseen(tally.transitions))
            remark = f"{tally.steps:,} steps"
            if tally.transitions:
                remark += f", {taken} of {len(tally.transitions)} transitions"
            advance(time.monotonic() - started, remark)

        return campaign(target, seconds, seed, workers, progress=update)


@contextmanager
def no_litter() -> Iterator[None]:
    """Leaves no `.hypothesis` folder behind, and keeps a guard's prints out of the output."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict("os.environ", HYPOTHESIS_STORAGE_DIRECTORY=folder),
        redirect_stdout(sys.stderr),
    ):
        yield
