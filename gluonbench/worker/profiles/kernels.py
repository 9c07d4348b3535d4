"""Finds the kernels that oneDNN chose, from what it prints in a process started with DNNL_VERBOSE=1."""

from __future__ import annotations

import ctypes
import os
import re

from gluonbench.results.profile import Kernel
from gluonbench.worker.profiles.phases import metered_step
from gluonbench.worker.runtimes.capture import STDOUT, captured
from gluonbench.worker.timing.workload import Workload

# dnnl_verbose,exec,cpu,pooling,simple_nchw:any,...,12.5 (ms). Before 1.0 it has no device, and from 3.0
# further fields before `exec`.
_LINE = re.compile(
    r"_verbose,(?:[\w.]+,)*?exec,(?:cpu,)?(\w+),([^,]+),.*,([\d.]+(?:e[+-]\d+)?)$", re.MULTILINE
)


def kernels(work: Workload) -> dict[str, list[Kernel]]:
    """Takes one step, and returns the kernels of each phase."""
    if os.name != "posix":
        return {}
    libc = ctypes.CDLL(None)

    def written() -> int:
        libc.fflush(None)
        return os.lseek(STDOUT, 0, os.SEEK_CUR)

    libc.fflush(None)
    with captured(STDOUT):
        try:
            step = metered_step(work, written, lambda start: os.pread(STDOUT, written() - start, start))
        finally:
            libc.fflush(None)
    return {phase: parsed(text.decode(errors="replace"), work.repeats) for phase, (_, text) in step.items()}


def parsed(text: str, repeats: int = 1) -> list[Kernel]:
    """Returns the kernels in oneDNN's log, the slowest first."""
    times: dict[tuple[str, str], list[float]] = {}
    for primitive, implementation, milliseconds in _LINE.findall(text):
        times.setdefault((primitive, implementation), []).append(float(milliseconds) / 1000)
    found = [Kernel(*key, max(len(each) // repeats, 1), sum(each) / repeats) for key, each in times.items()]
    return sorted(found, key=lambda kernel: -kernel.seconds)
