"""Pins every thread of this process to one core, and unpins them again. Linux only."""

from __future__ import annotations

import contextlib
import ctypes
import os
from typing import Iterable


class Affinity:
    _original_cores: set[int] | None = None  # of the process, which both sides of a check may share

    def pin(self, core: int | None) -> int:
        """Pins to `core` and returns it. The default is the current core, which is likely not a busy one."""
        Affinity._original_cores = Affinity._original_cores or os.sched_getaffinity(0)
        core = int(ctypes.CDLL(None).sched_getcpu()) if core is None else core
        _allow([core])
        return core

    def unpin(self) -> None:
        if Affinity._original_cores is not None:
            _allow(Affinity._original_cores)
            Affinity._original_cores = None


def _allow(cores: Iterable[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):  # it has just ended
            os.sched_setaffinity(int(thread), cores)
