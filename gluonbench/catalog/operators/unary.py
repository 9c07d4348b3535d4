"""Elementwise functions of one array.

Only plain arithmetic has FLOPs: how many a logarithm takes depends on the math library.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gluonbench.catalog.operators.array_rows import (
    FEW_VALUES,
    POSITIVE,
    matrix,
    on_floats,
    output_bytes,
    per_output,
)
from gluonbench.catalog.table import operator
from gluonbench.worker.benchmarks.benchmark import Benchmark

INSIDE_ONE = {"low": -0.9, "high": 0.9}
ABOVE_ONE = {"low": 1.5, "high": 4.0}
SEVERAL_UNITS = {"scale": 4.0}

erf, gamma, gammaln = (np.vectorize(f, otypes=[float]) for f in (math.erf, math.gamma, math.lgamma))


def erfinv(data: Any) -> Any:
    """Winitzki's approximation, good to 0.2%, refined by Halley's method."""
    log = np.log1p(-np.square(data))
    middle = 2 / (math.pi * 0.147) + log / 2
    root = np.sign(data) * np.sqrt(np.maximum(np.sqrt(np.square(middle) - log / 0.147) - middle, 0))
    for _ in range(2):
        step = (erf(root) - data) * np.exp(np.square(root)) * math.sqrt(math.pi) / 2
        root = root - step / (1 + root * step)
    return root


def smooth_l1(data: Any, scalar: float) -> Any:
    bend = 1 / scalar**2
    return np.where(np.abs(data) < bend, np.square(data) / (2 * bend), np.abs(data) - bend / 2)


def curved(
    name: str, reference: Any, domain: Any = None, flops: int | None = None, **attributes: float
) -> type[Benchmark]:
    """Its backward pass reads the head gradient and the saved input or output, and writes the gradient."""
    return operator(
        name,
        matrix(domain),
        attributes,
        reference=on_floats(reference),
        flops=per_output(flops),
        backward_bytes=output_bytes(3),
    )


def linear(name: str, reference: Any) -> type[Benchmark]:
    one = per_output(1)
    return operator(name, matrix(), reference=on_floats(reference), flops=one, backward_flops=one)


def stepped(name: str, reference: Any, domain: Any = SEVERAL_UNITS) -> type[Benchmark]:
    return operator(name, matrix(domain), reference=on_floats(reference), backward=False)


BENCHMARKS = [
    linear("negative", np.negative),
    linear("degrees", np.degrees),
    linear("radians", np.radians),
    curved("abs", np.abs, flops=1),
    curved("square", np.square, flops=1),
    curved("reciprocal", np.reciprocal, POSITIVE, flops=1),
    curved("sqrt", np.sqrt, POSITIVE),
    curved("rsqrt", lambda data: 1 / np.sqrt(data), POSITIVE),
    curved("cbrt", np.cbrt, POSITIVE),
    curved("rcbrt", lambda data: 1 / np.cbrt(data), POSITIVE),
    curved("exp", np.exp),
    curved("expm1", np.expm1),
    curved("log", np.log, POSITIVE),
    curved("log2", np.log2, POSITIVE),
    curved("log10", np.log10, POSITIVE),
    curved("log1p", np.log1p, POSITIVE),
    curved("sin", np.sin),
    curved("cos", np.cos),
    curved("tan", np.tan, INSIDE_ONE),
    curved("arcsin", np.arcsin, INSIDE_ONE),
    curved("arccos", np.arccos, INSIDE_ONE),
    curved("arctan", np.arctan),
    curved("sinh", np.sinh),
    curved("cosh", np.cosh),
    curved("tanh", np.tanh),
    curved("arcsinh", np.arcsinh),
    curved("arccosh", np.arccosh, ABOVE_ONE),
    curved("arctanh", np.arctanh, INSIDE_ONE),
    curved("erf", lambda data: erf(data)),
    curved("erfinv", erfinv, INSIDE_ONE),
    curved("gamma", lambda data: gamma(data), ABOVE_ONE),
    curved("gammaln", lambda data: gammaln(data), ABOVE_ONE),
    curved("relu", lambda data: np.maximum(data, 0), flops=1),
    curved("sigmoid", lambda data: np.exp(-np.logaddexp(0, -data))),
    curved("softsign", lambda data: data / (1 + np.abs(data)), flops=3),
    curved(
        "hard_sigmoid",
        lambda data, alpha, beta: np.clip(alpha * data + beta, 0, 1),
        flops=4,
        alpha=0.2,
        beta=0.5,
    ),
    curved("clip", lambda data, a_min, a_max: np.clip(data, a_min, a_max), flops=2, a_min=-1.0, a_max=1.0),
    curved("smooth_l1", smooth_l1, scalar=1.0),
    stepped("sign", np.sign),
    stepped("ceil", np.ceil),
    stepped("floor", np.floor),
    stepped("trunc", np.trunc),
    stepped("fix", np.trunc),
    # Neither rounds a half to even, as NumPy does: `round` takes it away from zero, and `rint` down.
    stepped("round", lambda data: np.sign(data) * np.floor(np.abs(data) + 0.5)),
    stepped("rint", lambda data: np.ceil(data - 0.5)),
    stepped("logical_not", np.logical_not, FEW_VALUES),
]
