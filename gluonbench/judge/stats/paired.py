"""Estimates a ratio from pairs of processes that took turns. Each pair is one sample. See docs/method.md."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from gluonbench.judge.stats.verdicts import Estimate, Rule

LEAST_PAIRS = 3
PAIRS_FOR_A_FINDING = 6  # since three processes in a row can all be slow by chance
# The standard deviation of a pair's log ratio on a shared machine, until a check's own cases show theirs.
USUAL_DEVIATION = 0.04
_USUAL_COUNTS_AS = 3  # cases
_LEAST_DEVIATION = 0.005
_PRIOR_WEIGHT = 4  # of the typical deviation, in degrees of freedom
_WINSORIZING_FACTOR = 3.0
# These two were chosen with benchmarks/harness/replay.py.
_LOOKS = 12  # the interim analyses after each pair are so correlated that they count as this many tests
_LEAST_CASES = 10  # a smaller check is corrected as if it had this many, since one may be very noisy
_MEDIAN_OF_THREE = math.sqrt(math.log(2))  # the median standard deviation of 3 values, over the true one


def typical_deviation(cases: Iterable[Sequence[float]], usual: float = USUAL_DEVIATION) -> float:
    """Returns the median standard deviation of the cases' log ratios, drawn towards `usual`.

    Only the first three pairs of a case count, so that its later pairs cannot reopen another case.
    """
    own = [
        math.sqrt(_variance([math.log(ratio) for ratio in ratios[:LEAST_PAIRS]])) / _MEDIAN_OF_THREE
        for ratios in cases
        if len(ratios) >= LEAST_PAIRS
    ]
    return max(median([*own, *[usual] * _USUAL_COUNTS_AS]), _LEAST_DEVIATION)


def estimate(pair_ratios: Sequence[float], typical: float = USUAL_DEVIATION) -> Estimate:
    """Returns the mean log ratio, with the standard error and degrees of freedom of a moderated t test.

    A variance below the typical one is shrunk towards it. A larger one is kept, and gains fewer degrees of
    freedom.
    """
    logs = _winsorized([math.log(ratio) for ratio in pair_ratios], typical)
    freedom = len(logs) - 1
    own = _variance(logs) if freedom else 0.0
    moderated = (freedom * own + _PRIOR_WEIGHT * typical**2) / (freedom + _PRIOR_WEIGHT)
    borrowed = _PRIOR_WEIGHT * typical**2 / max(own, typical**2)
    return Estimate(fmean(logs), math.sqrt(max(own, moderated) / len(logs)), freedom + borrowed)


def _winsorized(logs: list[float], typical: float) -> list[float]:
    """Winsorizes the log ratios, so that one outlying process cannot decide a case.

    The limit is three times the distance from the median within which two thirds of them lie.
    """
    if len(logs) <= LEAST_PAIRS:  # too few to tell an outlier from a noisy case
        return logs
    middle = median(logs)
    limit = _WINSORIZING_FACTOR * max(typical, sorted(abs(log - middle) for log in logs)[-1 - len(logs) // 3])
    return [min(max(log, middle - limit), middle + limit) for log in logs]


def rule_for(threshold_percent: float, cases: int) -> Rule:
    """Returns the rule for a check of this many cases, each of which has two phases."""
    return Rule(threshold_percent, 2 * max(cases, _LEAST_CASES) * _LOOKS)


def _variance(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1)
