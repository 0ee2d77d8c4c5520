"""The reference model of a whole store: scopes, a clock and batches around `ReferenceScope`."""

import pickle
from typing import Any, TypeVar

from ...findings import Json
from ..reference import LIMITS, ReferenceScope, Refusal, TooCloseError
from ..reference.ledger import ReferenceLedger

START = ReferenceScope().now
HOME = "default"
SLOTS = ("slot_a", "slot_b", "slot_c", "slot_d")
STORE_WIDE = {
    "clock",
    "restart",
    "batch",
    "commit",
    "rollback",
    "scopes",
    "scan",
    "doctor",
    "embedder",
    "settings",
}
# These change nothing, not even the audit.
READS = (
    *("get", "history", "views", "search", "records", "timeline", "audit", "scopes"),
    *("connections", "export", "context", "outdated", "keyed"),
)
INSPECTIONS = ("doctor", "reimport", "backlog", "reindex")
_ERASURES = ("forget", "forget_all", "forget_scope")
_NOT_ARGUMENTS = ("op", "scope", "fault")
T = TypeVar("T")


def _copy(value: T) -> T:
    """Several times quicker than `deepcopy`."""
    copied: T = pickle.loads(pickle.dumps(value))
    return copied


class Oracle:
    def __init__(self, erasure: str = "complete") -> None:
        self._erasure = erasure
        self.now = START
        self.zone = "UTC"
        self.limits = LIMITS
        self.has_embedder = self.is_embedder_full = False
        self.scopes: dict[str, ReferenceScope] = {}
        self.saved: list[dict[str, ReferenceScope]] = []  # One for each open batch.

    def scope(self, name: str) -> ReferenceScope:
        if name not in self.scopes:
            self.scopes[name] = ReferenceScope()
        scope = self.scopes[name]
        scope.set_clock(self.now)
        scope.zone, scope.limits = self.zone, self.limits
        scope.has_embedder, scope.is_embedder_full = self.has_embedder, self.is_embedder_full
        # Vectors wait for the commit. Nothing has changed in a scope that is first used in a batch.
        if not (self.saved and self.has_embedder):
            scope.embedded = None
        elif scope.embedded is None:
            scope.embedded = scope.due_for_vectors()
        return scope

    def ledger(self, scope: str, name: str) -> ReferenceLedger:
        return ReferenceLedger(self.scope(scope), name)

    def predict(self, step: Json) -> Json:
        """Take the step, and return it as a tape line that says what must happen."""
        line = {key: value for key, value in step.items() if key != "fault"}
        name = step.get("scope", HOME)
        before = _copy(self.scope(name)) if "fault" in step else None
        try:
            result = self._take(step, name)
        except Refusal as refusal:
            return line | {"refused": refusal.invariant}
        except TooCloseError:
            return line
        erases = step["op"] in _ERASURES and not step.get("dry_run")
        # Any other write is audited, which is how to tell that a fault had something to interrupt.
        if before and (erases or before.audit() != self.scope(name).audit()):
            self.scopes[name] = before
            return step
        if step["op"] in ("table", "unknown"):
            line["hides"] = [slot for slot in SLOTS if slot not in result]  # `expect` allows more.
        if erases:
            result |= {"erasure": "pending" if self.saved else self._erasure}
        if result is None and step["op"] != "value":  # Only a slot's value can be null.
            return line
        return line | {"expect": result}

    def _take(self, step: Json, name: str) -> Any:
        match step["op"]:
            case "clock":
                self.now = step["at"]
            case "batch":
                for each in self.scopes:
                    self.scope(each)
                self.saved.append(_copy(self.scopes))
            case "commit":
                self.saved.pop()
            case "rollback":
                self.scopes = self.saved.pop()
            case "restart":
                if self.saved:
                    self.scopes, self.saved = self.saved[0], []
            case "forget_scope":
                self.scopes.pop(name, None)
                return {}
            case "embedder":
                self.has_embedder = True
            case "settings":
                self.zone = step.get("timezone", self.zone)
                self.limits = self.limits | step.get("thresholds", {})
            case "doctor":
                return []
            case "reimport":
                return {"same": True, "problems": []}
            case "scopes":
                return sorted(each for each, scope in self.scopes.items() if scope.audit())
            case op:
                arguments = {k: v for k, v in step.items() if k not in _NOT_ARGUMENTS}
                if "ledger" in arguments:
                    return getattr(self.ledger(name, arguments.pop("ledger")), op)(**arguments)
                if "include" in arguments:
                    ledgers = (self.ledger(name, each) for each in arguments["include"])
                    arguments["include"] = [ledger.context for ledger in ledgers]
                scope = self.scope(name)
                scope.now = arguments.pop("as_of", scope.now)
                return getattr(scope, op)(**arguments)
        return None
