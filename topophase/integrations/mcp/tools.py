"""The tools, as calls on a `Memory`."""

from typing import Annotated, Any, Literal

from pydantic import WithJsonSchema

from ...files.json_rows import parse
from ...memory.memory import Memory
from ...models.errors import InvalidInput, Refused, refused_as
from ...models.records import Record, Relation, View
from ...models.serialization import to_json
from ...models.states import Invariant
from ...tracking.ledger import Ledger, ledger_names

Json = dict[str, Any]
# Pydantic would describe a tuple by `prefixItems` alone, and VS Code rejects the whole list of
# tools if any array has no `items`. The call is still checked as a tuple.
_PAIR_SCHEMA = {
    "type": "array",
    "items": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
    "minItems": 2,
    "maxItems": 2,
}
Ref = str | Annotated[tuple[str, int], WithJsonSchema(_PAIR_SCHEMA)]
_MOST_UPDATES = 100  # Of ledgers, among the refs of one context.


class Tools:
    """Each method is a tool, and clients are sent its docstring as the descriptions.

    Text has parameters of its own, or the SDK would read "null" as null.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def remember(
        self,
        content: str,
        kind: Literal[
            "user_self_report", "observed_evidence", "system_inference"
        ] = "observed_evidence",
        speaker: str | None = None,
        source: str = "mcp",
        derived_from: list[Ref] | None = None,
        quotes: list[Ref] | None = None,
        uncertainty: str | None = None,
        contradicts: str | None = None,
        thread: str | None = None,
        metadata: Json | None = None,
        id: str | None = None,
        occurred_at: str | None = None,
        valid_from: str | None = None,
        valid_to: str | None = None,
        ledgers: list[str] | None = None,
    ) -> Json:
        """Store one fact, and say where it comes from.

        Args:
            content: The fact, as text that makes sense by itself.
            kind: What the user says of themself is a user_self_report, and needs `speaker`. Your
                own conclusion is a system_inference, and needs `uncertainty`. Anything else is
                observed_evidence.
            speaker: Who said it.
            source: Where it comes from, such as a document or a tool.
            derived_from: For a system_inference, the records that it was drawn from, so that it
                ends when they change. Each is [id, version], as in the `sources` that `context`
                gives.
            quotes: The records that it repeats, so that it is forgotten with them, and left out of
                `context` once they change. Each is [id, version], as in the `refs` that `context`
                gives. Name only those that it really repeats.
            uncertainty: How unsure it is, in words.
            contradicts: The id of a record that it speaks against. That record stays.
            thread: The conversation that it belongs to.
            metadata: Any JSON object, which `search` can filter on.
            id: An id that has never been used. It outlives forgetting, so put no secret in it. By
                default, one is generated.
            occurred_at: When it happened, such as 2026-03-01T00:00:00Z. By default, now.
            valid_from: When it starts to be true. Until then it is not found.
            valid_to: When it stops being true, as for a trip. After that it is not found.
            ledgers: Names of ledgers whose values it repeats, so that it is forgotten with them.
        """
        fields: Json = {"kind": kind, "speaker": speaker, "source": source, "thread": thread}
        fields |= {"derived_from": derived_from, "uncertainty": uncertainty, "metadata": metadata}
        fields |= {"occurred_at": occurred_at, "valid_from": valid_from, "valid_to": valid_to}
        with self._memory.batch():
            tables = [Ledger(self._memory, name).context(max_chars=2**62) for name in ledgers or ()]
            repeated = [*(quotes or ()), *(ref for table in tables for ref in table.refs)]
            record = self._memory.observe(content, id=id, quotes=repeated, **fields)
            if contradicts is not None:
                self._memory.relate("contradiction", record, contradicts)
        return _json(record)

    def search(
        self, query: str, limit: int = 10, where: Json | None = None, as_of: str | None = None
    ) -> Json:
        """Find records, with their ids and versions. One that is `overtaken` repeats something
        that has since changed: it was said, but do not rely on it.

        Args:
            query: Plain text, with no syntax.
            limit: The most records to return.
            where: A filter, such as {"speaker": "ann", "metadata.n": {"$gte": 2}}.
            as_of: Find what was true at this time, such as 2026-03-01T00:00:00Z. By default, now.
        """
        hits = self._memory.search(query, limit=limit, where=where, as_of=as_of)
        return {"hits": [{"score": round(hit.score, 3), **_json(hit.record)} for hit in hits]}

    def list_records(
        self, where: Json | None = None, after: str | None = None, limit: int = 50
    ) -> Json:
        """List what is known, with no query. If the result has `next`, there may be more.

        Args:
            where: A filter, such as {"kind": "user_self_report"}.
            after: The `next` of the page before.
            limit: The most records to return.
        """
        wanted = {"$and": [{"label.ledger": None}, where or {}]}  # Ledgers have their own tools.
        records: list[Record] = []
        while page := self._memory.records(where=wanted, after=after, limit=limit - len(records)):
            records += filter(_is_known, page)
            after = page[-1].id
        if records and len(records) == limit:
            return {"records": records, "next": after}
        return {"records": records}

    def get(self, id: str) -> Json:
        """One record, with the `earlier` versions that corrections have replaced. Its `predecessor`
        and `successor` are what was true before and after it.

        Args:
            id: The record's id.
        """
        *earlier, latest = self._memory.history(id)
        return {"record": latest, "earlier": earlier}

    def context(self, query: str, max_chars: int = 4000, ledgers: list[str] | None = None) -> Json:
        """What is known about a topic, as text to rely on: each line has its source, time, doubts
        and counterevidence. A line starts with its record's id, or with [#3] for the third of
        `refs`. Use `refs` for `quotes`, and `sources` for `derived_from`.

        Args:
            query: The topic, as plain text.
            max_chars: The most characters that the text may have.
            ledgers: Names of ledgers, whose current values come first.
        """
        include = [Ledger(self._memory, name) for name in ledgers or ()]
        found = _json(self._memory.context(query, max_chars=max_chars, include=include))
        updates = tuple(f"{name}~" for name in ledgers or ())
        if sum(id.startswith(updates) for id, _ in found["refs"]) > _MOST_UPDATES:
            for name in ("refs", "sources"):
                found[name] = [ref for ref in found[name] if not ref[0].startswith(updates)]
            found["note"] = "The ledgers' refs are too many to list. Give `remember` their names."
        return found

    def correct(
        self, id: str, content: str, version: int | None = None, occurred_at: str | None = None
    ) -> Json:
        """Replace a record that was wrong. Whatever was drawn from it ends for good. If it was
        right and things have changed, use `update`.

        Args:
            id: The record's id.
            content: What it should have said. For a ledger's update, the JSON {"value": ...}.
            version: The version that you read. If it is not the latest, the call is refused.
            occurred_at: When it happened, if that was wrong too.
        """
        self._require_not_updated("correct", id)
        times: Json = {} if occurred_at is None else {"occurred_at": occurred_at}
        is_text = getattr(self._memory.get(id), "form", "text") == "text"
        given = content if is_text else parse(content, " of content, which must be a JSON object")
        result = _json(self._memory.correct(id, given, version=version, **times))
        if "expired" in self._memory.get(id).blocked:
            result["note"] = "It has ended, so it is still not found. `remember` what is true now."
        return result

    def update(self, id: str, content: str, at: str | None = None) -> Json:
        """Record that a fact has changed, as when someone moves house. The old record ends, as does
        whatever was drawn from it, and a new one takes over.

        Args:
            id: The id of the record that is no longer true.
            content: What is true from then on.
            at: When it changed, such as 2026-03-01T00:00:00Z. By default, now.
        """
        if at is None:
            self._require_not_updated("update", id)
        return _json(self._memory.update(id, content, at=at))

    def end(self, id: str, at: str | None = None) -> Json:
        """Record that a fact is no longer true, and that nothing takes its place. Whatever was
        drawn from it ends too. Its text stays stored; `forget` erases it.

        Args:
            id: The id of the record that is no longer true.
            at: When it stopped being true, such as 2026-03-01T00:00:00Z. By default, now.
        """
        self._require_not_updated("end", id)
        return _json(self._memory.end(id, at))

    def withdraw(
        self,
        id: str,
        uses: list[Literal["retrieve", "present", "share", "derive", "assemble"]] | Literal["all"],
    ) -> Json:
        """Take away the user's consent to some uses of a record, for good. Whatever was drawn from
        it ends. Its text stays stored; `forget` erases it.

        Args:
            id: The record's id.
            uses: The uses to take away, or "all": retrieve is being found by search, present being
                shown, share being exported, derive being drawn on, and assemble being gathered into
                an insight.
        """
        return _json(self._memory.withdraw(id, uses))

    def forget(self, id: str, dry_run: bool = False) -> Json:
        """Erase a record, every version of it and all that was made from it. This cannot be undone.
        The records in the result's `remaining` stay, and may say the same: `get` each, and see
        whether the user meant it too. Those in `drawn_from` are its sources.

        Args:
            id: The record's id.
            dry_run: Only list what would go.
        """
        receipt = self._memory.forget(id, dry_run=dry_run)
        sources = self._memory.connections(id).drawn_from
        staying = [source.id for source in sources if "forgotten" not in source.blocked]
        return _json(receipt) | {"drawn_from": staying}

    def trace(self, id: str) -> Json:
        """The observations that a record rests on and those against it, or why it cannot be used.

        Args:
            id: The record's id.
        """
        return _json(self._memory.trace(id))

    def propose_insight(
        self,
        members: list[Ref],
        statement: str | None = None,
        uncertainty: str = "",
        falsifiers: list[str] | None = None,
        id: str | None = None,
    ) -> Json:
        """Gather observations into a candidate insight, or add to one. Once it has a statement it
        is found by `search`, as a claim and not as a fact.

        Args:
            members: The observations. Each is an id, or [id, version].
            statement: What they suggest. It needs `uncertainty` and `falsifiers`.
            uncertainty: How unsure the statement is, in words.
            falsifiers: What would show the statement to be wrong.
            id: A candidate to add to, which has no statement yet; or an id for a new one. By
                default, one is generated.
        """
        with self._memory.batch():
            candidate = self._memory.assemble(members, id=id)
            if statement is not None:
                candidate = self._memory.crystallize(
                    candidate, statement, uncertainty=uncertainty, falsifiers=falsifiers or []
                )
        return _json(candidate)

    def retract_insight(
        self, id: str, how: Literal["reopen", "disperse", "reject"], by: str | None = None
    ) -> Json:
        """Take back a candidate insight.

        Args:
            id: The candidate's id.
            how: reopen takes back its statement, and disperse its members too. reject is for when
                the user denies it, and it can never return.
            by: For reject, the id of the user_self_report that denies it.
        """
        if how != "reject":
            return _json(getattr(self._memory, how)(id))
        if by is None:
            raise InvalidInput("reject needs `by`: first `remember` the user's denial")
        return _json(self._memory.reject(id, by=by))

    def write_ledger(
        self,
        ledger: str,
        op: Literal["set", "copy", "add"],
        slot: str,
        text: str | None = None,
        number: int | float | None = None,
        from_slot: str | None = None,
    ) -> Json:
        """Track current values, such as owners or counts. A write replaces the slot's value. Names
        of ledgers and slots cannot be forgotten, so put no secret in them.

        Args:
            ledger: The ledger's name. A new name starts a new ledger.
            op: set writes `text` or `number`, copy writes what `from_slot` holds now, and add adds
                `number`.
            slot: The name of the slot to write.
            text: For set, a value that is text.
            number: For set, a value that is a number. For add, how much to add.
            from_slot: For copy, the slot to read.
        """
        write = getattr(Ledger(self._memory, ledger), op)
        given = [each for each in (text, number, from_slot) if each is not None]
        if len(given) != 1 or (op == "copy") != (from_slot is not None):
            raise InvalidInput("set takes `text` or `number`, add `number`, and copy `from_slot`")
        return _json(write(slot, given[0]))

    def list_ledgers(self) -> Json:
        """The names of the ledgers that have been written."""
        return {"ledgers": ledger_names(self._memory)}

    def read_ledger(self, ledger: str, explain: str | None = None) -> Json:
        """A ledger's current `table`, and its `unknown` slots with the reason.

        Args:
            ledger: The ledger's name.
            explain: A slot's name, to get the `updates` that its value came through.
        """
        named = Ledger(self._memory, ledger)
        found: Json = {"table": named.table(), "unknown": named.unknown()}
        if explain is not None:
            found["updates"] = named.explain(explain)
        return found

    def _require_not_updated(self, call: str, id: str) -> None:
        """A change to what has ended would succeed, and leave what is served as it was."""
        with refused_as(call):
            record = self._memory.get(id)
        seen = {id}
        while "expired" in record.blocked and (later := getattr(record, "successor", None)):
            if later in seen:
                break
            seen.add(later)
            record = self._memory.get(later)
        if record.id != id:
            reason = f"{id!r} has ended, and {record.id!r} has taken over from it; use that id"
            raise Refused(call, Invariant.LINEAGE, reason)


def _is_known(record: Record) -> bool:
    """Whether it is current, has text to show, and consents to being found."""
    if isinstance(record, Relation) or record.text is None or record.overtaken:
        return False
    is_replaced = isinstance(record, View) and record.successor is not None
    return not is_replaced and "retrieve" in record.consent


def _json(result: object) -> Json:
    plain: Json = to_json(result)
    return plain
