"""The writes of `Memory` that move a candidate through its phases."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..invariants.neighbours import tied
from ..models import arguments as check
from ..models import operations as ops
from ..models.errors import InvalidInput, refused_as
from ..models.records import Candidate, Gathering, Proposal
from ..models.states import RelationType
from .fields import Id, RefLike
from .gathering import CUED, choose
from .reading.reader import Reader
from .reads import MAX_QUERY
from .refs import pointer, pointers, stored_id
from .words import plain
from .writer import Writer, new_or_given


class Insights(Writer):
    def assemble(
        self, members: Iterable[RefLike], *, id: Id | None = None, cue: str | None = None
    ) -> Candidate:
        """Gather observations into a new candidate or, given its id, an existing one."""
        pinned = pointers("members", members, needed=True)
        cue = check.optional_text("cue", cue)
        return self._candidate(ops.Assemble(new_or_given(id, "cand"), pinned, cue))

    def gather(
        self,
        cue: RefLike,
        *,
        id: Id | None = None,
        at_least: int = 2,
        at_most: int | None = None,
        propose: int = 0,
    ) -> Gathering:
        """Assemble what `cue` relations tie to this observation, and what contradicts that."""
        start, id = pointer("cue", cue), new_or_given(id, "cand")
        at_least, at_most = (
            check.count("at_least", at_least),
            check.optional_count("at_most", at_most),
        )
        if at_least < 1 or (at_most is not None and at_most < at_least):
            raise InvalidInput("at_least must be 1 or more, and at_most no less than it")
        with refused_as("gather"):
            proposals = self._proposals(start.id, check.count("propose", propose))
            with self._writing() as transaction:
                chosen, left_out = choose(transaction, start, at_most, self._now())
                candidate = None
                if sum(choice.reason == CUED for choice in chosen) >= at_least:
                    members = tuple(ops.Pointer(choice.id) for choice in chosen)
                    # The cue's id, since a copy of its text would be out of `forget`'s reach.
                    draft, _ = self._commit(ops.Assemble(id, members, start.id), transaction)
                    row = draft.find(id)
                    candidate = Reader(transaction, draft.now).candidate(row, row.version)
        return Gathering(
            candidate=candidate, chosen=tuple(chosen), left_out=tuple(left_out), proposals=proposals
        )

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
    ) -> Candidate:
        """State a candidate's insight, with its evidence, its doubt and what would disprove it."""
        statement = check.text("statement", statement)
        if not statement.strip():
            raise InvalidInput("statement must not be blank")
        listed = [check.text("a falsifier", each) for each in check.items("falsifiers", falsifiers)]
        return self._candidate(
            ops.Crystallize(
                stored_id(id),
                statement,
                check.optional_text("uncertainty", uncertainty),
                tuple(check.json_value("falsifiers", listed)),
                None if evidence is None else pointers("evidence", evidence),
                pointers("counterevidence", counterevidence),
                None if measurements is None else check.json_object("measurements", measurements),
            )
        )

    def reopen(self, id: Id) -> Candidate:
        """Take back the statement and keep the members."""
        return self._candidate(ops.Reopen(stored_id(id)))

    def disperse(self, id: Id) -> Candidate:
        """Take back the statement and let the members go."""
        return self._candidate(ops.Disperse(stored_id(id)))

    def reject(self, id: Id, *, by: RefLike) -> Candidate:
        """The user says that it is not so, in the self-report `by`. It cannot be made again."""
        return self._candidate(ops.Reject(stored_id(id), pointer("by", by)))

    def _proposals(self, cue: str, count: int) -> tuple[Proposal, ...]:
        if not count or (content := getattr(self.get(cue), "content", None)) is None:
            return ()
        with self._reading() as (_, transaction):
            known = {cue, *tied(transaction, cue, [RelationType.CUE])}
        query, where = plain(content)[:MAX_QUERY], {"record": "observation"}
        hits = self.search(query, limit=count + len(known), where=where)
        return tuple(Proposal(hit.id, hit.score) for hit in hits if hit.id not in known)[:count]

    def _candidate(self, operation: ops.Operation) -> Candidate:
        record: Candidate = self._record(operation)
        return record
