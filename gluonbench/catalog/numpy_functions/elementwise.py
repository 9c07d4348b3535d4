"""Elementwise functions of `mx.np`."""

from __future__ import annotations

import numpy as np

from gluonbench.catalog.builders.numpy_function import function, like
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX, integers, matrix
from gluonbench.catalog.row import Tensor

_SAME_NAME = (
    "negative square reciprocal sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh "
    "sign ceil floor trunc fix rint logical_not"
)
_INVERTED = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_PREDICATES = ("equal", "not_equal", "greater", "greater_equal", "logical_and", "logical_or", "logical_xor")
_NUMBER_TESTS = ("isfinite", "isinf", "isnan", "isneginf", "isposinf")
_INTEGERS = Tensor(MATRIX, SMALL_MATRIX, integers(1, 16), dtype="int32")
_TWO_INTEGERS = {"lhs": _INTEGERS, "rhs": Tensor(lambda lhs: lhs, domain=_INTEGERS.domain, dtype="int32")}

BENCHMARKS = [
    *(like(name, name) for name in _SAME_NAME.split()),
    *(like(f"arc{name}", f"arc{name}", aliases=[f"a{name}"]) for name in _INVERTED),
    like("abs", "abs", aliases=["absolute"]),
    like("fabs", "abs"),
    like("positive", "negative"),
    like("degrees", "degrees", aliases=["rad2deg"]),
    like("radians", "radians", aliases=["deg2rad"]),
    like("around", "round", dict(decimals=0), aliases=["round", "round_"]),
    like(
        "clip", "clip", dict(a_min=-1.0, a_max=1.0), call=lambda f, data, a_min, a_max: f(data, a_min, a_max)
    ),
    function("nan_to_num", matrix()),
    *(function(name, matrix(), backward=False) for name in _NUMBER_TESTS),
    like("add", "broadcast_add"),
    like("subtract", "broadcast_sub"),
    like("multiply", "broadcast_mul"),
    like("divide", "broadcast_div", aliases=["true_divide"]),
    like("mod", "broadcast_mod", aliases=["remainder"]),
    like("fmod", "broadcast_mod"),
    like("floor_divide", "broadcast_mod", backward=False),
    like("power", "broadcast_power", aliases=["pow"]),
    *(like(name, "broadcast_power", backward=False) for name in ("float_power", "heaviside", "isclose")),
    like("arctan2", "broadcast_hypot", aliases=["atan2"]),
    *(like(name, "broadcast_hypot") for name in ("hypot", "logaddexp", "copysign")),
    like("ldexp", "broadcast_hypot", reference=lambda lhs, rhs: lhs * 2**rhs),
    *(like(name, "broadcast_maximum") for name in ("maximum", "fmax")),
    *(like(name, "broadcast_minimum") for name in ("minimum", "fmin")),
    *(like(name, f"broadcast_{name}") for name in _PREDICATES),
    like("less", "broadcast_lesser"),
    like("less_equal", "broadcast_lesser_equal"),
    function("bitwise_and", _TWO_INTEGERS, backward=False, flops=per_input(1)),
    function("bitwise_or", _TWO_INTEGERS, backward=False, flops=per_input(1)),
    function("bitwise_xor", _TWO_INTEGERS, backward=False, flops=per_input(1)),
    function("bitwise_left_shift", _TWO_INTEGERS, backward=False, reference=np.left_shift),
    function("bitwise_right_shift", _TWO_INTEGERS, backward=False, reference=np.right_shift),
    *(function(name, _TWO_INTEGERS, backward=False) for name in ("gcd", "lcm")),
    function("invert", {"data": _INTEGERS}, backward=False, aliases=["bitwise_not", "bitwise_invert"]),
]
