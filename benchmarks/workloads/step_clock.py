"""Lets a script say how long its own steps take."""

import statistics
import time
from pathlib import Path

_ticks = []


def tick():
    _ticks.append(time.perf_counter())


def report():
    """Writes down the time of the last steps, which come after those that `profile` times."""
    steps = [_ticks[-number] - _ticks[-number - 1] for number in range(1, len(_ticks) // 3)]
    Path("step.txt").write_text(str(statistics.median(steps)))
