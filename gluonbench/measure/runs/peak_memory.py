"""Peak memory, in a worker of its own: the allocator settings that make it exact slow operators down."""

from __future__ import annotations

import dataclasses
import os

from gluonbench.cases.case import Case
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.result import Result
from gluonbench.results.samples import MemoryUse
from gluonbench.worker.rpc import protocol

_EXACT_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "65536", "MXNET_CPU_MEM_POOL_TYPE": "Unpooled"}
_NEGLIGIBLE_BYTES = 512 * 1024


def memory_target(timed: Target) -> Target:
    if timed.local_classes is not None:
        raise UsageError("peak memory needs a worker process. Define the class in a file, and import it.")
    return dataclasses.replace(timed, variables={**timed.variables, **_EXACT_ALLOCATOR})


def measure(target: Target, case: Case, settings: Settings) -> MemoryUse:
    """Raises CaseError where it cannot be measured."""
    if obstacle := _obstacle(case, target.ctx):
        raise CaseError("skipped", obstacle)
    request = protocol.MeasureMemory(target.preparing(case.work, settings))
    try:
        worker = target.worker(case.work.env)
        found = worker.ask(request, Deadline(settings.timeout).left())
    except CaseError:
        target.retire()
        raise
    if found.left > _NEGLIGIBLE_BYTES:  # such as MXNet's workspace, which never shrinks
        target.retire()
    else:
        worker.pause()
    return found


def add_peak_memory(target: Target, case: Case, settings: Settings, result: Result) -> None:
    try:
        found = measure(target, case, settings)
        result.peak_memory_bytes, result.memory_growth_bytes = found.peak, found.growth
    except CaseError as error:
        result.notes.append(f"no peak memory: {error.reason}")


def _obstacle(case: Case, ctx: str) -> str | None:
    if case.work.benchmark == "graph.Layer":
        return "a layer's worker also holds what the layers before it left"
    if not ctx.startswith("cpu"):
        return None
    if case.work.benchmark == "graph.Model" and {"params_file", "inputs_file"} & set(case.work.changed):
        return "the worker holds a second copy of the weights or inputs that come from a file"
    return None if os.access("/proc/self/clear_refs", os.W_OK) else "it needs Linux's /proc/self/clear_refs"
