"""Finds what is wrong with a case in one night, apart from its times."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from gluonbench.judge import failures, outcomes, situations
from gluonbench.results.comparison import FAULTS, OPEN, TIME, Comparison, ValueComparison
from gluonbench.results.result import Result

Trouble = tuple[str, str]  # a case's id, and a verdict or `open`


def troubles_of(case: Result | Comparison) -> Iterator[tuple[Trouble, Comparison | None]]:
    """Yields each kind of trouble that this record was checked for.

    With it comes a comparison that shows only that trouble, or None if the case does not have it.
    """
    if isinstance(case, Result):
        case = _as_comparison(case)
    doubts = {kind: text for kind, text in case.doubts.items() if kind != TIME}
    is_checked = {
        "broke": case.verdict != "not comparable",
        "differs": case.values is not None and case.values.status != "not compared",
        "heavier": case.memory is not None,
        OPEN: True,
    }
    is_present = {
        "broke": bool(failures.of_case(case, "broke")),
        "differs": case.values is not None and case.values.status == "differ",
        "heavier": bool(case.memory and case.memory.heavier),
        OPEN: bool(doubts),
    }
    for kind in (kind for kind in is_checked if is_checked[kind]):
        if not is_present[kind] or (case.accepted is not None and kind != OPEN):
            yield (case.id, kind), None
            continue
        # Each trouble is accepted by itself, and the times have their own series.
        yield (
            (case.id, kind),
            dataclasses.replace(
                case,
                verdict="inconclusive" if kind == OPEN else kind,
                reason=_reason(case, kind),
                phases={},
                values=_values_with(case, kind),
                memory=case.memory if kind == "heavier" else None,
                doubts=doubts if kind == OPEN else {},
            ),
        )


def _reason(case: Comparison, kind: str) -> str | None:
    if kind == "broke" and case.verdict != "broke":
        return situations.summary(failures.of_case(case, kind), kind)
    return case.reason


def _values_with(case: Comparison, kind: str) -> ValueComparison | None:
    """Returns the case's values with only the situations that have this trouble."""
    own = [each for each in case.values.outcomes if each.verdict == kind] if case.values else []
    if case.values and kind == "differs":
        return dataclasses.replace(case.values, outcomes=own)
    return ValueComparison("not compared", outcomes=own) if own else None


def _as_comparison(result: Result) -> Comparison:
    """Returns a run's result as if it had been compared with a baseline in which nothing is wrong."""
    found, verification = outcomes.blank_comparison(result), result.verification
    if result.expected_failure or result.ran_unexpectedly or result.is_duplicate:
        return found
    if result.status in ("unsupported", "skipped"):
        found.doubts[FAULTS] = f"{result.status}: {result.reason}"
    elif result.status != "ok":
        found.verdict, found.reason = "broke", f"{result.status}: {result.reason}"
    elif verification and verification.status == "failed":
        found.verdict, found.values = "differs", failures.of_verifications(verification)
    elif verification and result.is_finding:
        found.verdict, found.reason = "broke", f"{verification.status}: {verification.reason}"
    else:
        found.verdict = "same"
        found.values = ValueComparison("agree") if verification and verification.status == "passed" else None
    return found
