"""The cases of `doctor --self-test`, which loads this file as it would a user's."""

from __future__ import annotations

import statistics
import time
from typing import Any

from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.session import Session

_TURN_S, _TURNS = 0.02, 30


class Products(Benchmark):
    """Repeats a matrix product, so that a larger `count` is a known slowdown with the same values."""

    default_parameters = {"side": 128, "count": 4, "run_backward": False}

    def build(self) -> None:
        self.data = self.tensor("data", shape=(self.inputs["side"],) * 2)

    def forward(self) -> Any:
        return [mx.nd.dot(self.data, self.data) for _ in range(self.inputs["count"])][-1]


class Softmax(Benchmark):
    default_parameters = {"side": 128}

    def build(self) -> None:
        self.data = self.tensor("data", shape=(self.inputs["side"],) * 2)

    def forward(self) -> Any:
        return mx.nd.softmax(self.data)


class Layer(Softmax):
    def build(self) -> None:
        super().build()
        self.block = mx.gluon.nn.Dense(self.inputs["side"])

    def forward(self) -> Any:
        return self.block(self.data)


class BareLoop(Benchmark):
    """Reports the ratio of gluonbench's time to that of a plain timing loop. The two take turns."""

    default_parameters = {"side": 128}

    def run_benchmark(self, *_: Any, **__: Any) -> Any:
        case = Products(self.ctx, inputs={"side": self.inputs["side"]})
        session = Session(case, "imperative")
        calls = max(3, round(_TURN_S / _bare(case, 3)))
        turns = [
            (_bare(case, calls), statistics.median(session.sample(calls).steps_s)) for _ in range(_TURNS)
        ]
        self.results["seconds"] = statistics.median(theirs for theirs, _ in turns)
        self.results["ratio"] = statistics.median(ours / theirs for theirs, ours in turns)


def _bare(case: Products, calls: int) -> float:
    samples = []
    for _ in range(calls):
        started = time.perf_counter()
        output = case.forward()
        mx.nd.waitall()
        samples.append(time.perf_counter() - started)
        del output
    return statistics.median(samples)
