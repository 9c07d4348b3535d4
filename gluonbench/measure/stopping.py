"""When to stop warming up, and when to stop sampling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from gluonbench.common.summary import median_uncertainty

LEAST_SAMPLES = 3
MOST_SAMPLES = 5000
CERTAIN_WITHIN = 0.02
_WARMUP_SHARE = 0.25
_SETTLING = 4  # times that share, while the times still fall
_FALLING = 0.9

Samples = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class StoppingRule:
    """Counts that the user gave are exact. A class's own are a start, which time and doubt adjust."""

    warmup: int
    runs: int
    max_time_s: float
    exact_warmup: bool = False
    exact_runs: bool = False

    def warmups_wanted(self, steps_s: Sequence[float]) -> int:
        """`steps_s` are those after the first call, which counts as one but is not charged to the time."""
        lacking, spent = max(0, self.warmup - 1 - len(steps_s)), sum(steps_s) / self.warmup_s
        if self.exact_warmup or (lacking and spent < 1):
            return lacking
        return max(1, len(steps_s) // 3) if is_falling(steps_s) and spent < _SETTLING else 0

    @property
    def warmup_s(self) -> float:
        return _WARMUP_SHARE * self.max_time_s

    def samples_wanted(self, samples: Samples, elapsed_s: float) -> int:
        done = len(samples.get("forward", ()))
        if self.exact_runs:
            return max(0, self.runs - done)
        if elapsed_s >= self.max_time_s:
            return max(0, LEAST_SAMPLES - done)
        if done < max(self.runs, LEAST_SAMPLES):
            return max(self.runs, LEAST_SAMPLES) - done
        return 0 if _is_certain(samples) else max(0, min(done // 2, MOST_SAMPLES - done))

    def was_cut_short(self, samples: Samples) -> bool:
        """Whether the time ran out while more samples were wanted."""
        return self.samples_wanted(samples, elapsed_s=0) > 0


def is_falling(steps_s: Sequence[float]) -> bool:
    """Whether the last third is clearly quicker than the third before it."""
    third = max(1, len(steps_s) // 3)
    return len(steps_s) > 1 and median(steps_s[-third:]) < _FALLING * median(steps_s[-2 * third : -third])


def _is_certain(samples: Samples) -> bool:
    return all(median_uncertainty(times) <= CERTAIN_WITHIN for times in samples.values())
