"""Combines a case's times, values, memory and faults into one verdict, for `check` and for `compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gluonbench.judge import memory, situations
from gluonbench.results.comparison import FAULTS, FINDING, TIME, VALUES, Comparison, ValueComparison, worst
from gluonbench.results.observation import Fault
from gluonbench.results.result import Result, Verification

_DESCRIBING = ("parameters", "changed", "mode", "name", "replaced", "tags", "env", "count")
_EXPECTED = "the suite expects it to fail"
_STATUS_WORDS = {"unsupported": "cannot run it", "skipped": "skipped it", "timeout": "timed out"}


def blank_comparison(case: Result | Comparison) -> Comparison:
    described = {name: getattr(case, name) for name in _DESCRIBING}
    return Comparison(case.id, case.benchmark, "not comparable", **described)


def conclude_from_faults(comparison: Comparison, faults: Mapping[str, Fault]) -> None:
    """Sets the verdict of a case that one side or both did not run."""
    comparison.verdict, comparison.reason = of_faults(faults)
    is_expected = "candidate" in faults and faults["candidate"].expected
    if comparison.verdict == "broke":
        comparison.accepted = _EXPECTED if is_expected else None
    elif is_expected and faults["candidate"].status != "skipped":
        comparison.notes.append(_EXPECTED)
    is_refused = [fault.status for fault in faults.values()] == ["unsupported"] * 2
    if comparison.verdict == "not comparable" and not (is_expected or is_refused):
        comparison.doubts[FAULTS] = comparison.reason


def confirm_fix(
    comparison: Comparison, fault: Fault, is_constant: bool, verifications: Sequence[Verification | None]
) -> None:
    """Makes `fixed` inconclusive, unless the baseline always fails alike and the candidate verifies."""
    unproven = [each for each in verifications if each is None or each.status != "passed"]
    if fault.status == "timeout":
        doubt = "that shows no fault, and a longer --timeout may let it finish"
    elif not is_constant:
        doubt = "it does not fail in the same way every time"
    elif not unproven:
        comparison.values = ValueComparison("agree", "the candidate's, with the reference")
        return
    elif unproven[0] is None:
        doubt = "the candidate ran without --verify"
    elif unproven[0].status == "no reference":
        doubt = "there is no reference to show that the candidate is right"
    else:
        doubt = f"the candidate does not pass --verify: {unproven[0].reason}"
    comparison.verdict = "inconclusive"
    comparison.reason = comparison.doubts[FAULTS] = f"{comparison.reason}; {doubt}"


def wrong_values(verification: Verification) -> ValueComparison:
    """Returns a failed --verify as a comparison of values."""
    error = max(verification.error or 0.0, verification.gradient_error or 0.0) or None
    return ValueComparison("differ", verification.reason, error, verification.tolerance)


def of_faults(faults: Mapping[str, Fault]) -> tuple[str, str]:
    """Returns the verdict and its reason, where one side or both did not run the case."""
    said = {
        side: f"{_STATUS_WORDS.get(fault.status, fault.status)}: {fault.reason}"
        for side, fault in faults.items()
    }
    if len(said) == 2 and said["baseline"] == said["candidate"]:
        return "not comparable", f"each side {said['baseline']}"
    reason = "; ".join(f"the {side} {text}" for side, text in said.items())
    # A lack of memory says something about this machine, and nothing about the build.
    if len(faults) == 2 or any(fault.status == "skipped" for fault in faults.values()):
        return "not comparable", reason
    return "broke" if "candidate" in faults else "fixed", reason


def conclude(comparison: Comparison, lacks_backward: str | None, values_are_wanted: bool = True) -> None:
    """Sets the verdict to the worst of those for times, values, memory and backward, with its reason."""
    verdicts, values = [phase.verdict for phase in comparison.phases.values()], comparison.values
    if values is not None and values.status == "differ":
        verdicts.append("differs")
    elif values is not None and values.status != "agree" and values.reason and values_are_wanted:
        comparison.doubts[VALUES] = f"values not compared: {values.reason}"
    in_situations = values.outcomes if values else []
    # A wrong value is worse than an error in some situation, which at least shows itself.
    counted = ("fixed",) if "differs" in verdicts else ("broke", "fixed")
    verdicts += [each.verdict for each in in_situations if each.verdict in counted]
    if not comparison.phases and (comparison.is_checked or VALUES in comparison.doubts):
        verdicts.append("inconclusive" if comparison.doubts else "same")
    if comparison.memory is not None and comparison.memory.heavier:
        verdicts.append("heavier")
    if lacks_backward is not None:
        verdicts.append("broke" if lacks_backward == "candidate" else "fixed")
    if TIME not in comparison.doubts and {"faster", "fixed"} & set(verdicts):
        verdicts = [each for each in verdicts if each != "inconclusive"]  # which then only means not slower
    comparison.verdict = worst(verdicts)
    reasons = {
        "heavier": memory.reason(comparison.memory) if comparison.memory else None,
        "slower": _tail_reason(comparison),
        "inconclusive": comparison.doubts.get(TIME),
        **{verdict: situations.summary(in_situations, verdict) for verdict in ("broke", "fixed")},
    }
    if lacks_backward is not None:
        verdict, said = (
            "broke" if lacks_backward == "candidate" else "fixed",
            f"the {lacks_backward} has no backward pass for it",
        )
        reasons[verdict] = "; ".join(filter(None, [said, reasons[verdict]]))
    if comparison.verdict == "differs" and values and reasons["broke"]:
        reasons["differs"] = f"{values.reason}; {reasons.pop('broke')}"
    comparison.reason = reasons.pop(comparison.verdict, None)
    comparison.notes += [text for verdict, text in reasons.items() if text and verdict != "inconclusive"]


def _tail_reason(comparison: Comparison) -> str | None:
    said = [
        f"the slowdown lies in the tail: {phase.tail.slow_share:.0%} of the {name} calls are slow, "
        f"so that all calls together take {phase.tail.ratio:.2g} times as long"
        for name, phase in comparison.phases.items()
        if phase.tail and phase.tail.gate == FINDING
    ]
    return "; ".join(said) or None
