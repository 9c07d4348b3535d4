"""From the turns of one pair of processes to its figures."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence

_TURNS_TO_TELL, _PRECISE = 8, 0.012
_CALLS_PER_STALL = 50


def time_of_turn(samples: Sequence[float]) -> float:
    """Without the first sample, which finds the caches full of the other side's data."""
    return statistics.median(samples[1:] or samples)


def ratio_of_pair(baseline_turns: Sequence[float], candidate_turns: Sequence[float]) -> float:
    """The Hodges-Lehmann centre of the turns' ratios: nearly as sharp as a mean, and deaf to bursts."""
    logs = _log_ratios(baseline_turns, candidate_turns)
    midpoints = [(a + b) / 2 for a, b in itertools.combinations_with_replacement(logs, 2)]
    return math.exp(statistics.median(midpoints))


def is_precise(baseline_turns: Sequence[float], candidate_turns: Sequence[float]) -> bool:
    """Whether more turns would add little beside what differs from one pair of processes to the next."""
    logs = _log_ratios(baseline_turns, candidate_turns)
    return len(logs) >= _TURNS_TO_TELL and statistics.stdev(logs) / math.sqrt(len(logs)) <= _PRECISE


def _log_ratios(baseline_turns: Sequence[float], candidate_turns: Sequence[float]) -> list[float]:
    return [math.log(theirs / ours) for ours, theirs in zip(baseline_turns, candidate_turns)]


def mean_over_median(samples: Sequence[float]) -> float:
    """The slowest call in 50 counts only as much as the next, since a shared machine stalls that often."""
    ordered = sorted(samples)
    most = ordered[-1 - len(ordered) // _CALLS_PER_STALL]
    return statistics.fmean(min(sample, most) for sample in ordered) / statistics.median(ordered)
