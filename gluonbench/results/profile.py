"""Where the time of one phase goes, on one side. All figures are for one call."""

from __future__ import annotations

from dataclasses import dataclass, field
from statistics import median
from typing import Mapping, Sequence

OVERHEAD = "overhead"  # of Python and MXNet's engine: the time that no operator accounts for
MOST_EXCESS = 1.25  # of the operators' summed time over the wall time
REORDER = "reorder"  # oneDNN's copy from one layout to another


@dataclass
class Kernel:
    """A kernel that oneDNN ran."""

    primitive: str  # such as pooling
    implementation: str  # such as jit:avx2
    calls: int
    seconds: float


@dataclass
class Profile:
    wall_s: float = 0.0  # with the profiler off
    operators_s: dict[str, float] = field(default_factory=dict)
    page_faults: float = 0.0
    kernels: list[Kernel] = field(default_factory=list)
    symbols: dict[str, float] = field(default_factory=dict)  # the hottest, with their share of perf's samples
    is_disturbed: bool = False  # other programs took its core in every step

    @property
    def overhead_s(self) -> float:
        """The time outside all operators. It is negative where they overlap, or the profiler slowed them."""
        return self.wall_s - sum(self.operators_s.values())

    @property
    def exceeds_wall_time(self) -> bool:
        return sum(self.operators_s.values()) > MOST_EXCESS * self.wall_s


def typical(profiles: Sequence[Mapping[str, Profile]]) -> dict[str, Profile]:
    """Returns a profile for each phase, with the median of each time."""
    return {phase: _typical([each[phase] for each in profiles]) for phase in profiles[0]}


def _typical(profiles: Sequence[Profile]) -> Profile:
    profiles = [each for each in profiles if not each.is_disturbed] or profiles
    names = dict.fromkeys(name for each in profiles for name in each.operators_s)
    times = {name: median(each.operators_s.get(name, 0.0) for each in profiles) for name in names}
    return Profile(
        median(each.wall_s for each in profiles),
        {name: times[name] for name in sorted(times, key=lambda name: -times[name]) if times[name]},
        median(each.page_faults for each in profiles),
        is_disturbed=profiles[0].is_disturbed,
    )
