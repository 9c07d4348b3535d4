"""Measures the time of each operator with MXNet's own profiler."""

from __future__ import annotations

import json
import os
import re
import tempfile
import time

from gluonbench.results.profile import Profile, typical
from gluonbench.worker.profiles.phases import metered_step
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import heap
from gluonbench.worker.timing.workload import Workload

_BOOKKEEPING = (
    "DeleteVariable",
    "DeleteOperator",
    "WaitForVar",
)  # the engine's own work, which counts as overhead


def profile(work: Workload, seconds: float) -> dict[str, Profile]:
    """Returns a profile of each phase. Steps with and without the profiler alternate, since it slows them."""
    steps: list[dict[str, Profile]] = []
    with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
        mx.profiler.set_config(
            filename=os.path.join(folder, "trace.json"),  # MXNet deletes this file first
            profile_symbolic=True,
            profile_imperative=True,
            profile_memory=False,
            profile_api=False,
            continuous_dump=False,
            aggregate_stats=True,  # this also keeps the engine from joining operators into one entry
        )
        started = time.perf_counter()
        try:
            while not steps or time.perf_counter() - started < seconds:
                steps.append(_step(work))
        finally:
            _operator_times(None)
    return typical(steps)


def _step(work: Workload) -> dict[str, Profile]:
    for _ in range(2):  # the first finds the caches full of the profiler's or the other side's data
        plain = metered_step(work, heap.page_faults, lambda before: heap.page_faults() - before)
    profiled = metered_step(work, lambda: mx.profiler.set_state("run"), _operator_times)
    return {
        phase: Profile(
            wall_s,
            {name: seconds / work.repeats for name, seconds in profiled[phase][1].items()},
            faults / work.repeats,
        )
        for phase, (wall_s, faults) in plain.items()
    }


def _operator_times(_started: None) -> dict[str, float]:
    """Stops and empties the profiler, and returns the seconds of each operator."""
    mx.profiler.set_state("stop")
    found: dict[str, float] = {}
    categories = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]
    for entry, figures in categories.get("operator", {}).items():
        name = re.sub(r"^\[|[{\]].*", "", entry)  # in a static graph, 2.0 writes [relu{name=relu0;}]
        if name not in _BOOKKEEPING:
            found[name] = found.get(name, 0.0) + figures["Total"] / 1000
    return found
