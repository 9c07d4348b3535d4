"""Elementwise functions of several arrays, with and without broadcasting."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import per_output
from gluonbench.catalog.inputs import (
    FEW_VALUES,
    IMAGES,
    MATRIX,
    POSITIVE,
    SMALL_IMAGES,
    SMALL_MATRIX,
    several,
)
from gluonbench.catalog.references.elementwise import on_floats
from gluonbench.catalog.row import Tensor
from gluonbench.common.sizes import size

# No quotient is near a whole number, where the remainder jumps and has no gradient.
DIVIDEND, DIVISOR = {"low": 4.3, "high": 5.7}, {"low": 1.95, "high": 2.05}


def per_channel(lhs: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(side if axis == 1 else 1 for axis, side in enumerate(lhs))


def _same_shape(left: Any, right: Any) -> dict[str, Tensor]:
    return {"lhs": Tensor(MATRIX, SMALL_MATRIX, left), "rhs": Tensor(lambda lhs: lhs, domain=right)}


def _broadcast(left: Any, right: Any) -> dict[str, Tensor]:
    return {"lhs": Tensor(IMAGES, SMALL_IMAGES, left), "rhs": Tensor(per_channel, domain=right)}


def _backward_bytes(left_reads: str, right_reads: str) -> Any:
    """Counts the head gradient, the gradients, and the operands that those depend on.

    The arguments name the operands that the left and the right gradient read.
    """

    def moved(lhs: Any, rhs: Any, out: Any, grads: set[str], itemsize: int) -> int:
        sizes, reads = {"lhs": size(lhs), "rhs": size(rhs)}, {"lhs": left_reads, "rhs": right_reads}
        saved = {operand for name in grads for operand in reads[name].split()}
        return itemsize * (size(out) + sum(sizes[name] for name in [*grads, *saved]))

    return moved


def arithmetic(
    name: str,
    reference: Any,
    *aliases: str,
    operands: Any = _broadcast,
    domains: tuple[Any, Any] = (None, None),
    flops: int | None = 1,
    reads: tuple[str, str] = ("lhs rhs", "lhs rhs"),
) -> Any:
    return operator(
        name,
        operands(*domains),
        aliases=aliases,
        reference=reference,
        flops=per_output(flops),
        backward_bytes=_backward_bytes(*reads),
    )


def predicate(name: str, reference: Any) -> Any:
    return operator(
        f"broadcast_{name}",
        _broadcast(FEW_VALUES, FEW_VALUES),
        aliases=[name],
        reference=reference,
        flops=per_output(1),
        backward=False,
    )


_SUM: dict[str, Any] = dict(reads=("", ""))
_PRODUCT: dict[str, Any] = dict(reads=("rhs", "lhs"))
_QUOTIENT: dict[str, Any] = dict(reads=("rhs", "lhs rhs"), domains=(None, POSITIVE))
_REMAINDER: dict[str, Any] = dict(reads=("", "lhs rhs"), domains=(DIVIDEND, DIVISOR), flops=None)

BENCHMARKS = [
    arithmetic("elemwise_add", np.add, operands=_same_shape, **_SUM),
    arithmetic("elemwise_sub", np.subtract, operands=_same_shape, **_SUM),
    arithmetic("elemwise_mul", np.multiply, operands=_same_shape, **_PRODUCT),
    arithmetic("elemwise_div", on_floats(np.divide), operands=_same_shape, **_QUOTIENT),
    arithmetic("broadcast_add", np.add, "broadcast_plus", "add", **_SUM),
    arithmetic("broadcast_sub", np.subtract, "broadcast_minus", "subtract", **_SUM),
    arithmetic("broadcast_mul", np.multiply, "multiply", **_PRODUCT),
    arithmetic("broadcast_div", on_floats(np.divide), "divide", "true_divide", **_QUOTIENT),
    arithmetic("broadcast_mod", np.mod, "modulo", **_REMAINDER),
    arithmetic("broadcast_power", on_floats(np.power), "power", domains=(POSITIVE, None), flops=None),
    arithmetic("broadcast_hypot", on_floats(np.hypot), flops=None),
    arithmetic("broadcast_maximum", np.maximum, "maximum"),
    arithmetic("broadcast_minimum", np.minimum, "minimum"),
    predicate("equal", np.equal),
    predicate("not_equal", np.not_equal),
    predicate("greater", np.greater),
    predicate("greater_equal", np.greater_equal),
    predicate("lesser", np.less),
    predicate("lesser_equal", np.less_equal),
    predicate("logical_and", np.logical_and),
    predicate("logical_or", np.logical_or),
    predicate("logical_xor", np.logical_xor),
    operator(
        "add_n",
        several(),
        options=dict(num_args=4),
        one_initializer=True,
        aliases=["ElementWiseSum"],
        reference=lambda *arrays: sum(arrays),
        flops=lambda out, num_args: (num_args - 1) * size(out),
    ),
]
