"""Takes other programs' time out of a case's samples, and says how well that went. See docs/method.md."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import median
from typing import Sequence

from gluonbench.common.summary import quantile
from gluonbench.results.samples import Batch, Bounds

_TICK_S = 0.01  # the kernel reports idle time in these
_BUSY = 0.15  # of one core
_RARE = 0.15  # this share of the calls may be misread
_MOST_DELAY = 100
MOST_LEEWAY = 1.1  # less than this passes for noise


@dataclass
class Corrected:
    """The samples of one phase."""

    by_batch: list[list[float]]
    leeway: float = 1.0  # they may still be this many times too long

    @property
    def samples(self) -> list[float]:
        return [each for batch in self.by_batch for each in batch]


def corrected(batches: Sequence[Batch]) -> dict[str, Corrected]:
    """Returns each phase's samples. On a quiet machine, they stay as the timing loop gave them."""
    phases = dict.fromkeys(phase for batch in batches for phase in batch.samples)
    if was_busy(batches):
        return {phase: _narrowed([_bounds(batch, phase) for batch in batches]) for phase in phases}
    return {phase: Corrected([batch.samples.get(phase, []) for batch in batches]) for phase in phases}


def samples_of(batches: Sequence[Batch]) -> dict[str, list[float]]:
    return {phase: each.samples for phase, each in corrected(batches).items()}


def delay(batch: Batch, timed_s: float) -> float:
    """Returns how many times too long a time may be that lies somewhere in the one sample of a batch."""
    [[elapsed_s]], [[bounds]] = batch.samples.values(), batch.bounds.values()
    if not (bounds and timed_s > 0 and was_busy([batch])):
        return 1.0
    factor = timed_s / max(timed_s - (elapsed_s - bounds.least_s), timed_s / _MOST_DELAY)
    return factor if factor > MOST_LEEWAY else 1.0


def was_busy(batches: Sequence[Batch]) -> bool:
    """Returns whether other programs used the worker's cores."""
    wall_s = sum(batch.wall_s for batch in batches)
    if sum(batch.lost_s for batch in batches) > _BUSY * wall_s:
        return True
    return sum(batch.others_s for batch in batches) > _BUSY * wall_s + 2 * _TICK_S * math.sqrt(len(batches))


def _bounds(batch: Batch, phase: str) -> list[Bounds]:
    """A call that never waited is known exactly. Its processor time is not known."""
    samples = batch.samples.get(phase, [])
    bounds = batch.bounds.get(phase) or [None] * len(samples)
    return [known or Bounds(each, each, math.nan) for each, known in zip(samples, bounds)]


def _narrowed(by_batch: Sequence[Sequence[Bounds]]) -> Corrected:
    """Gives each call its processor time and the case's usual sleep, within the call's own bounds.

    The waits blur the sleep by another amount in each call, so the sharpest calls tell how long it is.
    """
    calls = [each for batch in by_batch for each in batch]
    read = [each for each in calls if not math.isnan(each.computing_s)]
    if 2 * len(read) < len(calls):  # most calls are exact, and the others are like them if they can be
        usual_s = median(each.most_s for each in calls if math.isnan(each.computing_s))
        return Corrected([[_within(each, usual_s) for each in batch] for batch in by_batch])
    longest_sleep_s = quantile([each.most_s - each.computing_s for each in read], _RARE)
    sure_sleep_s = quantile([max(each.least_s - each.computing_s, 0.0) for each in read], 1 - _RARE)
    sleep_s = max(longest_sleep_s, sure_sleep_s)
    times = [[_within(each, each.computing_s + sleep_s) for each in batch] for batch in by_batch]
    found = Corrected(times)
    least_s = median(_within(each, min(each.computing_s, each.least_s) + sure_sleep_s) for each in calls)
    leeway = median(found.samples) / least_s
    return Corrected(times, leeway) if leeway > MOST_LEEWAY else found


def _within(call: Bounds, seconds: float) -> float:
    return call.most_s if math.isnan(seconds) else min(max(seconds, call.least_s), call.most_s)
