"""Formats numbers for people."""

from __future__ import annotations

import math
from typing import Sequence


def seconds(value: float) -> str:
    return _scaled(value, 1000, ("ns", "us", "ms", "s"), 1e-9)


def rough_time(value: float) -> str:
    """For an estimate, in seconds."""
    return f"about {value:.0f} s" if value < 90 else f"about {value / 60:.0f} min"


def memory(value: float) -> str:
    return _scaled(value, 1024, ("B", "KiB", "MiB", "GiB", "TiB"), 1)


def operations(value: float) -> str:
    return _scaled(value, 1000, ("FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"), 1)


def three_digits(value: float) -> str:
    """Keeps trailing zeros, so that a column keeps its precision. Uses an exponent only below 0.001."""
    rounded = float(f"{value:.3g}")
    if rounded == 0 or not math.isfinite(rounded):
        return f"{rounded:.0f}"
    decimals = max(0, 2 - math.floor(math.log10(abs(rounded))))
    return f"{value:.{decimals}f}" if decimals <= 5 else f"{value:.2e}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def _scaled(value: float, step: int, units: Sequence[str], smallest: float) -> str:
    value, index = value / smallest, 0
    while abs(value) >= 999.5 and index < len(units) - 1:
        value, index = value / step, index + 1
    return f"{three_digits(value)} {units[index]}"


def slowdown(highest: float) -> str:
    """Returns the words for the highest possible ratio of two times."""
    if highest >= 100:
        return "far slower"
    return (
        f"up to {highest - 1:.0%} slower" if highest < 2 else f"up to {three_digits(highest)} times as slow"
    )
