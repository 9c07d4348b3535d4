"""The rules for when to stop warming up, and when to stop sampling."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from gluonbench.common.summary import median_uncertainty

LEAST_SAMPLES = 3
MOST_SAMPLES = 5000
CERTAIN_WITHIN = 0.02  # the relative uncertainty of a median that needs no more samples
_WARMUP_SHARE = 0.25  # of a case's time
_SETTLING = 4  # a warm-up may take this many times its seconds while the times still fall
_FALLING = 0.9
_TURNS_WARMUP_S = 0.008  # two turns
_GPU_WARMUP_S = 0.5
_LONGEST_BATCH_S = 0.5  # the worker answers this often, so that progress can be shown

Samples = Mapping[str, Sequence[float]]  # by phase


@dataclass(frozen=True)
class Warmup:
    """How many untimed calls follow a case's first call.

    Without `seconds`, exactly `calls` are made. Otherwise the calls stop once that time is up.
    With `until_steady`, more are made for as long as the times still fall.
    """

    calls: int
    seconds: float = math.inf
    until_steady: bool = False

    def calls_wanted(self, steps_s: Sequence[float]) -> int:
        """Returns the size of the next batch, given the times of the calls so far, or 0 when warm."""
        missing = max(0, self.calls - len(steps_s))
        if self.seconds == math.inf:
            return missing
        if not self.until_steady:  # one batch is enough, since the worker ends it when the time is up
            return 0 if steps_s else missing
        spent_s = sum(steps_s)
        if missing and spent_s < self.seconds:
            return missing
        if _is_falling(steps_s) and spent_s < _SETTLING * self.seconds:
            return max(1, len(steps_s) // 3)
        return 0


# `capacity` waits until every process has made its first calls, and then warms them up under full load.
WARMUPS_FOR_LOAD = Warmup(calls=3), Warmup(calls=10**6, seconds=0.2)


def warmup_for_turns(exact: int | None, usual: int, is_on_gpu: bool) -> Warmup:
    """Returns the warm-up of one side of a check. The counts include the case's first call."""
    if exact is not None:
        return Warmup(exact - 1)
    if is_on_gpu:  # its clocks and cuDNN's algorithms take a while to settle
        return Warmup(usual - 1, _GPU_WARMUP_S, until_steady=True)
    return Warmup(usual or 1, _TURNS_WARMUP_S)  # always one more call, even where `usual` is 0 or 1


@dataclass(frozen=True)
class StoppingRule:
    """How many calls a case gets in a run. The first call counts as one of `warmup`.

    Counts that the user gave are exact. A benchmark's own counts are lowered when the time runs out,
    and raised while the times are unsteady.
    """

    warmup: int
    runs: int
    max_time_s: float
    exact_warmup: bool = False
    exact_runs: bool = False

    @property
    def warmup_s(self) -> float:
        return _WARMUP_SHARE * self.max_time_s

    @property
    def warmup_rule(self) -> Warmup:
        if self.exact_warmup:
            return Warmup(self.warmup - 1)
        return Warmup(self.warmup - 1, self.warmup_s, until_steady=True)

    def samples_wanted(self, samples: Samples, elapsed_s: float) -> int:
        """Returns the size of the next batch, or 0 when there are enough samples."""
        done = len(samples.get("forward", ()))
        if self.exact_runs:
            return max(0, self.runs - done)
        if elapsed_s >= self.max_time_s:
            return max(0, LEAST_SAMPLES - done)
        if done < max(self.runs, LEAST_SAMPLES):
            return max(self.runs, LEAST_SAMPLES) - done
        return 0 if _is_certain(samples) else max(0, min(done // 2, MOST_SAMPLES - done))

    def seconds_left(self, step_s: float, samples: int | None) -> float:
        """Estimates the rest of a case whose steps take this long. `samples` is None before the warm-up."""
        warmups = 0 if samples is not None else max(self.warmup - 1, 0)
        runs, step_s = self.runs, max(step_s, 1e-9)
        if not self.exact_warmup:
            warmups = min(warmups, math.ceil(self.warmup_s / step_s))
        if not self.exact_runs:
            runs = max(min(runs, math.ceil((self.max_time_s - self.warmup_s) / step_s)), LEAST_SAMPLES)
        return step_s * (warmups + max(runs - (samples or 0), 0))

    def was_cut_short(self, samples: Samples) -> bool:
        """Returns whether the time ran out while more samples were wanted."""
        return self.samples_wanted(samples, elapsed_s=0) > 0


def batch_seconds(left_s: float) -> float:
    """Returns how long the next batch may take. One that begins late gets the usual time."""
    return min(left_s, _LONGEST_BATCH_S) if left_s > 0 else _LONGEST_BATCH_S


def _is_falling(steps_s: Sequence[float]) -> bool:
    """Returns whether the last third of the calls is clearly quicker than the third before it."""
    third = max(1, len(steps_s) // 3)
    return len(steps_s) > 1 and median(steps_s[-third:]) < _FALLING * median(steps_s[-2 * third : -third])


def _is_certain(samples: Samples) -> bool:
    return all(median_uncertainty(times) <= CERTAIN_WITHIN for times in samples.values())
