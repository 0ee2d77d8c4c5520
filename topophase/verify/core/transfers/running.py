"""One scenario's store, its choices, and the checks that end it at the first wrong result."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any, Self, TypeVar

from attrs import frozen

from ....memory.memory import Memory
from ....tapes.lines import parse_line
from ....tapes.matching import Mismatch, brief
from ....transfer.files import export_file
from ...findings import FoundError, Json
from ...tally import Tally
from ..findings import MemoryFinding
from ..fuzzing.backends import scratch
from ..player import Outcome, Player, judge
from ..thresholds import THRESHOLDS

T = TypeVar("T")
Scenario = Callable[["Run"], None]

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
_VARIED = ("page_bytes", "recent_documents", "buffered_documents", "ids_in_a_note")
EMPTY_REPORT = {"imported": True, "added": 0, "already_there": 0, "forgotten": [], "warned": 0}
_LONGEST_LINE = 200


def time(seconds: float) -> str:
    """The instant that is so long after the start of a scenario."""
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def jsonl(lines: Sequence[object], name: str = "file.jsonl") -> Json:
    """A file, as the keys of an `import` line."""
    return {"name": name, "text": "".join(json.dumps(line) + "\n" for line in lines)}


class Dice(Random):
    """Choices in which a turn of a loop can be left out, without changing those of the others."""

    def __init__(self, seed: int, left_out: frozenset[int] = frozenset()) -> None:
        super().__init__(seed)
        self.first_seed = seed
        self.left_out = left_out
        self.taken: list[int] = []

    def turns(self, count: int) -> Iterator[int]:
        *seeds, afterwards = (self.getrandbits(48) for _ in range(count + 1))
        for number, seed in enumerate(seeds):
            if seed not in self.left_out:
                self.taken.append(seed)
                self.seed(seed)
                yield number
        self.seed(afterwards)

    def each_of(self, items: Sequence[T], count: int) -> Iterator[tuple[int, T]]:
        """So many turns, each with another of the items."""
        chosen = self.sample(items, count)
        return ((turn, chosen[turn]) for turn in self.turns(count))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, items: Sequence[T], most: int) -> list[T]:
        """At least one, if there are any."""
        return self.sample(items, min(len(items), self.randint(1, most)))


@frozen
class TransferFinding(MemoryFinding):
    """The first three give the same run again, and `turns` is what else could go."""

    scenario: Scenario | None = None
    seed: int = 0
    left_out: frozenset[int] = frozenset()
    turns: tuple[int, ...] = ()
    remarks: tuple[str, ...] = ()  # What was done after the steps, and cannot be put on a tape.

    def events(self) -> list[str]:
        """A file's text is shown under the line that imports it."""
        calls = [{key: step[key] for key in step if key != "text"} for step in self.steps]
        story = MemoryFinding("", "", "", tuple(calls), self.probe).events()
        lines = []
        for event, step in zip(story, [*self.steps, {}], strict=False):
            lines.append(event)
            lines += [
                f"     | {line[:_LONGEST_LINE]}" for line in step.get("text", "").splitlines()
            ]
        return lines + [f"then {remark}" for remark in self.remarks]


class Run:
    """A new store under a stopped clock. What changes it is kept as a tape."""

    def __init__(self, dice: Dice, tally: Tally, backend: str) -> None:
        self.dice, self.tally, self.backend = dice, tally, backend
        self.tape: list[Json] = []
        self.remarks: list[str] = []
        self.seconds = 0
        self._stack = ExitStack()
        self.target = self._stack.enter_context(scratch(backend))
        self._player = self._stack.enter_context(Player(self.target))
        self.wait(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def memory(self, scope: str = "default") -> Memory:
        return self._player.memory.scope(scope)

    def vary_thresholds(self) -> None:
        names = [name for name in _VARIED for _ in self.dice.turns(1) if self.dice.chance(0.3)]
        if values := {name: self.dice.choice(THRESHOLDS[name].tried) for name in names}:
            self.do({"op": "settings", "thresholds": values})

    def wait(self, seconds: int) -> None:
        self.seconds += seconds
        if self.tape and self.tape[-1].get("op") == "clock":
            self.tape.pop()
        self.do({"op": "clock", "at": time(self.seconds)})

    def attempt(self, line: Json) -> bool:
        """Make a write, unless the memory refuses it."""
        if self._perform(line).error:
            self.tape.pop()
            return False
        return True

    def do(self, line: Json, invariant: str = "transfer") -> Any:
        """Play a line, which must do what it expects."""
        outcome = self._perform(line)
        if found := judge(outcome):
            if line["op"] == "import" and line["expect"]["imported"] > outcome.result["imported"]:
                found = Mismatch("the file to be imported", outcome.result["message"])
            raise FoundError(self.finding(invariant, *found))
        return outcome.result

    def read(self, scope: str, op: str, invariant: str = "transfer", **keys: Any) -> Any:
        """The same for a read, which stays on the tape only if it fails."""
        result = self.do({"op": op, "scope": scope, **keys}, invariant)
        self.tape.pop()
        return result

    def imports(self, scope: str, file: Json, invariant: str, /, **report: Any) -> Any:
        """`file` has the keys of an `import` line. A count is 0 unless given; `None` is any."""
        self.tally.operations["import"] += 1
        wanted = {key: each for key, each in (EMPTY_REPORT | report).items() if each is not None}
        return self.do({"op": "import", "scope": scope, **file, "expect": wanted}, invariant)

    def refuses(self, scope: str, file: Json, invariant: str, *words: str) -> None:
        """The import must fail with these words in its message, and must change nothing."""
        self.tally.operations["import"] += 1
        before = self.memory(scope).export()
        expected = {"expect": {"imported": False}, "shows": list(words)}
        self.do({"op": "import", "scope": scope, **file, **expected}, invariant)
        self.read(scope, "export", "import_is_whole_or_nothing", expect=before)
        self.tape.pop()

    def export(self, scope: str) -> Json:
        """The scope's export, as a file to import."""
        stream = io.BytesIO()
        export_file(self.memory(scope), stream)
        return {"name": "export.jsonl", "text": stream.getvalue().decode()}

    def is_sound(self) -> None:
        self.tally.operations["doctor"] += 1
        self.read("default", "doctor", "store_is_sound", expect=[])

    def require(self, invariant: str, expected: object, got: object) -> None:
        """A check that no line of a tape can make."""
        if expected != got:
            raise FoundError(self.finding(invariant, brief(expected), brief(got), on_tape=False))

    def finding(
        self, invariant: str, expected: str, got: str, on_tape: bool = True
    ) -> TransferFinding:
        return TransferFinding(
            invariant,
            expected,
            got,
            steps=tuple(self.tape),
            tape=tuple(self.tape) if on_tape and not self.remarks else (),
            seed=self.dice.first_seed,
            left_out=self.dice.left_out,
            turns=tuple(self.dice.taken),
            remarks=tuple(self.remarks),
        )

    def _perform(self, line: Json) -> Outcome:
        self.tape.append(line)
        try:
            return self._player.attempt(parse_line(line))
        except Exception as error:
            raise FoundError(self.finding("no_crash", "no exception", repr(error))) from error
