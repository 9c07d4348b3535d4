"""Convolution operators: plain, transposed and deformable."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.operator import operator, windowed
from gluonbench.catalog.references.convolution import convolution, deconvolution
from gluonbench.catalog.references.deformable import deformable_convolution
from gluonbench.catalog.references.windows import (
    channels_of,
    is_channels_last,
    output_sides,
    per_axis,
    to_channels_first,
)
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.catalog.variants import (
    BLOCKED,
    vary,
)
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size

# One number holds for every spatial axis, so the rank of `data` alone chooses between 1, 2 and 3 dimensions.
_WINDOW = ("kernel", "stride", "dilate", "pad", "adj")
_SETTINGS = dict(
    kernel=3, stride=1, dilate=1, pad=1, num_filter=64, num_group=1, no_bias=False, workspace=None
)
_CUDNN = dict(layout=None, cudnn_tune=None, cudnn_off=False)
_IMAGES = Tensor((8, 64, 28, 28), (2, 4, 7, 8))
_BIAS = Tensor(lambda num_filter, no_bias: None if no_bias else (num_filter,))
_OTHER_WINDOWS = [
    *vary(kernel=1, pad=0, stride=[1, 2]),
    *vary(stride=2, dilate=[1, 2]),
    dict(dilate=2, pad=2, no_bias=True),
    dict(kernel=(2, 3), stride=(1, 2), pad=(0, 2)),
    dict(num_group=2, num_filter=4),
]
_OTHER_IMAGES = [
    *vary(data=BLOCKED, num_filter=[16, 32], num_group=[1, 16]),
    dict(data=(2, 32, 5, 6), num_filter=32, num_group=2, stride=2),
    dict(data=(2, 3, 7, 8), num_filter=16),
    dict(workspace=1, cudnn_tune="off"),  # in megabytes
]
_OTHER_RANKS = [
    *vary(data=[(2, 4, 9), (2, 4, 4, 5, 6)], stride=[1, 2]),
    *vary(data=[(2, 16, 9), (1, 16, 3, 4, 5)], num_filter=16),
    dict(data=(2, 4, 9), dilate=2, num_group=2, layout="NCW"),
]
_TRANSPOSED = vary(stride=2, adj=[1, (0, 1)]) + vary(stride=2, target_shape=(14, 15), pad=[1, 0])


def _weight_shape(
    first: int, second: int, groups: int, kernel: Any, data: Shape, layout: str | None
) -> Shape:
    limits.per_group(first, groups)
    window, grouped = per_axis(kernel, len(data) - 2), limits.per_group(second, groups)
    return (first, *window, grouped) if is_channels_last(layout) else (first, grouped, *window)


def _filters(data: Shape, kernel: Any, num_filter: int, num_group: int, layout: str | None = None) -> Shape:
    return _weight_shape(num_filter, channels_of(data, layout), num_group, kernel, data, layout)


def _transposed_filters(
    data: Shape, kernel: Any, num_filter: int, num_group: int, layout: str | None
) -> Shape:
    return _weight_shape(channels_of(data, layout), num_filter, num_group, kernel, data, layout)


def _deconvolution(
    data: Any, weight: Any, bias: Any = None, *, parameters: Any, target_shape: Any = None
) -> Any:
    """A `target_shape` takes the place of `pad` and `adj`."""
    window = {key: parameters[key] for key in ("stride", "dilate", "pad", "adj", "num_group", "layout")}
    if target_shape:
        whole = deconvolution(data, weight, bias, **{**window, "pad": 0, "adj": 0})
        excess = np.subtract(to_channels_first(whole, window["layout"]).shape[2:], target_shape)
        window.update(pad=tuple((excess + 1) // 2), adj=tuple(excess % 2))
    return deconvolution(data, weight, bias, **window)


def _convolution(name: str, transposed: bool = False, **more: Any) -> Any:
    fields = dict(
        options=dict(gradients="all"),
        smoke=dict(num_filter=6),
        call=windowed(name, _WINDOW),
        reference=_deconvolution if transposed else convolution,
        refuses=limits.layout_refusal if transposed else limits.convolution_refusal,
        refusals=limits.CONVOLUTION_REFUSALS,
        multiplies_matrices=True,
        cudnn_settings=limits.CUDNN_VARIABLES,
        variants=_OTHER_WINDOWS + _OTHER_IMAGES + _OTHER_RANKS + (_TRANSPOSED if transposed else []),
        **(costs.DECONVOLUTION if transposed else costs.CONVOLUTION),
    )
    return operator(
        name,
        {"data": _IMAGES, "weight": Tensor(_transposed_filters if transposed else _filters), "bias": _BIAS},
        dict(_SETTINGS, **_CUDNN, adj=0) if transposed else dict(_SETTINGS, **_CUDNN),
        **{**fields, **more},
    )


def _per_sampling_point(values: int) -> Any:
    def shape(
        data: Shape, kernel: Any, stride: Any, pad: Any, dilate: Any, num_deformable_group: int
    ) -> Shape:
        if len(data) != 4:
            raise UsageError(f"a deformable convolution takes data of 4 dimensions (NCHW), not {data}.")
        limits.per_group(data[1], num_deformable_group)
        points = num_deformable_group * size(per_axis(kernel, 2))
        return (data[0], values * points, *output_sides(data[2:], kernel, stride, pad, dilate))

    return shape


def _unmodulated(
    data: Any,
    offset: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    pad: Any,
    dilate: Any,
    num_group: int,
    dtype: str,
) -> Any:
    return deformable_convolution(data, offset, None, weight, bias, stride, pad, dilate, num_group, dtype)


def _with_im2col_step(name: str) -> Any:
    """Returns a `call` that sets `im2col_step`, since its default of 64 must divide a larger batch."""

    def call(F: Any, *tensors: Any, attributes: Any, data: Shape) -> Any:
        step = max(count for count in range(1, 65) if data[0] % count == 0)
        own = {"im2col_step": step} if data[0] > 64 and step != 64 else {}
        return windowed(name, _WINDOW)(F, *tensors, attributes={**attributes, **own}, data=data)

    return call


def _deformable(name: str, reference: Any, **mask: Tensor) -> Any:
    offset = Tensor(_per_sampling_point(2))
    return operator(
        name,
        {
            "data": Tensor((1, 64, 28, 28), (2, 4, 6, 7)),
            "offset": offset,
            **mask,
            "weight": Tensor(_filters),
            "bias": _BIAS,
        },
        dict(_SETTINGS, num_deformable_group=1),
        smoke=dict(num_filter=6),
        call=_with_im2col_step(name) if mask else windowed(name, _WINDOW),
        refusals=limits.DEFORMABLE_REFUSALS,
        reference=reference,
        multiplies_matrices=True,
        cudnn_settings=limits.CUDNN_VARIABLES,
        variants=_OTHER_WINDOWS + vary(num_deformable_group=2) + (vary(im2col_step=1) if mask else []),
        # Only the matrix products count. In backward, the data and the offsets share one product.
        flops=costs.CONVOLUTION["flops"],
        backward_flops=lambda forward_flops, grads: (
            forward_flops * (bool(grads - {"weight", "bias"}) + ("weight" in grads))
        ),
    )


BENCHMARKS = [
    # The CPU kernels of the other two size their batches by `workspace`.
    _convolution("Convolution", cudnn_settings=("workspace", *limits.CUDNN_VARIABLES)),
    _convolution("Convolution_v1", options={}, variants=_OTHER_WINDOWS),
    _convolution("Deconvolution", transposed=True),
    _deformable("contrib.DeformableConvolution", _unmodulated),
    _deformable(
        "contrib.ModulatedDeformableConvolution",
        deformable_convolution,
        mask=Tensor(_per_sampling_point(1), domain="uniform"),
    ),
]
