"""Special functions that NumPy lacks, and a guard for references that hold only for floats."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import numpy as np

from gluonbench.worker.arrays.random_values import is_float


def on_floats(reference: Callable[..., Any]) -> Callable[..., Any]:
    """Returns `reference`, but with no answer for integers, which MXNet truncates and wraps on the way."""

    @functools.wraps(reference)
    def checked(first: Any, *others: Any, **parameters: Any) -> Any:
        return reference(first, *others, **parameters) if is_float(first.dtype) else None

    return checked


def _for_arrays(function: Callable[[float], float]) -> Callable[[Any], Any]:
    return lambda data: np.vectorize(function, otypes=[float])(data)


erf, gamma, gammaln = map(_for_arrays, (math.erf, math.gamma, math.lgamma))


def erfinv(data: Any) -> Any:
    """Uses Winitzki's approximation, which is good to 0.2%, and refines it by Halley's method."""
    log = np.log1p(-np.square(data))
    middle = 2 / (math.pi * 0.147) + log / 2
    root = np.sign(data) * np.sqrt(np.maximum(np.sqrt(np.square(middle) - log / 0.147) - middle, 0))
    for _ in range(2):
        step = (erf(root) - data) * np.exp(np.square(root)) * math.sqrt(math.pi) / 2
        root = root - step / (1 + root * step)
    return root
