"""An array with a number, written as users write it: `data + scalar`. An `r` puts the number first."""

from __future__ import annotations

import operator as python
from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes, per_output
from gluonbench.catalog.inputs import FEW_VALUES, POSITIVE, matrix
from gluonbench.catalog.references.elementwise import on_floats
from gluonbench.catalog.variants import (
    SPARSE,
    csr,
    vary,
)
from gluonbench.worker.arrays.random_values import is_float

_OTHER_NUMBER = vary(scalar=-0.5)
_ON_SPARSE = _OTHER_NUMBER + vary(data=SPARSE, run_backward=False)


def arithmetic(
    name: str, function: Any, domain: Any = None, flops: int | None = 1, linear: bool = False, **more: Any
) -> Any:
    """`function(F, data, scalar)` is also the reference, with NumPy as F."""
    return operator(
        f"{name}_scalar",
        matrix(domain),
        options=dict(scalar=0.5),
        call=function,
        reference=on_floats(lambda data, scalar: function(np, data, scalar)),
        flops=per_output(flops),
        backward_bytes=output_bytes(2 if linear else 3),
        **{"variants": _OTHER_NUMBER, **more},
    )


def _zero_divisor_refusal(dtype: str, scalar: float) -> str | None:
    if is_float(dtype) or int(scalar):
        return None
    return f"{scalar} is 0 as {dtype}, and dividing by it kills the process: set scalar to a whole number"


def comparison(name: str, compare: Any) -> Any:
    keeping_zeros = next(
        number for number in (0.0, 1.0, -1.0) if not compare(0, number)
    )  # for a sparse result
    return operator(
        f"{name}_scalar",
        matrix(FEW_VALUES),
        options=dict(scalar=1.0),
        call=lambda F, data, scalar: compare(data, scalar),
        reference=on_floats(lambda data, scalar: compare(data, scalar)),
        flops=per_output(1),
        backward=False,
        variants=vary(scalar=0.0) + vary(data=csr(), scalar=keeping_zeros),
    )


BENCHMARKS = [
    arithmetic("add", lambda F, data, scalar: data + scalar, linear=True, variants=_ON_SPARSE),
    arithmetic("sub", lambda F, data, scalar: data - scalar, linear=True, variants=_ON_SPARSE),
    arithmetic("rsub", lambda F, data, scalar: scalar - data, linear=True),
    arithmetic("mul", lambda F, data, scalar: data * scalar, linear=True, variants=_ON_SPARSE),
    arithmetic(
        "div",
        lambda F, data, scalar: data / scalar,
        linear=True,
        refuses=_zero_divisor_refusal,
        variants=_ON_SPARSE,
    ),
    arithmetic("rdiv", lambda F, data, scalar: scalar / data, POSITIVE),
    # These ranges lie between two jumps of the remainder, where it has no gradient.
    arithmetic("mod", lambda F, data, scalar: data % scalar, {"low": 1.05, "high": 1.45}, None, linear=True),
    arithmetic("rmod", lambda F, data, scalar: scalar % data, {"low": 0.17, "high": 0.24}, None),
    arithmetic(
        "power",
        lambda F, data, scalar: data**scalar,
        POSITIVE,
        None,
        variants=vary(scalar=[0.0, -1.5]) + vary(scalar=[2.0, 3.0], data_initializer="normal"),
    ),
    arithmetic(
        "rpower", lambda F, data, scalar: F.power(scalar, data), flops=None, variants=vary(scalar=3.0)
    ),
    arithmetic("maximum", lambda F, data, scalar: F.maximum(data, scalar)),
    arithmetic("minimum", lambda F, data, scalar: F.minimum(data, scalar)),
    comparison("equal", python.eq),
    comparison("not_equal", python.ne),
    comparison("greater", python.gt),
    comparison("greater_equal", python.ge),
    comparison("lesser", python.lt),
    comparison("lesser_equal", python.le),
]
