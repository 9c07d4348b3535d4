"""The fused recurrent layers, each called on a whole sequence from zero states."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.references.recurrent import Stack
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.table import block
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes.refusals import Refusal

PROJECTION_REFUSALS = [
    Refusal(r"(?i)projection.* (only supported|not supported)|No training support for LSTM with projection"),
]


def no_float16(dtype: str, ctx: Any) -> str | None:
    return "no float16 matrix product on the CPU" if (dtype, ctx.device_type) == ("float16", "cpu") else None


def layer(name: str, **attributes: Any) -> Any:
    def stack(
        data: Any,
        hidden_size: int,
        num_layers: int,
        bidirectional: bool,
        activation: str | None,
        projection_size: int | None,
    ) -> Stack:
        mode = f"rnn_{activation}" if name == "RNN" else name.lower()
        return Stack(mode, data[2], hidden_size, num_layers, bidirectional, projection_size)

    def reference(
        data: Any,
        weights: dict[str, Any],
        hidden_size: int,
        num_layers: int,
        bidirectional: bool,
        layout: str,
        dropout: float,
        train_mode: bool,
        activation: str | None = None,
        projection_size: int | None = None,
    ) -> Any:
        if train_mode and dropout and num_layers > 1:
            return None
        layers = stack(data.shape, hidden_size, num_layers, bidirectional, activation, projection_size)
        # 1.x keeps each matrix and bias apart, and 2.0 holds this vector itself.
        ordered = sorted(weights, key=lambda weight: weight.endswith("bias"))
        parameters = np.concatenate([weights[weight].ravel() for weight in ordered])
        data = data.swapaxes(0, layout.index("T"))
        states = [np.zeros(shape) for shape in layers.state_shapes(data.shape[1])]
        return layers.run(data, parameters, states)[0].swapaxes(0, layout.index("T"))

    def flops(
        data: Any,
        hidden_size: int,
        num_layers: int,
        bidirectional: bool,
        activation: str | None = None,
        projection_size: int | None = None,
    ) -> int:
        return stack(data, hidden_size, num_layers, bidirectional, activation, projection_size).flops(data)

    return block(
        f"rnn.{name}",
        {"data": Tensor((25, 32, 256), (5, 3, 8))},
        dict(hidden_size=100, num_layers=1, layout="TNC", dropout=0.0, bidirectional=False, **attributes),
        smoke=dict(hidden_size=6),
        reference=reference,
        multiplies_matrices=True,
        flops=flops,
        # The fused kernel computes the gradients of the data and of the weights, whichever are asked for.
        backward_flops=lambda forward_flops: 2 * forward_flops,
        backward_bytes=lambda data, weights, out, itemsize: (
            itemsize * (size(out) + 2 * sum(map(size, [data, *weights.values()])))
        ),
        refuses=no_float16,
        refusals=PROJECTION_REFUSALS,
    )


BENCHMARKS = [layer("RNN", activation="relu"), layer("LSTM", projection_size=None), layer("GRU")]
