"""The page's script, and the data that it reads."""

import base64
import hashlib
import shlex

from attrs import frozen

from ...findings import Json
from . import templating
from .diagram import Diagram, lay_out
from .driving.replays import Replays
from .driving.tables import compact
from .evidence import Evidence

_FILES = ("parts.js", "stage.js", "drive.js", "replay.js")


@frozen
class Script:
    code: str
    data: str
    old_diagrams: list[Diagram]  # For the old side of a change.

    @property
    def hash(self) -> str:
        """As a content security policy names it, so that the browser runs this and nothing else."""
        return "sha256-" + base64.b64encode(hashlib.sha256(self.code.encode()).digest()).decode()


def script(evidence: Evidence, replays: Replays) -> Script:
    old = evidence.old if any(change.trace for change in evidence.changes) else None
    old_machines = old["machines"] if old else {}
    data: Json = {
        "machines": _machines(evidence.spec["machines"]),
        "oldMachines": _machines(old_machines),
        "command": shlex.join(["topophase", "run", "walk.jsonl", *evidence.replay_options]),
        "replays": {"pool": replays.pool.items, "items": replays.items},
    }
    if graph := evidence.graph:
        data["graph"] = {
            "pool": graph.pool,
            "starts": graph.starts,
            "states": graph.states,
            "events": graph.events,
        }
    return Script(
        code="\n".join(map(templating.text_of, _FILES)),
        data=compact(data),
        old_diagrams=[lay_out(name, each, {}, []) for name, each in old_machines.items()],
    )


def _machines(machines: Json) -> list[Json]:
    return [
        {"name": name, "states": list(map(str, each["states"])), "instances": each.get("instances")}
        for name, each in machines.items()
    ]
