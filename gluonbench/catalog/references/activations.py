"""Activation functions."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from gluonbench.catalog.references.elementwise import erf

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def relu(data: Any) -> Any:
    return np.maximum(data, 0)


def sigmoid(x: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(x / 2)


ACTIVATIONS: dict[str | None, Callable[[Any], Any]] = {
    None: lambda x: x,
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "softrelu": lambda x: np.logaddexp(0, x),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "log_sigmoid": lambda x: -np.logaddexp(0, -x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
}


def activate(data: Any, activation: str | None) -> Any:
    """Returns None for an activation that has no reference here."""
    return ACTIVATIONS[activation](data) if activation in ACTIVATIONS else None


def leaky(data: Any, alpha: Any) -> Any:
    return np.where(data > 0, data, alpha * data)


def prelu(data: Any, alpha: Any) -> Any:
    return leaky(data, alpha.reshape(-1, *[1] * (data.ndim - 2)) if alpha.ndim == 1 else alpha)


def elu(data: Any, alpha: float) -> Any:
    return np.where(data > 0, data, alpha * np.expm1(np.minimum(data, 0)))


def selu(data: Any) -> Any:
    return _SELU_SCALE * elu(data, _SELU_ALPHA)


def gelu(data: Any) -> Any:
    return 0.5 * data * (1 + erf(data / math.sqrt(2)))
