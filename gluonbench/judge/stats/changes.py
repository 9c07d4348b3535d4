"""Finds change points and trends in a series of logarithms.

ruptures proposes the change points (PELT: Killick, Fearnhead and Eckley, 2012). Those that fail a t test are
then dropped, the weakest first.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gluonbench.judge.stats.verdicts import Estimate

LEAST_NIGHTS = 3  # on each side of a step: among many cases, two outliers in a row are common
FALSE_CHANGES = 1 / 50  # the share of histories that may report a change that is not there
_LEAST_NOISE = 0.005
_PRIOR_WEIGHT = 4  # of the typical noise, in degrees of freedom
_OUTLIER_DISTANCE = 3.0  # standard deviations
# In variances, by how much a step must fit better than a line. Its place is fitted too, which favours it.
_LEAST_GAIN = 4.0
_MEDIAN_DIFFERENCE = 0.6745 * math.sqrt(2)  # between neighbours in normal noise, in standard deviations
Logs = NDArray[np.float64]


class DetectedChange(NamedTuple):
    """A step between the neighbouring values `start` and `end`, or a drift over the values between them."""

    start: int
    end: int
    size: Estimate
    is_drift: bool
    remaining: float  # how far the fitted values at the end of the series lie above those at `start`


class _Noise(NamedTuple):
    deviation: float
    degrees_of_freedom: float


def noise_of(logs: Logs) -> float:
    """Estimates the standard deviation from the median difference of neighbours, which resists steps."""
    return max(float(np.median(np.abs(np.diff(logs)))) / _MEDIAN_DIFFERENCE, _LEAST_NOISE)


@dataclass(frozen=True)
class ChangeDetector:
    typical_noise: float  # the standard deviation that is typical of all series
    tests: int  # the number of values in all series, for Bonferroni's correction

    def find(self, logs: Logs) -> tuple[list[DetectedChange], Logs]:
        """Returns the significant changes, however small, and the fitted values that they describe."""
        if len(logs) < 2 * LEAST_NIGHTS:
            return [], np.full(len(logs), np.median(logs))
        deviation = self._robust_deviation(logs)
        filtered = _hampel_filter(logs, deviation)
        cuts = [0, *_proposed_cuts(filtered, deviation), len(filtered)]
        while True:
            noise = self._residual_noise(filtered, logs, cuts)
            weakness = [self._weakness(filtered, logs, each, noise) for each in zip(cuts, cuts[1:], cuts[2:])]
            if max(weakness, default=0) <= 1:
                return self._fit(filtered, cuts, noise)
            del cuts[1 + weakness.index(max(weakness))]

    def least_step(self, logs: Logs) -> float | None:
        """Returns the ratio of a step in the middle of the series that would be found about half the time."""
        if len(logs) < 2 * LEAST_NIGHTS:
            return None
        noise = _Noise(self._robust_deviation(logs), len(logs) - 4 + _PRIOR_WEIGHT)
        before, after = np.array_split(logs, 2)
        return math.exp(self._critical_size(_step(before, after, noise)))

    def _robust_deviation(self, logs: Logs) -> float:
        return math.sqrt(self._moderated(noise_of(logs) ** 2, len(logs) / 3))

    def _moderated(self, variance: float, freedom: float) -> float:
        """Shrinks a variance towards the typical one, but never lowers it."""
        shrunk = (freedom * variance + _PRIOR_WEIGHT * self.typical_noise**2) / (freedom + _PRIOR_WEIGHT)
        return max(variance, shrunk)

    def _residual_noise(self, filtered: Logs, logs: Logs, cuts: Sequence[int]) -> _Noise:
        """Estimates the noise around a line through each segment. Replaced outliers do not count as data."""
        segments = [filtered[first:last] for first, last in itertools.pairwise(cuts)]
        squares = sum(_squares(segment - _line(segment)) for segment in segments)
        freedom = max(len(filtered) - 2 * len(segments) - int(np.sum(filtered != logs)), 1)
        return _Noise(math.sqrt(self._moderated(squares / freedom, freedom)), freedom + _PRIOR_WEIGHT)

    def _critical_size(self, size: Estimate) -> float:
        return size.margin(FALSE_CHANGES / 2 / self.tests)

    def _significance(self, size: Estimate) -> float:
        """Returns a change as a multiple of the least one that passes the test."""
        return abs(size.log_ratio) / self._critical_size(size)

    def _weakness(self, filtered: Logs, logs: Logs, cuts: tuple[int, int, int], noise: _Noise) -> float:
        """Scores the middle one of three cuts. The score is above 1 where that cut is not a step."""
        first, cut, last = cuts
        before, after, both = filtered[first:cut], filtered[cut:last], filtered[first:last]
        size = _step(before, after, noise)
        gain = (
            _squares(both - _line(both)) - _squares(before - before.mean()) - _squares(after - after.mean())
        )
        # Three quarters of the shorter side must be nearer to its own level, so that outliers make no step.
        shorter, sign = (logs[cut:last], 1) if len(after) <= len(before) else (logs[first:cut], -1)
        beyond = np.sort((shorter - (before.mean() + after.mean()) / 2) * sign * np.sign(size.log_ratio))
        is_step_shaped = gain >= _LEAST_GAIN * noise.deviation**2 and beyond[(len(shorter) - 1) // 4] > 0
        weakness = 1 / max(self._significance(size), 1e-9)
        return weakness if is_step_shaped else 1 + weakness

    def _fit(self, filtered: Logs, cuts: Sequence[int], noise: _Noise) -> tuple[list[DetectedChange], Logs]:
        """Fits each segment with its mean, or with a line where the slope is significant."""
        segments, parts, drifts = list(itertools.pairwise(cuts)), [], []
        for first, last in segments:
            line, count = _line(filtered[first:last]), last - first
            error = noise.deviation * math.sqrt(12 * (count - 1) / (count * (count + 1)))
            rise = Estimate(float(line[-1] - line[0]), error, noise.degrees_of_freedom)
            if count >= 2 * LEAST_NIGHTS and self._significance(rise) > 1:
                drifts.append((first, last - 1, rise, True))
                parts.append(line)
            else:
                parts.append(np.full(count, line.mean()))
        fitted, steps = np.concatenate(parts), []
        for (first, cut), (_, last) in itertools.pairwise(segments):
            error = _step(filtered[first:cut], filtered[cut:last], noise).error
            jump = Estimate(float(fitted[cut] - fitted[cut - 1]), error, noise.degrees_of_freedom)
            steps.append((cut - 1, cut, jump, False))
        return [DetectedChange(*each, float(fitted[-1] - fitted[each[0]])) for each in steps + drifts], fitted


def _step(before: Logs, after: Logs, noise: _Noise) -> Estimate:
    error = noise.deviation * math.sqrt(1 / len(before) + 1 / len(after))
    return Estimate(float(after.mean() - before.mean()), error, noise.degrees_of_freedom)


def _hampel_filter(logs: Logs, deviation: float) -> Logs:
    """Replaces each value that lies far from the median of the five around it with that median."""
    windows = np.lib.stride_tricks.sliding_window_view(logs, 2 * LEAST_NIGHTS - 1)
    medians = np.pad(np.median(windows, axis=1), LEAST_NIGHTS - 1, mode="edge")
    return np.where(np.abs(logs - medians) > _OUTLIER_DISTANCE * deviation, medians, logs)


def _proposed_cuts(logs: Logs, deviation: float) -> list[int]:
    import ruptures  # takes a second to import

    search = ruptures.KernelCPD(kernel="linear", min_size=LEAST_NIGHTS)
    ends = search.fit_predict((logs - logs.mean()) / deviation, pen=3 * math.log(len(logs)))
    return [int(cut) for cut in ends[:-1]]


def _line(values: Logs) -> Logs:
    """Returns the fitted values of a least-squares line."""
    positions = np.arange(len(values)) - (len(values) - 1) / 2
    return np.asarray(values.mean() + positions * (np.sum(positions * values) / _squares(positions)))


def _squares(values: Logs) -> float:
    return float(np.sum(values * values))
