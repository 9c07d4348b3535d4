"""Judges the peak memory of two sides, and its growth from call to call."""

from __future__ import annotations

from gluonbench.results.comparison import Amounts, MemoryComparison

# A check promises to find a peak that is up by 25% and 2 MiB, and a leak of 64 KiB a call. These limits are
# well below that, and well above the meter's error.
_LEAST_RATIO = 1.15
_LEAST_PEAK_CHANGE = 2**20  # bytes
_LEAST_LEAK_CHANGE = 2**15  # bytes a call
Use = tuple[int, int | None]  # the peak and the growth


def compared(baseline: Use, candidate: Use) -> MemoryComparison:
    was, now = baseline[1], candidate[1]
    growth = None if was is None or now is None else _amounts(was, now, _LEAST_LEAK_CHANGE)
    return MemoryComparison(_amounts(baseline[0], candidate[0], _LEAST_PEAK_CHANGE), growth)


def _amounts(was: int, now: int, least: int) -> Amounts:
    if abs(now - was) < least or max(was, now) < _LEAST_RATIO * min(was, now):
        return Amounts(was, now, "same")
    return Amounts(was, now, "heavier" if now > was else "lighter")
