"""Tells a counterexample, and keeps it."""

import json
import re
import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ..verify.findings import Finding
from ..verify.itf import itf
from .output import BAD, many, say, write_file


def tell(finding: Finding) -> None:
    steps = f" in {many(len(finding.steps), 'step')}" if finding.steps else ""
    say((f"Broken{steps}: {', '.join(finding.invariants)}", BAD))
    for line in finding.story():
        say(f"  {line}")


def keep(
    findings: Sequence[Finding], source: str, folder: Path, trace: Path | None
) -> list[Path | None]:
    """Save the tape of each finding that has one, and the first of those as an ITF trace."""
    tapes = [_save(finding, folder) if finding.tape else None for finding in findings]
    replayable = [finding for finding in findings if finding.tape]
    if trace and replayable:
        write_file(trace, json.dumps(itf(replayable[0], source), indent=1) + "\n")
    return tapes


def _save(finding: Finding, folder: Path) -> Path:
    """Under a name that is free, or that already holds the very same tape."""
    stem = re.sub(r"\W+", "-", finding.invariant)[:60].strip("-")
    text = finding.tape_text()
    paths = (folder / f"broken-{stem}-{number}.jsonl" for number in count(1))
    path = next(each for each in paths if not each.exists() or each.read_bytes() == text.encode())
    write_file(path, text, or_print=True)
    return path


def tell_with_replay(finding: Finding, tape: Path | None, options: list[str]) -> None:
    tell(finding)
    if tape:
        say(f"Replay it: {shlex.join(['topophase', 'run', str(tape), *options])}")
