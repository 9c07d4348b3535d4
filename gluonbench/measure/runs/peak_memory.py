"""Measures peak memory in a separate worker, since the settings that make it exact slow operators down."""

from __future__ import annotations

import os

from gluonbench.cases.case import Case
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import CaseSession
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.result import Result
from gluonbench.results.samples import MemoryUse
from gluonbench.worker.rpc import protocol

_EXACT_ALLOCATOR = Side(env={"MALLOC_MMAP_THRESHOLD_": "65536", "MXNET_CPU_MEM_POOL_TYPE": "Unpooled"})
_NEGLIGIBLE_BYTES = 512 * 1024


def memory_target(timed: Target) -> Target:
    """Returns the same MXNet with an allocator that gives freed memory back at once."""
    if timed.is_in_process:
        raise UsageError("peak memory needs a worker process. Define the class in a file, and import it.")
    return timed.on_side(_EXACT_ALLOCATOR)


def measure(target: Target, case: Case, settings: Settings) -> MemoryUse:
    """Returns a case's use of memory on a `memory_target`. Raises CaseError where it cannot be measured."""
    if obstacle := _obstacle(case, target.ctx):
        raise CaseError("skipped", obstacle)
    session = CaseSession(target, case, settings, pauses=True)
    try:
        session.start()
        use = session.ask(protocol.MeasureMemory(target.prepare_request(case.work, settings)))
    except CaseError:
        target.retire()
        raise
    if use.left > _NEGLIGIBLE_BYTES:  # such as MXNet's workspace, which the next case would use uncounted
        target.retire()
    return use


def add_peak_memory(target: Target, case: Case, settings: Settings, result: Result) -> None:
    try:
        use = measure(target, case, settings)
        result.peak_memory_bytes, result.memory_growth_bytes = use.peak, use.growth
    except CaseError as error:
        result.notes.append(f"no peak memory: {error.reason}")


def _obstacle(case: Case, ctx: str) -> str | None:
    """Returns why the case's peak cannot be measured truly, or None if it can."""
    if case.work.description.shares_memory:
        return "a layer's worker also holds what the layers before it left"
    if not ctx.startswith("cpu"):
        return None
    if set(case.work.description.cached_files) & set(case.work.changed):
        return "the worker holds a second copy of the weights or inputs that come from a file"
    return None if os.access("/proc/self/clear_refs", os.W_OK) else "it needs Linux's /proc/self/clear_refs"
