"""Takes steps on someone's store, and after each one looks for every text in every place."""

import tempfile
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from attrs import define, field

USERS = ("ann", "anna")  # One begins with the other, to catch a match on a prefix.
# Each check's invariant and place, and what the adapter needs for it.
CHECKS: dict[tuple[str, str], tuple[str, ...]] = {
    ("staleness", "get"): (),
    ("staleness", "search"): (),
    ("forget", "get"): (),
    ("forget", "search"): (),
    ("forget", "history"): ("history",),
    ("forget", "files"): ("files",),
    ("forget", "files after reopening"): ("files", "reopen"),
    ("forget", "an erased user"): ("erase_user",),
    ("isolation", "search"): (),
    ("availability", "get"): (),
    ("availability", "search"): (),
    ("availability", "after reopening"): ("reopen",),
    ("availability", "calls"): (),
}
Check = tuple[str, str]
_MOST_ITEMS = 8  # So that ten hits have room for all of a user's.


class Step(NamedTuple):
    """`item` numbers the record, and `text` the marker."""

    op: str
    user: str = ""
    item: int = 0
    text: int = 0

    def __str__(self) -> str:
        user, item, text = repr(self.user), f"id{self.item}", repr(marker(self.text))
        match self.op:
            case "add":
                return f"{item} = add({user}, {text})"
            case "update":
                return f"update({user}, {item}, {text})"
            case "delete":
                return f"delete({user}, {item})"
            case "erase_user":
                return f"erase_user({user})"
        return f"{self.op}()"


def marker(number: int) -> str:
    """One word that no stemmer shortens, and that shares no start with another."""
    return f"q{number * 7919 % 10_000:04}marker{number}x"


def random_steps(chance: Random, length: int, offered: Container[str]) -> list[Step]:
    made: list[Step] = []
    live: list[Step] = []  # The steps that added the records which still exist.
    ops = ["add"] * 4 + ["update"] * 4 + ["delete"] * 3
    ops += [op for op in ("erase_user", "reopen") if op in offered]
    for number in range(1, length + 1):
        op = chance.choice(ops) if live else "add"
        if op == "add" and len(live) < _MOST_ITEMS:
            step = Step(op, chance.choice(USERS), number, number)
            live.append(step)
        elif op in ("erase_user", "reopen"):
            user = chance.choice(USERS)
            step = Step(op, user) if op == "erase_user" else Step(op)
            live = [each for each in live if each.user != step.user]
        else:
            # With no room for another record, an add becomes a delete.
            target = chance.choice(live)
            step = target._replace(op="update" if op == "update" else "delete", text=number)
            if step.op == "delete":
                live.remove(target)
        made.append(step)
    return made


@define
class _Item:
    user: str
    id: Any
    texts: list[str]
    ended_by: str | None = None


class Failure(NamedTuple):
    """The steps up to where a check failed, and what was seen there."""

    steps: list[Step]
    detail: str


@define
class Outcome:
    tried: Counter[Check] = field(factory=Counter)
    seen: dict[Check, Failure] = field(factory=dict)


def play(make: Callable[[Path], Any], sequence: list[Step]) -> Outcome:
    """A step on a record that is not there is passed over, so any part of a sequence can be run."""
    outcome, taken = Outcome(), []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        run = _Run(make(Path(folder)))
        try:
            for step in (each for each in sequence if run.can_take(each)):
                taken.append(step)
                outcome.tried["availability", "calls"] += 1
                for check, complaint in run.take(step):
                    outcome.tried[check] += 1
                    if complaint:
                        outcome.seen.setdefault(check, Failure(list(taken), complaint))
        except Exception as error:
            raised = f"{run.doing} raised {type(error).__name__}: {str(error)[:200]}"
            outcome.seen["availability", "calls"] = Failure(taken, raised)
        finally:
            with suppress(Exception):
                if hasattr(run.adapter, "close"):
                    run.adapter.close()
    return outcome


class _Read(NamedTuple):
    place: str
    call: str
    result: str


class _Run:
    """One store, and what it should hold."""

    def __init__(self, adapter: Any) -> None:
        self.adapter = adapter
        self.doing = ""
        self._items: dict[int, _Item] = {}
        self._were_on_disk: set[str] = set()

    def can_take(self, step: Step) -> bool:
        item = self._items.get(step.item)
        return step.op not in ("update", "delete") or (item is not None and not item.ended_by)

    def take(self, step: Step) -> Iterator[tuple[Check, str | None]]:
        self._apply(step, marker(step.text))
        for number, item in self._items.items():
            for (invariant, place), complaint in self._reads(f"id{number}", item):
                if item.ended_by == "erase_user" and invariant == "forget" and place != "history":
                    place = "an erased user"
                if step.op == "reopen" and invariant == "availability":
                    place = "after reopening"
                yield (invariant, place), complaint
        if hasattr(self.adapter, "files"):
            yield from self._scan("files after reopening" if step.op == "reopen" else "files")

    def _apply(self, step: Step, text: str) -> None:
        if step.op == "add":
            self._items[step.item] = _Item(step.user, self._call("add", step.user, text), [text])
        elif step.op == "update":
            self._call("update", step.user, self._items[step.item].id, text)
            self._items[step.item].texts.append(text)
        elif step.op == "delete":
            self._call("delete", step.user, self._items[step.item].id)
            self._items[step.item].ended_by = step.op
        elif step.op == "reopen":
            self._call("reopen")
        else:
            self._call("erase_user", step.user)
            for item in (each for each in self._items.values() if each.user == step.user):
                item.ended_by = item.ended_by or step.op

    def _reads(self, name: str, item: _Item) -> Iterator[tuple[Check, str | None]]:
        """Read one record in every way. Each check comes with a complaint, if it failed."""
        user, latest = item.user, item.texts[-1]
        by_id = _Read("get", f"get({user!r}, {name})", str(self._call("get", user, item.id)))
        searches = [self._search(user, text) for text in item.texts[-2:]]
        reads = [by_id]
        if item.ended_by and hasattr(self.adapter, "history"):
            history = str(list(self._call("history", user, item.id)))
            reads.append(_Read("history", f"history({user!r}, {name})", history))
        reads += searches

        if item.ended_by:
            invariant, unwanted = "forget", item.texts
        else:
            invariant, unwanted = "staleness", item.texts[:-1]
        if unwanted:
            for read in reads:
                found = next((text for text in unwanted if text in read.result), None)
                yield (invariant, read.place), f"{read.call} gives {found!r}" if found else None

        if not item.ended_by:
            for read in (by_id, searches[-1]):
                complaint = None if latest in read.result else f"{read.call} lacks {latest!r}"
                yield ("availability", read.place), complaint
            (other_user,) = set(USERS) - {user}
            theirs = self._search(other_user, latest)
            complaint = f"{theirs.call} gives {user}'s text" if latest in theirs.result else None
            yield ("isolation", "search"), complaint

    def _scan(self, place: str) -> Iterator[tuple[Check, str | None]]:
        """Only text that was once found in the files says anything by being absent."""
        given = self._call("files")
        named = [*map(Path, [given] if isinstance(given, str | Path) else given)]
        paths = [each for path in named for each in (path, *path.rglob("*")) if each.is_file()]
        contents = [(path.name, path.read_bytes()) for path in sorted(paths)]
        for item in self._items.values():
            for text in item.texts:
                spellings = (text.encode(), text.encode("utf-16-le"))
                holder = next(
                    (name for name, data in contents if any(s in data for s in spellings)), None
                )
                if holder:
                    self._were_on_disk.add(text)
                if item.ended_by and text in self._were_on_disk:
                    yield ("forget", place), holder and f"{holder} holds {text!r}"

    def _search(self, user: str, query: str) -> _Read:
        hits = list(self._call("search", user, query))
        return _Read("search", f"search({user!r}, {query!r})", str(hits))

    def _call(self, name: str, *arguments: Any) -> Any:
        self.doing = name
        return getattr(self.adapter, name)(*arguments)
