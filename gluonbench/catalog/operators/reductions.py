"""Reductions. They run over the last axis by default, and over all axes where `axis` is none."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.operators.array_rows import WITHOUT_GRADIENT, matrix, on_floats, several
from gluonbench.catalog.operators.factors import factors
from gluonbench.catalog.operators.sorting import selected_ranks
from gluonbench.catalog.table import operator
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size
from gluonbench.worker.benchmarks.benchmark import Benchmark


def reduced_axes(rank: int, axis: Any, exclude: bool = False) -> tuple[int, ...]:
    if axis is None or axis == ():
        return tuple(range(rank))
    given = axis if isinstance(axis, tuple) else (axis,)
    if not all(one in range(-rank, rank) for one in given):
        raise UsageError(f"axis {axis!r} does not fit data of {rank} dimensions. Use {-rank} to {rank - 1}.")
    named = {one % rank for one in given}
    return tuple(one for one in range(rank) if (one in named) != exclude)


def _reduced_size(shape: tuple[int, ...], axis: Any, exclude: bool) -> int:
    return size([shape[one] for one in reduced_axes(len(shape), axis, exclude)])


def _rereading(data: Any, outs: list[Any], itemsize: int) -> int:
    """Backward reads the input, the outputs and their head gradients, and writes the gradient."""
    return 2 * itemsize * (size(data) + sum(size(out) for out in outs))


def reduction(
    name: str, function: Any, *aliases: str, tensors: Any = None, rereads: bool = True
) -> type[Benchmark]:
    def reference(data: Any, axis: Any, keepdims: bool, exclude: bool) -> Any:
        return function(data, axis=reduced_axes(data.ndim, axis, exclude), keepdims=keepdims)

    return operator(
        name,
        tensors or matrix(),
        dict(axis=-1, keepdims=False, exclude=False),
        aliases=aliases,
        reference=on_floats(reference),
        flops=lambda data: size(data),
        backward_bytes=_rereading if rereads else None,
    )


def _extreme_ranks(outputs: list[Any], data: Any, axis: int | None = 1) -> list[Any]:
    """Any of several equal extremes is a right answer."""
    if axis is None:
        data, axis = data.ravel(), 0
    kept = list(data.shape)
    kept[axis] = 1
    return [selected_ranks(outputs[0].reshape(kept), data, axis)]


def position(name: str, function: Any) -> type[Benchmark]:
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
        flops=lambda data: size(data),
        backward=False,
    )


def norm(data: Any, ord: int, axis: Any, keepdims: bool) -> Any:
    """Of the elements, over two axes too: never a matrix norm."""
    return np.sum(np.abs(data) ** ord, reduced_axes(data.ndim, axis), keepdims=keepdims) ** (1 / ord)


def moments(data: Any, axes: Any, keepdims: bool) -> Any:
    return [f(data, reduced_axes(data.ndim, axes), keepdims=keepdims) for f in (np.mean, np.var)]


def all_finite(*arrays: Any) -> Any:
    return float(all(np.isfinite(array).all() for array in arrays))


BENCHMARKS = [
    reduction("sum", np.sum, "sum_axis", rereads=False),
    reduction("mean", np.mean, rereads=False),
    reduction("nansum", np.nansum),
    reduction("prod", np.prod, tensors=factors(_reduced_size)),
    reduction("nanprod", np.nanprod, tensors=factors(_reduced_size)),
    reduction("max", np.max, "max_axis"),
    reduction("min", np.min, "min_axis"),
    position("argmax", np.argmax),
    position("argmin", np.argmin),
    operator(
        "argmax_channel",
        matrix(),
        reference=lambda data: data.argmax(1) if data.ndim == 2 else None,
        comparable=_extreme_ranks,
        flops=lambda data: size(data),
        **WITHOUT_GRADIENT,
    ),
    operator(
        "norm",
        matrix(),
        dict(ord=2, axis=-1, keepdims=False),
        reference=on_floats(norm),
        flops=lambda data: 2 * size(data),
        backward_bytes=_rereading,
    ),
    operator(
        "moments",
        matrix(),
        dict(axes=(0,), keepdims=False),
        reference=on_floats(moments),
        flops=lambda data: 4 * size(data),
        backward_bytes=_rereading,
    ),
    operator(
        "all_finite",
        matrix(),
        reference=all_finite,
        **WITHOUT_GRADIENT,
    ),
    operator(
        "multi_all_finite",
        several(),
        dict(num_arrays=4),
        one_initializer=True,
        reference=all_finite,
        **WITHOUT_GRADIENT,
    ),
]
