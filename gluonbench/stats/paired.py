"""Estimates from pairs of processes that took turns."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence

from gluonbench.stats.verdicts import Estimate, Rule

LEAST_PAIRS, MOST_PAIRS = 5, 24
_PAIRS_PER_TRIMMED = 7
# A few pairs can agree more closely by luck than any machine repeats itself.
_LEAST_DEVIATION = 0.002
_LONE_PAIR_DEVIATION = 0.05  # for the interval in an interrupted check, which has no spread of its own yet
_WORTH_SUGGESTING = 64
_TURNS_TO_TELL, _PRECISE = 8, 0.012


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


def estimate(pair_ratios: Sequence[float]) -> Estimate:
    """Each pair counts once, however many samples it took.

    Now and then a process is far slower than its like, so this is a trimmed mean, with the standard
    error that Yuen's test uses. Below seven pairs nothing is trimmed, and that is Student's own.
    """
    logs = sorted(math.log(ratio) for ratio in pair_ratios)
    if len(logs) == 1:
        return Estimate(logs[0], _LONE_PAIR_DEVIATION, 1)
    trimmed = len(logs) // _PAIRS_PER_TRIMMED
    kept = logs[trimmed : len(logs) - trimmed]
    winsorized = [kept[0]] * trimmed + kept + [kept[-1]] * trimmed
    deviation = max(statistics.stdev(winsorized), _LEAST_DEVIATION)
    error = deviation * math.sqrt((len(logs) - 1) / (len(kept) * (len(kept) - 1)))
    return Estimate(statistics.fmean(kept), error, len(kept) - 1)


def rule_for(threshold_percent: float, cases: int, most_pairs: int = MOST_PAIRS) -> Rule:
    """Each case has two phases at most, and is looked at after every pair from the fifth on."""
    return Rule(threshold_percent, 2 * max(cases, 1) * (most_pairs - LEAST_PAIRS + 1))


def pairs_to_settle(pair_ratios: Sequence[float], rule: Rule) -> int | None:
    """How many would give a verdict if they went on like these. None where that is too many."""
    now, done = estimate(pair_ratios), len(pair_ratios)
    for pairs in range(done + 1, max(_WORTH_SUGGESTING, 2 * done) + 1):
        later = Estimate(
            now.log_ratio, now.error * math.sqrt(done / pairs), pairs * now.degrees_of_freedom / done
        )
        if rule.verdict(later) != "inconclusive":
            return pairs
    return None
