"""Elementwise functions, reductions and sorting of `mx.np`."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.numpy_functions.rows import function, like, per_input
from gluonbench.catalog.operators.array_rows import FEW_VALUES, MATRIX, POSITIVE, SMALL_MATRIX, matrix
from gluonbench.catalog.operators.factors import factors
from gluonbench.catalog.row import Tensor
from gluonbench.common.sizes import size

FORWARD = dict(backward=False)
_WHOLE = dict(distribution="randint", low=1, high=16)
_LAST = dict(axis=-1, keepdims=False)
_SAME_NAME = (
    "negative square reciprocal sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh "
    "sign ceil floor trunc fix rint logical_not"
)


def known_as(*names: str, **more: Any) -> dict[str, Any]:
    return dict(aliases=[f"np.{name}" for name in names], **more)


def _integers(*names: str) -> dict[str, Tensor]:
    first = Tensor(MATRIX, SMALL_MATRIX, _WHOLE, dtype="int32")
    return {
        names[0]: first,
        **{name: Tensor(lambda lhs: lhs, domain=_WHOLE, dtype="int32") for name in names[1:]},
    }


def _accumulating(f: Any, array: Any, a: Any, axis: int | None) -> Any:
    """MXNet 1.9 takes no negative axis here."""
    return f(array, axis + len(a) if axis is not None and axis < 0 else axis)


def _as_list(f: Any, data: Any) -> Any:
    return list(f(data))


def _everything_unique(data: Any) -> Any:
    values, indices, inverse, counts = np.unique(data, True, True, True)
    return [values, indices, inverse.reshape(data.shape), counts]


_COUNTING = {"data": Tensor((2**18,), (64,), _WHOLE, dtype="int32")}
_REPEATING = {"data": Tensor((2**16,), (64,), _WHOLE, grad=False)}
_SAMPLES = {"data": Tensor((256, 1000), SMALL_MATRIX, grad=False)}

# fmt: off
BENCHMARKS = [
    *(like(name, name) for name in _SAME_NAME.split()),
    *(like(f"arc{name}", f"arc{name}", more=known_as(f"a{name}")) for name in ["sin", "cos", "tan", "sinh",
        "cosh", "tanh"]),
    like("abs", "abs", more=known_as("absolute")),
    like("fabs", "abs"),
    like("positive", "negative"),
    like("degrees", "degrees", more=known_as("rad2deg")),
    like("radians", "radians", more=known_as("deg2rad")),
    like("around", "round", more=known_as("round", "round_"), decimals=0),
    like("clip", "clip", lambda f, data, a_min, a_max: f(data, a_min, a_max), a_min=-1.0, a_max=1.0),
    function("nan_to_num", matrix()),
    *(function(name, matrix(), more=FORWARD) for name in ["isfinite", "isinf", "isnan", "isneginf",
        "isposinf"]),

    like("add", "broadcast_add"),
    like("subtract", "broadcast_sub"),
    like("multiply", "broadcast_mul"),
    like("divide", "broadcast_div", more=known_as("true_divide")),
    like("mod", "broadcast_mod", more=known_as("remainder")),
    like("fmod", "broadcast_mod"),
    like("floor_divide", "broadcast_mod", more=FORWARD),
    like("power", "broadcast_power", more=known_as("pow")),
    like("arctan2", "broadcast_hypot", more=known_as("atan2")),
    *(like(name, "broadcast_hypot") for name in ("hypot", "logaddexp", "copysign")),
    like("ldexp", "broadcast_hypot", more=dict(reference=lambda lhs, rhs: lhs * 2**rhs)),
    *(like(name, f"broadcast_{nd}imum") for nd in ("max", "min") for name in (f"{nd}imum", f"f{nd}")),
    *(like(name, f"broadcast_{name.replace('less', 'lesser')}") for name in (
        ["equal", "not_equal", "greater", "greater_equal", "less", "less_equal", "logical_and", "logical_or",
            "logical_xor"])),
    *(function(name, _integers("lhs", "rhs"), more=dict(FORWARD, **per_input()))
      for name in ("bitwise_and", "bitwise_or", "bitwise_xor")),
    *(function(name, _integers("lhs", "rhs"), more=FORWARD) for name in ("gcd", "lcm")),
    *(function(f"bitwise_{side}_shift", _integers("lhs", "rhs"),
               more=dict(FORWARD, reference=getattr(np, f"{side}_shift"))) for side in ("left", "right")),
    function("invert", _integers("data"), more=known_as("bitwise_not", "bitwise_invert", **FORWARD)),

    *(like(name, name, **_LAST) for name in ("sum", "mean")),
    *(like(name, name, more=known_as(f"a{name}"), **_LAST) for name in ("max", "min")),
    function("prod", factors(lambda shape, axis, exclude: size(shape) if axis is None else shape[axis]),
             more=known_as("product", **per_input(), fixed=dict(exclude=False)), **_LAST),
    *(function(name, matrix(), more=per_input(4), **_LAST) for name in ("std", "var")),
    function("average", matrix(), more=per_input(), axis=-1),
    *(like(name, name, axis=-1) for name in ("argmax", "argmin")),
    function("all", matrix(FEW_VALUES), more=FORWARD, **_LAST),
    function("any", matrix(FEW_VALUES), more=known_as("sometrue", **FORWARD), **_LAST),
    like("cumsum", "cumsum", _accumulating, axis=-1),
    function("diff", matrix(), more=per_input(), n=1, axis=-1),
    function("ediff1d", matrix(), more=per_input()),
    function("polyval", {"p": Tensor((8,)), "x": Tensor(MATRIX, SMALL_MATRIX, POSITIVE)},
             more=dict(flops=lambda p, x: 2 * size(p) * size(x))),
    function("interp", {"x": Tensor((2**18,), (32,)), "xp": Tensor((1024,), (8,), transform=np.sort),
                        "fp": Tensor(lambda xp: xp)}, more=FORWARD),

    like("sort", "sort", axis=-1),
    like("argsort", "argsort", axis=-1),
    function("median", _SAMPLES, more=FORWARD, axis=-1),
    function("percentile", _SAMPLES, lambda f, data, q, axis: f(data, q, axis=axis), FORWARD, q=90.0,
        axis=-1),
    function("quantile", _SAMPLES, lambda f, data, q, axis: f(data, q, axis=axis), FORWARD, q=0.9, axis=-1),
    function("bincount", _COUNTING, more=FORWARD),
    function("histogram", _SAMPLES, more=FORWARD, bins=10, range=(-4.0, 4.0)),
    function("unique", _REPEATING, more=known_as("unique_values", **FORWARD)),
    function("unique_inverse", _REPEATING, _as_list,
        dict(FORWARD, reference=lambda data: _everything_unique(data)[::2])),
    function("unique_all", _REPEATING, _as_list, dict(FORWARD, reference=_everything_unique)),
    function("nonzero", matrix(FEW_VALUES), _as_list, FORWARD),
    function("flatnonzero", matrix(FEW_VALUES), more=FORWARD),

    # MXNet has no kernel of its own for these.
    *(function(name, _SAMPLES, more=FORWARD, axis=-1) for name in (
        ["count_nonzero", "nanmax", "nanmin", "nanargmax", "nanargmin", "nancumsum", "nanmedian", "ptp",
            "trapz", "unwrap"])),
    *(function(name, {"data": Tensor((256, 1000), SMALL_MATRIX, {"low": 0.99, "high": 1.01})}, more=FORWARD,
        axis=-1)
      for name in ("cumprod", "nancumprod", "nanprod", "nansum", "nanstd", "nanvar")),
    *(function(name, _SAMPLES, more=FORWARD) for name in ("argwhere", "corrcoef", "cov", "i0", "signbit")),
    *(like(name, "broadcast_power", more=FORWARD) for name in ("float_power", "heaviside", "isclose")),
    function("searchsorted", {"a": Tensor((1024,), (8,), transform=np.sort), "v": Tensor((2**16,), (32,))},
        more=FORWARD),
]
# fmt: on
