"""Takes a step with the timing loop, and reads a meter around each of its phases."""

from __future__ import annotations

import time
from typing import Callable, TypeVar

from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing import loop
from gluonbench.worker.timing.workload import Workload

Start = TypeVar("Start")
Reading = TypeVar("Reading")


def metered_step(
    work: Workload, begin: Callable[[], Start], end: Callable[[Start], Reading]
) -> dict[str, tuple[float, Reading]]:
    """Calls `begin` before each phase and `end` after it. Returns each phase's seconds and `end`'s result."""
    begun: list[Start] = []
    readings: list[Reading] = []

    def clock() -> float:  # the loop reads it just before and just after each phase
        if not begun:
            begun.append(begin())
            return time.perf_counter()
        now = time.perf_counter()
        readings.append(end(begun.pop()))
        return now

    times: dict[str, float] = {}
    with compat.default_context(work.ctx), work.collector:
        loop.time_step(work, times, clock)
        work.collector.sweep()
    return {phase: (times[phase], reading) for phase, reading in zip(times, readings)}
