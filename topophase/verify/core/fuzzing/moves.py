"""Makes up the next step. Most aim at a record that suits them, and the rest at anything at all.

A move is an operation, or a narrower aim for one, as `reply` is for `observe`. Its arguments, if it
has any, come from the method of its name in `writing.py`, `arranging.py`, `reading.py`,
`conversing.py` or `plotting.py`.
"""

from datetime import datetime, timedelta

from ...findings import Json
from .conversing import is_fact, is_reply, is_turn
from .draws import Predicate, in_phase, is_member, is_report, is_source, stands
from .oracle import INSPECTIONS, READS
from .plotting import Plotting
from .reading import Reading

CONVERSATION = ("say", "reply", "repeat", "infer", "summarize", "revise", "overtake", "retract")
# The odds of each move, for a step that can be of any. A new operation goes in here.
ODDS = {
    "observe": 9,
    "correct": 7,
    "update": 4,
    "end": 2,
    "extend": 2,
    "observe_group": 2,
    "observe_all": 1.5,
    "gather": 3,
    "withdraw": 3,
    "forget": 4,
    "forget_all": 1.5,
    "derive": 8,
    "relate": 5,
    "assemble": 6,
    "crystallize": 10,
    "reopen": 3,
    "disperse": 2,
    "reject": 4,
    "move": 6,
    "restore": 4,
    "rebalance": 2,
    "clock": 3,
    "batch": 0,
    "trace": 3,
    **dict.fromkeys([*READS, "disclose", "mentions"], 1),
    **dict.fromkeys(CONVERSATION, 1),
    **dict.fromkeys(INSPECTIONS, 0.5),
    "get": 3,
    "search": 5,
    "context": 5,
    "records": 4,
    "outdated": 2,
    "scopes": 3,
    "preview": 1,
    "measure": 1,
    "misfilter": 0.5,
}
BUILDING = (
    *("observe", "observe_group", "correct", "update", "derive", "relate", "assemble"),
    *("crystallize", "gather", "say", "reply", "repeat", "infer", "summarize", "measure"),
    "observe_all",
)
CHANGING = (
    *("correct", "update", "end", "extend", "withdraw", "forget", "forget_all", "reopen"),
    *("disperse", "reject", "move", "restore", "rebalance", "clock", "revise", "overtake"),
    *("retract", "derive", "crystallize", "gather"),
)
LOOKING = (
    *(read for read in READS if read != "scopes"),
    *("trace", "disclose", "mentions", "preview", "misfilter"),
)


class Moves(Plotting, Reading):
    """The steps on offer in one scope, given its snapshot and the run's `past` steps."""

    def towards(self, move: str) -> str:
        """This move or, when nothing suits it yet, mostly one that leads there."""
        if self._style.aim:
            return move
        return self._prerequisite(move) if self._chance(0.8 if self._candidates else 0.95) else move

    def make(self, move: str) -> Json:
        """A step of this move. One that is no operation gives an `op` of its own."""
        make_arguments = getattr(self, f"_{move}", dict)
        return {"op": move, **make_arguments()}

    def _prerequisite(self, op: str) -> str:
        """The operation that makes what `op` needs to work on, or `op` if that is there."""

        def lacks(records: list[Json], suits: Predicate) -> bool:
            return not any(map(suits, records))

        candidates, observations = self._candidates, self._observations
        is_contested = any(each["counterevidence"] for each in candidates)
        if op in ("overtake", "retract") and lacks(observations, is_reply) and not is_contested:
            op = "reply"
        if op == "revise" and lacks(observations, is_fact):
            op = "infer"
        if op in ("reply", "infer", "summarize") and lacks(observations, is_turn):
            return "say"
        if op == "reject" and lacks(observations, is_report):
            return "observe"
        if (
            op in ("reopen", "reject")
            and lacks(candidates, in_phase("crystallized"))
            and (op == "reopen" or self._chance(0.5))
        ):
            op = "crystallize"
        if op == "crystallize" and lacks(candidates, in_phase("assembling")):
            can_reopen = not lacks(candidates, in_phase("crystallized"))
            op = "reopen" if can_reopen and self._chance(0.6) else "assemble"
        if op in ("disperse", "reject") and not candidates:
            op = "assemble"
        needs = {
            "assemble": is_member,
            "derive": is_source,
            "correct": stands,
            "update": stands,
            "end": stands,
        }
        if op in needs and lacks(observations, needs[op]):
            return "observe"
        if op == "gather" and not self._relations:
            op = "relate"
        return "observe" if op == "relate" and len(observations) < 2 else op

    def _clock(self) -> Json:
        if self._chance(0.3):  # As on a host that is behind, by up to and just past the limit.
            behind = timedelta(seconds=self._random.choice([1, 1, 60, 61]))
            return {"at": f"{datetime.fromisoformat(self._now) - behind:%Y-%m-%dT%H:%M:%SZ}"}
        return {"at": self._time(1, 1, 1, 2, -1, 10_000)}
