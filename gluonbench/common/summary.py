"""Summary statistics of a list of samples. Workers import this, so it uses no SciPy."""

from __future__ import annotations

import math
from statistics import median
from typing import Sequence

NOISY_SPREAD = 0.10


def quantile(samples: Sequence[float], share: float) -> float:
    """Interpolates linearly between order statistics, as numpy.quantile does by default."""
    ordered = sorted(samples)
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


def spread(samples: Sequence[float]) -> float:
    """Returns half the interquartile range, as a share of the median."""
    middle = median(samples)
    return (quantile(samples, 0.75) - quantile(samples, 0.25)) / 2 / middle if middle else 0.0


def median_uncertainty(samples: Sequence[float]) -> float:
    """Returns half the width of the median's interval, as a share of the median."""
    (low, high), middle = median_interval(samples), median(samples)
    return (high - low) / 2 / middle if middle else 0.0


def median_interval(samples: Sequence[float]) -> tuple[float, float]:
    """Returns the median's 95% confidence interval.

    The interval lies between two order statistics (the sign test, in its normal approximation), so
    it assumes nothing about the distribution. Below 6 samples no such interval exists, and the
    range is returned.
    """
    ordered = sorted(samples)
    rank = max(0, math.floor((len(ordered) - 1) / 2 - 0.98 * math.sqrt(len(ordered))))
    return ordered[rank], ordered[-1 - rank]
