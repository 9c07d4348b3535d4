"""The kernels that oneDNN chose, from the lines that it prints in a process started with DNNL_VERBOSE=1."""

from __future__ import annotations

import ctypes
import os
import re
import tempfile

from gluonbench.results.profile import Kernel
from gluonbench.worker.profiles.phases import metered_step
from gluonbench.worker.timing.workload import Workload

# dnnl_verbose,exec,cpu,pooling,simple_nchw:any,...,12.5 (ms). Before 1.0 it has no device, and from 3.0
# further fields before `exec`.
_LINE = re.compile(
    r"_verbose,(?:[\w.]+,)*?exec,(?:cpu,)?(\w+),([^,]+),.*,([\d.]+(?:e[+-]\d+)?)$", re.MULTILINE
)


def kernels(work: Workload) -> dict[str, list[Kernel]]:
    """By phase."""
    if os.name != "posix":
        return {}
    libc, usual = ctypes.CDLL(None), os.dup(1)

    def written() -> int:
        libc.fflush(None)
        return os.lseek(1, 0, os.SEEK_CUR)

    with tempfile.TemporaryFile() as log:
        libc.fflush(None)
        os.dup2(log.fileno(), 1)
        try:
            step = metered_step(work, written, lambda start: os.pread(1, written() - start, start))
        finally:
            libc.fflush(None)
            os.dup2(usual, 1)
            os.close(usual)
    return {phase: parsed(text.decode(errors="replace"), work.repeats) for phase, (_, text) in step.items()}


def parsed(text: str, repeats: int = 1) -> list[Kernel]:
    """The slowest first."""
    times: dict[tuple[str, str], list[float]] = {}
    for primitive, implementation, milliseconds in _LINE.findall(text):
        times.setdefault((primitive, implementation), []).append(float(milliseconds) / 1000)
    found = [Kernel(*key, max(len(each) // repeats, 1), sum(each) / repeats) for key, each in times.items()]
    return sorted(found, key=lambda kernel: -kernel.seconds)
