"""Judges the peak memory of two sides, and its growth from call to call."""

from __future__ import annotations

from gluonbench.common import units
from gluonbench.results.comparison import Amounts, MemoryComparison
from gluonbench.results.samples import NEW_SHAPES, NEW_THREADS, SAME_SHAPE, MemoryUse

# A check promises to find a peak that is up by 25% and 2 MiB, and a leak of 64 KiB a call. These limits are
# well below that, and well above the meter's error.
_LEAST_RATIO = 1.15
_LEAST_PEAK_CHANGE = 2**20  # bytes
_LEAST_LEAK_CHANGE = 2**15  # bytes a call
_LEAST_TINY_LEAK = 2**10  # a tiny case's arrays are smaller than the usual limit


def compared(baseline: tuple[int, int | None], candidate: tuple[int, int | None]) -> MemoryComparison:
    """Compares the peaks and the growths of two saved runs."""
    return of_sides(MemoryUse(*baseline), MemoryUse(*candidate))


def of_sides(baseline: MemoryUse, candidate: MemoryUse) -> MemoryComparison:
    begins_to_leak = candidate.is_tiny and baseline.growth == 0
    return MemoryComparison(
        _amounts(baseline.peak, candidate.peak, _LEAST_PEAK_CHANGE),
        _amounts(
            baseline.growth, candidate.growth, _LEAST_TINY_LEAK if begins_to_leak else _LEAST_LEAK_CHANGE
        ),
        _amounts(baseline.new_shapes, candidate.new_shapes, _LEAST_LEAK_CHANGE),
        _amounts(baseline.new_threads, candidate.new_threads, _LEAST_LEAK_CHANGE),
    )


def reason(found: MemoryComparison) -> str | None:
    """Returns in what the candidate is heavier, or None."""
    said, calls = [], _calls(found)
    for name, each in found.heavier.items():
        was, now = units.memory(each.baseline_bytes), units.memory(each.candidate_bytes)
        if name in calls:
            said.append(f"it keeps {now} more after {calls[name]}, and kept {was}")
        else:
            said.append(f"its peak memory is {now}, and was {was}")
    return "; ".join(said) or None


def shared_leaks(found: MemoryComparison) -> list[str]:
    """Returns a note for each leak that both sides have. It has no amount, so that cases can share it."""
    return [
        f"both sides keep more memory after {calls}"
        for name, calls in _calls(found).items()
        if (each := getattr(found, name))
        and each.verdict != "heavier"
        and min(each.baseline_bytes, each.candidate_bytes) >= _LEAST_LEAK_CHANGE
    ]


def _calls(found: MemoryComparison) -> dict[str, str]:
    """Returns the words for each condition. A case that is called as it is may change its own shape."""
    return {
        SAME_SHAPE: "each call on the same shape" if found.new_shapes else "each call",
        NEW_SHAPES: "each call on a new shape",
        NEW_THREADS: "each call from a new thread",
    }


def _amounts(was: int | None, now: int | None, least: int) -> Amounts | None:
    if was is None or now is None:
        return None
    if abs(now - was) < least or max(was, now) < _LEAST_RATIO * min(was, now):
        return Amounts(was, now, "same")
    return Amounts(was, now, "heavier" if now > was else "lighter")
