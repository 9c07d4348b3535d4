"""The fused recurrent layers, each called on a whole sequence.

They start from zero states. With `with_states` they are given states, and return the last ones too.
"""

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


def _call(layer: Any, data: Any, *states: Any) -> Any:
    return layer(data, list(states)) if len(states) > 1 else layer(data, *states)


_DEEP = dict(num_layers=3, bidirectional=True, with_states=True)
_PROJECTED = dict(projection_size=4, run_backward=False)  # only a GPU trains it
_VARIANTS = [
    dict(num_layers=2, input_size=8, i2h_bias_initializer="ones", h2h_weight_initializer="zeros"),
    dict(num_layers=3, h2h_bias_initializer="ones"),
    dict(num_layers=3, hidden_size=8),  # oneDNN joins layers of one width into one call
    dict(bidirectional=True),
    dict(i2h_weight_initializer="ones", run_backward=False),
    dict(layout="NTC"),
    dict(with_states=True),
    dict(_DEEP, layout="NTC"),
    dict(num_layers=2, dropout=0.3),
    dict(num_layers=2, omit_defaults=True),
]


def _layer(name: str, mode: str, variants: Any = (), **attributes: Any) -> Any:
    """`mode` is that of the RNN operator, and may name a parameter in braces."""

    def state(index: int) -> Tensor:
        def shape(data: Shape, layout: str, with_states: Any, parameters: Mapping[str, Any]) -> Any:
            return (
                _stack(mode, data, parameters).state_shapes(data[layout.index("N")])[index]
                if with_states
                else None
            )

        return Tensor(shape)

    def reference(
        data: Any, *given: Any, weights: Any, parameters: Mapping[str, Any], train_mode: bool
    ) -> Any:
        if train_mode and parameters["dropout"] and parameters["num_layers"] > 1:
            return None
        layers, time_axis = _stack(mode, data.shape, parameters), parameters["layout"].index("T")
        # 1.x keeps each matrix and bias apart, and 2.0 holds this vector itself.
        ordered = sorted(weights, key=lambda weight: weight.endswith("bias"))
        vector = np.concatenate([weights[weight].ravel() for weight in ordered])
        data = data.swapaxes(0, time_axis)
        states = given or [np.zeros(shape) for shape in layers.state_shapes(data.shape[1])]
        output, *last = layers.run(data, vector, states)
        return output.swapaxes(0, time_axis), last if given else []

    states = {"state": state(0), "state_cell": state(1)} if mode == "lstm" else {"state": state(0)}
    return block(
        name,
        {"data": Tensor((25, 32, 256), (5, 3, 8)), **states},
        dict(hidden_size=100, num_layers=1, layout="TNC", dropout=0.0, bidirectional=False, **attributes),
        smoke=dict(hidden_size=6),
        optional=[*states, "with_states"],
        variants=[*_VARIANTS, *variants],
        call=_call,
        reference=reference,
        multiplies_matrices=True,
        flops=lambda data, parameters: _stack(mode, data, parameters).flops(data),
        # The fused kernel computes the gradients of the data and of the weights, whichever are asked for.
        backward_flops=twice_forward,
        backward_bytes=lambda shapes, weights, outs, itemsize: (
            itemsize * (sum(map(size, outs)) + 2 * sum(map(size, [*shapes.values(), *weights.values()])))
        ),
        refuses=limits.recurrent_refusal,
        refusals=limits.PROJECTION_REFUSALS,
    )


BENCHMARKS = [
    _layer(
        "rnn.RNN",
        "rnn_{activation}",
        [dict(activation="tanh"), dict(_DEEP, activation="tanh")],
        activation="relu",
    ),
    _layer(
        "rnn.LSTM",
        "lstm",
        [dict(_PROJECTED, h2r_weight_initializer="zeros"), dict(_DEEP, **_PROJECTED)],
        projection_size=None,
    ),
    _layer("rnn.GRU", "gru"),
]
