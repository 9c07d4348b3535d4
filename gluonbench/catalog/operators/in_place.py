"""In-place arithmetic. The timing loop restores `this` before each step, so that it cannot drift."""

from __future__ import annotations

import operator as python
from typing import Any, Callable

import numpy as np

from gluonbench.catalog.operators.array_rows import MATRIX, SMALL_MATRIX, on_floats, per_output
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.table import operator
from gluonbench.worker.benchmarks.benchmark import Benchmark


def in_place(name: str, update: Callable[[Any, Any], Any], reference: Any) -> type[Benchmark]:
    return operator(
        name,
        {"this": Tensor(MATRIX, SMALL_MATRIX), "other": Tensor(MATRIX, SMALL_MATRIX)},
        one_initializer=True,
        call=lambda F, this, other: update(this, other),
        reference=reference,
        flops=per_output(1),
        refuses=lambda run_backward: "in-place operators have no backward pass" if run_backward else None,
        backward=False,
        hybrid=False,
    )


BENCHMARKS = [
    in_place("iadd", python.iadd, np.add),
    in_place("isub", python.isub, np.subtract),
    in_place("imul", python.imul, np.multiply),
    in_place("idiv", python.itruediv, on_floats(np.divide)),
    in_place("imod", python.imod, np.mod),
]
