"""The memory of two sides: measuring it beside the timed processes, and judging it."""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.common.errors import CaseError
from gluonbench.plan.matches import Match
from gluonbench.plan.settings import Settings
from gluonbench.processes.target import Target
from gluonbench.results.comparison import Amounts, MemoryComparison
from gluonbench.results.observation import SIDES, Observation
from gluonbench.runs import peak_memory

# Each well below what must be found (25%, 2 MiB, and 64 KiB a call), and well above the meter's error.
_LEAST_RATIO, _LEAST_PEAK, _LEAST_GROWTH = 1.15, 2**20, 2**15
Use = tuple[int, int | None]  # the peak and the growth


def compared(baseline: Use, candidate: Use) -> MemoryComparison:
    was, now = baseline[1], candidate[1]
    growth = None if was is None or now is None else _amounts(was, now, _LEAST_GROWTH)
    return MemoryComparison(_amounts(baseline[0], candidate[0], _LEAST_PEAK), growth)


def _amounts(was: int, now: int, least: int) -> Amounts:
    is_change = abs(now - was) >= least and max(was, now) >= _LEAST_RATIO * min(was, now)
    return Amounts(was, now, "same" if not is_change else "heavier" if now > was else "lighter")


def add_memory(seen: Observation, targets: Sequence[Target], match: Match, settings: Settings) -> None:
    """`targets` are for memory alone. A finding is measured again, where no earlier case can be its cause."""
    for _ in range(2):
        seen.memory = {}
        for side, target, case in zip(SIDES, targets, (match.baseline, match.candidate)):
            try:
                seen.memory[side] = peak_memory.measure(target, case, settings)
            except CaseError as error:
                seen.memory, seen.memory_obstacle = {}, f"on the {side}, {error.reason}"
                return
        if not compared(*((use.peak, use.growth) for use in seen.memory.values())).heavier:
            return
        for target in targets:
            target.retire()
