"""Estimates from pairs of processes that took turns. Each pair counts once. See docs/method.md."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from gluonbench.judge.stats.verdicts import Estimate, Rule

LEAST_PAIRS = 3
PAIRS_FOR_A_FINDING = 6  # three processes in a row can all be of an odd kind
USUAL_DEVIATION = 0.04  # of a pair's log ratio on a shared machine, where a check's own cases cannot tell
_USUAL_COUNTS_AS = 3  # cases
_LEAST_DEVIATION = 0.005
_PRIOR_WEIGHT = 4  # in degrees of freedom
_FARTHEST = 3.0
# Both from benchmarks/harness/replay.py: the looks after each pair are so alike that they count as this
# many tests, and a small check is judged as one of this many cases, since one of its few may be very noisy.
_LOOKS, _LEAST_CASES = 12, 10
_MEDIAN_OF_THREE = math.sqrt(math.log(2))  # a standard deviation from three values, over the true one


def typical_deviation(cases: Iterable[Sequence[float]], usual: float = USUAL_DEVIATION) -> float:
    """From the first three pairs of each case, so that later pairs of one cannot reopen another."""
    own = [
        math.sqrt(_variance([math.log(ratio) for ratio in ratios[:LEAST_PAIRS]])) / _MEDIAN_OF_THREE
        for ratios in cases
        if len(ratios) >= LEAST_PAIRS
    ]
    return max(median([*own, *[usual] * _USUAL_COUNTS_AS]), _LEAST_DEVIATION)


def estimate(pair_ratios: Sequence[float], typical: float = USUAL_DEVIATION) -> Estimate:
    """A moderated t. A quiet case borrows from the typical one, and a noisy one relies on itself."""
    logs = _drawn_in([math.log(ratio) for ratio in pair_ratios], typical)
    freedom = len(logs) - 1
    own = _variance(logs) if freedom else 0.0
    moderated = (freedom * own + _PRIOR_WEIGHT * typical**2) / (freedom + _PRIOR_WEIGHT)
    borrowed = _PRIOR_WEIGHT * typical**2 / max(own, typical**2)
    return Estimate(fmean(logs), math.sqrt(max(own, moderated) / len(logs)), freedom + borrowed)


def _drawn_in(logs: list[float], typical: float) -> list[float]:
    """Now and then a process is far off. It counts as at most three times as far as two thirds lie."""
    if len(logs) <= LEAST_PAIRS:  # too few to tell that from a noisy case
        return logs
    middle = median(logs)
    reach = _FARTHEST * max(typical, sorted(abs(log - middle) for log in logs)[-1 - len(logs) // 3])
    return [min(max(log, middle - reach), middle + reach) for log in logs]


def rule_for(threshold_percent: float, cases: int) -> Rule:
    """A case has two phases."""
    return Rule(threshold_percent, 2 * max(cases, _LEAST_CASES) * _LOOKS)


def _variance(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1)
