"""Asks CrossHair. Only "confirmed over all paths" counts as a proof."""

import warnings

from attrs import frozen

from ...verdicts import Verdict
from .claims import Claim


@frozen
class Proof:
    claim: Claim
    verdict: Verdict
    detail: str


def prove(claim: Claim, timeout: float = 60) -> Proof:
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
