"""Operators that pool, interpolate or compare parts of images."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes, per_input, per_output, twice_forward
from gluonbench.catalog.references import resampling
from gluonbench.catalog.references.windows import output_sides
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes.refusals import Refusal


def _regions(values: Any, data: Any, spatial_scale: float) -> Any:
    """Returns rows of (image, left, top, right, bottom) inside the picture that `data` was computed from."""
    extent = (np.array([data[3], data[2]]) - 1) / spatial_scale
    start = values[:, 1:3] * 0.6
    stop = start + 0.1 + values[:, 3:5] * 0.3
    image = np.minimum(np.floor(values[:, :1] * data[0]), data[0] - 1)
    return np.concatenate([image, start * extent, stop * extent], 1)


def _near_identity(values: Any) -> Any:
    """Returns affine maps that zoom in a little, and turn and shift a little."""
    return np.array([0.8, 0, 0, 0, 0.8, 0]) + 0.1 * values


def _between_pixels(values: Any, data: Any) -> Any:
    """Moves each position away from whole pixels, where the gradient jumps and rounding would decide it."""
    half = np.maximum(np.array([data[3], data[2]]) - 1, 1).reshape(2, 1, 1) / 2
    whole, fraction = np.divmod((values + 1) * half, 1)
    return (whole + 0.05 + 0.9 * fraction) / half - 1


def _grid_input(transform_type: str, target_shape: Any, batch: int) -> tuple[int, ...]:
    return (batch, 6) if transform_type == "affine" else (batch, 2, *target_shape)


def _columns(
    output_size: Any, kernel: Any, stride: Any, dilate: Any, pad: Any, batch: int, channels: int
) -> Any:
    return batch, channels * size(kernel), size(output_sides(output_size, kernel, stride, pad, dilate))


def _two_axes_refusal(kernel: Any) -> str | None:
    return None if np.size(kernel) == 2 else "MXNet has it only for two spatial axes, despite its manual"


def _roi(name: str, attributes: dict[str, Any], reference: Any, variants: Any = ()) -> Any:
    """Returns a row without a cost, since the regions decide how much of the feature map is read."""
    tensors = {
        "data": Tensor((2, 128, 38, 50), (2, 3, 12, 16)),
        "rois": Tensor((64, 5), (4, 5), "uniform", grad=False, transform=_regions),
    }
    return operator(
        name,
        tensors,
        dict(pooled_size=(7, 7), spatial_scale=0.0625, **attributes),
        smoke=dict(pooled_size=(2, 3)),
        reference=reference,
        bytes=lambda: None,
        backward_bytes=lambda: None,
        refusals=_CAME_LATER,
        variants=[*vary(pooled_size=[(1, 1), (5, 4)], spatial_scale=0.5), *variants],
    )


_IMAGES = Tensor((8, 16, 64, 64), (2, 3, 8, 10))
_BLOCKS = dict(kernel=(3, 3), stride=(1, 1), dilate=(1, 1), pad=(1, 1))
_CAME_LATER = [Refusal("Cannot find argument 'align", "this argument came with MXNet 1.7")]
_OTHER_BLOCKS = vary(kernel=(2, 3), stride=(2, 1), pad=(0, 2)) + vary(dilate=(2, 3), stride=[(1, 1), (2, 2)])
_ALIGNMENTS = [
    *vary(sample_ratio=[-1, 1]),
    dict(data=(2, 12, 12, 16), position_sensitive=True),
    dict(aligned=True),
]
_RESIZINGS = [
    *vary(height=[1, 8], width=[4, 10]),
    *vary(height=[5, 13], align_corners=False),
    *vary(data=(2, 3, 7, 10), mode=["size", "odd_scale"], scale_height=2.0, scale_width=0.5),
    *vary(data=(2, 3, 7, 10), mode=["to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]),
    dict(mode="like", like=(2, 3, 5, 13)),
]
_BILINEAR_FLOPS = per_output(8)  # a multiply-add for each of four pixels

BENCHMARKS = [
    _roi("ROIPooling", {}, resampling.roi_pooling),
    # `aligned` and `align_corners` default to None, since MXNet 1.6 does not know them.
    _roi("contrib.ROIAlign", dict(sample_ratio=2, aligned=None), resampling.roi_align, _ALIGNMENTS),
    operator(
        "contrib.BilinearResize2D",
        {"data": _IMAGES, "like": Tensor(None, grad=False)},
        dict(height=128, width=128, align_corners=None),
        smoke=dict(height=13, width=15),
        reference=resampling.bilinear_resize,
        backward_flops=lambda forward_flops: forward_flops,
        flops=_BILINEAR_FLOPS,
        variants=_RESIZINGS,
        optional=["like"],
        refusals=_CAME_LATER,
    ),
    operator(
        "contrib.AdaptiveAvgPooling2D",
        {"data": Tensor((4, 128, 60, 60), (2, 3, 8, 10))},
        dict(output_size=(6, 6)),
        smoke=dict(output_size=(3, 4)),
        reference=resampling.adaptive_average,
        flops=per_input(1),
        variants=vary(data=[(2, 3, 8, 10), (2, 16, 8, 10)], output_size=[1, (4, 5), (9, 7)]),
    ),
    operator(
        "GridGenerator",
        {"data": Tensor(_grid_input)},
        dict(transform_type="affine", target_shape=(128, 128)),
        options=dict(batch=32),
        smoke=dict(target_shape=(6, 8), batch=2),
        reference=resampling.grid_generator,
        multiplies_matrices=dict(transform_type="affine"),
        refusals=limits.ONLY_FLOAT32,
        variants=vary(transform_type=["affine", "warp"], target_shape=(5, 3)),
    ),
    operator(
        "BilinearSampler",
        {
            "data": _IMAGES,
            "grid": Tensor(
                lambda data: (data[0], 2, *data[2:]), domain={"low": -1, "high": 1}, transform=_between_pixels
            ),
        },
        dict(cudnn_off=None),
        reference=resampling.bilinear_sampler,
        backward_bytes=costs.rereading_inputs,
        flops=_BILINEAR_FLOPS,
        variants=vary(grid=(2, 2, 5, 13), grid_initializer={"low": -1.5, "high": 1.5}, cudnn_off=True),
    ),
    operator(
        "SpatialTransformer",
        {"data": _IMAGES, "loc": Tensor(lambda data: (data[0], 6), transform=_near_identity)},
        dict(target_shape=(64, 64), transform_type="affine", sampler_type="bilinear", cudnn_off=None),
        smoke=dict(target_shape=(6, 7)),
        reference=lambda data, loc, target_shape: resampling.bilinear_sampler(
            data, resampling.grid_generator(loc, "affine", target_shape)
        ),
        multiplies_matrices=True,
        backward_bytes=costs.rereading_inputs,
        flops=_BILINEAR_FLOPS,
        variants=vary(target_shape=(9, 4), loc_initializer={"scale": 5.0}, cudnn_off=True),
    ),
    operator(
        "Correlation",
        {"data1": Tensor((2, 32, 24, 32), (2, 3, 8, 10)), "data2": Tensor(lambda data1: data1)},
        dict(kernel_size=1, max_displacement=4, stride1=1, stride2=1, pad_size=4, is_multiply=True),
        smoke=dict(max_displacement=2, pad_size=2),
        reference=resampling.correlation,
        flops=lambda out, data1, kernel_size: 2 * size(out) * data1[1] * kernel_size**2,
        backward_flops=twice_forward,
        backward_bytes=costs.rereading_inputs,
        variants=vary(kernel_size=3, pad_size=3, is_multiply=[True, False])
        + vary(stride1=2, stride2=2)
        + vary(max_displacement=1, pad_size=0),
    ),
    operator(
        "Crop",
        {"data": Tensor((8, 3, 256, 256), (2, 3, 8, 10)), "crop_like": Tensor(None, grad=False)},
        dict(h_w=(224, 224), offset=(0, 0), center_crop=False),
        smoke=dict(h_w=(5, 6)),
        reference=resampling.crop,
        refusals=limits.ONLY_FLOAT32,
        bytes=output_bytes(2),
        variants=vary(h_w=(3, 7), offset=(4, 1)) + vary(crop_like=(2, 3, 4, 7)),
        optional=["crop_like"],
    ),
    operator(
        "im2col",
        {"data": Tensor((2, 64, 56, 56), (2, 3, 8, 10))},
        _BLOCKS,
        reference=resampling.im2col,
        refuses=_two_axes_refusal,
        variants=_OTHER_BLOCKS,
    ),
    operator(
        "col2im",
        {"data": Tensor(_columns)},
        dict(output_size=(56, 56), **_BLOCKS),
        options=dict(batch=2, channels=64),
        smoke=dict(output_size=(8, 10), channels=3),
        reference=resampling.col2im,
        refuses=_two_axes_refusal,
        variants=_OTHER_BLOCKS + vary(output_size=(5, 4)),
    ),
]
