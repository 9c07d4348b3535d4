"""Steps and drifts in a series of logarithms. See docs/method.md.

ruptures proposes the places (PELT: Killick, Fearnhead and Eckley, 2012), and each must then pass a test.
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

LEAST_NIGHTS = 3  # on each side of a step: among many cases, two odd nights in a row are common
FALSE_CHANGES = 1 / 50  # of histories
_LEAST_NOISE = 0.005
_PRIOR_WEIGHT = 4  # of the typical noise, in degrees of freedom
_FAR = 3.0  # standard deviations
_BETTER_THAN_A_LINE = 4.0  # variances; the place of a step is chosen to fit, which gives it a head start
_MEDIAN_DIFFERENCE = 0.6745 * math.sqrt(2)  # between neighbours, in standard deviations
Logs = NDArray[np.float64]


class Found(NamedTuple):
    start: int  # the places of the values before and after
    end: int
    size: Estimate
    is_drift: bool
    left: float  # of the change, at the end of the series


def noise_of(logs: Logs) -> float:
    """From the differences between neighbours, which a step hardly moves."""
    return max(float(np.median(np.abs(np.diff(logs)))) / _MEDIAN_DIFFERENCE, _LEAST_NOISE)


@dataclass(frozen=True)
class Finder:
    typical_noise: float
    places: int  # in all series, which share the false changes

    def find(self, logs: Logs) -> tuple[list[Found], Logs]:
        """Its changes of any size, and the course that they describe."""
        if len(logs) < 2 * LEAST_NIGHTS:
            return [], np.full(len(logs), np.median(logs))
        noise = self._noise(logs)
        calm = _without_odd_nights(logs, noise)
        cuts = [0, *_proposed(calm, noise), len(calm)]
        while True:
            spread = _Spread(*self._spread(calm, logs, cuts))
            doubts = [self._doubt(calm, logs, three, spread) for three in zip(cuts, cuts[1:], cuts[2:])]
            if max(doubts, default=0) <= 1:
                return self._described(calm, cuts, spread)
            del cuts[1 + doubts.index(max(doubts))]

    def least_step(self, logs: Logs) -> float | None:
        """The ratio of a step in the middle that is found about half the time."""
        if len(logs) < 2 * LEAST_NIGHTS:
            return None
        spread = _Spread(self._noise(logs), len(logs) - 4 + _PRIOR_WEIGHT)
        before, after = np.array_split(logs, 2)
        return math.exp(self._chance(_step(before, after, spread)))

    def _noise(self, logs: Logs) -> float:
        return math.sqrt(self._variance(noise_of(logs) ** 2, len(logs) / 3))

    def _variance(self, own: float, freedom: float) -> float:
        """As in a check: a quiet series borrows from the typical one, and a noisy one relies on itself."""
        return max(own, (freedom * own + _PRIOR_WEIGHT * self.typical_noise**2) / (freedom + _PRIOR_WEIGHT))

    def _spread(self, calm: Logs, logs: Logs, cuts: Sequence[int]) -> tuple[float, float]:
        parts = list(itertools.pairwise(cuts))
        squares = sum(_squares(calm[a:b] - _line(calm[a:b])) for a, b in parts)
        freedom = max(len(calm) - 2 * len(parts) - int(np.sum(calm != logs)), 1)
        return math.sqrt(self._variance(squares / freedom, freedom)), freedom + _PRIOR_WEIGHT

    def _is_sure(self, size: Estimate) -> float:
        """How many times its size is what chance could give."""
        return abs(size.log_ratio) / self._chance(size)

    def _chance(self, size: Estimate) -> float:
        return size.margin(FALSE_CHANGES / 2 / self.places)

    def _doubt(self, calm: Logs, logs: Logs, cuts: tuple[int, int, int], spread: _Spread) -> float:
        """Above 1 for a cut that is no step."""
        first, cut, last = cuts
        before, after, both = calm[first:cut], calm[cut:last], calm[first:last]
        size = _step(before, after, spread)
        gain = (
            _squares(both - _line(both)) - _squares(before - before.mean()) - _squares(after - after.mean())
        )
        # Nearly all nights of the shorter side must be nearer to its level, so that odd ones make no step.
        own, sign = (logs[cut:last], 1) if len(after) <= len(before) else (logs[first:cut], -1)
        beyond = np.sort((own - (before.mean() + after.mean()) / 2) * sign * np.sign(size.log_ratio))
        is_shaped = gain >= _BETTER_THAN_A_LINE * spread.noise**2 and beyond[(len(own) - 1) // 4] > 0
        doubt = 1 / max(self._is_sure(size), 1e-9)
        return doubt if is_shaped else 1 + doubt

    def _described(self, calm: Logs, cuts: Sequence[int], spread: _Spread) -> tuple[list[Found], Logs]:
        parts, courses, drifts = list(itertools.pairwise(cuts)), [], []
        for first, last in parts:
            line, count = _line(calm[first:last]), last - first
            error = spread.noise * math.sqrt(12 * (count - 1) / (count * (count + 1)))
            rise = Estimate(float(line[-1] - line[0]), error, spread.freedom)
            is_drifting = count >= 2 * LEAST_NIGHTS and self._is_sure(rise) > 1
            drifts += [(first, last - 1, rise, True)] * is_drifting
            courses.append(line if is_drifting else np.full(count, line.mean()))
        course, steps = np.concatenate(courses), []
        for (first, cut), (_, last) in itertools.pairwise(parts):
            error = _step(calm[first:cut], calm[cut:last], spread).error
            steps.append(
                (cut - 1, cut, Estimate(float(course[cut] - course[cut - 1]), error, spread.freedom), False)
            )
        return [Found(*each, float(course[-1] - course[each[0]])) for each in steps + drifts], course


class _Spread(NamedTuple):
    noise: float
    freedom: float


def _step(before: Logs, after: Logs, spread: _Spread) -> Estimate:
    error = spread.noise * math.sqrt(1 / len(before) + 1 / len(after))
    return Estimate(float(after.mean() - before.mean()), error, spread.freedom)


def _without_odd_nights(logs: Logs, noise: float) -> Logs:
    """Hampel's filter: a value far from the median of its five nights is replaced with that."""
    windows = np.lib.stride_tricks.sliding_window_view(logs, 2 * LEAST_NIGHTS - 1)
    usual = np.pad(np.median(windows, axis=1), LEAST_NIGHTS - 1, mode="edge")
    return np.where(np.abs(logs - usual) > _FAR * noise, usual, logs)


def _proposed(logs: Logs, noise: float) -> list[int]:
    import ruptures  # takes a second to import

    search = ruptures.KernelCPD(kernel="linear", min_size=LEAST_NIGHTS)
    return [
        int(cut) for cut in search.fit_predict((logs - logs.mean()) / noise, pen=3 * math.log(len(logs)))[:-1]
    ]


def _line(values: Logs) -> Logs:
    places = np.arange(len(values)) - (len(values) - 1) / 2
    return np.asarray(values.mean() + places * (np.sum(places * values) / _squares(places)))


def _squares(values: Logs) -> float:
    return float(np.sum(values * values))
