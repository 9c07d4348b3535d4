"""Checks a case against its reference in every situation, once its timed step has passed."""

from __future__ import annotations

from gluonbench.cases import situations
from gluonbench.cases.case import Case
from gluonbench.cases.situations import AS_TIMED, Scope, Situation
from gluonbench.common.errors import CaseError
from gluonbench.judge import situations as judging
from gluonbench.judge.outcomes import wrong_values
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import CaseSession, patient_for, tolerances_for
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import PLAIN, SituationOutcome
from gluonbench.results.result import NO_REFERENCE, NOT_VERIFIED, Result, Verification
from gluonbench.worker.rpc import protocol

_MOST_NAMES = 5
_ELSEWHERE = "differs elsewhere"


def verify_all(
    target: Target, case: Case, settings: Settings, covers_benchmark: bool, result: Result
) -> None:
    """Adds to the result's verification. Wrong values fail it. An error, or a remote situation, gets a note.

    `target` is not the timed one, since a situation may damage its worker.
    """
    verification = result.verification
    assert verification is not None
    verification.situations = [PLAIN]
    if settings.situation == [PLAIN]:
        return
    session = CaseSession(target, case, settings, pauses=True)
    try:
        session.enter(AS_TIMED)
    except CaseError as error:
        verification.status = NOT_VERIFIED
        verification.reason = f"it could not be built for its other situations: {error.reason}"
        return
    scope = Scope(
        not target.is_on_gpu,
        covers_benchmark=covers_benchmark,
        is_against_reference=True,
        is_in_process=target.is_in_process,
    )
    outcomes, patient = [], patient_for(settings, session.prepared)
    for each in situations.of_case(case, session.prepared, scope, settings.situation):
        try:
            found = None if each is AS_TIMED else _verified(target, each.applied(case), each, patient)
        except CaseError as error:
            if error.status in ("crashed", "timeout") or (error.status == "failed" and not each.is_guess):
                outcomes.append(SituationOutcome(each.name, "broke", f"it {error.status}: {error.reason}"))
            continue
        if found and found.status == "failed" and each.is_remote and not settings.situation:
            outcomes.append(
                SituationOutcome(each.name, _ELSEWHERE, found.reason or "", wrong_values(found).error)
            )
            continue
        if found and found.status in ("passed", "failed"):
            verification.situations.append(each.name)
        if found and found.status == "failed":
            verification.failed_situations.append(each.name)
            outcomes.append(
                SituationOutcome(each.name, "differs", found.reason or "", wrong_values(found).error)
            )
            verification.error = max(verification.error or 0.0, found.error or 0.0)
            verification.gradient_error = (
                max(verification.gradient_error or 0.0, found.gradient_error or 0.0) or None
            )
    session.release()
    if settings.situation and not any(
        situations.is_wanted(n, settings.situation) for n in verification.situations
    ):
        verification.status, verification.reason = (
            NO_REFERENCE,
            "--situation names none in which it can be checked",
        )
    if verification.failed_situations:
        verification.status, verification.reason = "failed", judging.summary(outcomes, "differs")
    if said := judging.summary(outcomes, _ELSEWHERE, _MOST_NAMES):
        result.notes.append(f"it is wrong when used in another way: {said}")
    if said := judging.summary(outcomes, "broke", _MOST_NAMES):
        result.notes.append(said)


def _verified(target: Target, case: Case, situation: Situation, settings: Settings) -> Verification:
    """A crash gets a second try in a fresh worker, since an earlier situation may have caused it."""
    session = CaseSession(target, case, settings, pauses=True)
    try:
        session.enter(situation)
        return session.ask(protocol.Verify(tolerances_for(case, session)))
    except CaseError as error:
        if error.status != "crashed" or session.is_fresh:
            raise
    return _verified(target, case, situation, settings)
