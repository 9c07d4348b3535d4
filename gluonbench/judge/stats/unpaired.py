"""Estimates a ratio from two saved runs, whose processes ran at different times."""

from __future__ import annotations

import math
import statistics
from typing import Protocol

from gluonbench.common.summary import median_uncertainty
from gluonbench.judge.stats.verdicts import Estimate

# A prior for the standard deviation of the log median between processes on a shared machine, and its
# weight against the files' own processes.
ASSUMED_DEVIATION = 0.10
_ASSUMED_PROCESSES = 2
# The standard deviation of a machine's log speed between runs, which the processes of one run cannot show.
DRIFT = 0.015
_LEAST_DEGREES_OF_FREEDOM = 30


class Phase(Protocol):
    median_s: float
    samples_s: list[float]
    process_medians_s: list[float]


def estimate(old: Phase, new: Phase) -> Estimate:
    """Returns the log ratio of the medians. Its variance has parts between processes, samples and runs."""
    sides = [[math.log(m) for m in phase.process_medians_s or [phase.median_s]] for phase in (old, new)]
    freedom = sum(len(logs) - 1 for logs in sides)
    squares = sum(statistics.pvariance(logs) * len(logs) for logs in sides)
    variance = (squares + _ASSUMED_PROCESSES * ASSUMED_DEVIATION**2) / (freedom + _ASSUMED_PROCESSES)
    between = variance * sum(1 / len(logs) for logs in sides)
    within = sum((median_uncertainty(p.samples_s) / 2) ** 2 for p in (old, new) if p.samples_s)
    error = math.sqrt(between + within + DRIFT**2)
    return Estimate(math.log(new.median_s / old.median_s), error, max(freedom, _LEAST_DEGREES_OF_FREEDOM))
