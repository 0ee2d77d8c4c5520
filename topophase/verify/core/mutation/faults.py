"""Realistic bugs outside the guards, each a small edit to one function of the engine."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from attrs import frozen

from ....invariants import neighbours, preconditions
from ....memory import clock, commit, filters, lookups, policy
from ....memory.decide import phases, pinning, propagation, records, settling, succession, tiers
from ....memory.reading import entries, outdated, remaining, search, trace, views
from ....memory.reading.best_first import BestFirst
from ....memory.reading.cache import HotCache
from ....memory.reading.reader import Reader
from ....memory.writer import Writer
from ....models import rows
from ....storage.sqlite.connection import Connection
from ....storage.sqlite.erasure import empty_log
from ....storage.sqlite.transaction import SQLiteTransaction, _Statements
from ....storage.sqlite.writing import SQLiteWriting
from ....storage.statements import ScopeStatements
from ....storage.word_index import WordIndex
from .patching import rewritten


@frozen
class Mutant:
    name: str
    plant: Callable[[], AbstractContextManager[object]]


def _fault(name: str, where: Callable[..., Any], old: str, new: str) -> Mutant:
    return Mutant(name, partial(rewritten, where, old, new))


# fmt: off
FAULTS = (
    _fault("propagation stops after one hop", propagation.reach, "queue.append(row.id)", "pass"),
    _fault("a correction reaches no dependent", records.correct,
           "invalidate_dependents(draft, op.id)", "pass"),
    _fault("a correction keeps relation notes", records.correct,
           "drop_notes(draft, op.id)", "pass"),
    _fault("a correction keeps the alternatives", records.correct, '"alternatives": None, ', ""),
    _fault("a correction loses track of old quotes", records.correct,
           "*pinning.recast(Role.ECHO, old.linked(Role.QUOTE)),", ""),
    _fault("a stale view keeps its text", propagation.invalidate_dependents, ", text=None", ""),
    _fault("a withdrawal leaves dependents usable", records.withdraw,
           "invalidate_dependents(draft, row.id)", "pass"),
    _fault("a withdrawal can grant a use", records.withdraw,
           "consent_within(each.consent, ALL_USES - lost)", "ALL_USES - lost"),
    _fault("an ending leaves dependents' windows open", succession._end_with_dependents,
           "*reach(draft, [first.id], DEPENDENCE)", ""),
    _fault("an update grants a use", succession.update, "old.consent & ", ""),
    _fault("a dependent gets every use", pinning.narrowed,
           "(base.consent for base in bases)", "()"),
    _fault("a dependent outlives its source's window", pinning.narrowed,
           "min(ends, default=None)", "row.valid_to"),
    _fault("a quote outlives a correction", policy.overtaken_at,
           "link.version == target.version", "True"),
    _fault("a quote outlives an ending", policy.holds_until, "else row.valid_to", "else None"),
    _fault("being overtaken stops at the first quote", policy.overtaken_at,
           "ends.append(target.overtaken_at)", "pass"),
    _fault("extending leaves a quote overtaken", settling._passed_on,
           "holds_until(row)", "row.usable and holds_until(row) == -(2**62)"),
    _fault("a quote keeps its consent", settling._settled,
           "row.ids(*CARRIES_TEXT)", "row.ids(*CARRIES_TEXT - {Role.QUOTE})"),
    _fault("an insight outdoes its counterevidence's consent", settling._settled,
           "row.ids(*CARRIES_TEXT)", "row.ids(*CARRIES_TEXT - {Role.COUNTEREVIDENCE})"),
    _fault("a replaced view is still found", policy.indexing, " or row.replaced", ""),
    _fault("a context shows what is overtaken", policy.may_be_in_prompt,
           " and not is_overtaken(row, now)", ""),
    _fault("a search ranks what is overtaken as current", search._lower, "*= factor", "*= 9"),
    _fault("an old turn comes without the new fact", entries.Entries.of,
           "self._changes(repeats)", "[]"),
    _fault("a view drops the doubts under it", entries.Entries._with_doubts,
           "Role.SOURCE, Role.EVIDENCE", "Role.EVIDENCE"),
    _fault("a receipt misses what is cold", remaining._Words.__init__,
           "self._read_outside_index()", "pass"),
    _fault("forget skips old versions", propagation.erase, "range(1, row.version)", "()"),
    _fault("forget skips relation notes", propagation.erase, "drop_notes(draft, row.id)", "pass"),
    _fault("forget skips quotes", records.forget, "CARRIES_TEXT", "CARRIES_TEXT - {Role.QUOTE}"),
    _fault("forget skips counterevidence", records.forget,
           "CARRIES_TEXT", "CARRIES_TEXT - {Role.COUNTEREVIDENCE}"),
    _fault("forget skips what has already ended", records.forget,
           "CARRIES_TEXT", "CARRIES_TEXT, usable_only=True"),
    _fault("forget only marks the record", propagation.erase,
           'evolve(_end(draft, row, "forget"), text=None)', '_end(draft, row, "forget")'),
    _fault("a dry run forgets", Writer.forget, "if dry_run:", "if False:"),
    _fault("a dependent loses its candidate's members", pinning.sources,
           "row.linked(Role.MEMBER)", "()"),
    _fault("reopening leaves dependents usable", phases.reopen,
           "invalidate_dependents(draft, row.id)", "pass"),
    _fault("dispersing keeps the cue", phases.disperse, "text=None, ", ""),
    _fault("crystallizing warms the candidate", phases.crystallize,
           "stated=True,", "stated=True, tier=type(row.tier).HOT,"),
    _fault("crystallizing again keeps the version", phases.crystallize, " + row.stated", ""),
    _fault("contradictions are not pinned", phases.crystallize, "sorted(tied)", "[]"),
    _fault("rejection misses a twin", phases.reject, "queue.append(twin)", "pass"),
    _fault("rejection minds letter case", neighbours.same_statement,
           "one.casefold()", "one"),
    _fault("rejection ends with forgetting", neighbours.was_rejected,
           "bool(candidate.linked(Role.REJECTED_BY))", 'candidate.status == "rejected"'),
    _fault("going cold disperses", tiers._place,
           "touched_at=draft.now", "touched_at=draft.now, phase=type(row.phase).DISPERSED"),
    _fault("a move does not reset idle time", tiers._place, ", touched_at=draft.now", ""),
    _fault("rebalance freezes a contradiction", tiers.rebalance,
           " and not opponents(draft, row.id)", ""),
    _fault("expiry is off by one", rows.is_late, "now >= valid_to", "now > valid_to"),
    _fault("a window's start is off by one", rows.is_early, "now < valid", "now <= valid"),
    _fault("the policy shows cold text", policy.access, "tier == Tier.COLD", "False"),
    _fault("the policy hides warm text", policy.access, "tier == Tier.COLD", "tier != Tier.HOT"),
    _fault("the policy takes retrieve for present", policy.access, "Use.PRESENT", "Use.RETRIEVE"),
    _fault("old versions keep their old consent", policy.version_access,
           "latest.consent", "row.consent"),
    _fault("an ended candidate still gives its phase", Reader.observation,
           " if holder.usable", ""),
    _fault("a note needs only one readable end", policy.record_blocked,
           "row.ids(Role.END)", "[row.links[0].id]"),
    _fault("an export ignores consent to share", policy.is_shareable,
           "Use.SHARE in consent and ", ""),
    _fault("an export has blocked text", policy.is_shareable,
           " and allowed.blocked in ((), (Blocked.COLD,))", ""),
    _fault("built-in views stay fresh", policy.built_in_view_blocked, "row.usable and ", ""),
    _fault("a blocked built-in view keeps its tokens", views._of_version,
           "None if blocked else RECIPES[kind].body(content, row, reader)",
           "row.fields().get('content') if kind == 'tokens' else None if blocked"
           " else RECIPES[kind].body(content, row, reader)"),
    _fault("a trace ignores blocked evidence", trace.trace,
           "row.type == RecordType.OBSERVATION or row is start", "row is start"),
    _fault("search does not ask the policy", policy.may_be_hit, "allowed.findable", "True"),
    _fault("a filter reads blocked text", filters._on_field, "reader.blocked(row)", "False"),
    _fault("a neighbour need not be findable", search._in_conversation,
           "records.admitted(other)",
           "Found(records._transaction.document(other), {'thread': ''})"),
    _fault("a vector is left behind", WordIndex.remove,
           "'document')}\"", "'document')} AND 0\""),
    _fault("a correction is not indexed", commit.update_index,
           " and before.text == after.text", ""),
    _fault("records without derive cannot be found", policy.indexing,
           "else Indexing.BY_READING", "else Indexing.NOT_AT_ALL"),
    _fault("an index entry is left behind", SQLiteTransaction.remove_from_index,
           "self._removed.append(number)", "pass"),
    _fault("a read misses the inserts that are held back", ScopeStatements.query,
           "self.held or ", ""),
    _fault("posting drops a term's earlier documents", WordIndex._post, " if count else {}",
           " if False else {}"),
    _fault("a filter misses what is not indexed", lookups.numbers, "transaction.untagged()", ""),
    _fault("ranking stops too soon", BestFirst._split, "*unsettled", "*(0 for _ in unsettled)"),
    _fault("the row cache is not cleared", SQLiteTransaction.__init__, "(connection, name))",
           "(connection, name)); self._rows, self._keys ="
           " globals().setdefault('_kept', {}).setdefault((connection, name), ({}, {}))"),
    _fault("the hot cache outlives a write", HotCache.find, "revision != current.revision",
           "current.revision is None"),
    _fault("a clock that is behind turns time back", clock.scope_time,
           "return last_audited", "return now"),
    _fault("a clock far ahead stops time", clock.scope_time, "<= MAX_SKEW", "<= 10**18"),
    _fault("the scope is left out of a link query", SQLiteTransaction._referrers,
           "WHERE scope = ? AND", "WHERE (1 OR ?) AND"),
    _fault("the scope is left out of the audit", SQLiteTransaction.audit,
           "scope = ?", "(1 OR ?)"),
    _fault("scope names match by prefix", _Statements.__init__,
           "_SCOPE", """_SCOPE.replace("name = ?", "? LIKE name || '%' LIMIT 1")"""),
    _fault("forget_scope leaves old versions", SQLiteTransaction.drop,
           "SCOPED_TABLES", 'set(SCOPED_TABLES) - {"versions"}'),
    _fault("a failed write is committed", Connection.roll_back, '"ROLLBACK"', '"COMMIT"'),
    _fault("a failed write in a batch is kept", SQLiteWriting.undo_savepoint,
           'self.control(f"ROLLBACK TO {name}")', "pass"),
    _fault("deleted text stays in free space", Connection._open,
           "(_SETTINGS)", '(_SETTINGS + "; PRAGMA secure_delete = OFF")'),
    _fault("the log is not emptied", empty_log, "(TRUNCATE)", "(PASSIVE)"),
    _fault("nothing is taken out of the postings", WordIndex.remove,
           "self._unpost(block, own)", "pass"),
    _fault("a view's third source is not linked", records.derive, "op.sources", "op.sources[:2]"),
    _fault("an ending skips the first of three versions", succession._end,
           "range(1, ", "range(max(1, row.version - 1), "),
    _fault("rejection misses a twin's twin", phases.reject,
           "row.ids(Role.EVIDENCE)", "queue[0].ids(Role.EVIDENCE)"),
    _fault("outdated follows only one successor", outdated._last_successor,
           "seen.add(row.id)", "break"),
    _fault("a context shows a doubt that may not be found", policy.may_be_in_prompt,
           "allowed.findable and ", ""),
    _fault("a line break counts as something said", preconditions.said, "strip()", 'strip(" ")'),
    _fault("a window that has not begun counts as open", rows.Row.in_window,
           "not is_early(self.valid_from, now) and ", ""),
)
# fmt: on
