"""Measures the time of each operator with MXNet's own profiler."""

from __future__ import annotations

import contextlib
import json
import os
import re
import tempfile
import time
from typing import Iterator

from gluonbench.results import correction
from gluonbench.results.profile import Profile, typical
from gluonbench.results.samples import Batch
from gluonbench.worker.profiles.phases import metered_step
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import heap, loop
from gluonbench.worker.timing.workload import Workload

_TIME_SLICE_S = 0.003  # a shorter phase mostly runs through
BOOKKEEPING = ("DeleteVariable", "DeleteOperator", "WaitForVar")  # the engine's own work, which is overhead


@contextlib.contextmanager
def profiler() -> Iterator[str]:
    """Sets MXNet's profiler up, and yields the file into which it dumps. Leaves it stopped and empty."""
    with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
        path = os.path.join(folder, "trace.json")
        mx.profiler.set_config(
            filename=path,  # MXNet deletes this file first
            profile_symbolic=True,
            profile_imperative=True,
            profile_memory=False,
            profile_api=False,
            continuous_dump=False,
            aggregate_stats=True,  # this also keeps the engine from joining operators into one entry
        )
        try:
            yield path
        finally:
            _operator_times(None)


def operator_name(entry: str) -> str:
    return re.sub(r"^\[|[{\]].*", "", entry)  # in a static graph, 2.0 writes [relu{name=relu0;}]


def profile(work: Workload, seconds: float) -> dict[str, Profile]:
    """Returns a profile of each phase. Steps with and without the profiler alternate, since it slows them."""
    steps: list[dict[str, Profile]] = []
    batches: list[Batch] = []
    with profiler():
        started = time.perf_counter()
        while not steps or time.perf_counter() - started < seconds:
            with loop.watched(work) as batch:
                steps.append(_step(work))
            batches.append(batch)
    return typical(_undisturbed(steps, batches) if correction.was_busy(batches) else steps)


def _undisturbed(steps: list[dict[str, Profile]], batches: list[Batch]) -> list[dict[str, Profile]]:
    """Returns the steps that did not wait for a core, as the profiler counts such waits.

    If there are none, it marks them all, and takes the lost time off their parts in proportion.
    """
    clean = []
    for step, batch in zip(steps, batches):
        [[elapsed_s]], [[bounds]] = batch.samples.values(), batch.bounds.values()
        if bounds is None or elapsed_s <= correction.MOST_LEEWAY * bounds.least_s:
            clean.append(step)
            continue
        for each in step.values():
            share = bounds.most_s / elapsed_s if each.wall_s > _TIME_SLICE_S else 1.0
            each.wall_s, each.is_disturbed = share * each.wall_s, True
            each.operators_s = {name: share * seconds for name, seconds in each.operators_s.items()}
    return clean or steps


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
        name = operator_name(entry)
        if name not in BOOKKEEPING:
            found[name] = found.get(name, 0.0) + figures["Total"] / 1000
    return found
