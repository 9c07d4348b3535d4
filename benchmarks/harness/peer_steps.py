"""The cases in the variable CASES, as a mean-of-50 script, a pytest-benchmark file and a pyperf script."""

from __future__ import annotations

import functools
import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

NAMES = os.environ["CASES"].split(",")


@functools.cache
def step_of(name: str) -> Callable[[], None]:
    """The forward pass and the wait for it, with nothing of gluonbench's loop around them."""
    import mxnet as mx

    from gluonbench.worker.timing.workload import Workload

    cases = runpy.run_path(str(Path(__file__).with_name("mixed_cases.py")))["BENCHMARKS"]
    work = Workload(cases[name](), "imperative")

    def step() -> None:
        with work.forward_scope():
            work.forward()
        mx.nd.waitall()

    step()
    return step


def seconds_for(loops: int, name: str) -> float:
    step, started = step_of(name), time.perf_counter()
    for _ in range(loops):
        step()
    return time.perf_counter() - started


def pytest_generate_tests(metafunc: Any) -> None:
    metafunc.parametrize("name", NAMES)


def test_forward(benchmark: Any, name: str) -> None:
    benchmark(step_of(name))


def mean_of_50(name: str) -> float:
    seconds_for(10, name)
    return seconds_for(50, name) / 50


if __name__ == "__main__":
    if sys.argv[1] == "mean":
        Path(sys.argv[2]).write_text(json.dumps({name: mean_of_50(name) for name in NAMES}))
    else:
        import pyperf

        runner = pyperf.Runner()
        for each in NAMES:
            runner.bench_time_func(each, seconds_for, each)
