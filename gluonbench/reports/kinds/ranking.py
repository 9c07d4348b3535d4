"""Ranks several candidates and their baseline by speed. All phases of a step count together."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from gluonbench.common import units
from gluonbench.judge import whole_step
from gluonbench.judge.stats.verdicts import Estimate
from gluonbench.results.comparison import Comparison
from gluonbench.results.documents import Check


class _Entrant(NamedTuple):
    name: str
    estimate: Estimate  # against the baseline


def rankings(check: Check) -> list[list[str]]:
    """Returns, for each case of the baseline, a line for the fastest and an indented one for each other."""
    groups = defaultdict(list)
    for case in (case for case in check.comparisons if case.baseline_id):
        groups[case.baseline_id].append(case)
    return [lines for key, cases in groups.items() if (lines := _ranking(str(key), cases))]


def _ranking(baseline_id: str, cases: Sequence[Comparison]) -> list[str]:
    # A candidate that lacks the backward pass would win for doing less.
    timed = [case for case in cases if case.phases and case.verdict not in ("broke", "fixed")]
    if not timed:
        return []
    baseline = _Entrant(f"{baseline_id} (the baseline)", Estimate(0.0, 0.0, math.inf))
    entrants = [baseline, *(_Entrant(case.id + _caveat(case), whole_step.estimate(case)) for case in timed)]
    best, *others = sorted(entrants, key=lambda each: each.estimate.log_ratio)
    unranked = [f"  {case.id} is not ranked ({case.verdict})" for case in cases if case not in timed]
    return [f"{best.name} ran", *(f"  {_behind(best, each)}" for each in others), *unranked]


def _caveat(case: Comparison) -> str:
    said = {"differ": " (its values differ)", "not compared": " (values not compared)"}
    return said.get(case.values.status, "") if case.values else ""


def _behind(best: _Entrant, other: _Entrant) -> str:
    """Says how far the best leads. Their errors are independent, since each was measured in its own pairs."""
    ours, theirs = best.estimate, other.estimate
    freedom = min(ours.degrees_of_freedom, theirs.degrees_of_freedom)
    lead = Estimate(theirs.log_ratio - ours.log_ratio, math.hypot(ours.error, theirs.error), freedom)
    ratio, low, high = map(units.three_digits, (lead.ratio, *lead.interval))
    doubt = ", which may be chance" if lead.interval[0] <= 1 else ""
    return f"{ratio} ({low} to {high}) times as fast as {other.name}{doubt}"
