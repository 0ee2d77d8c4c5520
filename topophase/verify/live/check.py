"""Searches and fuzzes a real machine, for a verdict on each of its invariants."""

import time
from collections.abc import Iterator

from attrs import evolve

from ...fsm import DeclarationError
from ...fsm.parts import Rule
from ..campaign import campaign
from ..findings import Finding, FoundError
from ..systems.check import SMELLS, SystemResult, possible_for_some
from ..systems.walk import CRASH
from ..verdicts import Verdict
from .chart import callback_name, is_weighted
from .fuzzing import LiveTarget
from .loading import LoadedLive
from .runner import Runner
from .search import USUAL, Bounds, LiveSearch
from .smells import arguments_left_out, misspelt_names, smells, unread_arguments
from .stories import LiveFinding
from .walk import LiveWalk

SAMPLE_STEPS = 500
_SAMPLES_PER_STEP = 20  # Fewer will do for a machine that has few steps to take.
_WITHOUT_A_GUARD = Bounds(states=5000, values=200, seconds=2)


def check_live(loaded: LoadedLive, bounds: Bounds = USUAL) -> SystemResult:
    started, runner = time.perf_counter(), loaded.runner
    rules = runner.declaration.rules
    with runner.stage:
        search = LiveSearch(runner, bounds)
        is_whole = search.is_complete and not search.failures
        holds = {rule.name: search.judge(rule) for rule in rules}
        search.outside.look()
    target = LiveTarget(loaded, observer=search.compare, rules_per_run=2)
    steps = sum(map(len, search.graph.outcomes))
    enough = min(SAMPLE_STEPS, _SAMPLES_PER_STEP * steps)
    sample = campaign(target, seconds=bounds.seconds / 6, seed=0, steps=enough)
    fuzzed = dict.fromkeys(sample.failure.invariants, sample.failure) if sample.failure else {}
    failures = fuzzed | _confirmed(loaded, search.failures)  # The search's are the shortest.

    doubts = search.doubts()
    is_sure = not doubts and not fuzzed.keys() - search.failures.keys()
    verdicts = {
        rule.name: _verdict(rule, holds[rule.name], is_sure, CRASH in failures) for rule in rules
    }
    verdicts |= dict.fromkeys(failures, Verdict.VIOLATED)
    # Beyond a failure or a limit, what looks unreachable may not be.
    smelt = smells(search) if is_whole and not doubts else {kind: [] for kind in SMELLS}
    warnings = [f"{SMELLS[kind]}: {each}" for kind, found in smelt.items() for each in found]
    limits = [*search.limits, *doubts, *([] if loaded.is_bare else arguments_left_out(runner))]
    warnings += [*misspelt_names(search), *unread_arguments(search)]
    if unmet := sorted(runner.declaration.ignore - runner.camera.ignored):
        warnings.append(f"`ignore` names {', '.join(unmet)}, which the machine never had")
    return SystemResult(
        verdicts=verdicts,
        failures=failures,
        warnings=[*warnings, *search.seen.warnings.values(), *limits],
        states=len(search.graph.states),
        reached_pairs=[],
        sample=sample,
        seconds=time.perf_counter() - started,
        steps=steps,
        is_complete=search.is_complete and not doubts,
        smells=smelt,
        limits=limits,
        notes=list(_notes(loaded, search)),
        needed_for_proofs="Only a System whose ranges are types can be proved.",
    )


def _verdict(rule: Rule, holds: bool | None, is_sure: bool, has_crashed: bool) -> Verdict:
    if holds:
        return Verdict.EXHAUSTED if is_sure else Verdict.SAMPLED
    is_about_each_step = rule.kind in ("state", "step")
    return Verdict.SAMPLED if is_about_each_step and not has_crashed else Verdict.UNKNOWN


def _confirmed(loaded: LoadedLive, failures: dict[str, Finding]) -> dict[str, Finding]:
    """The search puts one machine back between steps, so its stories are tried on a new one."""
    distinct = {id(finding): finding for finding in failures.values()}
    for key, finding in distinct.items():
        is_of_steps = finding.tape and "check" not in finding.tape[-1]
        if isinstance(finding, LiveFinding) and is_of_steps and not _recurs(loaded, finding):
            got = f"{finding.got}; the same steps on a new machine did not show it again"
            distinct[key] = evolve(finding, got=got)
    return {name: distinct[id(finding)] for name, finding in failures.items()}


def _recurs(loaded: LoadedLive, finding: LiveFinding) -> bool:
    walk = LiveWalk(loaded.runner)
    try:
        walk.begin(finding.moves[0].inputs)
        for move in finding.moves[1:]:
            if walk.can_take(move.event):
                walk.take(move)
    except FoundError as found:
        return found.finding.invariant == finding.invariant
    return False


def _notes(loaded: LoadedLive, search: LiveSearch) -> Iterator[str]:
    """What the verdicts rest on, where that is as the user declared it or as the library has it."""
    yield from loaded.notes()
    if loaded.runner.has_own_send:
        yield "Events went through the class's own `send`, which calling one as a method skips."
    declaration = loaded.runner.declaration
    if declaration.facts and any(rule.is_liveness for rule in declaration.rules):
        yield possible_for_some(declaration.facts)
    if search.seen.vetoes:
        yield f"Taken as refusals: {', '.join(search.seen.vetoes)}."
    if loaded.runner.stage.watcher.has_invoked:
        yield "Invoked work ran as one step, with no other event in the middle of it."


def guards_behind(loaded: LoadedLive) -> dict[str, list[str]]:
    """For each invariant, the guards without any one of which it would break."""
    runner = loaded.runner
    needed: dict[str, list[str]] = {rule.name: [] for rule in runner.declaration.rules}
    guards: dict[str, set[int]] = {}
    for edge in runner.chart.edges:
        for spec in (each for each in edge.transition.cond if not is_weighted(each)):
            label = f"{'' if spec.expected_value else 'unless '}{callback_name(spec)}"
            guards.setdefault(f"{label} on {edge.event}", set()).add(id(spec))
    already = _broken_without(runner, set())
    for label, specs in guards.items() if needed else ():
        for name in _broken_without(runner, specs) - already:
            needed[name].append(label)
    return needed


def _broken_without(runner: Runner, guards: set[int]) -> set[str]:
    runner.stage.watcher.lifted = guards
    try:
        with runner.stage:
            search = LiveSearch(runner, _WITHOUT_A_GUARD)
            return {rule.name for rule in runner.declaration.rules if search.judge(rule) is False}
    except DeclarationError:  # The guard keeps the machine from code that cannot be run.
        return set()
    finally:
        runner.stage.watcher.lifted = set()
