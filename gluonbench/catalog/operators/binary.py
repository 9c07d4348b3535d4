"""Elementwise functions of several arrays, with and without broadcasting."""

from __future__ import annotations

from typing import Any, Sequence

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
from gluonbench.catalog.variants import (
    CUBE,
    NEGATIVE,
    SPARSE,
    csr,
    row_sparse,
    vary,
)
from gluonbench.common.sizes import size

# No quotient is near a whole number, where the remainder jumps and has no gradient.
DIVIDEND, DIVISOR = {"low": 4.3, "high": 5.7}, {"low": 1.95, "high": 2.05}

# Each operand is broadcast in turn, then both, then neither. By default rhs has one value for each channel.
_BOTH_SIDES = vary(lhs=(2, 1, 4, 1, 3), rhs=(3, 1, 2, 1))
_BROADCASTS = vary(lhs=(5,), rhs=CUBE) + vary(lhs=CUBE, rhs=[(1,), CUBE]) + _BOTH_SIDES
_SPARSE_PAIRS = [
    dict(lhs=lhs, rhs=rhs, run_backward=False)
    for one in SPARSE
    for lhs, rhs in [(one, one), (one, SMALL_MATRIX), (SMALL_MATRIX, one)]
]
_CSR_WITH_VECTOR = vary(lhs=csr(), rhs=[(16,), (8, 1), (1,)], run_backward=False)
_OTHER_SIGNS = vary(lhs_initializer={"low": -5.7, "high": -4.3}) + vary(
    rhs_initializer={"low": -2.05, "high": -1.95}
)
_WHOLE_POWERS = vary(lhs_initializer=NEGATIVE, rhs={"values": [-2, -1, 0, 1, 2, 3], "grad": False})


def per_channel(lhs: tuple[int, ...], scalar: float | None = None) -> tuple[int, ...] | None:
    """Returns the shape of rhs, or None where a function of `mx.np` gets a number in its place."""
    if scalar is not None:
        return None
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
        sizes, reads = (
            {"lhs": size(lhs), "rhs": size(rhs) if rhs else 0},
            {"lhs": left_reads, "rhs": right_reads},
        )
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
    variants: Sequence[Any] = (),
) -> Any:
    return operator(
        name,
        operands(*domains),
        aliases=aliases,
        reference=reference,
        flops=per_output(flops),
        backward_bytes=_backward_bytes(*reads),
        variants=[*(_BROADCASTS if operands is _broadcast else ()), *variants],
    )


def predicate(name: str, reference: Any) -> Any:
    return operator(
        f"broadcast_{name}",
        _broadcast(FEW_VALUES, FEW_VALUES),
        aliases=[name],
        reference=reference,
        flops=per_output(1),
        backward=False,
        variants=_BOTH_SIDES,
    )


_SUM: dict[str, Any] = dict(reads=("", ""))
_PRODUCT: dict[str, Any] = dict(reads=("rhs", "lhs"))
_QUOTIENT: dict[str, Any] = dict(reads=("rhs", "lhs rhs"), domains=(None, POSITIVE))
_REMAINDER: dict[str, Any] = dict(reads=("", "lhs rhs"), domains=(DIVIDEND, DIVISOR), flops=None)

BENCHMARKS = [
    arithmetic("elemwise_add", np.add, operands=_same_shape, **_SUM, variants=_SPARSE_PAIRS),
    arithmetic("elemwise_sub", np.subtract, operands=_same_shape, **_SUM, variants=_SPARSE_PAIRS),
    arithmetic("elemwise_mul", np.multiply, operands=_same_shape, **_PRODUCT, variants=_SPARSE_PAIRS),
    arithmetic("elemwise_div", on_floats(np.divide), operands=_same_shape, **_QUOTIENT),
    arithmetic("broadcast_add", np.add, "broadcast_plus", "add", **_SUM, variants=_CSR_WITH_VECTOR),
    arithmetic(
        "broadcast_sub", np.subtract, "broadcast_minus", "subtract", **_SUM, variants=_CSR_WITH_VECTOR
    ),
    arithmetic("broadcast_mul", np.multiply, "multiply", **_PRODUCT, variants=_CSR_WITH_VECTOR),
    arithmetic(
        "broadcast_div", on_floats(np.divide), "divide", "true_divide", **_QUOTIENT, variants=_CSR_WITH_VECTOR
    ),
    arithmetic("broadcast_mod", np.mod, "modulo", **_REMAINDER, variants=_OTHER_SIGNS),
    arithmetic(
        "broadcast_power",
        on_floats(np.power),
        "power",
        domains=(POSITIVE, None),
        flops=None,
        variants=_WHOLE_POWERS,
    ),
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
        variants=vary(num_args=[1, 2, 3, 5, 8])
        + vary(num_args=[2, 5], data=row_sparse(), data1=[row_sparse(), SMALL_MATRIX], run_backward=False)
        + vary(num_args=3, data1=csr(), run_backward=False),
    ),
]
