"""Writing, changing and forgetting observations, views and relations."""

from collections.abc import Mapping
from typing import Any

from attrs import evolve

from ...fsm.memory.facts import Facts, VersionFacts
from ...fsm.memory.machines import OBSERVATION, TIER, VIEW
from ...invariants import preconditions
from ...invariants.forms import form_problem
from ...models import operations as ops
from ...models.rows import CARRIES_TEXT, DEPENDENCE, RecordType, Role, Row, as_text
from ...models.states import ALL_USES, Status, Use
from ..policy import consent_within
from . import pinning
from .draft import Draft
from .propagation import drop_notes, erase, invalidate_dependents, reach
from .tiers import tier_facts


def observe(draft: Draft, op: ops.Observe) -> None:
    draft.claim(op.id)
    links = pinning.once(pinning.sources(draft, op.derived_from) + pinning.quotes(draft, op.quotes))
    links += pinning.predecessor(draft, op.replaces, RecordType.OBSERVATION)
    row = Row(
        op.id,
        RecordType.OBSERVATION,
        OBSERVATION.initial,
        recorded_at=draft.now,
        touched_at=draft.now,
        text=as_text(op.text),
        kind=op.kind,
        form=op.form,
        consent=op.consent,
        label=as_text(op.label or {}),
        links=links,
        # `_admit` would set these too, but to copy a row takes longer than to make it.
        has_views=Use.DERIVE in op.consent,
        occurred_at=op.times.get("occurred_at", draft.now),
    )
    row = _admit(draft, row, op.text, op.times)
    if op.tier != row.tier:
        row = draft.take(TIER, f"to_{op.tier}", tier_facts(row, draft.now, latest=True), row)
    draft.put(row)


def correct(draft: Draft, op: ops.Correct) -> None:
    old = draft.find(op.id, RecordType.OBSERVATION, version=op.version)
    facts = VersionFacts(old.status, latest=op.version in (None, old.version))
    superseded = draft.take(OBSERVATION, "correct", facts, old)
    links = old.links
    if op.quotes is not None:
        # The old version keeps its text, so forgetting must still follow what it quoted.
        links = pinning.once(
            [
                *(link for link in old.links if link.role != Role.QUOTE),
                *pinning.recast(Role.ECHO, old.linked(Role.QUOTE)),
                *pinning.quotes(draft, op.quotes),
            ]
        )
    text = {**old.fields(), "alternatives": None, **op.text}
    new = evolve(
        old,
        version=old.version + 1,
        recorded_at=draft.now,
        touched_at=draft.now,
        text=as_text(text),
        links=links,
    )
    new = _admit(draft, new, text, op.times)
    draft.raise_if_refused()
    draft.put_earlier(evolve(superseded, overtaken_at=None))
    draft.put(new)
    drop_notes(draft, op.id)
    invalidate_dependents(draft, op.id)


def _admit(draft: Draft, row: Row, text: Mapping[str, Any], times: Mapping[str, Any]) -> Row:
    """Complete a new version and put it to the guards."""
    row = pinning.narrowed(draft, _with(row, **times))
    occurred_at = draft.now if row.occurred_at is None else row.occurred_at
    row = _with(row, occurred_at=occurred_at, has_views=Use.DERIVE in row.consent)
    detail = form_problem(row.form, text.get("content"))
    draft.require(preconditions.NEW_VERSION, preconditions.claims(row, text), row.id, detail)
    return row


def _with(row: Row, **fields: Any) -> Row:
    for name, value in fields.items():
        if getattr(row, name) != value:
            return evolve(row, **fields)
    return row


def withdraw(draft: Draft, op: ops.Withdraw) -> None:
    row = draft.find(op.id, RecordType.OBSERVATION)
    draft.require(preconditions.PIN_OR_WITHDRAW, Facts(row.status), row.id)
    draft.raise_if_refused()
    if lost := row.consent & op.uses:
        for each in [evolve(row, touched_at=draft.now), *reach(draft, [row.id], DEPENDENCE)]:
            draft.put(evolve(each, consent=consent_within(each.consent, ALL_USES - lost)))
        invalidate_dependents(draft, row.id)


def forget(draft: Draft, op: ops.Forgetting) -> None:
    ids = sorted(ops.targets(op))
    for row in [*map(draft.find, ids), *reach(draft, ids, CARRIES_TEXT)]:
        erase(draft, row)


def derive(draft: Draft, op: ops.Derive) -> None:
    draft.claim(op.id)
    links = pinning.sources(draft, op.sources)
    links += pinning.predecessor(draft, op.replaces, RecordType.VIEW)
    draft.require(
        preconditions.NEW_VIEW,
        preconditions.ViewFacts(preconditions.said(op.text.get("loss"))),
        op.id,
    )
    row = Row(
        op.id,
        RecordType.VIEW,
        VIEW.initial,
        recorded_at=draft.now,
        touched_at=draft.now,
        text=as_text(op.text),
        kind=op.kind,
        links=links,
    )
    draft.put(pinning.narrowed(draft, row))


def relate(draft: Draft, op: ops.Relate) -> None:
    draft.claim(op.id)
    ends = tuple(pinning.latest_of(draft, end, Role.END, preconditions.TIE) for end in (op.a, op.b))
    draft.require(
        preconditions.NEW_RELATION, preconditions.RelationFacts(op.a.id == op.b.id), op.a.id
    )
    row = Row(
        op.id,
        RecordType.RELATION,
        Status.LIVE,
        recorded_at=draft.now,
        touched_at=draft.now,
        text=as_text({"note": op.note}),
        kind=op.type,
        links=ends,
    )
    draft.put(row)
