"""Reductions, scans, sorting and statistics of `mx.np`."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.numpy_function import function, like, listed
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import FEW_VALUES, MATRIX, POSITIVE, SMALL_MATRIX, factors, integers, matrix
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.sizes import size


def _call_cumsum(f: Any, array: Any, a: Shape, axis: int | None) -> Any:
    """Makes the axis positive, since MXNet 1.9 takes no negative one here."""
    return f(array, axis + len(a) if axis is not None and axis < 0 else axis)


def _call_quantile(f: Any, data: Any, q: float, axis: int | None) -> Any:
    return f(data, q, axis=axis)


def _unique_all(data: Any) -> Any:
    values, indices, inverse, counts = np.unique(data, True, True, True)
    return [values, indices, inverse.reshape(data.shape), counts]


_LAST_AXIS = dict(axis=-1)
_REDUCING = dict(axis=-1, keepdims=False)
_FACTORS = factors(lambda shape, axis, exclude: size(shape) if axis is None else shape[axis])
_REPEATING = {"data": Tensor((2**16,), (64,), integers(1, 16), grad=False)}
_SAMPLES = {"data": Tensor((256, 1000), SMALL_MATRIX, grad=False)}
_NEAR_ONE = {"data": Tensor((256, 1000), SMALL_MATRIX, {"low": 0.99, "high": 1.01})}
_SORTED = Tensor((1024,), (8,), transform=np.sort)
# MXNet has no kernel of its own for these.
_ALONG_AN_AXIS = "count_nonzero nanmax nanmin nanargmax nanargmin nancumsum nanmedian ptp trapz unwrap"
_ACCUMULATING = "cumprod nancumprod nanprod nansum nanstd nanvar"
_WITHOUT_AN_AXIS = "argwhere corrcoef cov i0 signbit"

# fmt: off
BENCHMARKS = [
    *(like(name, name, _REDUCING) for name in ("sum", "mean")),
    *(like(name, name, _REDUCING, aliases=[f"a{name}"]) for name in ("max", "min")),
    function("prod", _FACTORS, _REDUCING, aliases=["product"], flops=per_input(1), fixed=dict(exclude=False)),
    *(function(name, matrix(), _REDUCING, flops=per_input(4)) for name in ("std", "var")),
    function("average", matrix(), _LAST_AXIS, flops=per_input(1)),
    *(like(name, name, _LAST_AXIS) for name in ("argmax", "argmin", "sort", "argsort")),
    function("all", matrix(FEW_VALUES), _REDUCING, backward=False),
    function("any", matrix(FEW_VALUES), _REDUCING, backward=False, aliases=["sometrue"]),
    like("cumsum", "cumsum", _LAST_AXIS, call=_call_cumsum),
    function("diff", matrix(), dict(n=1, axis=-1), flops=per_input(1)),
    function("ediff1d", matrix(), flops=per_input(1)),
    function("polyval", {"p": Tensor((8,)), "x": Tensor(MATRIX, SMALL_MATRIX, POSITIVE)},
             flops=lambda p, x: 2 * size(p) * size(x)),
    function("interp", {"x": Tensor((2**18,), (32,)), "xp": _SORTED, "fp": Tensor(lambda xp: xp)},
             backward=False),

    function("median", _SAMPLES, _LAST_AXIS, backward=False),
    function("percentile", _SAMPLES, dict(q=90.0, axis=-1), call=_call_quantile, backward=False),
    function("quantile", _SAMPLES, dict(q=0.9, axis=-1), call=_call_quantile, backward=False),
    function("bincount", {"data": Tensor((2**18,), (64,), integers(1, 16), dtype="int32")}, backward=False),
    function("histogram", _SAMPLES, dict(bins=10, range=(-4.0, 4.0)), backward=False),
    function("unique", _REPEATING, backward=False, aliases=["unique_values"]),
    function("unique_inverse", _REPEATING, call=listed, backward=False,
             reference=lambda data: _unique_all(data)[::2]),
    function("unique_all", _REPEATING, call=listed, backward=False, reference=_unique_all),
    function("nonzero", matrix(FEW_VALUES), call=listed, backward=False),
    function("flatnonzero", matrix(FEW_VALUES), backward=False),
    function("searchsorted", {"a": _SORTED, "v": Tensor((2**16,), (32,))}, backward=False),

    *(function(name, _SAMPLES, _LAST_AXIS, backward=False) for name in _ALONG_AN_AXIS.split()),
    *(function(name, _NEAR_ONE, _LAST_AXIS, backward=False) for name in _ACCUMULATING.split()),
    *(function(name, _SAMPLES, backward=False) for name in _WITHOUT_AN_AXIS.split()),
]
# fmt: on
