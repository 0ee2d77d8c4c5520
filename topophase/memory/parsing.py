"""The first step of a write: from a caller's arguments to an operation.

Whatever is malformed is refused here, with `InvalidInput`, before any transaction is opened.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta, tzinfo
from typing import Any

from attrs import evolve, frozen

from ..models import arguments as check
from ..models import operations as ops
from ..models.errors import InvalidInput, at
from ..models.instants import duration, optional_instant
from ..models.records import Ref
from ..models.states import ALL_USES, Form, Kind, RelationType, Tier
from .fields import (
    OBSERVATION_FIELDS,
    TEXT_FIELDS,
    VERSION_FIELDS,
    Content,
    Instant,
    Uses,
    require_known,
    text_fields,
    time_fields,
)
from .refs import MAX_REFS, Id, RefLike, new_or_given, pointer, pointers, stored_id, version_read

# What a correction cannot give, and what to do instead.
_NOT_CORRECTABLE = {
    **dict.fromkeys(
        ("kind", "form", "derived_from", "replaces", "key", "label"), "observe it anew"
    ),
    "consent": "use withdraw",
    "tier": "use move",
}


@frozen
class Parser:
    """Each method takes the arguments of `Memory`'s method of that name, which documents them.

    It leaves out `dry_run` and `where`, which say how to apply an operation and are no part of it.
    """

    zone: tzinfo | None  # For times that come with no offset.

    def observe(
        self, content: Content, *, id: str | None = None, tier: str = "hot", **fields: Any
    ) -> ops.Observe:
        return self._observation(new_or_given(id, "obs"), content, tier, fields)

    def update(
        self,
        id: Id,
        content: Content,
        *,
        at: Instant | None = None,
        new_id: str | None = None,
        version: int | None = None,
        tier: str = "hot",
        **fields: Any,
    ) -> ops.Update:
        keeps_kind = fields.get("kind") is None
        # Only an inference has sources. The rule sees whether the old record is one.
        assumed = {"kind": Kind.SYSTEM_INFERENCE} if keeps_kind else {}
        new = self._observation(new_or_given(new_id, "obs"), content, tier, fields | assumed)
        when = optional_instant("at", at, self.zone)
        version = version_read(id, version)
        old_id = stored_id(id)
        if fields.get("valid_from") is not None or new.replaces:
            raise InvalidInput(
                "an update cannot give valid_from or replaces; they are `at` and `id`"
            )
        # A field that is left out carries over from the old record, so `None` has to be kept.
        cleared = {name: None for name in TEXT_FIELDS if name in fields and fields[name] is None}
        successor = evolve(new, text={**new.text, **cleared})
        return ops.Update(old_id, successor, when, version, keeps_kind)

    def correct(
        self, id: Id, content: Content, *, version: int | None = None, **fields: Any
    ) -> ops.Correct:
        target = stored_id(id)
        for name, instead in _NOT_CORRECTABLE.items():
            if name in fields:
                raise InvalidInput(f"a correction cannot give {name}; {instead}")
        require_known(fields, VERSION_FIELDS)
        return ops.Correct(
            target,
            {"content": check.content("content", content), **text_fields(fields)},
            version=version_read(id, version),
            times=time_fields(fields, self.zone),
            quotes=pointers("quotes", fields["quotes"]) if "quotes" in fields else None,
        )

    def end(self, id: Id, at: Instant | None = None, *, version: int | None = None) -> ops.End:
        when = optional_instant("at", at, self.zone)
        return ops.End(stored_id(id), when, version_read(id, version))

    def extend(self, id: Id, until: Instant | None, *, version: int | None = None) -> ops.Extend:
        end = optional_instant("until", until, self.zone)
        version = version_read(id, version)
        return ops.Extend(stored_id(id), end, version)

    def withdraw(self, id: Id, uses: Uses) -> ops.Withdraw:
        return ops.Withdraw(stored_id(id), check.uses("uses", uses))

    def forget(self, id: Id) -> ops.Forget:
        return ops.Forget(stored_id(id))

    def forget_all(self, refs: Iterable[RefLike]) -> ops.ForgetAll:
        if refs is None or isinstance(refs, Ref):
            raise check.wrong_type("refs", "a list", refs)
        ids = []
        for n, each in enumerate(check.items("refs", refs, MAX_REFS)):
            is_pair = isinstance(each, list | tuple) and len(each) == 2
            ids.append(stored_id(each[0] if is_pair else each, f"refs[{n}]"))
        return ops.ForgetAll(frozenset(ids))

    def derive(
        self,
        kind: str,
        body: Content | Sequence[Any],
        *,
        sources: Iterable[RefLike],
        loss: str,
        id: str | None = None,
        thread: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        replaces: Id | None = None,
    ) -> ops.Derive:
        if not isinstance(body, str | Mapping | list | tuple):
            raise check.wrong_type("body", "text, a JSON object or a list", body)
        text = {
            "body": check.json_value("body", body),
            "loss": check.optional_text("loss", loss),
            **text_fields({"thread": thread, "metadata": metadata}),
        }
        pinned = pointers("sources", sources, needed=True)
        old = None if replaces is None else stored_id(replaces, "replaces")
        return ops.Derive(new_or_given(id, "view"), check.label("kind", kind), text, pinned, old)

    def relate(
        self, type: str, a: RefLike, b: RefLike, *, note: str | None = None, id: str | None = None
    ) -> ops.Relate:
        return ops.Relate(
            new_or_given(id, "rel"),
            check.choice("type", type, RelationType),
            pointer("a", a),
            pointer("b", b),
            check.optional_text("note", note),
        )

    def assemble(
        self, members: Iterable[RefLike], *, id: Id | None = None, cue: str | None = None
    ) -> ops.Assemble:
        pinned = pointers("members", members, needed=True)
        cue = check.optional_text("cue", cue)
        return ops.Assemble(new_or_given(id, "cand"), pinned, cue)

    def crystallize(
        self,
        id: Id,
        statement: str,
        *,
        uncertainty: str,
        falsifiers: Iterable[str],
        evidence: Iterable[RefLike] | None = None,
        counterevidence: Iterable[RefLike] = (),
        measurements: Mapping[str, Any] | None = None,
    ) -> ops.Crystallize:
        statement = check.text("statement", statement)
        if not statement.strip():
            raise InvalidInput("statement must not be blank")
        listed = [check.text("a falsifier", each) for each in check.items("falsifiers", falsifiers)]
        return ops.Crystallize(
            stored_id(id),
            statement,
            check.optional_text("uncertainty", uncertainty),
            tuple(check.json_value("falsifiers", listed)),
            None if evidence is None else pointers("evidence", evidence),
            pointers("counterevidence", counterevidence),
            None if measurements is None else check.json_object("measurements", measurements),
        )

    def reopen(self, id: Id) -> ops.Reopen:
        return ops.Reopen(stored_id(id))

    def disperse(self, id: Id) -> ops.Disperse:
        return ops.Disperse(stored_id(id))

    def reject(self, id: Id, *, by: RefLike) -> ops.Reject:
        return ops.Reject(stored_id(id), pointer("by", by))

    def move(self, id: Id, tier: str) -> ops.Move:
        return ops.Move(stored_id(id), check.choice("tier", tier, Tier))

    def restore(self, id: Id, *, version: int | None = None, tier: str = "hot") -> ops.Restore:
        target = check.choice("tier", tier, Tier)
        if target == Tier.COLD:
            raise InvalidInput("a restore goes to hot or warm; use move for cold")
        version = version_read(id, version)
        return ops.Restore(stored_id(id), target, version)

    def rebalance(
        self,
        *,
        warm_after: timedelta | float | None = None,
        cold_after: timedelta | float | None = None,
        keep_used: bool = False,
        limit: int | None = None,
    ) -> ops.Rebalance:
        return ops.Rebalance(
            None if warm_after is None else duration("warm_after", warm_after),
            None if cold_after is None else duration("cold_after", cold_after),
            keep_used=check.flag("keep_used", keep_used),
            limit=check.optional_count("limit", limit),
        )

    def group(self, id: str, items: object) -> tuple[list[ops.Observe], list[ops.Relate]]:
        """For `observe_group`: the items as observations, and ties from the first to the rest."""
        members = []
        for position, item in enumerate(check.items("items", items)):
            with at(f"items[{position}]"):
                members.append(self._member(item, default_id=f"{id}.{position}"))
        if not members:
            raise InvalidInput("items must hold at least one observation")

        # An item that does not say when it occurred did so with the earliest that does.
        given_times = (member.times.get("occurred_at") for member in members)
        earliest = min((time for time in given_times if time is not None), default=None)
        shared = {} if earliest is None else {"occurred_at": earliest}
        observations = [
            evolve(
                member,
                text={**member.text, "group": id, "position": position},
                times={**shared, **member.times},
            )
            for position, member in enumerate(members)
        ]
        first, *others = (ops.Pointer(member.id) for member in members)
        ties = [
            ops.Relate(stored_id(f"{id}~{position}"), RelationType.SIMULTANEITY, first, other)
            for position, other in enumerate(others, 1)
        ]
        return observations, ties

    def observations(self, items: object) -> Iterator[ops.Observe]:
        """For `observe_all`. Each item is checked only when it is reached."""
        if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
            raise check.wrong_type("items", "a list", items)
        for position, item in enumerate(items):
            with at(f"items[{position}]"):
                operation = self._member(item, default_id=None)
            yield operation

    def _member(self, item: object, default_id: str | None) -> ops.Observe:
        if not isinstance(item, Mapping) or "content" not in item:
            raise InvalidInput("an item must be an object of `observe`'s arguments, with `content`")
        fields = dict(item)
        given = fields.pop("id", None)
        id = new_or_given(given if default_id is None else given or default_id, "obs")
        content, tier = fields.pop("content"), fields.pop("tier", "hot")
        return self._observation(id, content, tier, fields)

    def _observation(
        self, id: str, content: object, tier: object, fields: Mapping[str, Any]
    ) -> ops.Observe:
        require_known(fields, OBSERVATION_FIELDS)
        given = {name: value for name, value in fields.items() if value is not None}
        kind = check.choice("kind", given.get("kind", Kind.OBSERVED_EVIDENCE), Kind)
        derived_from = pointers("derived_from", given.get("derived_from"))
        if derived_from and kind != Kind.SYSTEM_INFERENCE:
            raise InvalidInput(
                "derived_from is for a system_inference; repeated text goes in quotes"
            )
        replaces = stored_id(given["replaces"], "replaces") if "replaces" in given else None
        if replaces and not derived_from:
            raise InvalidInput("replaces is for an inference that is drawn again; else use update")
        usual_form = Form.TEXT if isinstance(content, str) else Form.STRUCTURED
        return ops.Observe(
            id,
            {"content": check.content("content", content), **text_fields(given)},
            kind=kind,
            form=check.choice("form", given.get("form", usual_form), Form),
            times=time_fields(given, self.zone),
            consent=check.uses("consent", given["consent"]) if "consent" in given else ALL_USES,
            tier=check.choice("tier", tier, Tier),
            derived_from=derived_from,
            quotes=pointers("quotes", given.get("quotes")),
            replaces=replaces,
            label=check.json_object("label", given["label"]) if "label" in given else None,
        )
