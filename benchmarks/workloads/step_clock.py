"""Lets a script say how long its own steps take."""

import statistics
import time

_ticks = []


def tick():
    _ticks.append(time.perf_counter())


def report():
    steps = [_ticks[number] - _ticks[number - 1] for number in range(2, len(_ticks))]
    print(f"seconds a step: {statistics.median(steps)}")
