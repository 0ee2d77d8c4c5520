"""A `Live` or a bare class, as the commands see it."""

from contextlib import nullcontext

from ...verify.campaign import Target
from ...verify.findings import Json
from ...verify.live.check import check_live, guards_behind
from ...verify.live.fuzzing import LiveTarget
from ...verify.live.loading import LoadedLive
from ...verify.live.search import DEEP, USUAL
from ...verify.review.live_spec import live_spec
from ...verify.review.runnable import Context, Runnable, RunnableLive
from ...verify.systems.check import SystemResult
from ...verify.tally import Tally
from ..output import QUIET, say
from ..running import no_litter
from .users import UsersSubject


class LiveSubject(UsersSubject):
    def __init__(self, loaded: LoadedLive) -> None:
        self.name = loaded.address
        self._loaded = loaded
        # Now, since running the machine may change a global that is part of the digest.
        with no_litter():
            self._spec = live_spec(loaded)

    def check(self, deep: bool, workers: int) -> SystemResult:
        with no_litter():
            return check_live(self._loaded, DEEP if deep else USUAL)

    def target(self) -> Target:
        return LiveTarget(self._loaded)

    def show_coverage(self, tally: Tally) -> None:
        super().show_coverage(tally)
        for note in self._loaded.notes():
            say(("note: ", QUIET), note)

    def generate_spec(self) -> Json:
        return self._spec

    def runnable(self, imports: Context = nullcontext) -> Runnable:
        return RunnableLive(self._loaded, imports)

    def guards_behind(self) -> dict[str, list[str]]:
        with no_litter():
            return guards_behind(self._loaded)
