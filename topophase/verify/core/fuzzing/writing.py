"""Makes up the steps that write observations, views and relations, or forget."""

from ....models.states import Kind, RelationType, Use
from ...findings import Json
from .contents import FORMS, Contents
from .draws import Predicate, has_changed, is_inference, is_source, stands

_SEARCHABLE: list[list[str]] = [[], ["said"], ["other"], ["absent", "reading", "other"]]
_KEY_ENDINGS = ("", "", "/", "/a7", "/A7", "/%", "/\u0436\u0437", "/\U0010fffd")


class Writing(Contents):
    """The method `_observe` makes the arguments of `observe`, and so on."""

    def _observe(self, incomplete: float = 0.08) -> Json:
        step: Json = {"id": self._new_id("o"), "content": self._text("content")}
        kind = self._random.choice([*Kind, Kind.USER_SELF_REPORT, Kind.SYSTEM_INFERENCE])
        if kind == Kind.USER_SELF_REPORT:
            needed: Json = {"speaker": self._speaker()}
        elif kind == Kind.OBSERVED_EVIDENCE:
            origin = self._random.choice(["source", "source", "observer", "speaker", "material"])
            needed = {origin: self._material() if origin == "material" else self._name(origin)}
        elif kind == Kind.SYSTEM_INFERENCE and self._chance(0.3):
            needed = {"observer": self._name("observer"), "uncertainty": self._name("doubt", 0.15)}
        else:
            confidence = self._random.choice([0, 0.25, 0.5, 1])
            needed = {"observer": self._name("observer"), "confidence": confidence}
        if self._chance(incomplete):
            # Leave out something that this kind needs, to meet the guards.
            del needed[self._random.choice(list(needed))]
            needed |= self._optional(source=(0.6, lambda: self._marker("source")))
        if kind == Kind.SYSTEM_INFERENCE and any(map(is_source, self._with_text)):
            needed["derived_from"] = self._refs(self._with_text, self._preference(is_source))
            needed |= self._optional(
                replaces=(0.15, lambda: self._pick(self._observations, has_changed)["id"])
            )
        if self._chance(0.2):
            needed["form"] = self._random.choice(FORMS)
            step["content"] = self._in_form(needed["form"])
        elif self._chance(0.6 if self._style.favours("searchable") else 0.15):
            step["content"] = self._structured()
        step |= {"kind": str(kind), **needed, **self._version_fields()}
        return step | self._optional(
            consent=(0.15, self._consent),
            tier=(0.15, self._tier),
            label=(0.06, lambda: {"by": "app"}),
            key=(0.15, self._own_key),
        )

    def _consent(self) -> list[str]:
        return self._uses(3, 4) if self._chance(0.7) else self._uses(0, 1)

    def _own_key(self) -> str:
        """Keys need not be unique, and one may begin with another."""
        start = self._random.choice([*self._markers_of("key")[:2], self._marker("key")])
        return start + self._random.choice(_KEY_ENDINGS)

    def _measure(self) -> Json:
        """Only `400` is distinctive, so two of these mostly repeat by the share of their words."""
        words = self._random.sample(["drop", "rise", 3, 9, 12, 400], self._random.randint(1, 5))
        step = {"op": "observe", "id": self._new_id("o"), "content": {"levels": words}}
        return step | {"source": self._marker("source")}

    def _correct(self) -> Json:
        tied = {relation[end] for relation in self._relations for end in "ab"}
        preferences: list[Predicate] = [
            has_changed,
            stands,
            stands,
            lambda each: each["id"] in tied,
        ]
        target = self._pick(self._observations, self._random.choice(preferences))
        content = self._in_form(target.get("form", "text"))
        step = {"id": target["id"], "content": content, **self._version_fields()}
        return step | self._optional(
            quotes=(0.5 if target.get("quotes") else 0, list),  # That is, no quotes any more.
            version=(0.3, lambda: self._version(target, 0.5)),
            speaker=(0.1, lambda: self._random.choice([None, self._speaker()])),
            valid_to=(0.05, lambda: None),
        )

    def _observe_all(self) -> Json:
        """A later item may quote an earlier one, or take its id."""
        items = [self._observe() for _ in range(self._random.choice([0, 1, 2, 3, 5]))]
        for position, item in enumerate(items[1:], 1):
            if not self._slips(0.05):
                item["id"] += f".{position}"
            if self._chance(0.3):
                item["quotes"] = [self._random.choice(items[:position])["id"]]
        return {"items": items}

    def _observe_group(self) -> Json:
        items = [self._observe() for _ in range(self._random.choice([1, 2, 2, 4]))]
        first_keeps_id = self._chance(0.3)
        for item in items[1:] if first_keeps_id else items:
            del item["id"]
        # Now and then a lower number, which an earlier group may have.
        number = len(self._all) + 1 if self._chance(0.9) else len(self._all)
        return {"id": f"g{number}", "items": items}

    def _update(self) -> Json:
        def is_unusual(record: Json) -> bool:
            return has_changed(record) or bool(record["successor"])

        target = self._pick(self._observations, is_unusual if self._chance(0.4) else stands)
        form = "structured" if target.get("form") == "structured" else "text"
        fields: Json = self._observe() if self._chance(0.2) else {"content": self._in_form(form)}
        fields = {k: v for k, v in fields.items() if k not in ("valid_from", "replaces")}
        if is_inference(target) and "kind" not in fields and self._chance(0.4):
            fields["derived_from"] = self._refs(self._with_text, is_source)
        return {**fields, "id": target["id"], "new_id": self._new_id("o")} | self._optional(
            at=(0.5, lambda: self._time(-1, 0, 1, 2)),
            version=(0.3, lambda: self._version(target, 0.6)),
            thread=(0.05, lambda: None),
            consent=(0.5 if len(target.get("consent", Use)) < len(Use) else 0.05, self._consent),
        )

    def _end(self) -> Json:
        target = self._pick(self._observations, has_changed if self._chance(0.2) else stands)
        # Its own end is the one time that changes nothing.
        own_end = target.get("valid_to") if self._chance(0.4) else None
        return {"id": target["id"]} | self._optional(
            at=(0.5, lambda: own_end or self._time(-1, 0, 1, 2)),
            version=(0.3, lambda: self._version(target, 0.6)),
        )

    def _extend(self) -> Json:
        def has_end(record: Json) -> bool:
            return bool(record["valid_to"])

        target = self._pick(self._observations, has_changed if self._chance(0.3) else has_end)
        step = {"id": target["id"], "until": None if self._chance(0.2) else self._time(0, 2, 3)}
        return step | self._optional(version=(0.4, lambda: self._version(target, 0.6)))

    def _version_fields(self) -> Json:
        """Optional fields of a version, for an observation or a correction."""
        restated = [each for each in self._candidates if each["version"] > 1]
        if restated and self._chance(0.4):
            return {"quotes": [[restated[0]["id"], self._version(restated[0], 0.7)]]}
        dispersed = {step["id"] for step in self._past if step["op"] == "disperse"}
        again = [c for c in self._candidates if c["id"] in dispersed and c["phase"] == "assembling"]
        if again and self._chance(0.7):
            return {"quotes": [self._random.choice([again[0]["id"], [again[0]["id"], 1]])]}
        return self._optional(
            valid_to=(0.25, lambda: self._time(0, 1, 1, 2)),
            valid_from=(0.08, lambda: self._time(-1, 0, 1)),
            occurred_at=(0.2, lambda: self._time(-1, 0, 1)),
            ended_at=(0.04, lambda: self._time(-1, 0, 1)),
            quotes=(
                0.2 if self._all else 0,
                lambda: self._refs(self._with_text, self._preference()),
            ),
            thread=(0.35, self._thread),
            metadata=(0.2, self._metadata),
            material=(0.05, self._material),
            observer=(0.05, lambda: self._name("observer")),
            alternatives=(0.1, self._alternatives),
            searchable=(0.12, self._searchable),
            uncertainty=(0.1, lambda: self._name("doubt")),
        )

    def _searchable(self) -> list[str]:
        return self._random.choice(_SEARCHABLE)

    def _alternatives(self) -> list[object]:
        return [self._marker("alternative"), *([self._reading()] if self._chance(0.3) else [])]

    def _withdraw(self) -> Json:
        uses = "all" if self._chance(0.1) else self._uses(1, 2)
        return {"id": self._pick(self._observations)["id"], "uses": uses}

    def _forget(self) -> Json:
        # Records that forgetting must follow along an unusual path, which chance would seldom pick.
        rare = [ref[0] for each in self._versions for ref in each["quotes"]]
        rare += [each["id"] for each in self._observations if each["status"] == "invalidated"]
        dispersed = [each["id"] for each in self._candidates if each["phase"] == "dispersed"]
        let_go = [
            step["members"][0]
            for step in self._past
            if "members" in step and step["id"] in dispersed
        ]
        rare += [ref if isinstance(ref, str) else ref[0] for ref in let_go]
        rare += [ref[0] for each in self._candidates for ref in each["counterevidence"]]
        rare += [each["id"] for each in self._candidates if each["status"] == "forgotten"]
        if rare and self._chance(0.5):
            id = self._random.choice(rare)
        else:
            id = self._pick(self._all)["id"]
        return {"id": id, **self._optional(dry_run=(0.15, lambda: True))}

    def _forget_all(self) -> Json:
        named = [self._forget()["id"] for _ in range(self._random.choice([0, 1, 2, 2, 3, 5]))]
        # The version is ignored, so it need not exist.
        refs = [id if self._chance(0.6) else [id, self._random.randint(1, 3)] for id in named]
        return {"refs": refs, **self._optional(dry_run=(0.4, lambda: True))}

    def _preview(self) -> Json:
        """Ask what forgetting the newest observation would leave."""
        made = [step["id"] for step in self._past if step["op"] == "observe"] or ["nobody"]
        return {"op": "forget", "id": made[-1], "dry_run": True}

    def _derive(self) -> Json:
        return {
            "id": self._new_id("v"),
            "kind": self._random.choice(["summary", "profile"]),
            "body": self._text("body") if self._chance(0.9) else self._structured(),
            "sources": self._refs(self._with_text, self._preference(is_source)),
            "loss": self._name("loss", blank=0.05),
        } | self._optional(
            thread=(0.1, self._thread),
            metadata=(0.1, self._metadata),
            replaces=(0.2 if self._views_made else 0, lambda: self._pick(self._views_made)["id"]),
        )

    def _relate(self) -> Json:
        # Several relations of one type on one record are what a limit or an order needs.
        like = self._relations[-1] if self._relations and self._chance(0.5) else {}
        hub = like and like[self._random.choice("aab")]
        a = self._pick(self._observations, (lambda each: each["id"] == hub) if like else stands)
        b = self._pick(self._observations, lambda other: other is not a and stands(other))
        kind = self._random.choice([*RelationType, RelationType.CONTRADICTION, RelationType.CUE])
        if like and hub == like["a"]:
            kind = like["type"]
        step = {"id": self._new_id("r"), "type": str(kind), "a": self._ref(a), "b": self._ref(b)}
        return step | self._optional(note=(0.8, lambda: self._text("note")))
