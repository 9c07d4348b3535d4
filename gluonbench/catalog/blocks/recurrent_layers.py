"""The fused recurrent layers, each called on a whole sequence from zero states."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.costs import twice_forward
from gluonbench.catalog.references.recurrent import Stack
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.sizes import size


def _stack(mode: str, data: Shape, parameters: Mapping[str, Any]) -> Stack:
    sizes = parameters["hidden_size"], parameters["num_layers"], parameters["bidirectional"]
    return Stack(mode.format(**parameters), data[2], *sizes, parameters.get("projection_size"))


def _layer(name: str, mode: str, **attributes: Any) -> Any:
    """`mode` is that of the RNN operator, and may name a parameter in braces."""

    def reference(data: Any, weights: Any, parameters: Mapping[str, Any], train_mode: bool) -> Any:
        if train_mode and parameters["dropout"] and parameters["num_layers"] > 1:
            return None
        layers, time_axis = _stack(mode, data.shape, parameters), parameters["layout"].index("T")
        # 1.x keeps each matrix and bias apart, and 2.0 holds this vector itself.
        ordered = sorted(weights, key=lambda weight: weight.endswith("bias"))
        vector = np.concatenate([weights[weight].ravel() for weight in ordered])
        data = data.swapaxes(0, time_axis)
        states = [np.zeros(shape) for shape in layers.state_shapes(data.shape[1])]
        return layers.run(data, vector, states)[0].swapaxes(0, time_axis)

    return block(
        name,
        {"data": Tensor((25, 32, 256), (5, 3, 8))},
        dict(hidden_size=100, num_layers=1, layout="TNC", dropout=0.0, bidirectional=False, **attributes),
        smoke=dict(hidden_size=6),
        reference=reference,
        multiplies_matrices=True,
        flops=lambda data, parameters: _stack(mode, data, parameters).flops(data),
        # The fused kernel computes the gradients of the data and of the weights, whichever are asked for.
        backward_flops=twice_forward,
        backward_bytes=lambda data, weights, out, itemsize: (
            itemsize * (size(out) + 2 * sum(map(size, [data, *weights.values()])))
        ),
        refuses=limits.recurrent_refusal,
        refusals=limits.PROJECTION_REFUSALS,
    )


BENCHMARKS = [
    _layer("rnn.RNN", "rnn_{activation}", activation="relu"),
    _layer("rnn.LSTM", "lstm", projection_size=None),
    _layer("rnn.GRU", "gru"),
]
