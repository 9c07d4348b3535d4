"""Keeps Python's garbage collection out of the timed steps, and from slowing the step after it."""

from __future__ import annotations

import ctypes
import gc
from typing import Callable

_MOST_YOUNG_OBJECTS = 700  # where Python itself would collect


class Collector:
    """Inside `with`, garbage is collected only by `sweep`, and only when some has piled up."""

    def __init__(self, live_arrays: Callable[[], int]) -> None:
        self._live_arrays = live_arrays
        self._arrays_allowed = self._slack = 0
        self._was_enabled = False
        self._ctypes: list[type] = []

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()
        self._arrays_allowed = self._live_arrays() + self._slack

    def __exit__(self, *_: object) -> None:
        self._keep_ctypes_alive()  # through the collections that Python makes between batches
        if self._was_enabled:
            gc.enable()

    def sweep(self) -> None:
        """Collects if many objects have piled up, or if more arrays are alive than before.

        Python counts objects and not bytes, so by itself it would free large arrays in a cycle too late.
        """
        if self._live_arrays() <= self._arrays_allowed and gc.get_count()[0] <= _MOST_YOUNG_OBJECTS:
            return
        self._keep_ctypes_alive()
        for generation in range(3):
            gc.collect(generation)
            if self._live_arrays() <= self._arrays_allowed:
                return
        self._slack = 2 * self._slack + 1  # the benchmark keeps them on purpose, so look less often
        self._arrays_allowed = self._live_arrays() + self._slack

    def _keep_ctypes_alive(self) -> None:
        """Holds the ctypes array types that MXNet's calls need. They are cached weakly, and slow to build."""
        self._ctypes = ctypes.Array.__subclasses__()
