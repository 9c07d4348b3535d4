"""Reductions, scans, sorting and statistics of `mx.np`."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.numpy_function import function, like, listed
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import FEW_VALUES, MATRIX, POSITIVE, SMALL_MATRIX, factors, integers, matrix
from gluonbench.catalog.operators.reductions import reduced_size
from gluonbench.catalog.operators.sorting import argsort, sort
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.catalog.variants import (
    ANY_AXIS,
    CUBE,
    EMPTY,
    SEVERAL_AXES,
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat


def _call_cumsum(f: Any, array: Any, a: Shape, axis: int | None) -> Any:
    """Makes the axis positive, since MXNet 1.9 takes no negative one here."""
    return f(array, axis + len(a) if axis is not None and axis < 0 else axis)


def _call_with_axis(f: Any, data: Any, axis: int | None) -> Any:
    """Passes even an axis of None, which is not the default here."""
    return f(data, axis=axis)


def _call_quantile(f: Any, data: Any, q: float, axis: int | None) -> Any:
    return f(data, q, axis=axis)


def _call_weighted(f: Any, data: Any, *weights: Any, attributes: Any) -> Any:
    return f(data, weights=weights[0], **attributes) if weights else f(data, **attributes)


def _spread(name: str) -> Any:
    """Returns the reference of `std` or `var`. MXNet 2 says `correction` for `ddof`."""
    return lambda data, axis, keepdims, ddof=0, correction=0: getattr(np, name)(
        data, axis, ddof=ddof + correction, keepdims=keepdims
    )


def _unique_all(data: Any) -> Any:
    values, indices, inverse, counts = np.unique(data, True, True, True)
    return [values, indices, inverse.reshape(data.shape), counts]


_LAST_AXIS = dict(axis=-1)
_REDUCING = dict(axis=-1, keepdims=False)
_FACTORS = factors(reduced_size)
_REPEATING = {"data": Tensor((2**16,), (64,), integers(1, 16), grad=False)}
_SAMPLES = {"data": Tensor((256, 1000), SMALL_MATRIX, grad=False)}
_NEAR_ONE = {"data": Tensor((256, 1000), SMALL_MATRIX, {"low": 0.99, "high": 1.01})}
_COUNTED = {
    "data": Tensor((2**18,), (64,), integers(1, 16), dtype="int32"),
    "weighting": Tensor(None, grad=False),
}
_SORTED = Tensor((1024,), (8,), transform=np.sort)
# MXNet has no kernel of its own for these.
_ALONG_AN_AXIS = "count_nonzero nanmax nanmin nanargmax nanargmin nancumsum nanmedian ptp trapz unwrap"
_ACCUMULATING = "cumprod nancumprod nanprod nansum nanstd nanvar"
_WITHOUT_AN_AXIS = "argwhere corrcoef cov i0 signbit"

_DEGENERATE = vary(data=(), axis=None, run_backward=False) + vary(data=EMPTY, axis=[0, 1])
_UNBIASED = [{"correction" if compat.GLUON_2 else "ddof": 1}]
_KEEPING = vary(data=CUBE, axis=[1, None], keepdims=True) if compat.GLUON_2 else []
_DESCENDING = vary(descending=True) if compat.GLUON_2 else []
_QUANTILES = SEVERAL_AXES + vary(interpolation=["lower", "higher", "midpoint", "nearest"])
_UNIQUE = vary(data=(32, 2), axis=[None, 0, 1], return_index=True, return_inverse=True, return_counts=True)

# fmt: off
BENCHMARKS = [
    like("sum", "sum", _REDUCING, variants=_DEGENERATE),
    like("mean", "mean", _REDUCING, variants=_DEGENERATE[:1]),
    *(like(name, name, _REDUCING, aliases=[f"a{name}"]) for name in ("max", "min")),
    function("prod", _FACTORS, _REDUCING, aliases=["product"], flops=per_input(1), fixed=dict(exclude=False),
             variants=SEVERAL_AXES + _DEGENERATE),
    *(function(name, matrix(), _REDUCING, flops=per_input(4), variants=SEVERAL_AXES + _UNBIASED,
               reference=_spread(name))
      for name in ("std", "var")),
    function("average", {**matrix(), "weighting": Tensor(None, domain=POSITIVE)}, _LAST_AXIS,
             optional=["weighting"], call=_call_weighted, flops=per_input(1),
             variants=ANY_AXIS + vary(data=CUBE, axis=(0, 2)) + vary(returned=True)
             + vary(data=CUBE, weighting=(4,), axis=1) + vary(data=CUBE, weighting=CUBE, axis=[0, None])),
    *(like(name, name, _LAST_AXIS, variants=_KEEPING) for name in ("argmax", "argmin")),
    like("sort", "sort", _LAST_AXIS, call=_call_with_axis, variants=_DESCENDING,
         reference=lambda data, axis, descending=False: sort(data, axis, not descending)),
    like("argsort", "argsort", _LAST_AXIS, call=_call_with_axis, variants=_DESCENDING,
         reference=lambda data, axis, descending=False: argsort(data, axis, not descending)),
    function("all", matrix(FEW_VALUES), _REDUCING, backward=False, variants=SEVERAL_AXES + _DEGENERATE),
    function("any", matrix(FEW_VALUES), _REDUCING, backward=False, aliases=["sometrue"],
             variants=SEVERAL_AXES + _DEGENERATE),
    like("cumsum", "cumsum", _LAST_AXIS, call=_call_cumsum,
         variants=vary(a=[(), EMPTY], axis=None, run_backward=False)),
    function("diff", matrix(), dict(n=1, axis=-1), flops=per_input(1),
             variants=vary(data=CUBE, n=[1, 2], axis=[0, 1])),
    function("ediff1d", matrix(), flops=per_input(1), variants=vary(to_begin=[None, 2.0], to_end=-3.0)),
    function("polyval", {"p": Tensor((8,)), "x": Tensor(MATRIX, SMALL_MATRIX, POSITIVE)},
             flops=lambda p, x: 2 * size(p) * size(x), variants=vary(p=[(1,), (3,)], x=CUBE)),
    function("interp", {"x": Tensor((2**18,), (32,)), "xp": _SORTED, "fp": Tensor(lambda xp: xp)},
             backward=False, variants=vary(left=-5.0, right=5.0) + vary(period=1.5)),

    function("median", _SAMPLES, _LAST_AXIS, backward=False, variants=SEVERAL_AXES),
    function("percentile", _SAMPLES, dict(q=90.0, axis=-1), call=_call_quantile, backward=False,
             variants=_QUANTILES + vary(q=[0.0, 100.0])),
    function("quantile", _SAMPLES, dict(q=0.9, axis=-1), call=_call_quantile, backward=False,
             variants=_QUANTILES + vary(q=[0.0, 1.0])),
    function("bincount", _COUNTED, optional=["weighting"], call=_call_weighted, backward=False,
             variants=vary(minlength=20) + vary(weighting=(64,))),
    function("histogram", _SAMPLES, dict(bins=10, range=(-4.0, 4.0)), backward=False,
             variants=vary(bins=[1, 7], range=(-0.5, 1.0))),
    function("unique", _REPEATING, backward=False, aliases=["unique_values"], variants=_UNIQUE),
    function("unique_inverse", _REPEATING, call=listed, backward=False,
             reference=lambda data: _unique_all(data)[::2]),
    function("unique_all", _REPEATING, call=listed, backward=False, reference=_unique_all),
    function("nonzero", matrix(FEW_VALUES), call=listed, backward=False, variants=vary(data=[(7,), CUBE])),
    function("flatnonzero", matrix(FEW_VALUES), backward=False),
    function("searchsorted", {"a": _SORTED, "v": Tensor((2**16,), (32,))}, backward=False),

    *(function(name, _SAMPLES, _LAST_AXIS, backward=False) for name in _ALONG_AN_AXIS.split()),
    *(function(name, _NEAR_ONE, _LAST_AXIS, backward=False) for name in _ACCUMULATING.split()),
    *(function(name, _SAMPLES, backward=False) for name in _WITHOUT_AN_AXIS.split()),
]
# fmt: on
