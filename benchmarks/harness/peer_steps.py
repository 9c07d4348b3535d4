"""The operators of peers.py, as a pytest-benchmark file, a pyperf script and a caller of opperf."""

from __future__ import annotations

import functools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

SHAPE = (8, 3, 256, 256)
OPERATORS: dict[str, dict[str, Any]] = {
    "Pooling": dict(kernel=(2, 2), stride=(2, 2), pool_type="max"),
    "BatchNorm": {},
    "Activation": dict(act_type="relu"),
    "softmax": {},
}


def shapes_of(name: str) -> dict[str, tuple[int, ...]]:
    weights = ("gamma", "beta", "moving_mean", "moving_var") if name == "BatchNorm" else ()
    return {"data": SHAPE, **dict.fromkeys(weights, SHAPE[1:2])}


@functools.cache
def step_of(name: str) -> Callable[[], None]:
    """Returns the forward pass with the wait for it, after a first call."""
    from mxnet import nd

    arrays = {key: nd.random.uniform(shape=shape) for key, shape in shapes_of(name).items()}

    def step() -> None:
        getattr(nd, name)(**arrays, **OPERATORS[name])
        nd.waitall()

    step()
    return step


def seconds_for(loops: int, name: str) -> float:
    step, started = step_of(name), time.perf_counter()
    for _ in range(loops):
        step()
    return time.perf_counter() - started


def pytest_generate_tests(metafunc: Any) -> None:
    metafunc.parametrize("name", OPERATORS)


def test_forward(benchmark: Any, name: str) -> None:
    benchmark(step_of(name))


def by_opperf(name: str) -> float:
    from benchmark.opperf.utils.benchmark_utils import run_performance_test
    from mxnet import nd

    inputs = [{**shapes_of(name), **OPERATORS[name]}]
    [found] = run_performance_test(getattr(nd, name), inputs, run_backward=False)
    return found[name][0][f"avg_time_forward_{name}"]


if __name__ == "__main__":
    if sys.argv[1] == "opperf":
        sys.path.append(sys.argv[2])
        print(json.dumps({name: by_opperf(name) for name in OPERATORS}))
    else:
        import pyperf

        runner = pyperf.Runner()
        for each in OPERATORS:
            runner.bench_time_func(each, seconds_for, each)
