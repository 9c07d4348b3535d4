"""Judges the peak memory of two sides, and its growth from call to call."""

from __future__ import annotations

from gluonbench.results.comparison import Amounts, MemoryComparison

# Each is well below what must be found (25%, 2 MiB, and 64 KiB a call), and well above the meter's error.
_LEAST_RATIO, _LEAST_PEAK, _LEAST_GROWTH = 1.15, 2**20, 2**15
Use = tuple[int, int | None]  # the peak and the growth


def compared(baseline: Use, candidate: Use) -> MemoryComparison:
    was, now = baseline[1], candidate[1]
    growth = None if was is None or now is None else _amounts(was, now, _LEAST_GROWTH)
    return MemoryComparison(_amounts(baseline[0], candidate[0], _LEAST_PEAK), growth)


def _amounts(was: int, now: int, least: int) -> Amounts:
    if abs(now - was) < least or max(was, now) < _LEAST_RATIO * min(was, now):
        return Amounts(was, now, "same")
    return Amounts(was, now, "heavier" if now > was else "lighter")
