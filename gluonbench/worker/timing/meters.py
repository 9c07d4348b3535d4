"""Reads how much memory this process holds, on the host or on a GPU."""

from __future__ import annotations

import ctypes
import functools
import gc
import os
import re
from typing import Any, Callable

from gluonbench.common.errors import Unsupported
from gluonbench.worker.runtimes.compat import mx

_RESIDENT_ERROR = 2**16  # bytes


class _MallocInfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = [
        ("_before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),  # hblkhd
        ("_between", ctypes.c_size_t * 2),
        ("in_heaps", ctypes.c_size_t),  # uordblks
        ("_after", ctypes.c_size_t * 2),
    ]


class HostMeter:
    """Reads the process's resident memory, with MXNet's pool, which on the host is never given back."""

    def __init__(self) -> None:
        _status("RssAnon")  # raises outside Linux, before the C library is looked for
        self._resident, self._allocated = self._read()

    def change(self) -> int:
        """Returns the bytes gained since the last reading.

        The resident size sees every source of memory, but in whole pages, and not what fills a gap in one.
        Within that error, malloc's own count decides.
        """
        resident, allocated = self._read()
        coarse, fine = resident - self._resident, allocated - self._allocated
        self._resident, self._allocated = resident, allocated
        return min(max(fine, coarse - _RESIDENT_ERROR), coarse + _RESIDENT_ERROR) if allocated else coarse

    def rise_during(self, steps: Callable[[], Any]) -> int:
        """Returns how far the memory rose above the last reading."""
        with open("/proc/self/clear_refs", "w") as control:
            control.write("5")  # forgets the peak so far, which our own NumPy copies set
        steps()
        # Code that the case paged in from MXNet's library is not its data.
        return _status("VmHWM") - _status("RssFile") - _status("RssShmem") - self._resident

    def _read(self) -> tuple[int, int]:
        gc.collect()
        getattr(_libc(), "malloc_trim", int)(0)
        return _status("RssAnon"), _allocated()


class DeviceMeter:
    """Reads a GPU's memory. MXNet's pool keeps what a step freed, so what is taken afterwards is the peak."""

    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._last = self._taken(empty=True)

    def change(self) -> int:
        """Returns the bytes gained since the last reading. A pool that yields when full is left out."""
        before, self._last = self._last, self._taken(empty=True)
        return self._last - before

    def rise_during(self, steps: Callable[[], Any]) -> int:
        """Returns how far the memory rose above the last reading."""
        steps()
        return self._taken(empty=False) - self._last

    def _taken(self, empty: bool) -> int:
        mx.nd.waitall()
        if empty:
            self._ctx.empty_cache()
        return taken_on(self._ctx)


def taken_on(gpu: Any) -> int:
    """Returns the bytes that all processes have taken on a GPU."""
    free, total = mx.context.gpu_memory_info(gpu.device_id)
    return int(total - free)


def meter_for(ctx: Any) -> HostMeter | DeviceMeter:
    """Returns a meter that counts from what is held now."""
    return DeviceMeter(ctx) if ctx.device_type == "gpu" else HostMeter()


def thread_count() -> int:
    """Returns the number of this process's threads, MXNet's among them, or 0 outside Linux."""
    return len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 0


def _allocated() -> int:
    """Returns the bytes that malloc has handed out, or 0 before glibc 2.33, which cannot tell."""
    read = getattr(_libc(), "mallinfo2", None)
    if read is None:
        return 0
    read.restype = _MallocInfo
    info = read()
    return int(info.in_heaps + info.mapped)


@functools.lru_cache(maxsize=None)
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _status(field: str) -> int:
    try:
        with open("/proc/self/status") as status:
            return int(re.findall(rf"^{field}:\s+(\d+) kB", status.read(), re.MULTILINE)[0]) * 1024
    except (OSError, IndexError):
        raise Unsupported(f"it needs {field} in Linux's /proc/self/status") from None
