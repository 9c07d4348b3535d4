"""Elementwise functions of `mx.np`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gluonbench.catalog.builders.numpy_function import function, like
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX, integers, matrix
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    EMPTY,
    vary,
)

_SAME_NAME = (
    "negative square reciprocal sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh "
    "sign ceil floor trunc fix rint logical_not"
)
_INVERTED = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_PREDICATES = ("equal", "not_equal", "greater", "greater_equal", "logical_and", "logical_or", "logical_xor")
_NUMBER_TESTS = ("isfinite", "isinf", "isnan", "isneginf", "isposinf")
_NOT_FINITE = {"values": [1e39, -1e39, 0.5]}  # beyond the range of float32
_DEGENERATE = vary(lhs=[(), EMPTY], rhs=[(), (3,)], run_backward=False)
_INTEGERS = Tensor(MATRIX, SMALL_MATRIX, integers(1, 16), dtype="int32")
_TWO_INTEGERS = {"lhs": _INTEGERS, "rhs": Tensor(lambda lhs: lhs, domain=_INTEGERS.domain, dtype="int32")}
_of_integers = functools.partial(
    function,
    tensors=_TWO_INTEGERS,
    backward=False,
    variants=vary(lhs=(3, 1, 5), rhs=(4, 1), lhs_initializer=integers(-9, 9)),
)


def _call_binary(f: Any, *arrays: Any, scalar: float | None, scalar_first: bool | None) -> Any:
    if scalar is None:
        return f(*arrays)
    return f(scalar, *arrays) if scalar_first else f(*arrays, scalar)


def _binary(name: str, operator: str, **fields: Any) -> Any:
    """With `scalar`, a Python number takes the place of rhs. MXNet has other kernels for that."""
    variants = vary(scalar=2.0, scalar_first=[False, True])
    variants += vary(scalar=2.5, dtype="int32")  # to which the number must not be cast
    variants += fields.pop("variants", [])
    return like(
        name, operator, optional=("scalar", "scalar_first"), call=_call_binary, variants=variants, **fields
    )


BENCHMARKS = [
    *(like(name, name) for name in _SAME_NAME.split()),
    *(like(f"arc{name}", f"arc{name}", aliases=[f"a{name}"]) for name in _INVERTED),
    like("abs", "abs", aliases=["absolute"]),
    like("fabs", "abs"),
    like("positive", "negative"),
    like("degrees", "degrees", aliases=["rad2deg"]),
    like("radians", "radians", aliases=["deg2rad"]),
    like("around", "round", dict(decimals=0), aliases=["round", "round_"], variants=vary(decimals=[1, -1])),
    like(
        "clip",
        "clip",
        dict(a_min=-1.0, a_max=1.0),
        call=lambda f, data, a_min, a_max: f(data, a_min, a_max),
        variants=vary(a_min=[0.25, None], a_max=0.5) + vary(a_max=None),
    ),
    function(
        "nan_to_num",
        matrix(),
        variants=vary(data=_NOT_FINITE, nan=1.0, posinf=2.0, neginf=-3.0, run_backward=False),
    ),
    *(function(name, matrix(), backward=False) for name in _NUMBER_TESTS),
    _binary("add", "broadcast_add", variants=_DEGENERATE),
    _binary("subtract", "broadcast_sub"),
    _binary("multiply", "broadcast_mul", variants=_DEGENERATE),
    _binary("divide", "broadcast_div", aliases=["true_divide"]),
    _binary("mod", "broadcast_mod", aliases=["remainder"]),
    _binary("fmod", "broadcast_mod"),
    _binary("floor_divide", "broadcast_mod", backward=False),
    _binary("power", "broadcast_power", aliases=["pow"], variants=_DEGENERATE),
    *(_binary(name, "broadcast_power", backward=False) for name in ("float_power", "heaviside", "isclose")),
    _binary("arctan2", "broadcast_hypot", aliases=["atan2"]),
    *(_binary(name, "broadcast_hypot") for name in ("hypot", "logaddexp", "copysign")),
    _binary("ldexp", "broadcast_hypot", reference=functools.partial(_call_binary, lambda x, y: x * 2**y)),
    *(_binary(name, "broadcast_maximum") for name in ("maximum", "fmax")),
    *(_binary(name, "broadcast_minimum") for name in ("minimum", "fmin")),
    *(_binary(name, f"broadcast_{name}") for name in _PREDICATES),
    _binary("less", "broadcast_lesser"),
    _binary("less_equal", "broadcast_lesser_equal"),
    *(_of_integers(f"bitwise_{name}", flops=per_input(1)) for name in ("and", "or", "xor")),
    _of_integers("bitwise_left_shift", reference=np.left_shift),
    _of_integers("bitwise_right_shift", reference=np.right_shift),
    *map(_of_integers, ("gcd", "lcm")),
    function("invert", {"data": _INTEGERS}, backward=False, aliases=["bitwise_not", "bitwise_invert"]),
]
