"""Makes up the steps that change a phase or a tier."""

from ...findings import Json
from .draws import Predicate, allows, has_changed, in_phase, is_member, is_report, stands
from .filtering import Filtering


class Arranging(Filtering):
    """The method `_assemble` makes the arguments of `assemble`, and so on."""

    def _gather(self) -> Json:
        cues = {each[end] for each in self._relations if each["type"] == "cue" for end in "ab"}
        cue = self._pick(self._observations, lambda each: each["id"] in cues)
        step = {"cue": self._ref(cue), "id": self._new_id("c"), "at_least": 1}
        return step | self._random.choice([{}, {}, {"at_most": 1}, {"at_most": 2}, {"at_least": 2}])

    def _assemble(self) -> Json:
        is_new = not self._candidates or self._chance(0.6)
        held = self._pick(self._candidates, in_phase("dispersed", "assembling"))
        members = self._refs(self._observations, is_member)
        if self._candidates and self._chance(0.35):
            others = self._random.choice(self._candidates)["members"]
            # Another candidate's members, alone or with more, to come near a rejected set.
            if self._chance(0.7):
                members = others[-self._random.choice([1, 1, 9]) :] + members
            elif others:
                members = list(others)
        step = {"id": self._new_id("c") if is_new else held["id"], "members": members}
        return step | self._optional(cue=(0.5, lambda: self._text("cue")))

    def _reassemble(self) -> Json:
        held = self._pick(self._candidates, in_phase("dispersed"))
        members = self._refs(self._observations, is_member)
        return {"op": "assemble", "id": held["id"], "members": members}

    def _contest(self) -> Json:
        """Crystallize against something that is no member, whose consent `reopen` gives back."""
        step = self._crystallize()
        held = {id for each in self._candidates for id, _ in each["members"]}
        against = self._refs(self._observations, lambda each: each["id"] not in held)
        return step | {"op": "crystallize", "counterevidence": against}

    def _crystallize(self) -> Json:
        target = self._pick(self._candidates, in_phase("assembling"))
        members = [id for id, _ in target.get("members", [])]
        stated = [step["statement"] for step in self._past if "statement" in step]
        if stated and self._chance(self._style.same_statement):
            # An earlier statement in other spacing and case, which still counts as the same.
            statement = f" {self._random.choice(stated).upper()}"
        else:
            statement = self._text("statement")
        return {
            "id": target["id"],
            "statement": statement,
            "uncertainty": self._name("doubt", blank=0.04),
            "falsifiers": self._falsifiers(),
        } | self._optional(
            evidence=(0.3, lambda: self._refs(self._observations, lambda o: o["id"] in members)),
            counterevidence=(0.2, lambda: self._refs(self._observations, bool)),
            measurements=(0.1, lambda: {"by": self._marker("measurement")}),
        )

    def _falsifiers(self) -> list[str]:
        count = self._random.choice([1] * 10 + [0, 2, 3, 3])
        return [self._name("falsifier", blank=0.04 if count == 1 else 0.5) for _ in range(count)]

    def _reopen(self) -> Json:
        return {"id": self._pick(self._candidates, in_phase("crystallized"))["id"]}

    def _disperse(self) -> Json:
        phases = ["crystallized"]
        if self._random.randint(1, 2) == 2:
            phases.append("assembling")
        return {"id": self._pick(self._candidates, in_phase(*phases))["id"]}

    def _reject(self) -> Json:
        preferences: list[Predicate] = [is_report] * 6
        preferences += [has_changed, lambda each: not stands(each)]
        by = self._pick(self._observations, self._random.choice(preferences))
        return {"id": self._pick(self._candidates)["id"], "by": self._ref(by)}

    def _move(self) -> Json:
        barred = [each for each in self._observations if not allows(each, "retrieve")]
        if barred and self._chance(0.3):
            return {"id": self._random.choice(barred)["id"], "tier": "cold"}
        return {"id": self._pick(self._tiered)["id"], "tier": self._tier()}

    def _restore(self) -> Json:
        def is_stuck(record: Json) -> bool:
            return record["tier"] == "cold" and not allows(record, "retrieve")

        def is_due(record: Json) -> bool:
            return bool(record["tier"] == "cold" or record["version"] > 1)

        target = self._pick(self._tiered, is_stuck if any(map(is_stuck, self._tiered)) else is_due)
        return {"id": target["id"]} | self._optional(
            version=(0.5, lambda: self._version(target, 0.5)), tier=(0.4, lambda: "warm")
        )

    def _rebalance(self) -> Json:
        def threshold() -> int:
            return self._random.choice([0, 3600, 7200])

        return self._optional(
            warm_after=(0.6, threshold),
            cold_after=(0.6, threshold),
            where=(0.25, self._where),
            keep_used=(0.5, lambda: True),
            limit=(0.25, lambda: self._random.randint(0, 3)),
        )

    def _archive(self) -> Json:
        """Put all that can go there in cold, where a thread has neighbours of its own."""
        return {"op": "rebalance", "cold_after": 0} | self._optional(where=(0.25, self._where))

    def _tidy(self) -> Json:
        """Move down what has not been used since the clock last went on."""
        after = self._random.choice(["warm_after", "cold_after"])
        return {"op": "rebalance", after: 3600, "keep_used": True}
