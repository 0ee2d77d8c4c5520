"""A user's system, as the commands see it."""

import sys
from contextlib import nullcontext, redirect_stdout

from ...verify.campaign import Target
from ...verify.findings import Json
from ...verify.review.runnable import Context, Runnable, RunnableSystem
from ...verify.review.system_spec import system_spec
from ...verify.systems.check import SystemResult, check_system
from ...verify.systems.fuzzing import SystemTarget
from ...verify.systems.lifting import guards_behind
from ...verify.systems.loading import Loaded
from ...verify.systems.proving import DEEP_EFFORT, USUAL_EFFORT
from ...verify.systems.search import DEEP_STATES, MAX_STATES
from ...verify.verdicts import can_prove
from .. import output
from ..running import no_litter
from .users import UsersSubject


class SystemSubject(UsersSubject):
    def __init__(self, loaded: Loaded) -> None:
        self.name = loaded.address
        self._loaded = loaded
        self._checked: SystemResult | None = None  # So that a report does not prove twice.

    def check(self, deep: bool, workers: int) -> SystemResult:
        limit, effort = (DEEP_STATES, DEEP_EFFORT) if deep else (MAX_STATES, USUAL_EFFORT)
        with output.progress(1) as advance, no_litter():
            self._checked = check_system(self._loaded, limit, effort, advance)
        return self._checked

    def target(self) -> Target:
        return SystemTarget(self._loaded)

    def generate_spec(self) -> Json:
        with redirect_stdout(sys.stderr):
            return system_spec(self._loaded)

    def proofs(self) -> Json | None:
        if "types" not in self.spec or not self.spec["invariants"] or not can_prove():
            return None
        result = self._checked or self.check(deep=False, workers=1)
        verdicts = {name: str(result.verdicts[name]) for name in self.spec["invariants"]}
        return {"verdicts": verdicts, "helping_facts": result.helping_facts}

    def runnable(self, imports: Context = nullcontext) -> Runnable:
        return RunnableSystem(self._loaded.declared, imports)

    def guards_behind(self) -> dict[str, list[str]]:
        with no_litter():
            return guards_behind(self._loaded.declared)
