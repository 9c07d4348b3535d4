"""Activation blocks."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import costs
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references.activations import activate, elu, gelu, leaky, prelu, selu, sigmoid
from gluonbench.catalog.row import Tensor
from gluonbench.worker.runtimes.refusals import Refusal

# Those of Gluon's Activation in every release, for the variants of each block that takes one.
ACTIVATIONS = ("relu", "sigmoid", "tanh", "softrelu", "softsign")
_NEWER = Refusal("Invalid Input: '(log_sigmoid|mish)'", "this build lacks the activation")


def _activation(name: str, reference: Any, variants: Any = (), **attributes: Any) -> Any:
    tensors = {"data": Tensor((16, 64, 28, 28), (2, 3, 5, 6))}
    fields: Any = dict(costs.elementwise(1, 1), reference=reference, variants=variants, refusals=[_NEWER])
    return block(f"nn.{name}", tensors, attributes, **fields)


BENCHMARKS = [
    _activation(
        "Activation",
        activate,
        [dict(activation=name) for name in (*ACTIVATIONS[1:], "log_sigmoid", "mish")],
        activation="relu",
    ),
    _activation("LeakyReLU", leaky, [dict(alpha=0.0), dict(alpha=2.5)], alpha=0.1),
    _activation(
        "PReLU",
        prelu,
        [dict(in_channels=3, alpha_initializer="ones"), dict(data=(4, 16), in_channels=16)],
        in_channels=None,
    ),
    _activation("ELU", elu, [dict(alpha=0.3)], alpha=1.0),
    _activation("SELU", selu),
    _activation("GELU", gelu),
    _activation("Swish", lambda data, beta: data * sigmoid(beta * data), [dict(beta=2.5)], beta=1.0),
    _activation("SiLU", lambda data: data * sigmoid(data)),
]
