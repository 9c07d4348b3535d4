"""Recurrent cells whose products are convolutions. They are called as builders/cell.py says."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import limits
from gluonbench.catalog.builders.cell import cell_costs, cell_row, frame_shape
from gluonbench.catalog.references.convolution import convolution
from gluonbench.catalog.references.recurrent import advance
from gluonbench.catalog.references.windows import output_sides, per_axis, to_channels_first, to_layout
from gluonbench.catalog.row import Tensor
from gluonbench.common.sizes import size

MODES = {"RNN": "rnn_tanh", "LSTM": "lstm", "GRU": "gru"}
DATA = {
    "NCW": Tensor((32, 32, 128), (2, 3, 8)),
    "NCHW": Tensor((8, 32, 32, 32), (2, 3, 6, 5)),
    "NCDHW": Tensor((2, 32, 8, 16, 16), (2, 3, 4, 5, 3)),
}


def state_shape(
    data: Any, hidden_channels: int, i2h_kernel: Any, i2h_pad: Any, i2h_dilate: Any, conv_layout: str
) -> list[int]:
    channel_axis = conv_layout.index("C")
    sides = [side for axis, side in enumerate(data) if axis not in (0, channel_axis)]
    shape = [data[0], *output_sides(sides, per_axis(i2h_kernel, len(sides)), 1, i2h_pad, i2h_dilate)]
    shape.insert(channel_axis, hidden_channels)
    return shape


def flops(
    data: Any, layout: str | None, outs: Any, hidden_channels: int, i2h_weight: Any, h2h_weight: Any
) -> int:
    steps = data[layout.index("T")] if layout else 1
    return 2 * steps * size(outs[-1]) // hidden_channels * (size(i2h_weight) + size(h2h_weight))


def cell(kind: str, layout: str) -> Any:
    dimensions = len(layout) - 2
    name = f"rnn.Conv{dimensions}D{kind}Cell"

    def step(
        data: Any,
        old: Any,
        weights: Any,
        i2h_pad: Any,
        i2h_dilate: Any,
        h2h_kernel: Any,
        h2h_dilate: Any,
        conv_layout: str,
        activation: str,
    ) -> Any:
        def product(source: Any, which: str, pad: Any, dilate: Any) -> Any:
            weight = to_channels_first(weights[f"{which}_weight"], conv_layout)
            return convolution(source, weight, weights[f"{which}_bias"], 1, pad, dilate)

        data, *states = (to_channels_first(values, conv_layout) for values in (data, *old))
        spans = zip(per_axis(h2h_kernel, dimensions), per_axis(h2h_dilate, dimensions))
        same_size = tuple(dilate * (kernel - 1) // 2 for kernel, dilate in spans)
        i2h, h2h = product(data, "i2h", i2h_pad, i2h_dilate), product(states[0], "h2h", same_size, h2h_dilate)
        new = [to_layout(state, conv_layout) for state in advance(MODES[kind], i2h, h2h, states, activation)]
        return new[0], new

    ones, threes = (1,) * dimensions, (3,) * dimensions
    states = ["state", "state_cell"] if kind == "LSTM" else ["state"]
    batch, channels, *sides = DATA[layout].smoke or ()
    variants = [
        dict(
            i2h_kernel=(2, 3, 1)[:dimensions],
            i2h_pad=(0, 2, 0)[:dimensions],
            h2h_kernel=(5, 1, 3)[:dimensions],
        ),
        dict(i2h_kernel=2, i2h_pad=2, i2h_dilate=2, h2h_kernel=3, h2h_dilate=(2, 1, 3)[:dimensions]),
        dict(activation="softsign", hidden_channels=16, i2h_bias_initializer="ones"),
        dict(i2h_weight_initializer="zeros", h2h_weight_initializer="zeros", h2h_bias_initializer="ones"),
        dict(data=(batch, *sides, channels), conv_layout=f"N{layout[2:]}C"),
        dict(data=(batch, 3, channels, *sides), layout="NTC", zero_states=True),
    ]
    return cell_row(
        name,
        DATA[layout],
        dict.fromkeys(states, state_shape),
        step,
        dict(
            hidden_channels=32,
            i2h_kernel=threes,
            h2h_kernel=threes,
            i2h_pad=ones,
            i2h_dilate=ones,
            h2h_dilate=ones,
            conv_layout=layout,
            activation="tanh",
        ),
        gluon_defaults=dict(i2h_pad=(0,) * dimensions),
        smoke=dict(hidden_channels=4),
        make=lambda find_block, data, layout, attributes: find_block(name)(
            frame_shape(data, layout)[1:], **attributes
        ),
        variants=variants,
        cudnn_settings=limits.CUDNN_VARIABLES,
        refuses=lambda conv_layout, ctx: limits.layout_refusal(ctx, conv_layout),
        refusals=limits.CONVOLUTION_REFUSALS,
        **cell_costs(flops),
    )


BENCHMARKS = [cell(kind, layout) for kind in MODES for layout in DATA]
