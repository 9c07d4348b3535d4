"""From an estimated ratio to a gate and a verdict that hold for a whole check. See docs/method.md."""

from __future__ import annotations

import math
from dataclasses import dataclass

FALSE_ALARMS = 1 / 200  # of checks, not of cases; `slower` and `faster` have this much each
FALSE_CLEARANCES = 1 / 200  # at one look, so that all looks stay within 1 in 20 even for a noisy case
CONFIDENCE = 0.95


def _critical(degrees_of_freedom: float, level: float) -> float:
    from scipy.special import stdtrit  # too slow an import for --help

    return -float(stdtrit(degrees_of_freedom, level))


@dataclass(frozen=True)
class Estimate:
    """The logarithm of the candidate's time over the baseline's, with its standard error."""

    log_ratio: float
    error: float
    degrees_of_freedom: float

    @property
    def ratio(self) -> float:
        return math.exp(self.log_ratio)

    def margin(self, level: float = (1 - CONFIDENCE) / 2) -> float:
        """The truth lies further off than this, on one given side, with the chance `level`."""
        return self.error * _critical(self.degrees_of_freedom, level)

    @property
    def interval(self) -> tuple[float, float]:
        return math.exp(self.log_ratio - self.margin()), math.exp(self.log_ratio + self.margin())

    @property
    def p_value(self) -> float:
        """Of Student's two-sided test that the ratio is 1."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.degrees_of_freedom, -abs(self.log_ratio) / self.error))


@dataclass(frozen=True)
class Rule:
    threshold_percent: float
    tests: float  # that share the false alarms, by Bonferroni's bound, which needs no independence

    def verdict(self, estimate: Estimate) -> str:
        limit, size = math.log1p(self.threshold_percent / 100), abs(estimate.log_ratio)
        if size > max(limit, estimate.margin(FALSE_ALARMS / self.tests)):
            return "slower" if estimate.log_ratio > 0 else "faster"
        return "same" if size + estimate.margin() <= limit and self.clears(estimate) else "inconclusive"

    def clears(self, estimate: Estimate) -> bool:
        """It is estimated within the threshold, and a slowdown of twice the threshold is ruled out."""
        once, twice = (math.log1p(times * self.threshold_percent / 100) for times in (1, 2))
        return estimate.log_ratio <= once and estimate.log_ratio + estimate.margin(FALSE_CLEARANCES) < twice
