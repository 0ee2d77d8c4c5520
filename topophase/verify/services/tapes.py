"""Plays a system's tape on a service as well."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from typing import Any

from ...tapes.matching import Mismatch
from ...tapes.runner import Played
from ..findings import Finding, FoundError
from ..systems.tapes import Line, SystemTapes
from ..systems.walk import Walk
from .implementation import Implementation
from .walk import DUTIES, ServiceWalk


class ServiceTapes(SystemTapes):
    def __init__(self, implementation: Implementation) -> None:
        super().__init__(implementation.declared)
        self._implementation = implementation
        self._open = ExitStack()

    def play(self, lines: Sequence[Line]) -> Iterator[Played]:
        """What the service prints goes to standard error, apart from the results."""
        results: list[Played] = []
        try:
            with redirect_stdout(sys.stderr), self._open:
                results += super().play(lines)
        except FoundError as found:  # From the last `close()`, which no line stands for.
            if not results[-1].mismatch:
                results[-1] = results[-1]._replace(mismatch=self.mismatch_of(found.finding))
        return iter(results)

    def walk_from(self, record: Any) -> Walk:
        self._open.close()  # A tape may start more than once.
        return self._open.enter_context(ServiceWalk(self._implementation, record))

    def mismatch_of(self, finding: Finding) -> Mismatch:
        if finding.invariant in DUTIES:
            return Mismatch(finding.expected, finding.got)
        return super().mismatch_of(finding)
