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

INSIDE_ONE = {"low": -0.9, "high": 0.9}
ABOVE_ONE = {"low": 1.5, "high": 4.0}
SEVERAL_UNITS = {"scale": 4.0}


def smooth_l1(data: Any, scalar: float) -> Any:
    bend = 1 / scalar**2
    return np.where(np.abs(data) < bend, np.square(data) / (2 * bend), np.abs(data) - bend / 2)


def nonlinear(
    name: str, reference: Any, domain: Any = None, flops: int | None = None, **attributes: float
) -> Any:
    """Its backward pass reads the head gradient and the saved input or output, and writes the gradient."""
    return operator(
        name,
        matrix(domain),
        attributes,
        reference=on_floats(reference),
        flops=per_output(flops),
        backward_bytes=output_bytes(3),
    )


def linear(name: str, reference: Any) -> Any:
    one = per_output(1)
    return operator(name, matrix(), reference=on_floats(reference), flops=one, backward_flops=one)


def piecewise_constant(name: str, reference: Any, domain: Any = SEVERAL_UNITS) -> Any:
    return operator(name, matrix(domain), reference=on_floats(reference), backward=False)


BENCHMARKS = [
    linear("negative", np.negative),
    linear("degrees", np.degrees),
    linear("radians", np.radians),
    nonlinear("abs", np.abs, flops=1),
    nonlinear("square", np.square, flops=1),
    nonlinear("reciprocal", np.reciprocal, POSITIVE, flops=1),
    nonlinear("sqrt", np.sqrt, POSITIVE),
    nonlinear("rsqrt", lambda data: 1 / np.sqrt(data), POSITIVE),
    nonlinear("cbrt", np.cbrt, POSITIVE),
    nonlinear("rcbrt", lambda data: 1 / np.cbrt(data), POSITIVE),
    nonlinear("exp", np.exp),
    nonlinear("expm1", np.expm1),
    nonlinear("log", np.log, POSITIVE),
    nonlinear("log2", np.log2, POSITIVE),
    nonlinear("log10", np.log10, POSITIVE),
    nonlinear("log1p", np.log1p, POSITIVE),
    nonlinear("sin", np.sin),
    nonlinear("cos", np.cos),
    nonlinear("tan", np.tan, INSIDE_ONE),
    nonlinear("arcsin", np.arcsin, INSIDE_ONE),
    nonlinear("arccos", np.arccos, INSIDE_ONE),
    nonlinear("arctan", np.arctan),
    nonlinear("sinh", np.sinh),
    nonlinear("cosh", np.cosh),
    nonlinear("tanh", np.tanh),
    nonlinear("arcsinh", np.arcsinh),
    nonlinear("arccosh", np.arccosh, ABOVE_ONE),
    nonlinear("arctanh", np.arctanh, INSIDE_ONE),
    nonlinear("erf", erf),
    nonlinear("erfinv", erfinv, INSIDE_ONE),
    nonlinear("gamma", gamma, ABOVE_ONE),
    nonlinear("gammaln", gammaln, ABOVE_ONE),
    nonlinear("relu", relu, flops=1),
    nonlinear("sigmoid", lambda data: np.exp(-np.logaddexp(0, -data))),
    nonlinear("softsign", ACTIVATIONS["softsign"], flops=3),
    nonlinear(
        "hard_sigmoid",
        lambda data, alpha, beta: np.clip(alpha * data + beta, 0, 1),
        flops=4,
        alpha=0.2,
        beta=0.5,
    ),
    nonlinear("clip", lambda data, a_min, a_max: np.clip(data, a_min, a_max), flops=2, a_min=-1.0, a_max=1.0),
    nonlinear("smooth_l1", smooth_l1, scalar=1.0),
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
