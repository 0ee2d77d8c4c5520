"""Tells a counterexample, and keeps it."""

import json
import re
import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ..verify.findings import Finding
from ..verify.itf import itf
from .output import BAD, say, write_file
from .subject import Subject


def tell(finding: Finding) -> None:
    steps = {0: "", 1: " in 1 step"}.get(len(finding.steps), f" in {len(finding.steps)} steps")
    say((f"Broken{steps}: {', '.join(finding.invariants)}", BAD))
    for line in finding.story():
        say(f"  {line}")


def keep(
    findings: Sequence[Finding], subject: Subject, folder: Path, trace: Path | None
) -> list[Path | None]:
    """Save each tape under a name that is free, or that already holds the very same tape."""
    tapes: list[Path | None] = []
    for finding in findings:
        stem = re.sub(r"\W+", "-", finding.invariant)[:60].strip("-")
        text = finding.tape_text()
        paths = (folder / f"broken-{stem}-{number}.jsonl" for number in count(1))
        path = next(p for p in paths if not p.exists() or p.read_bytes() == text.encode())
        tapes.append(path if finding.tape else None)
        if finding.tape:
            write_file(path, text, or_print=True)
    if trace and (first := next((each for each in findings if each.tape), None)):
        write_file(trace, json.dumps(itf(first, subject.name), indent=1) + "\n")
    return tapes


def tell_with_replay(finding: Finding, tape: Path | None, subject: Subject, *more: str) -> None:
    tell(finding)
    if tape:
        system = ["--system", subject.address] if subject.address else []
        say(f"Replay it: {shlex.join(['topophase', 'run', str(tape), *system, *more])}")
