"""Turns an estimated ratio into a verdict, at error rates that hold for a whole check. See docs/method.md."""

from __future__ import annotations

import math
from dataclasses import dataclass

FALSE_ALARMS = 1 / 200  # the family-wise error rate of a check, for each of `slower` and `faster`
FALSE_CLEARANCES = 1 / 200  # at each interim analysis, so that even a noisy case stays within 1 in 20
CONFIDENCE = 0.95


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
        """Returns the margin of error of a one-sided t test at the significance level `level`."""
        from scipy.special import stdtrit  # too slow an import for --help

        return self.error * -float(stdtrit(self.degrees_of_freedom, level))

    @property
    def interval(self) -> tuple[float, float]:
        return math.exp(self.log_ratio - self.margin()), math.exp(self.log_ratio + self.margin())

    @property
    def p_value(self) -> float:
        """The p-value of a two-sided t test that the ratio is 1."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.degrees_of_freedom, -abs(self.log_ratio) / self.error))


@dataclass(frozen=True)
class Rule:
    """Decides whether a ratio is both significant and beyond the threshold."""

    threshold_percent: float
    tests: float  # how many there are in all, for Bonferroni's correction, which needs no independence

    def verdict(self, estimate: Estimate) -> str:
        limit, size = math.log1p(self.threshold_percent / 100), abs(estimate.log_ratio)
        if size > max(limit, estimate.margin(FALSE_ALARMS / self.tests)):
            return "slower" if estimate.log_ratio > 0 else "faster"
        return "same" if size + estimate.margin() <= limit and self.clears(estimate) else "inconclusive"

    def clears(self, estimate: Estimate) -> bool:
        """Returns whether the estimate is within the threshold, and twice the threshold is ruled out."""
        once, twice = (math.log1p(times * self.threshold_percent / 100) for times in (1, 2))
        return estimate.log_ratio <= once and estimate.log_ratio + estimate.margin(FALSE_CLEARANCES) < twice
