"""Elementwise functions of one array.

Only plain arithmetic has FLOPs: how many a logarithm takes depends on the math library.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes, per_output
from gluonbench.catalog.inputs import FEW_VALUES, POSITIVE, matrix
from gluonbench.catalog.references.activations import ACTIVATIONS, relu
from gluonbench.catalog.references.elementwise import erf, erfinv, gamma, gammaln, on_floats
from gluonbench.catalog.variants import (
    NEGATIVE,
    SPARSE,
    vary,
)

INSIDE_ONE = {"low": -0.9, "high": 0.9}
ABOVE_ONE = {"low": 1.5, "high": 4.0}
SEVERAL_UNITS = {"scale": 4.0}

# These keep zeros, and so have a kernel for sparse storage. Several have no slope at zero.
_ON_SPARSE = vary(data=SPARSE, run_backward=False)
_BELOW_ZERO = vary(data_initializer=NEGATIVE)
_BETWEEN_POLES = vary(data_initializer=[{"low": -1.9, "high": -1.1}, {"low": -0.9, "high": -0.1}])


def smooth_l1(data: Any, scalar: float) -> Any:
    bend = 1 / scalar**2
    return np.where(np.abs(data) < bend, np.square(data) / (2 * bend), np.abs(data) - bend / 2)


def nonlinear(
    name: str,
    reference: Any,
    domain: Any = None,
    flops: int | None = None,
    variants: Any = (),
    **attributes: float,
) -> Any:
    """Its backward pass reads the head gradient and the saved input or output, and writes the gradient."""
    return operator(
        name,
        matrix(domain),
        attributes,
        reference=on_floats(reference),
        flops=per_output(flops),
        backward_bytes=output_bytes(3),
        variants=variants,
    )


def linear(name: str, reference: Any) -> Any:
    one = per_output(1)
    return operator(
        name, matrix(), reference=on_floats(reference), flops=one, backward_flops=one, variants=_ON_SPARSE
    )


def piecewise_constant(name: str, reference: Any, domain: Any = SEVERAL_UNITS) -> Any:
    return operator(name, matrix(domain), reference=on_floats(reference), backward=False, variants=_ON_SPARSE)


BENCHMARKS = [
    linear("negative", np.negative),
    linear("degrees", np.degrees),
    linear("radians", np.radians),
    nonlinear("abs", np.abs, flops=1, variants=_ON_SPARSE),
    nonlinear("square", np.square, flops=1, variants=_ON_SPARSE),
    nonlinear("reciprocal", np.reciprocal, POSITIVE, flops=1, variants=_BELOW_ZERO),
    nonlinear("sqrt", np.sqrt, POSITIVE, variants=_ON_SPARSE),
    nonlinear("rsqrt", lambda data: 1 / np.sqrt(data), POSITIVE),
    nonlinear("cbrt", np.cbrt, POSITIVE, variants=_BELOW_ZERO + _ON_SPARSE),
    nonlinear("rcbrt", lambda data: 1 / np.cbrt(data), POSITIVE, variants=_BELOW_ZERO),
    nonlinear("exp", np.exp),
    nonlinear("expm1", np.expm1, variants=_ON_SPARSE),
    nonlinear("log", np.log, POSITIVE),
    nonlinear("log2", np.log2, POSITIVE),
    nonlinear("log10", np.log10, POSITIVE),
    nonlinear("log1p", np.log1p, POSITIVE, variants=_ON_SPARSE),
    nonlinear("sin", np.sin, variants=_ON_SPARSE),
    nonlinear("cos", np.cos),
    nonlinear("tan", np.tan, INSIDE_ONE, variants=_ON_SPARSE),
    nonlinear("arcsin", np.arcsin, INSIDE_ONE, variants=_ON_SPARSE),
    nonlinear("arccos", np.arccos, INSIDE_ONE),
    nonlinear("arctan", np.arctan, variants=_ON_SPARSE),
    nonlinear("sinh", np.sinh, variants=_ON_SPARSE),
    nonlinear("cosh", np.cosh),
    nonlinear("tanh", np.tanh, variants=_ON_SPARSE),
    nonlinear("arcsinh", np.arcsinh, variants=_ON_SPARSE),
    nonlinear("arccosh", np.arccosh, ABOVE_ONE),
    nonlinear("arctanh", np.arctanh, INSIDE_ONE, variants=_ON_SPARSE),
    nonlinear("erf", erf),
    nonlinear("erfinv", erfinv, INSIDE_ONE),
    nonlinear("gamma", gamma, ABOVE_ONE, variants=_BETWEEN_POLES),
    nonlinear("gammaln", gammaln, ABOVE_ONE, variants=_BETWEEN_POLES),
    nonlinear("relu", relu, flops=1, variants=_ON_SPARSE),
    nonlinear("sigmoid", lambda data: np.exp(-np.logaddexp(0, -data))),
    nonlinear("softsign", ACTIVATIONS["softsign"], flops=3),
    nonlinear(
        "hard_sigmoid",
        lambda data, alpha, beta: np.clip(alpha * data + beta, 0, 1),
        flops=4,
        alpha=0.2,
        beta=0.5,
        variants=vary(alpha=0.7, beta=0.2),
    ),
    nonlinear(
        "clip",
        lambda data, a_min, a_max: np.clip(data, a_min, a_max),
        flops=2,
        a_min=-1.0,
        a_max=1.0,
        variants=vary(a_min=0.25, a_max=0.5) + _ON_SPARSE,
    ),
    nonlinear("smooth_l1", smooth_l1, scalar=1.0, variants=vary(scalar=[0.5, 2.0])),
    piecewise_constant("sign", np.sign),
    piecewise_constant("ceil", np.ceil),
    piecewise_constant("floor", np.floor),
    piecewise_constant("trunc", np.trunc),
    piecewise_constant("fix", np.trunc),
    # Neither rounds a half to even, as NumPy does: `round` takes it away from zero, and `rint` down.
    piecewise_constant("round", lambda data: np.sign(data) * np.floor(np.abs(data) + 0.5)),
    piecewise_constant("rint", lambda data: np.ceil(data - 0.5)),
    piecewise_constant("logical_not", np.logical_not, FEW_VALUES),
]
