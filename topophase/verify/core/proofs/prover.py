"""Settles one claim. Silence is no proof: a timeout, or code that was not followed, is unknown."""

import warnings
from collections.abc import Iterable

from attrs import frozen

from ...verdicts import Verdict
from .claim import Claim, Goal, Method, NotFollowedError


@frozen
class Proof:
    claim: Claim
    verdict: Verdict
    detail: str
    goals: dict[str, Verdict] | None = None  # For Z3, the verdict on each.


def prove(claim: Claim, timeout: float = 60) -> Proof:
    if claim.method == Method.CROSSHAIR:
        return _by_crosshair(claim, timeout)
    try:
        if claim.method == Method.Z3:
            return _by_z3(claim, claim.test(), timeout)
        failure = next(iter(claim.test()), None)
    except NotFollowedError as error:
        return Proof(claim, Verdict.UNKNOWN, str(error))
    except Exception as error:  # A fault in the engine must cost the verdict, not end the check.
        return Proof(claim, Verdict.UNKNOWN, f"it raised {error!r}")
    if failure is None:
        return Proof(claim, Verdict.PROVED, "")
    # Code that breaks a rule of form is not shown to be wrong by that.
    verdict = Verdict.UNKNOWN if claim.method == Method.READING else Verdict.VIOLATED
    return Proof(claim, verdict, f"false for {failure}")


def _by_z3(claim: Claim, goals: Iterable[Goal], timeout: float) -> Proof:
    outcomes = {goal.name: _settled(goal, timeout) for goal in goals}
    verdicts = {name: verdict for name, (verdict, _) in outcomes.items()}
    weakest = min(verdicts.values(), key=list(Verdict).index, default=Verdict.UNKNOWN)
    detail = "; ".join(f"{why} the goal {name!r}" for name, (_, why) in outcomes.items() if why)
    return Proof(claim, weakest, detail, verdicts)


def _settled(goal: Goal, timeout: float) -> tuple[Verdict, str]:
    import z3

    solver = z3.SimpleSolver()
    solver.set(timeout=max(1, int(1000 * timeout)))
    solver.add(*goal.given)
    if solver.check() != z3.sat:
        return Verdict.UNKNOWN, "Z3 found no case that meets the hypotheses of"
    solver.add(z3.Not(goal.then))
    answer = solver.check()
    if answer == z3.unsat:
        return Verdict.PROVED, ""
    if answer == z3.sat:
        return Verdict.VIOLATED, "Z3 has a case against"
    return Verdict.UNKNOWN, "Z3 could not settle"


def _by_crosshair(claim: Claim, timeout: float) -> Proof:
    """Only "confirmed over all paths" counts."""
    from crosshair.core_and_libs import analyze_function, run_checkables
    from crosshair.options import AnalysisKind, AnalysisOptionSet
    from crosshair.statespace import MessageType

    options = AnalysisOptionSet(
        analysis_kind=[AnalysisKind.PEP316],
        per_condition_timeout=timeout,
        per_path_timeout=timeout,
        max_uninteresting_iterations=10**9,
        report_all=True,
    )
    with warnings.catch_warnings():
        # CrossHair looks at every member of every loaded module, deprecated ones too.
        warnings.simplefilter("ignore")
        messages = run_checkables(analyze_function(claim.test, options))
    states = {message.state for message in messages}
    if states == {MessageType.CONFIRMED}:
        verdict = Verdict.PROVED
    elif states & {MessageType.POST_FAIL, MessageType.EXEC_ERR}:
        verdict = Verdict.VIOLATED
    else:
        verdict = Verdict.UNKNOWN
    detail = " ".join(message.message for message in messages)
    return Proof(claim, verdict, detail)
