"""Makes up histories with every type of record and link. Writes that are refused are dropped."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...findings import Json
from .running import Run, time

USES = ["assemble", "derive", "present", "retrieve", "share"]
DAY = 86_400
SELF_REPORT: Json = {"kind": "user_self_report", "speaker": "ann"}
INFERENCE: Json = {"kind": "system_inference", "observer": "model", "confidence": 0.5}
MAKING = ("observe", "observe", "infer", "derive", "relate", "assemble", "observe_group")
OF_CANDIDATES = ("add_members", "crystallize", "crystallize", "reopen", "disperse", "reject")
OF_OBSERVATIONS = ("correct", "update", "end", "extend", "withdraw", "move", "restore", "forget")
ANY = (*MAKING, *OF_CANDIDATES, *OF_OBSERVATIONS)


def call(op: str, id: str, **arguments: Any) -> Json:
    return {"op": op, "id": id, **arguments}


def observe(id: str, content: Any = "first", **fields: Any) -> Json:
    return call("observe", id, content=content, **SELF_REPORT | fields)


def derive(id: str, *sources: Any, **fields: Any) -> Json:
    view = {"kind": "summary", "body": "gist", "loss": "all", "sources": list(sources)}
    return call("derive", id, **view | fields)


def relate(id: str, a: str, b: str, **fields: Any) -> Json:
    return call("relate", id, **{"type": "cue", "a": a, "b": b} | fields)


def crystallize(id: str, statement: str = "so") -> Json:
    return call("crystallize", id, statement=statement, uncertainty="some", falsifiers=["not so"])


class Writer:
    """Each text has the word "note", and a word of its own."""

    def __init__(self, run: Run) -> None:
        self._run, self._dice = run, run.dice
        self._ids: dict[str, list[str]] = defaultdict(list)  # By their first letter.
        self._count = 0

    def write(self, scopes: Sequence[str], count: int, moves: Sequence[str] = ANY) -> None:
        """Try so many writes, each in all of these scopes."""
        for _ in self._dice.turns(count):
            line = self._make(self._dice.choice(moves) if self._ids["o"] else "observe")
            self._run.wait(self._dice.choice((1, 1, 1, 7)))
            if all(self._run.attempt({**line, "scope": scope}) for scope in scopes):
                id = line.get("new_id") or line["id"]
                if id not in self._ids[id[0]]:
                    self._ids[id[0]].append(id)

    def _any(self, letters: str) -> str:
        """Later ones more often, so that changes pile up on a few records."""
        ids = [id for letter in letters for id in self._ids[letter][-4:]]
        return self._dice.choice(ids or self._ids["o"])

    def _several(self, letters: str) -> list[str]:
        return sorted({self._any(letters) for _ in range(self._dice.randint(1, 3))})

    def _perhaps(self, **fields: Any) -> Json:
        return {name: value for name, value in fields.items() if self._dice.chance(0.2)}

    def _make(self, move: str) -> Json:
        self._count += 1
        dice, number, one, perhaps = self._dice, self._count, self._any, self._perhaps
        text, now = f"note w{number}", self._run.seconds
        later = time(now + dice.choice((20, DAY, 2 * DAY)))
        match move:
            case "observe":
                fields = perhaps(
                    consent=dice.sample(USES, 4),
                    tier=dice.choice(("warm", "cold")),
                    occurred_at=time(-DAY - number),
                    valid_from=time(-DAY),
                    label={"n": number},
                    metadata={"n": number},
                    thread="talk",
                )
                fields |= {"valid_to": later} if dice.chance(0.4) else {}
                fields |= perhaps(quotes=self._several("oivc")) if self._ids["o"] else {}
                return observe(f"o{number}", text, **fields)
            case "infer":
                return observe(f"i{number}", text, **INFERENCE, derived_from=self._several("oivc"))
            case "derive":
                fields = perhaps(replaces=one("v"), thread="talk", metadata={"n": number})
                return derive(f"v{number}", *self._several("oivc"), body=text, **fields)
            case "relate":
                type = dice.choice(("cue", "contradiction"))
                note = dice.choice((text, text, None))
                return relate(f"r{number}", one("oi"), one("oi"), type=type, note=note)
            case "assemble" | "add_members":
                id = one("c") if move == "add_members" and self._ids["c"] else f"c{number}"
                return call("assemble", id, members=self._several("oi"), **perhaps(cue=text))
            case "observe_group":
                items = [{"content": text, **SELF_REPORT, **perhaps(id=f"o{number}", tier="warm")}]
                return call(move, f"g{number}", items=[*items, {"content": "note", "source": "s"}])
            case "crystallize":
                return crystallize(one("c"), text)
            case "reopen" | "disperse":
                return call(move, one("c"))
            case "reject":
                return call(move, one("c"), by=one("o"))
            case "correct":
                fields = perhaps(occurred_at=time(-number), quotes=[one("oi")])
                return call(move, one("oi"), content=text, **fields)
            case "update":
                fields = perhaps(at=time(now + 10), tier="warm")
                return call(move, one("oi"), content=text, new_id=f"o{number}", **fields)
            case "end":
                return call(move, one("oi"), **perhaps(at=later))
            case "extend":
                # Not an inference: its sources can hold its end back, and then a tape that is
                # imported again cannot tell that the line was applied.
                return call(move, one("o"), until=dice.choice((None, time(now + 3 * DAY))))
            case "withdraw":
                return call(move, one("oi"), uses=dice.some(USES, 2))
            case "move":
                return call(move, one("oic"), tier=dice.choice(("hot", "warm", "cold")))
            case "restore":
                return call(move, one("oic"))
        return call("forget", one("oivcr"))
