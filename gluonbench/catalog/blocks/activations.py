"""Activation blocks."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import costs
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references.activations import activate, elu, gelu, leaky, prelu, selu, sigmoid
from gluonbench.catalog.row import Tensor


def _activation(name: str, reference: Any, **attributes: Any) -> Any:
    tensors = {"data": Tensor((16, 64, 28, 28), (2, 3, 5, 6))}
    return block(f"nn.{name}", tensors, attributes, reference=reference, **costs.elementwise(1, 1))


BENCHMARKS = [
    _activation("Activation", activate, activation="relu"),
    _activation("LeakyReLU", leaky, alpha=0.1),
    _activation("PReLU", prelu, in_channels=None),
    _activation("ELU", elu, alpha=1.0),
    _activation("SELU", selu),
    _activation("GELU", gelu),
    _activation("Swish", lambda data, beta: data * sigmoid(beta * data), beta=1.0),
    _activation("SiLU", lambda data: data * sigmoid(data)),
]
