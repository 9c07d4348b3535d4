"""The state of the C allocator, which can make a case's time depend on the cases before it."""

from __future__ import annotations

import ctypes
import os
import platform
import sys

import numpy as np

from gluonbench.common.sizes import size_in_bytes
from gluonbench.worker.timing.workload import Workload

_LARGEST_KEPT = 32 * 2**20 - 2**16  # glibc returns any larger block to the kernel
_HAS_GLIBC, _M_PERTURB = platform.libc_ver()[0] == "glibc", -6
_GAP_SIZES = [2**power - 8 for power in range(16, 4, -1)]  # each block has a header of 8 bytes
_MOST_FILLED = 16 * 2**20  # a preloaded allocator may never reach the end of glibc's heap
_MANY_FAULTS = 64  # in one step; each costs microseconds


def settle() -> None:
    """Puts the allocator in the state that any long-running program reaches.

    glibc maps a large block afresh each time, with all its page faults, until it has seen one of that size
    freed. It then raises its threshold, up to 32 MiB. So this allocates and frees one such block.
    """
    np.empty(_LARGEST_KEPT, np.uint8)


def fill_gaps() -> None:
    """Takes up for good the free blocks that imports have left in the heap.

    Their number depends on what else is installed, as MXNet imports SciPy where it finds it. Each one
    lengthens malloc's searches, so the same build took 15% longer for a short call in another environment.
    """
    if not _HAS_GLIBC:
        return
    libc = ctypes.CDLL(None)
    libc.malloc.restype = libc.sbrk.restype = ctypes.c_size_t
    end, left = libc.sbrk(ctypes.c_ssize_t(0)), _MOST_FILLED
    for size in _GAP_SIZES:
        while left > 0 and libc.malloc(ctypes.c_size_t(size)) < end:
            left -= size


def poison(byte: int) -> None:
    """Has glibc fill all new memory with a pattern from this byte, or for 0 stop doing so.

    A kernel that reads memory which it never wrote then gives the same wrong result every time.
    """
    if _HAS_GLIBC:
        ctypes.CDLL(None).mallopt(_M_PERTURB, byte or int(os.environ.get("MALLOC_PERTURB_") or 0))


def page_faults() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def is_churning(work: Workload, faults_per_step: float) -> bool:
    """Returns whether each step takes new pages from the kernel, although its outputs could be reused."""
    largest = max(map(size_in_bytes, work.output_shapes, work.output_dtypes), default=0)
    return faults_per_step >= _MANY_FAULTS and largest <= _LARGEST_KEPT
