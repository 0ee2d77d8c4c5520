"""The engine with one mechanism taken out, for the contract experiment."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any
from unittest import mock

from attrs import evolve

from ....invariants.neighbours import existing
from ....memory import policy
from ....memory.calls import RULES, Rule
from ....memory.decide import phases
from ....memory.decide.draft import Draft
from ....memory.reading.reader import Reader
from ....models import operations as ops
from ....models.rows import RecordType, Role
from ....models.states import Phase, Status, Tier
from .patching import rewritten, without_commit_checks

_TIER_OF = dict(zip(Phase, Tier, strict=True))
_PHASE_OF = dict(zip(Tier, Phase, strict=True))


@contextmanager
def derived_authority() -> Iterator[None]:
    """Views outlive a correction or withdrawal, and restoring an old version makes it current."""

    def spare_views(rule: Rule, draft: Draft, op: Any) -> None:
        rule(draft, op)
        draft.written = {i: row for i, row in draft.written.items() if row.type != RecordType.VIEW}

    def revive(rule: Rule, draft: Draft, op: ops.Restore) -> None:
        rule(draft, evolve(op, version=None))
        latest = draft.find(op.id, version=op.version)
        if old := draft.earlier(op.id, op.version or latest.version):
            draft.put(evolve(old, status=Status.CURRENT, tier=latest.tier))

    with (
        without_commit_checks(),
        _around(spare_views, ops.Correct, ops.Withdraw),
        _around(revive, ops.Restore),
        _built_in_views_stay_fresh(),
    ):
        yield


@contextmanager
def coupled_axes() -> Iterator[None]:
    """Dispersed is hot, assembling is warm and crystallized is cold, in both directions."""

    def tier_follows(rule: Rule, draft: Draft, op: Any) -> None:
        before = draft.latest(op.id)
        rule(draft, op)
        candidate = draft.find(op.id)
        members = candidate.ids(Role.MEMBER) | (before.ids(Role.MEMBER) if before else set())
        for row in [candidate, *existing(draft, sorted(members))]:
            draft.put(evolve(row, tier=_TIER_OF[candidate.phase]))

    def phase_follows(rule: Rule, draft: Draft, op: Any) -> None:
        rule(draft, op)
        for row in list(draft.written.values()):
            if row.type == RecordType.CANDIDATE:
                draft.put(evolve(row, phase=_PHASE_OF[row.tier]))

    read = Reader.observation

    def read_coupled(*arguments: Any) -> Any:
        observation = read(*arguments)
        return evolve(observation, phase=_PHASE_OF[observation.tier])

    with (
        without_commit_checks(),
        _around(tier_follows, ops.Assemble, ops.Crystallize, ops.Reopen, ops.Disperse),
        _around(phase_follows, ops.Move, ops.Restore, ops.Rebalance),
        mock.patch.object(Reader, "observation", read_coupled),
    ):
        yield


@contextmanager
def delayed_governance() -> Iterator[None]:
    """A record changes at once; its views, dependents and rejections wait for a rebuild."""

    def only_target(rule: Rule, draft: Draft, op: Any) -> None:
        rule(draft, op)
        draft.written = {id: row for id, row in draft.written.items() if id == op.id}

    reaching = (ops.Correct, ops.Withdraw, ops.Forget, ops.Reopen, ops.Disperse, ops.Reject)
    with (
        without_commit_checks(),
        _around(only_target, *reaching),
        _built_in_views_stay_fresh(),
        mock.patch.object(phases, "set_was_rejected", return_value=False),
        mock.patch.object(phases, "was_rejected", return_value=False),
    ):
        yield


def _around(
    wrapper: Callable[..., None], *operations: type[ops.Operation]
) -> AbstractContextManager[object]:
    """Have `wrapper(rule, draft, operation)` decide these operations in place of their rules."""
    return mock.patch.dict(RULES, {op.name: partial(wrapper, RULES[op.name]) for op in operations})


def _built_in_views_stay_fresh() -> AbstractContextManager[object]:
    return rewritten(
        policy.built_in_view_blocked,
        "row.usable and Use.DERIVE in latest.consent",
        "not row.forgotten",
    )
