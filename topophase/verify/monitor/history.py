"""Every entity's steps, in a file, so that memory does not grow with the number of events."""

import marshal
from typing import IO, NamedTuple

NO_STEP = -1


class Step(NamedTuple):
    """`outcome` is the states that it led to, or why it led nowhere."""

    line: int
    event: str
    inputs: str
    outcome: str


class History:
    """Each step holds the position of the entity's step before, so only the last must be kept."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._end = 0

    def add(self, previous: int, line: int, event: str, inputs: str, outcome: str) -> int:
        """Gives the new step's position."""
        position = self._end
        self._end += self._file.write(marshal.dumps((previous, line, event, inputs, outcome)))
        return position

    def up_to(self, position: int, most: int) -> tuple[list[Step], bool]:
        """The steps that end with this one, oldest first, and whether there were more before."""
        steps: list[Step] = []
        while position != NO_STEP and len(steps) < most:
            self._file.seek(position)
            position, *step = marshal.load(self._file)
            steps.append(Step(*step))
        self._file.seek(self._end)
        return steps[::-1], position != NO_STEP
