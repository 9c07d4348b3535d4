"""Summarizes the turns that one pair of processes took."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence

_LEAST_TURNS = 8
_TARGET_ERROR = 0.012  # the standard error of the mean log ratio at which a pair may stop
_CALLS_PER_STALL = 50


def time_of_turn(samples: Sequence[float]) -> float:
    """Returns the median without the first sample, which finds the caches full of the other side's data."""
    return statistics.median(samples[1:] or samples)


def ratio_of_pair(baseline_turns: Sequence[float], candidate_turns: Sequence[float]) -> float:
    """Returns the Hodges-Lehmann estimate of the ratio, which is robust and nearly as efficient as a mean."""
    logs = _log_ratios(baseline_turns, candidate_turns)
    midpoints = [(a + b) / 2 for a, b in itertools.combinations_with_replacement(logs, 2)]
    return math.exp(statistics.median(midpoints))


def is_precise(baseline_turns: Sequence[float], candidate_turns: Sequence[float]) -> bool:
    """Returns whether the pair's error is already small beside the variation between pairs of processes."""
    logs = _log_ratios(baseline_turns, candidate_turns)
    return len(logs) >= _LEAST_TURNS and statistics.stdev(logs) / math.sqrt(len(logs)) <= _TARGET_ERROR


def _log_ratios(baseline_turns: Sequence[float], candidate_turns: Sequence[float]) -> list[float]:
    return [math.log(new / old) for old, new in zip(baseline_turns, candidate_turns)]


def mean_over_median(samples: Sequence[float]) -> float:
    """Returns the mean over the median, which shows how much slow calls add to the total time.

    The mean is winsorized at the slowest call in 50, since a shared machine stalls that often.
    """
    ordered = sorted(samples)
    most = ordered[-1 - len(ordered) // _CALLS_PER_STALL]
    return statistics.fmean(min(sample, most) for sample in ordered) / statistics.median(ordered)
