"""Holds every thread of this process to one core, and lets go again. Linux only."""

from __future__ import annotations

import contextlib
import ctypes
import os
from typing import Iterable


class Affinity:
    def __init__(self) -> None:
        self._free: set[int] | None = None

    def pin(self, core: int | None) -> int:
        """Without a `core`, to the one that the system has chosen, which is likely not a busy one."""
        self._free = self._free or os.sched_getaffinity(0)
        core = int(ctypes.CDLL(None).sched_getcpu()) if core is None else core
        _allow([core])
        return core

    def unpin(self) -> None:
        if self._free is not None:
            _allow(self._free)
            self._free = None


def _allow(cores: Iterable[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):  # it has just ended
            os.sched_setaffinity(int(thread), cores)
