"""Makes up the steps of a conversation: turns, replies, the facts in them, and their changes.

Each is an ordinary operation, aimed at a shape that the plain steps would seldom build.
"""

from ...findings import Json
from .draws import Draws, Predicate, is_inference, is_observation, is_source, stands


def is_turn(record: Json) -> bool:
    return is_observation(record) and not is_inference(record) and is_source(record)


def is_fact(record: Json) -> bool:
    return stands(record) and bool(record.get("derived_from"))


def is_reply(record: Json) -> bool:
    return stands(record) and bool(record.get("quotes"))


class Conversing(Draws):
    """Each method gives a whole step, with its `op`."""

    def _say(self) -> Json:
        return {
            "op": "observe",
            "id": self._new_id("o"),
            "content": self._text("content"),
            "speaker": self._speaker(),
        } | self._optional(
            kind=(0.3, lambda: "user_self_report"),
            thread=(0.85, self._thread),
            occurred_at=(0.2, lambda: self._time(-1, 0, 1, 1, -800, -5500, 3000, 8800)),
            valid_to=(0.1, lambda: self._time(1, 2)),
            consent=(0.08, lambda: self._uses(4, 4)),
        )

    def _reply(self) -> Json:
        # Quoting a reply makes a chain.
        suits = is_reply if self._chance(0.3) else self._preference(stands)
        return self._say() | {"quotes": self._refs(self._with_text, suits)}

    def _repeat(self) -> Json:
        """Earlier content again, mostly from the same origin, and perhaps in other case."""
        step = self._say()
        if said := self._said():
            old = self._random.choice(said)
            text = old["content"]
            step["content"] = self._random.choice([text, text, text.upper().replace(" ", "  ")])
            if self._chance(0.75) and old["op"] == "observe":
                origin = ("kind", "speaker", "observer", "source", "confidence")
                step = {name: value for name, value in step.items() if name not in origin}
                step |= {name: old[name] for name in origin if name in old}
        return step

    def _infer(self) -> Json:
        return {
            "op": "observe",
            "id": self._new_id("o"),
            "content": self._text("content"),
            "kind": "system_inference",
            "observer": self._marker("observer"),
            "confidence": 0.5,
            "derived_from": self._turns(),
        } | self._optional(valid_to=(0.1, lambda: self._time(1, 2)))

    def _summarize(self) -> Json:
        fresh = [each for each in self._views_made if stands(each)]
        return {
            "op": "derive",
            "id": self._new_id("v"),
            "kind": "summary",
            "body": self._text("body"),
            "sources": self._turns(),
            "loss": self._marker("loss"),
        } | self._optional(replaces=(0.4 if fresh else 0, lambda: self._pick(fresh)["id"]))

    def _revise(self) -> Json:
        """A change to a fact, which the turns that it was drawn from know nothing of."""
        return self._change(self._pick(self._observations, is_fact))

    def _overtake(self) -> Json:
        return self._change(self._pick(self._observations, self._is_repeated()))

    def _retract(self) -> Json:
        target = self._pick(self._observations, self._is_repeated())
        return {"op": "withdraw", "id": target["id"], "uses": self._uses(1, 2)}

    def _change(self, target: Json) -> Json:
        op = self._random.choice(["update", "update", "end", "correct"])
        step = {"op": op, "id": target["id"]}
        if op != "end":
            step["content"] = self._marker("content")
        if op == "update":
            step["new_id"] = self._new_id("o")
            if is_inference(target) and self._chance(0.5):
                step["derived_from"] = self._turns()
        return step

    def _turns(self) -> list[object]:
        """Refs of turns to make something from, often of those that quote."""

        def is_quoting_turn(record: Json) -> bool:
            return is_turn(record) and is_reply(record)

        wants_reply = any(map(is_quoting_turn, self._observations)) and self._chance(0.4)
        refs = self._refs(self._observations, is_quoting_turn if wants_reply else is_turn)
        return refs + self._refs(self._observations, is_turn) if self._chance(0.3) else refs

    def _is_repeated(self) -> Predicate:
        """Whether a record is quoted, or pinned as counterevidence."""
        refs = [ref for each in self._versions for ref in each["quotes"]]
        refs += [ref for each in self._candidates for ref in each["counterevidence"]]
        repeated = {id for id, _ in refs}
        return lambda record: stands(record) and record["id"] in repeated
