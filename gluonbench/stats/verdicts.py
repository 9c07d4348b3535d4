"""From an estimated ratio to a verdict that holds for a whole suite. See docs/method.md."""

from __future__ import annotations

import math
from dataclasses import dataclass

FALSE_ALARMS = 1 / 200  # of checks, not of cases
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

    @property
    def margin(self) -> float:
        from scipy.special import stdtrit  # too slow an import for --help

        return self.error * float(stdtrit(self.degrees_of_freedom, (1 + CONFIDENCE) / 2))

    @property
    def interval(self) -> tuple[float, float]:
        margin = self.margin
        return math.exp(self.log_ratio - margin), math.exp(self.log_ratio + margin)

    @property
    def p_value(self) -> float:
        """Of Student's two-sided test that the ratio is 1."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.degrees_of_freedom, -abs(self.log_ratio) / self.error))

    @property
    def reach_percent(self) -> float:
        """The smallest threshold that holds the whole interval."""
        return 100 * math.expm1(abs(self.log_ratio) + self.margin)


@dataclass(frozen=True)
class Rule:
    threshold_percent: float
    tests: int  # every phase of every case, in all shards, times the looks that each may get

    def verdict(self, estimate: Estimate) -> str:
        # Bonferroni's bound needs no independence, which cases that share processes do not have.
        is_real = estimate.p_value <= FALSE_ALARMS / self.tests
        if is_real and abs(estimate.log_ratio) > math.log1p(self.threshold_percent / 100):
            return "slower" if estimate.log_ratio > 0 else "faster"
        return "same" if estimate.reach_percent <= self.threshold_percent else "inconclusive"
