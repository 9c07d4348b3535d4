"""The ratio of a whole step, in which each phase weighs as much as its time on the baseline."""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.judge.stats import paired
from gluonbench.judge.stats.verdicts import Estimate
from gluonbench.results.comparison import FIRST_CALL, Comparison
from gluonbench.results.observation import Observation


def estimate(case: Comparison) -> Estimate:
    """Estimates the ratio from all pairs of processes."""
    phases = [phase for name, phase in case.phases.items() if name != FIRST_CALL]
    weights = [phase.baseline_s or 0.0 for phase in phases]
    by_pair = zip(*(phase.pair_ratios for phase in phases))
    return paired.estimate([_weighted_mean(ratios, weights) for ratios in by_pair])


def ratio(seen: Observation) -> float:
    """Returns the ratio in one pair of processes."""
    phases = seen.phases.values()
    return _weighted_mean([times.ratio for times in phases], [times.baseline_s for times in phases])


def _weighted_mean(ratios: Sequence[float], weights: Sequence[float]) -> float:
    return sum(each * weight for each, weight in zip(ratios, weights)) / sum(weights)
