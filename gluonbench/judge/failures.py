"""A case's faults, one for each situation, also where its record has them only as a whole."""

from __future__ import annotations

from gluonbench.judge import outcomes, situations
from gluonbench.results.comparison import BOTH, PLAIN, Comparison, SituationOutcome, ValueComparison
from gluonbench.results.result import Verification


def of_case(case: Comparison, *verdicts: str) -> list[SituationOutcome]:
    """Returns the outcomes with these verdicts. What befell the whole case is the plain situation's."""
    values = case.values
    found = list(values.outcomes) if values else []
    if values and values.status == "differ" and not any(each.verdict == "differs" for each in found):
        found.insert(0, SituationOutcome(PLAIN, "differs", values.reason or "", values.error))
    if case.verdict in ("broke", "fixed") and (case.reason or "") != situations.summary(found, case.verdict):
        found.insert(0, SituationOutcome(PLAIN, case.verdict, case.reason or ""))
    return [each for each in found if each.verdict in verdicts]


def of_verifications(now: Verification, was: Verification | None = None) -> ValueComparison:
    """Compares a run's --verify with an earlier run's. One of them has failed."""
    if now.status == "failed" and not now.failed_situations:
        return outcomes.wrong_values(now)
    before = was.failed_situations if was else []
    found = []
    for name in now.situations:
        if name in now.failed_situations and name in before:
            found.append(SituationOutcome(name, BOTH, "each run fails --verify"))
        elif name in now.failed_situations:
            found.append(SituationOutcome(name, "differs", "it fails --verify"))
        elif name in before:
            found.append(SituationOutcome(name, "fixed", "only the old run fails --verify"))
    # The verification's error is that of the plain step, which passed. So these have no size.
    if not (differing := situations.summary(found, "differs")):
        return ValueComparison("agree", "each with the reference", situations=now.situations, outcomes=found)
    reason = differing if before else now.reason
    return ValueComparison("differ", reason, situations=now.situations, outcomes=found)
