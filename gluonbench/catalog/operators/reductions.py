"""Reductions. They run over the last axis by default, and over all axes where `axis` is none."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import factors, matrix, several
from gluonbench.catalog.operators.sorting import selected_ranks
from gluonbench.catalog.references.elementwise import on_floats
from gluonbench.catalog.row import Shape
from gluonbench.catalog.variants import (
    ANY_AXIS,
    CUBE,
    SEVERAL_AXES,
    SPARSE,
    csr,
    vary,
)
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size


def reduced_axes(rank: int, axis: Any, exclude: bool = False) -> tuple[int, ...]:
    if axis is None or axis == ():
        return tuple(range(rank))
    given = axis if isinstance(axis, tuple) else (axis,)
    if not all(one in range(-rank, rank) for one in given):
        raise UsageError(f"axis {axis!r} does not fit data of {rank} dimensions. Use {-rank} to {rank - 1}.")
    named = {one % rank for one in given}
    return tuple(one for one in range(rank) if (one in named) != exclude)


def reduced_size(shape: Shape, axis: Any, exclude: bool) -> int:
    return size([shape[one] for one in reduced_axes(len(shape), axis, exclude)])


def _rereading_bytes(data: Any, outs: list[Any], itemsize: int) -> int:
    """Counts a backward pass that reads the input, the outputs and their head gradients."""
    return 2 * itemsize * (size(data) + sum(size(out) for out in outs))


def reduction(
    name: str, function: Any, *aliases: str, tensors: Any = None, rereads: bool = True, variants: Any = ()
) -> Any:
    def reference(data: Any, axis: Any, keepdims: bool, exclude: bool) -> Any:
        return function(data, axis=reduced_axes(data.ndim, axis, exclude), keepdims=keepdims)

    return operator(
        name,
        tensors or matrix(),
        dict(axis=-1, keepdims=False, exclude=False),
        aliases=aliases,
        reference=on_floats(reference),
        flops=per_input(1),
        backward_bytes=_rereading_bytes if rereads else None,
        variants=[*SEVERAL_AXES, *vary(data=CUBE, axis=[1, (0, 2)], exclude=True), *variants],
    )


def _extreme_ranks(outputs: list[Any], data: Any, axis: int | None = 1) -> list[Any]:
    """Replaces indices by the ranks of their values, since any of several equal extremes is right."""
    if axis is None:
        data, axis = data.ravel(), 0
    kept = list(data.shape)
    kept[axis] = 1
    return [selected_ranks(outputs[0].reshape(kept), data, axis)]


def arg_reduction(name: str, function: Any) -> Any:
    def reference(data: Any, axis: int | None, keepdims: bool) -> Any:
        reduced = reduced_axes(data.ndim, axis)
        kept = [1 if one in reduced else side for one, side in enumerate(data.shape)]
        return function(data, axis).reshape(kept) if keepdims else function(data, axis)

    return operator(
        name,
        matrix(),
        dict(axis=-1, keepdims=False),
        reference=reference,
        comparable=_extreme_ranks,
        flops=per_input(1),
        backward=False,
        variants=ANY_AXIS + vary(data=CUBE, axis=[1, None], keepdims=True),
    )


def norm(data: Any, ord: int, axis: Any, keepdims: bool, out_dtype: str | None = None) -> Any:
    """Returns the norm of the elements. Even over two axes it is not a matrix norm."""
    return np.sum(np.abs(data) ** ord, reduced_axes(data.ndim, axis), keepdims=keepdims) ** (1 / ord)


def moments(data: Any, axes: Any, keepdims: bool) -> Any:
    return [f(data, reduced_axes(data.ndim, axes), keepdims=keepdims) for f in (np.mean, np.var)]


def all_finite(*arrays: Any) -> Any:
    return float(all(np.isfinite(array).all() for array in arrays))


_ON_CSR = vary(data=csr(), axis=[0, 1], run_backward=False)

BENCHMARKS = [
    reduction("sum", np.sum, "sum_axis", rereads=False, variants=_ON_CSR),
    reduction("mean", np.mean, rereads=False, variants=_ON_CSR),
    reduction("nansum", np.nansum),
    reduction("prod", np.prod, tensors=factors(reduced_size)),
    reduction("nanprod", np.nanprod, tensors=factors(reduced_size)),
    reduction("max", np.max, "max_axis"),
    reduction("min", np.min, "min_axis"),
    arg_reduction("argmax", np.argmax),
    arg_reduction("argmin", np.argmin),
    operator(
        "argmax_channel",
        matrix(),
        reference=lambda data: data.argmax(1) if data.ndim == 2 else None,
        comparable=_extreme_ranks,
        flops=per_input(1),
        **limits.WITHOUT_GRADIENT,
    ),
    operator(
        "norm",
        matrix(),
        dict(ord=2, axis=-1, keepdims=False),
        reference=on_floats(norm),
        flops=per_input(2),
        backward_bytes=_rereading_bytes,
        variants=SEVERAL_AXES
        + vary(data=CUBE, ord=1, axis=[0, -1, None])
        + vary(out_dtype="float64")
        + vary(data=SPARSE, axis=None, run_backward=False),
    ),
    operator(
        "moments",
        matrix(),
        dict(axes=(0,), keepdims=False),
        reference=on_floats(moments),
        flops=per_input(4),
        backward_bytes=_rereading_bytes,
        variants=vary(data=CUBE, axes=[(1,), (-1,), (0, 2), (0, 1, 2)]),
    ),
    operator(
        "all_finite",
        matrix(),
        reference=all_finite,
        **limits.WITHOUT_GRADIENT,
    ),
    operator(
        "multi_all_finite",
        several(),
        dict(num_arrays=4),
        one_initializer=True,
        reference=all_finite,
        **limits.WITHOUT_GRADIENT,
        variants=vary(num_arrays=[1, 8]),
    ),
]
