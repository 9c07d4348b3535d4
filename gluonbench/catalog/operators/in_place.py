"""In-place arithmetic. The timing loop restores `this` before each step, so that it cannot drift."""

from __future__ import annotations

import operator as python
from typing import Any, Callable

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import per_output
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX
from gluonbench.catalog.references.elementwise import on_floats
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    vary,
)


def in_place(name: str, update: Callable[[Any, Any], Any], reference: Any) -> Any:
    return operator(
        name,
        {"this": Tensor(MATRIX, SMALL_MATRIX), "other": Tensor(MATRIX, SMALL_MATRIX)},
        one_initializer=True,
        call=lambda F, this, other: update(this, other),
        reference=reference,
        flops=per_output(1),
        refuses=limits.backward_refusal("in-place operators have no backward pass"),
        backward=False,
        hybrid=False,
        variants=vary(other=[(1,), (8, 1)]),
    )


BENCHMARKS = [
    in_place("iadd", python.iadd, np.add),
    in_place("isub", python.isub, np.subtract),
    in_place("imul", python.imul, np.multiply),
    in_place("idiv", python.itruediv, on_floats(np.divide)),
    in_place("imod", python.imod, np.mod),
]
