"""Running sums and products."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes, per_output
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX, factors
from gluonbench.catalog.limits import axis_length
from gluonbench.catalog.references.elementwise import on_floats
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    CUBE,
    OTHER_AXES,
    vary,
)
from gluonbench.worker.runtimes import compat


def _call_cumsum(F: Any, array: Any, a: tuple[int, ...], axis: int | None) -> Any:
    """Makes the axis positive, since MXNet's kernel fails on a negative one."""
    if axis is not None:
        axis_length(a, axis)
        axis %= len(a)
    return compat.find_operator(F, "cumsum")(array, axis=axis)


def doubling_scan(
    F: Any, array: Any, data: tuple[int, ...], axis: int, exclusive: bool, reverse: bool
) -> Any:
    """Computes a cumulative product. Each round doubles the number of factors in an element.

    It never divides or takes a logarithm. `data` is the shape of `array`, which a symbol does not know.
    """
    axis, length = axis % len(data), data[axis]

    def part(whole: Any, begin: int, end: int) -> Any:
        begin, end = (length - end, length - begin) if reverse else (begin, end)
        return F.slice_axis(whole, axis=axis, begin=begin, end=end)

    def join(first: Any, rest: Any) -> Any:
        return F.concat(*((rest, first) if reverse else (first, rest)), dim=axis)

    if length == 1:
        return F.ones_like(array) if exclusive else F.identity(array)
    if exclusive:
        array = join(F.ones_like(part(array, 0, 1)), part(array, 0, length - 1))
    reach = 1
    while reach < length:
        products = F.elemwise_mul(part(array, reach, length), part(array, 0, length - reach))
        array = join(part(array, 0, reach), products)
        reach *= 2
    return array


def cumprod(data: Any, axis: int, exclusive: bool, reverse: bool) -> Any:
    direction = -1 if reverse else 1
    terms = np.moveaxis(data, axis, 0)[::direction]
    if exclusive:
        terms = np.concatenate([np.ones_like(terms[:1]), terms[:-1]])
    return np.moveaxis(np.cumprod(terms, 0)[::direction], 0, axis)


BENCHMARKS = [
    operator(
        "cumsum",
        {"a": Tensor(MATRIX, SMALL_MATRIX)},
        options=dict(axis=-1),
        call=_call_cumsum,
        reference=on_floats(lambda a, axis: np.cumsum(a, axis)),
        flops=per_output(1),
        backward_flops=per_output(1),
        variants=vary(a=CUBE, axis=[0, 1, None]),
    ),
    # The cost leaves out the scan's extra rounds, so that rates compare with a real kernel's.
    operator(
        "cumprod",
        factors(lambda shape, axis, exclude: axis_length(shape, axis)),
        options=dict(axis=-1, exclusive=False, reverse=False),
        composite="slice_axis, elemwise_mul and concat (a doubling scan)",
        call=doubling_scan,
        reference=on_floats(cumprod),
        flops=per_output(1),
        backward_bytes=output_bytes(3),
        variants=OTHER_AXES,
    ),
]
