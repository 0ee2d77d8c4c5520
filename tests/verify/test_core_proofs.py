"""Every claim and every goal is seen to fail. The default check's test sees them all proved."""

import random
from functools import partial
from itertools import islice
from unittest import mock

import pytest
import z3

from topophase import Memory, Refused
from topophase.fsm.table import Table
from topophase.invariants import checking, neighbours, of_prompts, of_records, of_steps
from topophase.invariants.subjects import Linked
from topophase.memory import commit, policy
from topophase.memory.decide import draft, phases, pinning, records, settling, succession, tiers
from topophase.memory.reading import context, reader, views
from topophase.models import rows
from topophase.models.rows import Link, Role, Row
from topophase.models.states import Invariant, Use
from topophase.verify.core.mutation.patching import rewritten, without_commit_checks
from topophase.verify.core.mutation.running import MUTANTS
from topophase.verify.core.proofs import CLAIMS, Claim, prove, terms
from topophase.verify.core.proofs.claim import Goal, Method, predicates_on
from topophase.verify.core.proofs.tracing import when
from topophase.verify.core.proofs.unknowns import AnyLink, AnyRow

CLAIM = {claim.name: claim for claim in CLAIMS}


def edit(function, old, new=""):
    return partial(rewritten, function, old, new)


def named(mutant):
    return MUTANTS[mutant].plant


IN_WINDOW = edit(Row.in_window, "not is_early(self.valid_from, now) and ")
FAULTS = {
    "written_rows_are_asked": [
        edit(checking.of_write, "yield from violations(step", "violations(step"),
        edit(checking.of_write, "Stored(row, rows)", "Stored(before or row, rows)"),
        edit(commit._violations, "yield from _of_spared(draft)", "pass"),
        without_commit_checks,
    ],
    "affected_links_are_asked": [
        edit(checking.of_write, "yield from _of_links(row, rows)", "pass"),
        edit(checking.of_write, "_ALL_ROLES", "_ALL_ROLES and {Role.SOURCE}"),
        edit(checking._of_links, "link.id in only", "holder.usable and link.id in only"),
    ],
    "affected_versions_are_asked": [
        edit(commit._violations, "draft.replaced.values()", "()"),
        edit(checking.of_write, "1 if row.forgotten else "),
    ],
    "any_objection_refuses": [
        edit(
            checking.violations,
            "predicate(subject)",
            "predicate(subject) and invariant != 'forget'",
        ),
    ],
    "only_what_passed_is_stored": [
        edit(commit.commit, "enforce(steps, draft)", "pass"),
        edit(commit.commit, "transaction.put_earlier(row)", "pass"),
        edit(commit.commit, "put(step.after)", "put(step.before or step.after)"),
    ],
    "contexts_are_asked": [edit(context.enforce, "STALENESS", "ORDERING")],
    "only_the_commit_stores_rows": [
        edit(commit.update_index, "    old, new =", "    transaction.put(after)\n    old, new ="),
    ],
    "links_keep_their_targets": [edit(of_records.links_resolve, "all(", "any(")],
    "links_stay_good": [
        edit(checking._standing, "row.overtaken_at, "),
        edit(of_records.predecessor_is_marked, "has_successor", "tier == 'hot'"),
    ],
    "rows_stay_good": [
        edit(of_records.stale_view_has_no_text, "it.row.text", "it.rows.latest('another')"),
    ],
    "versions_stay_good": [edit(checking._standing, "row.erased, ")],
    "forgetting_is_for_good": [
        edit(of_steps.forgotten_is_final, "after.forgotten and "),
        edit(of_steps.forgotten_is_final, "ops.Forgetting", "ops.Forget"),
    ],
    "forgetting_reaches_every_holder": [
        partial(mock.patch.object, of_records, "CARRIES_TEXT", rows.REPEATS),
        edit(Row.forgotten.fget, "self.erased or "),
    ],
    "forgotten_text_is_gone": [edit(Row.forgotten.fget, "self.erased or ")],
    "no_write_cuts_a_trail": [
        edit(of_steps.trails_are_kept, "before.ids(*CARRIES_TEXT)", "before.ids(*DEPENDENCE)")
    ],
    "ids_are_those_linked": [edit(Row.linked, "in roles", "in roles and link.version == 1")],
    "what_is_named_is_linked": [
        edit(of_steps._named_by, "operation.sources", "operation.sources[:2]")
    ],
    "what_is_behind_a_candidate_is_linked": [
        edit(of_steps.trails_are_laid, ", Role.COUNTEREVIDENCE")
    ],
    "a_change_needs_its_edge": [
        edit(of_steps.changes_are_declared_edges, "change in taken", "taken")
    ],
    "an_old_turn_needs_its_mark": [
        edit(of_prompts.old_turn_follows_new_fact, "not line.is_marked or ")
    ],
    "a_context_is_checked_as_written": [edit(context.Page._write, "bool(mark)", "True")],
    "forgotten_takes_no_step": [named("drop not_forgotten on to_cold")],
    "outdated_takes_no_step": [named("drop not_outdated on reopen")],
    "guesses_are_hedged": [named("drop inference_is_hedged on write an observation")],
    "insights_are_hedged": [named("drop names_falsifier on crystallize")],
    "steps_are_declared": [
        edit(Table.step, "not objections", "len(objections) < 2"),
        edit(
            draft.along, "(row, ", "(row, **({} if machine.name == 'tier' else {'tier': 'hot'}), "
        ),
    ],
    "thawing_is_guarded": [
        IN_WINDOW,
        edit(tiers.restore, "op.version in (None, row.version)", "True"),
    ],
    "moving_revives_nothing": [
        edit(rows.is_early, "now < valid_from", "now + 1 < valid_from"),
        edit(of_steps.restore_revives_nothing, "return kept ==", "return kept or kept =="),
    ],
    "a_window_is_half_open": [IN_WINDOW, named("expiry is off by one")],
    "tier_operations_keep_every_phase": [
        edit(tiers._place, "touched_at=draft.now", "valid_to=draft.now"),
        edit(of_steps.tier_step_keeps_phase, "(before.phase,", "(after.phase,"),
    ],
    "other_operations_keep_every_tier": [
        edit(of_steps.phase_step_keeps_tier, "ops.TierOperation", "ops.TierOperation | ops.Correct")
    ],
    "neither_axis_reads_the_other": [
        edit(
            phases.crystallize,
            "in_window(draft.now)",
            "in_window(draft.now) and row.tier != 'cold'",
        ),
        edit(neighbours.existing, "is not None", "is not None and row.tier != 'cold'"),
        edit(tiers.tier_facts, "latest=latest", "latest=latest and not row.taken_back"),
        edit(settling.settle_draft, "    if due:", "    draft.raise_if_refused()\n    if due:"),
    ],
    "a_derived_phase_ignores_tiers": [
        edit(reader.Reader.observation, "if holder.usable", "if holder.tier != 'cold'"),
    ],
    "forgotten_is_unreadable": [edit(policy.access, "Status.FORGOTTEN", "None")],
    "rejected_is_unreadable": [edit(policy.access, "Status.REJECTED", "None")],
    "stale_is_unreadable": [edit(policy.access, " and status != Status.SUPERSEDED")],
    "untimely_is_unreadable": [named("expiry is off by one")],
    "cold_is_unreadable": [named("the policy shows cold text")],
    "unconsented_is_unreadable": [named("the policy takes retrieve for present")],
    "unblocked_is_readable": [named("the policy hides warm text")],
    "any_version_is_judged_by_its_fields": [
        named("old versions keep their old consent"),
        edit(policy.access, "if withheld:", "if False:"),
    ],
    "other_records_need_no_less": [
        edit(policy.record_blocked, "if row.forgotten:", "if False:"),
        edit(policy.record_blocked, "version_access(row, row, now).blocked", "()"),
        edit(policy.candidate_blocked, "version == row.version", "version <= row.version"),
        named("built-in views stay fresh"),
    ],
    "exports_need_consent": [
        named("an export ignores consent to share"),
        named("an export has blocked text"),
        edit(policy.may_export, "all(", "any("),
    ],
    "hits_and_prompts_are_current": [
        named("search does not ask the policy"),
        named("a context shows what is overtaken"),
    ],
    "blocked_text_is_not_read": [
        edit(reader.Reader._text, '{"blocked": blocked}', 'row.fields() | {"blocked": blocked}'),
        edit(
            reader.Reader.observation,
            "version_access(row, latest,",
            "version_access(latest, latest,",
        ),
        edit(views._of_version, "None if blocked else RECIPES[kind].body", "RECIPES[kind].body"),
    ],
    "usable_rests_on_unchanged": [
        edit(of_records.usable_rests_on_usable, " and it.link.version == it.target.version"),
    ],
    "overtaking_reaches_every_repeat": [
        edit(of_records.overtaking_follows_chains, "REPEATS", "DEPENDENCE")
    ],
    "a_change_shows_on_what_points_at_it": [
        edit(Row.taken_back.fget, "self.stated and", "not self.stated and"),
        edit(of_records.note_is_about_latest, "version == it", "version <= it"),
        edit(of_records.predecessor_is_marked, "it.target.", "it.holder."),
    ],
    "outdated_is_for_good": [
        edit(of_steps.outdated_is_final, "not after.usable and "),
        edit(of_records.stale_view_has_no_text, "Status.STALE", "Status.FORGOTTEN"),
    ],
    "contexts_show_nothing_overtaken": [edit(of_prompts.prompt_is_current, ", *line.against", ",")],
    "only_what_stands_is_built_on": [
        edit(pinning._build_on, "row.in_window(draft.now)", "True"),
    ],
}


def test_every_claim_has_a_planted_fault():
    assert {name for name, faults in FAULTS.items() if faults} == CLAIM.keys()
    assert len(CLAIM) == len(CLAIMS)


@pytest.mark.parametrize("name", FAULTS)
def test_a_claim_and_each_of_its_goals_fail_on_a_fault(name):
    claim, goals, failed = CLAIM[name], set(), set()
    # These two are about the form of the code, and a breach of that is no counterexample.
    is_of_form = claim.method == Method.READING or name == "rows_stay_good"
    for fault in FAULTS[name]:
        with fault():
            proof = prove(claim)
        assert proof.verdict == ("unknown" if is_of_form else "violated"), (fault, proof.detail)
        goals |= set(proof.goals or ())
        failed |= {goal for goal, verdict in (proof.goals or {}).items() if verdict == "violated"}
    assert failed == goals


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        (checking._of_links, "holder.links", "holder.links[:3]"),
        (checking._of_links, "holder.links", "list(holder.links)[:3]"),
        (checking._of_links, "holder.links", "islice(holder.links, 3)"),
        (checking._of_links, "holder.links", "{each.id: each for each in holder.links}.values()"),
        (checking._of_links, "holder.id)", "holder.id)\n            break"),
        (checking._of_links, "holder.id)", "holder.id)\n            return"),
        (checking.of_write, "if altered:", "if 0 < len(altered) < 5:"),
        (checking.of_write, "step in steps:", "_, step in zip(range(9), steps):"),
        (checking.of_write, "if before is not None", "if not altered and before is not None"),
        (checking.of_write, "altered.add(row.id)", "altered = {row.id}"),
        (checking.of_write, "not in changed:", "not in changed:\n                changed.add(1)"),
        (neighbours.existing, "in ids if", "in list(ids)[:50] if"),
        (commit.enforce, "(steps, draft))", "(steps[:100], draft))"),
    ],
)
def test_a_loop_that_could_skip_an_item_is_not_proved(function, old, new):
    with rewritten(function, old, new), mock.patch.object(checking, "islice", islice, create=True):
        assert prove(CLAIM["affected_links_are_asked"]).verdict != "proved"


@pytest.mark.parametrize(
    "new",
    [
        "tier == Tier.COLD and status is not Status.LIVE",
        "tier == Tier.COLD and type(now) != int",
        "tier == Tier.COLD and not isinstance(now, int)",
        "tier == Tier.COLD and now % 7 != 3",
        "tier == Tier.COLD and now not in {3}",
    ],
)
def test_code_that_the_tracer_cannot_follow_is_unknown(new):
    with rewritten(policy.access, "tier == Tier.COLD", new):
        assert prove(CLAIM["cold_is_unreadable"]).verdict == "unknown"


def test_a_refusal_that_depends_on_the_operation_is_not_proved():
    with rewritten(checking.refuse, "first(found):", "operation != 'forget' and first(found):"):
        assert prove(CLAIM["any_objection_refuses"]).verdict == "unknown"


def test_nothing_is_proved_vacuously_or_by_a_timeout():
    for goals in ([], [Goal("impossible", [terms.NOW > terms.NOW], z3.BoolVal(False))]):
        assert prove(Claim(Invariant.FORGET, "", Method.Z3, goals.copy)).verdict == "unknown"
    assert prove(CLAIM["a_window_is_half_open"], timeout=0.001).verdict == "unknown"


def _drawn(chance, kind):
    """A real value of this type, and the term for it."""
    if inner := terms.required(kind):
        value, term = _drawn(chance, inner)
        sort = terms.SORTS[kind]
        return chance.choice([(None, sort.none), (value, sort.some(term))])
    if kind in terms.CONSTANTS:
        return chance.choice(list(terms.CONSTANTS[kind].items()))
    if kind == frozenset[Use]:
        uses = frozenset(chance.sample(list(Use), chance.randint(3, 5)))
        return uses, terms.bits(uses)
    value = chance.choice({bool: [False, True], int: [rows.ALWAYS, 1, 2]}.get(kind, [None]))
    return value, None if value is None else terms.SORTS[kind].cast(value)


def test_a_traced_formula_agrees_with_the_predicate_on_real_rows():
    chance, link = random.Random(0), terms.any_link()
    holder, target = terms.any_row("holder"), terms.any_row("target")
    subject = Linked(AnyRow(holder), AnyLink(link), AnyRow(target))
    # One compares a text, which is opaque.
    predicates = [
        each for each in predicates_on(Linked) if each != of_records.objection_is_self_report
    ]
    formulas = {each: when(partial(each, subject)) for each in predicates}
    seen = set()
    for _ in range(150):
        swaps, real = [], []
        for row in (holder, target):
            values = {}
            for name, kind in terms.FIELDS.items():
                if kind == str | None:
                    sort, values[name] = terms.SORTS[kind], chance.choice([None, "text"])
                    term = sort.some(terms.TARGET) if values[name] else sort.none
                else:
                    values[name], term = _drawn(chance, kind)
                swaps += [] if term is None else [(getattr(row, name), term)]
            real.append(Row(**values))
        (role, role_term), (version, version_term) = _drawn(chance, Role), _drawn(chance, int)
        swaps += [(link.role, role_term), (link.version, version_term)]
        for predicate, formula in formulas.items():
            answer = bool(predicate(Linked(real[0], Link(role, "t", version), real[1])))
            assert bool(z3.simplify(z3.substitute(formula, *swaps))) == answer
            seen.add((predicate, answer))
    assert len(seen) == 2 * len(predicates)


def test_a_forget_that_writes_nothing_is_refused():
    with Memory() as memory, rewritten(records.forget, "erase(draft, row)", "pass"):
        secret = memory.observe("a secret", speaker="user")
        with pytest.raises(Refused, match="forgotten_is_final"):
            memory.forget(secret)


def test_a_write_that_spoils_an_earlier_version_is_refused():
    spoilt = "evolve(earlier, status=row.status)"
    with (
        Memory() as memory,
        rewritten(succession._end, "_ended(earlier, at)", f"_ended({spoilt}, at)"),
    ):
        home = memory.observe("I live here", speaker="user", valid_to="2999-01-01T00:00:00Z")
        memory.correct(home, "I live there")
        with pytest.raises(Refused, match="earlier_is_not_current"):
            memory.end(home.id)


def test_a_context_with_something_overtaken_is_refused():
    with Memory() as memory, MUTANTS["a context shows what is overtaken"].plant():
        home = memory.observe("I live in Oslo", speaker="user")
        memory.observe("You live in Oslo", speaker="assistant", quotes=[home])
        memory.correct(home, "I live in Rome")
        with pytest.raises(Refused, match="prompt_is_current"):
            memory.context("Oslo")
        with without_commit_checks():
            assert "Oslo" in memory.context("Oslo").text
