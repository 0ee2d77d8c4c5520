"""Plots: some rules need several moves in just the right order, which chance would seldom give.

A plot names only its moves. Their arguments are drawn as ever, so no two runs of it are the same.
The moves here are those that only plots need. Each gives a whole step, with its `op`.
"""

from ...findings import Json
from .arranging import Arranging
from .contents import FORMS
from .conversing import Conversing, is_reply
from .draws import in_phase, is_member
from .writing import Writing

_TURNS = ("say", "say", "say")
_INSIGHT = ("assemble", "crystallize")
_TWIN = ("say", "overlap", "restate")
_UNDONE = ("batch", "say", "amend", "search", "rollback")
PLOTS = (
    ("say", "infer", "reply", "summarize", "revise", "context", "context"),
    (*_TURNS, "infer", "infer", "oppose", "oppose", "revise", "revise", "recall", "recall"),
    ("say", "reply", "reply", "infer", "infer", "revise", "revise", "revise", "recall", "context"),
    ("reply", "reply", "summarize", "infer", "overtake", "outdated", "outdated", "context"),
    ("say", "say", "summarize", "end", "outdated", "outdated"),
    ("say", "summarize", "infer", *("renew", "outdated") * 3),
    ("say", "amend", "amend", "amend", "disclose", "export", "mentions", "end", "update"),
    ("expire", "expire", "infer", "summarize", "amend", "put_off", "foresee", "foresee", "wait"),
    ("expire", "reply", "reply", "summarize", "put_off", "wait", "recall", "put_off", "wait"),
    ("say", "say", *("infer",) * 4, *("revise",) * 4, "recall", "outdated"),
    (*_TURNS, *_TURNS, "assemble", "contest", "lean", "trace", "trace", "recall", "undermine"),
    (*_TURNS, *_TURNS, *("cue", "oppose") * 3, "withdraw", "end", "gather", "gather"),
    ("say", "repeat", "preview", "mentions", "infer", "revise", "context"),
    ("measure", *("measure", "preview") * 6),
    ("in_a_form",) * 16,
    ("omit",) * 12,
    ("tag", "tag", "tag", *("sift",) * 6, "keyed", "keyed", "search", "archive"),
    ("tag", "tag", "search", "tag", "renew", "correct", "update", "search", "mentions", "sift"),
    ("say", "amend", "amend", "withdraw", "archive", "restore", "restore", "archive", "restore"),
    (*_TURNS, "archive", "search", "search", "search"),
    (*_TURNS, "greet", "greet", "ask_by_name", "ask_by_name", "ask_by_name"),
    ("say", "say", "wait", "reply", "infer", "tidy", "wait", "reply", "tidy"),
    ("expire", *_INSIGHT, *("move",) * 5, "archive", "move", "wait", "restore", "move", "restore"),
    ("say", "say", "assemble", "wait", "warm", "move", "withdraw", "tidy", "tidy", "wait", "tidy"),
    ("expire", "say", "overlap", "echo", "echo", "loop", "put_off", "wait", "recall", "wait"),
    (*_TURNS, "relate", "relate", "reply", "unquote", "undermine", "undermine", "disclose"),
    ("say", "say", "assemble", "contest", "undermine", "undermine"),
    ("report", "say", *_INSIGHT, "reject", "erase_insight", "regather", "restate"),
    (*_TURNS, *_TURNS, "relate", "relate", "relate", "relate", "context", "gather", "gather"),
    (*_TURNS, *("oppose",) * 4, *_INSIGHT, "lean", "recall", "retract", "recall", "trace"),
    ("say", "say", "assemble", "contest", "lean", "retract", "reopen", "undermine"),
    (*_TURNS, *_INSIGHT, "lean", "lean", "disperse", "outdated", "undermine", "undermine"),
    (*_TURNS, *_INSIGHT, "lean", "reopen", "outdated", "crystallize", "outdated", "undermine"),
    ("say", "say", "amend", "summarize", "infer", *_INSIGHT, "lean", "chill", "trace", "trace"),
    ("expire", "say", *_INSIGHT, "peek", "peek", "amend", "peek", "peek", "clock", "peek", "peek"),
    ("ramble", "ramble", "oppose", "infer", "revise", *("squeeze",) * 6),
    ("say", "batch", "say", "stumble", *_UNDONE, "stumble", "amend", "commit", "recall", "forget"),
    ("say", "say", "batch", "amend", "recall", *_UNDONE, "preview", "recall", "commit", "recall"),
    (*_TURNS, *_TURNS, "ask_by_name", "amend", "recall", "say", "recall", "forget", "recall"),
    ("assemble", "disperse", "reassemble", "observe", "observe"),
    ("say", "assemble", "amend", "report", "reject", "reject", "undermine"),
    ("report", *_INSIGHT, *_TWIN, *_TWIN, *_TWIN, "lean", "reject"),
    ("report", "say", *_INSIGHT, "reject", *_TWIN, "assemble", "undermine", *_TWIN),
)


class Plotting(Writing, Arranging, Conversing):
    def _report(self) -> Json:
        return self._say() | {"kind": "user_self_report"}

    def _in_a_form(self) -> Json:
        form = self._random.choice(FORMS)
        step = {"op": "observe", "id": self._new_id("o"), "source": self._name("source")}
        return step | {"form": form, "content": self._in_form(form)}

    def _omit(self) -> Json:
        return {"op": "observe", **self._observe(incomplete=1)}

    def _tag(self) -> Json:
        """A record with all that an application might file it by."""
        step = self._say() | {"metadata": self._metadata(), "key": self._own_key()}
        if self._chance(0.6):
            step |= {"content": self._structured(), "searchable": self._searchable()}
        if self._observations and self._chance(0.4):
            step["quotes"] = self._refs(self._observations, bool)
        return step

    def _sift(self) -> Json:
        field = f"metadata.{self._random.choice(['size', 'size', 'tags', 'inner.size'])}"
        return {"op": "records", "where": self._condition_on(field)}

    def _amend(self) -> Json:
        target = self._pick(self._observations[:1])
        step = {"op": "correct", "id": target["id"], "content": self._text("content")}
        return step | self._optional(valid_to=(0.2, lambda: self._time(1, 3, 4)))

    def _expire(self) -> Json:
        return self._say() | {"valid_to": self._time(1, 2, 3)}

    def _put_off(self) -> Json:
        target = self._pick(self._observations[:1])
        return {"op": "extend", "id": target["id"], "until": self._time(2, 3, 4, 5)}

    def _foresee(self) -> Json:
        """An end that is still to come, which may be later than that of a dependent."""
        step = self._end() if self._chance(0.5) else self._renew()
        return {"op": "end", **step, "at": self._time(1, 2, 3)}

    def _wait(self) -> Json:
        return {"op": "clock", "at": self._time(1, 2)}

    def _stumble(self) -> Json:
        """A write that storage fails after it has all been made."""
        return self._random.choice([self._say(), self._amend()]) | {"fault": 99}

    def _peek(self) -> Json:
        """The same record each time, so that the cache has it."""
        step = {"op": "get", "id": self._pick(self._observations[:1])["id"]}
        return step | self._optional(as_of=(0.3, lambda: self._time(-1, 1, 3)))

    def _ramble(self) -> Json:
        words = [self._marker("content")] * self._random.randint(4, 30)
        return self._say() | {"content": " ".join(words)}

    def _squeeze(self) -> Json:
        return self._recall() | {"max_chars": self._random.randrange(90, 400)}

    def _renew(self) -> Json:
        """Update the last of a line of successors."""
        turns = [each for each in self._observations if not each["derived_from"]]
        step = {"op": "update", "id": self._pick(turns[-1:])["id"], "new_id": self._new_id("o")}
        return step | {"content": self._text("content")}

    def _oppose(self) -> Json:
        kind = self._random.choice(["contradiction", "potential_falsifier"])
        return self._relate() | {"op": "relate", "type": kind}

    def _cue(self) -> Json:
        return self._relate() | {"op": "relate", "type": "cue"}

    def _recall(self) -> Json:
        """A context in which everything matches, so that its entries meet each other."""
        said = (self._markers_of(field) for field in ("content", "body", "statement"))
        step = {"op": "context", "query": " ".join(word for words in said for word in words)}
        return step | self._optional(max_chars=(0.3, lambda: self._random.randrange(100, 700)))

    def _greet(self) -> Json:
        """A turn that has a speaker's name in it."""
        names = self._markers_of("speaker")[-3:]
        return self._say() | {"content": " ".join([self._text("content"), *names])}

    def _ask_by_name(self) -> Json:
        names, said = self._markers_of("speaker"), self._markers_of("content")
        words = self._random.sample(names, min(len(names), self._random.randint(1, 2)))
        words += self._random.sample(said, min(len(said), self._random.randint(0, 2)))
        spellings = (self._random.choice([word, word.title(), word.title()]) for word in words)
        return {"op": "search", "query": " ".join(spellings)}

    def _lean(self) -> Json:
        """Something that is made from an insight, or that quotes it."""
        insight = [self._ref(self._pick(self._candidates, in_phase("crystallized")))]
        return self._random.choice(
            [
                self._summarize() | {"sources": insight},
                self._infer() | {"derived_from": insight},
                self._say() | {"quotes": insight},
            ]
        )

    def _undermine(self) -> Json:
        """A change to a record that some step has pointed at, whether or not that still does."""
        names = ("members", "counterevidence", "counterevidence", "quotes")
        refs = [ref for step in self._past for name in names for ref in step.get(name, [])]
        refs += [step[end] for step in self._past if step["op"] == "relate" for end in "ab"]
        held = [ref if isinstance(ref, str) else ref[0] for ref in refs]
        step = {"id": self._random.choice(held or ["nobody"])}
        return step | self._random.choice(
            [
                {"op": "forget"},
                {"op": "forget"},
                {"op": "withdraw", "uses": self._uses(1, 2)},
                {"op": "end"},
            ]
        )

    def _chill(self) -> Json:
        aimed = [each for each in self._candidates if each["id"] == self._style.aim]
        return {"op": "move", "id": self._pick(self._observations + aimed)["id"], "tier": "cold"}

    def _warm(self) -> Json:
        return {"op": "move", "id": self._pick(self._tiered)["id"], "tier": "warm"}

    def _echo(self) -> Json:
        """A reply that quotes the first observation and the last candidate."""
        quoted = (self._observations[:1], self._candidates[-1:])
        return self._say() | {"quotes": [self._pick(records)["id"] for records in quoted]}

    def _loop(self) -> Json:
        """A candidate takes in the replies that quote it, so that the links form a cycle."""
        replies = [each["id"] for each in self._observations if is_reply(each)]
        id = self._pick(self._candidates[-1:])["id"]
        return {"op": "assemble", "id": id, "members": replies or ["nobody"]}

    def _unquote(self) -> Json:
        target = self._pick(self._observations, is_reply)
        return self._amend() | {"id": target["id"], "quotes": []}

    def _erase_insight(self) -> Json:
        return {"op": "forget", "id": self._pick(self._candidates)["id"]}

    def _regather(self) -> Json:
        members = self._pick(self._candidates).get("members") or ["nobody"]
        return {"op": "assemble", "id": self._new_id("c"), "members": members}

    def _overlap(self) -> Json:
        """A new candidate, which shares one member with the last and has one of its own."""
        shared = self._candidates[-1]["members"][-1:] if self._candidates else []
        own = self._pick(self._observations[-1:], is_member)["id"]
        return {"op": "assemble", "id": self._new_id("c"), "members": [*shared, own]}

    def _restate(self) -> Json:
        step = self._crystallize() | {
            "op": "crystallize",
            "id": self._pick(self._candidates[-1:])["id"],
        }
        step.pop("evidence", None)
        if stated := [each["statement"] for each in self._past if "statement" in each]:
            step["statement"] = self._random.choice([stated[-1], f" {stated[-1].swapcase()}"])
        return step
