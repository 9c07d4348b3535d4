"""Convolutions and transposed ones, in one to three dimensions."""

from __future__ import annotations

from typing import Any, Mapping

from gluonbench.catalog import costs, limits
from gluonbench.catalog.blocks.activations import ACTIVATIONS
from gluonbench.catalog.builders.block import block, is_gluons
from gluonbench.catalog.references.activations import activate
from gluonbench.catalog.references.convolution import convolution, deconvolution
from gluonbench.catalog.references.windows import LAYOUTS, channels_of
from gluonbench.catalog.row import Shape, Tensor

_INITIALIZERS = ("weight_initializer", "bias_initializer")
_SMOKE_SHAPES = {1: (2, 4, 9), 2: (2, 4, 7, 8), 3: (2, 4, 5, 6, 7)}


def _reference(
    data: Any,
    weight: Any,
    strides: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    layout: str,
    activation: str | None,
    bias: Any = None,
    output_padding: Any = None,
) -> Any:
    arguments = data, weight, bias, strides, padding, dilation, groups, layout
    linear = convolution(*arguments) if output_padding is None else deconvolution(*arguments, output_padding)
    return activate(linear, activation)


def _variants(axes: int, transposed: bool) -> list[dict[str, Any]]:
    """Gives each axis other values, so that two which are mixed up show."""
    batch, channels, *sides = _SMOKE_SHAPES[axes]
    blocked = dict(data=(batch, 16, *[4] * axes), channels=16)  # oneDNN has other kernels for these
    variants: list[dict[str, Any]] = [
        dict(kernel_size=(2, 3, 1)[:axes], strides=(2, 1, 3)[:axes], padding=(0, 2, 0)[:axes]),
        dict(dilation=(2, 1, 3)[:axes], padding=(2, 0, 1)[:axes]),
        dict(kernel_size=2, strides=2, padding=1, dilation=2),
        dict(groups=2, weight_initializer="zeros", bias_initializer="ones"),
        blocked,
        dict(blocked, kernel_size=1, padding=0, strides=2),
        dict(blocked, groups=16),
        dict(blocked, groups=2, channels=32),
        *(dict(activation=name) for name in (ACTIVATIONS if (axes, transposed) == (2, False) else ["tanh"])),
    ]
    if transposed:
        variants += [dict(strides=3, output_padding=value) for value in (1, (2, 0, 1)[:axes])]
    if axes > 1:
        variants.append(dict(data=(batch, *sides, channels), layout=f"N{LAYOUTS[axes][2:]}C"))
    return variants


def _convolution(
    shape: tuple[int, ...], channels: int, pad: int, transposed: bool = False, **more: Any
) -> Any:
    axes = len(shape) - 2
    name = f"nn.Conv{axes}D{'Transpose' if transposed else ''}"

    def make(find_block: Any, attributes: dict[str, Any], data: Shape, parameters: Mapping[str, Any]) -> Any:
        inputs = channels_of(data, parameters["layout"])
        for count in (inputs, parameters["channels"]):
            limits.per_group(count, parameters["groups"])
        stated = {key: parameters[key] for key in _INITIALIZERS if is_gluons(parameters[key])}
        # A weight that gluonbench writes needs its shape before the first call.
        if not parameters.get("omit_defaults") or parameters["weight_initializer"] is not None:
            stated["in_channels"] = inputs
        return find_block(name)(**stated, **attributes)

    only_transposed = dict(output_padding=(0,) * axes) if transposed else {}
    return block(
        name,
        {"data": Tensor(shape, _SMOKE_SHAPES[axes])},
        dict(
            channels=channels,
            kernel_size=(3,) * axes,
            strides=(1,) * axes,
            padding=(pad,) * axes,
            **only_transposed,
            dilation=(1,) * axes,
            groups=1,
            layout=LAYOUTS[axes],
            activation=None,
            use_bias=True,
        ),
        options=dict(gradients="all", **dict.fromkeys(_INITIALIZERS)),
        gluon_defaults=dict(padding=(0,) * axes),
        smoke=dict(channels=6),
        variants=_variants(axes, transposed),
        make=make,
        reference=_reference,
        multiplies_matrices=True,
        cudnn_settings=limits.CUDNN_VARIABLES,
        refuses=limits.layout_refusal if transposed else limits.convolution_refusal,
        refusals=limits.CONVOLUTION_REFUSALS,
        **(costs.DECONVOLUTION if transposed else costs.CONVOLUTION),
        **more,
    )


BENCHMARKS = [
    _convolution((32, 128, 256), channels=128, pad=1),
    _convolution((8, 64, 28, 28), channels=64, pad=1),
    _convolution((2, 32, 8, 28, 28), channels=32, pad=1),
    _convolution((16, 64, 256), channels=64, pad=1, transposed=True),
    _convolution((32, 3, 256, 256), channels=64, pad=0, transposed=True, counts=(5, 25)),
    _convolution((2, 32, 8, 16, 16), channels=16, pad=1, transposed=True),
]
