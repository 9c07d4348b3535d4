"""Python's garbage collection, kept out of the samples and from changing the next one."""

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
        self._spared: list[type] = []

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()
        self._arrays_allowed = self._live_arrays() + self._slack

    def __exit__(self, *_: object) -> None:
        self._spare_cached_types()  # from the collections that Python makes between batches
        if self._was_enabled:
            gc.enable()

    def sweep(self) -> None:
        """Python counts objects, not bytes, so arrays caught in a cycle cannot wait for its turn."""
        if self._live_arrays() <= self._arrays_allowed and gc.get_count()[0] <= _MOST_YOUNG_OBJECTS:
            return
        self._spare_cached_types()
        for generation in range(3):
            gc.collect(generation)
            if self._live_arrays() <= self._arrays_allowed:
                return
        self._slack = 2 * self._slack + 1  # the benchmark keeps them on purpose, so look less often
        self._arrays_allowed = self._live_arrays() + self._slack

    def _spare_cached_types(self) -> None:
        """Each call into MXNet needs ctypes array types, which are cached weakly and slow to build again."""
        self._spared = ctypes.Array.__subclasses__()
