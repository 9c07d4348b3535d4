"""Judges one situation from what the sides and the reference showed, and sums up all those of a case."""

from __future__ import annotations

import dataclasses
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from gluonbench.results.comparison import BOTH, OPEN, PLAIN, Comparison, SituationOutcome, ValueComparison
from gluonbench.results.observation import Fault, Observation
from gluonbench.results.result import Verification

_WIDESPREAD = 10  # cases that fail in one situation
_ORDER = ("agree", "not compared", "differ")
_WORDS = {"unsupported": "cannot run it", "timeout": "timed out"}


def named(situation: str, values: ValueComparison) -> ValueComparison:
    """Returns a comparison of one step as that of a situation."""
    if values.situations or values.outcomes:
        return values
    verdict = {"differ": "differs", "not compared": OPEN}.get(values.status)
    outcomes = [SituationOutcome(situation, verdict, values.reason or "", values.error)] if verdict else []
    return dataclasses.replace(values, situations=[] if verdict == OPEN else [situation], outcomes=outcomes)


def _outcome(situation: str, verdict: str, reason: str) -> ValueComparison:
    status, situations = (
        "agree" if verdict == "fixed" else "not compared",
        [] if verdict == BOTH else [situation],
    )
    return ValueComparison(
        status, situations=situations, outcomes=[SituationOutcome(situation, verdict, reason)]
    )


def shared(situation: str, reason: str) -> ValueComparison:
    return _outcome(situation, BOTH, reason)


def broken(situation: str, fault: Fault) -> ValueComparison:
    return _outcome(situation, "broke", f"the candidate {_said(fault)}")


def failing_on_both(situation: str, baseline: Fault, candidate: Fault) -> ValueComparison:
    was, now = _said(baseline), _said(candidate)
    is_alike = kind_of(was) == kind_of(now)
    return shared(situation, f"each side {now}" if is_alike else f"the baseline {was}; the candidate {now}")


def without_shared_faults(seen: Observation) -> Observation:
    """Turns the faults of a case that is never timed into one of both builds, which leaves nothing open."""
    if {fault.status for fault in seen.faults.values()} <= {"unsupported", "skipped"}:
        return seen
    return Observation(seen.id, values=failing_on_both(PLAIN, *seen.faults.values()), is_timed=False)


def after_baseline_failed(
    situation: str, fault: Fault, now: Verification, is_guess: bool
) -> ValueComparison | None:
    """Judges a situation that only the candidate ran, by its verification."""
    was = f"the baseline {_said(fault)}"
    if now.status == "passed" and fault.status != "timeout":
        return _outcome(situation, "fixed", was)
    if now.status == "failed":
        return named(situation, ValueComparison("not compared", f"{was}; on the candidate, {now.reason}"))
    return None if is_guess else shared(situation, f"{was}; nothing shows that the candidate is right")


def settled_by_reference(
    situation: str, found: ValueComparison, was: Verification, now: Verification
) -> ValueComparison | None:
    """Returns the comparison if the reference shows that a difference is no fault of the candidate's."""
    unchecked = {"state", "gradients"} if now.gradient_error is None else {"state"}
    if now.status != "passed" or unchecked & set(found.differing):
        return None
    if was.status == "failed":
        return _outcome(
            situation, "fixed", f"the candidate matches the reference; on the baseline, {was.reason}"
        )
    # Each may miss the reference by the tolerance, in opposite directions.
    is_near = found.error is not None and found.error <= 2 * (found.tolerance or 0)
    if was.status == "passed" and (is_near or found.status != "differ"):
        return ValueComparison("agree", "each with the reference", compared=["outputs"])
    return None


def fixed_by_simpler_step(situation: str, found: ValueComparison) -> ValueComparison:
    return _outcome(
        situation, "fixed", f"only the candidate matches the baseline's simpler step; {found.reason}"
    )


def combined(found: Sequence[ValueComparison]) -> ValueComparison:
    """Returns one comparison for several named ones. Its reason names each situation that differs."""
    outcomes = list({(o.situation, o.verdict): o for each in reversed(found) for o in each.outcomes}.values())
    order = list(dict.fromkeys(o.situation for each in found for o in each.outcomes))
    outcomes.sort(key=lambda each: order.index(each.situation))
    # One that broke, or that neither side ran, has no values of its own to be worse than the others'.
    telling = [each for each in found if each.status != "not compared" or each.reason] or found
    worst = max(telling, key=lambda each: (_ORDER.index(each.status), each.is_own_failure, _size(each)))
    verdict = {"differ": "differs", "not compared": OPEN}.get(worst.status)
    return dataclasses.replace(
        worst,
        reason=summary(outcomes, verdict) if verdict else found[0].reason,
        compared=list(dict.fromkeys(noun for each in found for noun in each.compared)),
        situations=list(dict.fromkeys(name for each in found for name in each.situations)),
        outcomes=outcomes,
        operators=max((each.operators for each in found), key=len),
    )


def _size(values: ValueComparison) -> float:
    return values.error if values.error is not None else math.inf if values.status == "differ" else -1.0


def put_rarest_first(cases: Sequence[Comparison]) -> None:
    """Orders each case's outcomes so that its command repeats its own fault, and not a widespread one."""
    counts = Counter(name for case in cases if case.values for name in case.values.failed_situations)
    for case in cases:
        outcomes = case.values.outcomes if case.values else []
        is_summed_up = case.reason == summary(outcomes, case.verdict)
        outcomes.sort(key=lambda each: (each.situation != PLAIN, counts[each.situation] >= _WIDESPREAD))
        if is_summed_up:
            case.reason = summary(outcomes, case.verdict)


def summary(outcomes: Iterable[SituationOutcome], verdict: str, most_names: int | None = None) -> str | None:
    """Returns a reason for each kind of outcome with this verdict, and the situations that share it."""
    kinds: dict[str, list[SituationOutcome]] = {}
    for each in (each for each in outcomes if each.verdict == verdict):
        kinds.setdefault(kind_of(each.reason), []).append(each)
    return "; ".join(_with_situations(alike, most_names) for alike in kinds.values()) or None


def _with_situations(alike: Sequence[SituationOutcome], most_names: int | None) -> str:
    names = [each.situation for each in alike]
    if names == [PLAIN]:
        return alike[0].reason
    if most_names and names[most_names:]:
        names[most_names:] = [f"and {len(names) - most_names} more"]
    return f"{max(alike, key=lambda each: each.error or 0.0).reason} (in {', '.join(names)})"


def kind_of(reason: str) -> str:
    """Returns a reason without its numbers and addresses, so that like faults can be told."""
    return re.sub(r"0x[0-9a-f]+|[-+]?\d[\d.,]*(e[-+]?\d+)?|; also wrong: .*", "", reason)


def _said(fault: Fault) -> str:
    return f"{_WORDS.get(fault.status, fault.status)}: {fault.reason}"
