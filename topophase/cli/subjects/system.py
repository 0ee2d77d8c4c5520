"""A user's system, as the commands see it."""

import sys
from contextlib import redirect_stdout

from ...verify.campaign import Target
from ...verify.findings import Json
from ...verify.review.runnable import Runnable, RunnableSystem
from ...verify.review.system_spec import system_spec
from ...verify.review.witness import Side
from ...verify.systems.check import SystemResult, check_system
from ...verify.systems.fuzzing import SystemTarget
from ...verify.systems.lifting import guards_behind
from ...verify.systems.loading import Loaded
from ...verify.systems.proving import DEEP_EFFORT, USUAL_EFFORT
from ...verify.systems.search import DEEP_STATES, MAX_STATES
from .. import output
from ..running import no_litter
from .users import UsersSubject


class SystemSubject(UsersSubject):
    def __init__(self, loaded: Loaded) -> None:
        self.name = loaded.address
        self._loaded = loaded

    def check(self, deep: bool, workers: int) -> SystemResult:
        limit, effort = (DEEP_STATES, DEEP_EFFORT) if deep else (MAX_STATES, USUAL_EFFORT)
        with output.progress(1) as advance, no_litter():
            return check_system(self._loaded, limit, effort, advance)

    def target(self) -> Target:
        return SystemTarget(self._loaded)

    def generate_spec(self) -> Json:
        with redirect_stdout(sys.stderr):
            return system_spec(self._loaded)

    def side(self) -> Side:
        return Side(self.spec, self._loaded.declared)

    def runnable(self) -> Runnable:
        return RunnableSystem(self._loaded.declared)

    def guards_behind(self) -> dict[str, list[str]]:
        with no_litter():
            return guards_behind(self._loaded.declared)
