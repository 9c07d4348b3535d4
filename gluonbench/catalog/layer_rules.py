"""Costs and limits that a Gluon block shares with the operator behind it."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

import numpy as np

from gluonbench.catalog.references.windows import is_channels_last, per_axis
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.refusals import Refusal
from gluonbench.worker.values.verification import Moments

Shape = Sequence[int]
LAYOUTS = {1: "NCW", 2: "NCHW", 3: "NCDHW"}
# On the CPU, these change nothing about a convolution.
CUDNN_VARIABLES = (
    "MXNET_CUDNN_AUTOTUNE_DEFAULT",
    "MXNET_CUDA_ALLOW_TENSOR_CORE",
    "MXNET_ENFORCE_DETERMINISM",
)
CONVOLUTION_REFUSALS = [
    Refusal(
        "Only 1D or 2D Deconvolution is natively", "a 3-D transposed convolution needs oneDNN and float32"
    ),
    Refusal("Dilate is not supported in 3d", "it has no dilation in 3 dimensions"),
    Refusal("1D convolution not supported|Volume convolution is not impl", "it works only in 2 dimensions"),
    Refusal("Only supports .* layout", "Gluon has no such layout for this block"),
]


def channels_of(data: Shape, layout: str | None) -> int:
    return data[-1 if is_channels_last(layout) else 1]


def spatial_sides(data: Shape, layout: str | None) -> Shape:
    return data[1:-1] if is_channels_last(layout) else data[2:]


def per_group(channels: int, groups: int) -> int:
    """Checked here, since MXNet divides by the number of groups and dies if it is 0."""
    if not isinstance(groups, int) or groups < 1 or channels % groups:
        raise UsageError(f"{channels} channels cannot be split into {groups!r} groups. Choose a divisor.")
    return channels // groups


DEFORMABLE_REFUSALS = [
    Refusal(
        "num_filter must divide deformable group size", "MXNet needs the offset groups to divide the filters"
    ),
    Refusal(
        "must be smaller than or divide im2col_step",
        "past 64 samples, MXNet needs a multiple of its im2col_step",
    ),
]


def windowed(name: str, keys: Sequence[str]) -> Callable[..., Any]:
    """A call of the operator `name`, in which one number for any of `keys` holds for every spatial axis."""

    def call(F: Any, *tensors: Any, attributes: Mapping[str, Any], data: Shape) -> Any:
        spread = {
            key: (attributes[key],) * (len(data) - 2) for key in keys if type(attributes.get(key)) is int
        }
        return compat.find_operator(F, name)(*tensors, **{**attributes, **spread})

    return call


def layout_refusal(ctx: Any, layout: str | None) -> str | None:
    # Not left to MXNet, whose CPU kernels do not all check the layout.
    if is_channels_last(layout) and ctx.device_type == "cpu":
        return "no channels-last convolution on the CPU"
    return None


def convolution_refusal(
    ctx: Any, dtype: str, layout: str | None, run_backward: bool, gradients: str = "all"
) -> str | None:
    refusal = layout_refusal(ctx, layout)
    weights_alone = run_backward and gradients == "weights" and ctx.device_type == "cpu"
    if not refusal and weights_alone and dtype != "float16" and not compat.uses_onednn(ctx, dtype):
        return "the filter gradient alone needs oneDNN and float32: MXNet's own kernel computes both"
    return refusal


def _product_backward_bytes(data: Shape, weight: Shape, out: Shape, grads: set[str], itemsize: int) -> int:
    """Either gradient reads the other operand and writes its own."""
    return (size(out) + len(grads & {"data", "weight"}) * (size(data) + size(weight))) * itemsize


PRODUCT_BACKWARD: dict[str, Any] = dict(
    backward_flops=lambda forward_flops, grads: forward_flops * len(grads & {"data", "weight"}),
    backward_bytes=_product_backward_bytes,
)
DENSE_COST = dict(flops=lambda out, weight: 2 * size(out) * weight[1], **PRODUCT_BACKWARD)
CONVOLUTION_COST = dict(flops=lambda out, weight: 2 * size(out) * size(weight[1:]), **PRODUCT_BACKWARD)
DECONVOLUTION_COST = dict(flops=lambda data, weight: 2 * size(data) * size(weight[1:]), **PRODUCT_BACKWARD)


def elementwise_cost(forward: int | None = None, backward: int | None = None) -> dict[str, Any]:
    """Operations an element. Backward reads the head gradient and a saved tensor, and writes one."""
    return dict(
        flops=lambda data: forward and forward * size(data),
        backward_flops=lambda data: backward and backward * size(data),
        backward_bytes=lambda data, itemsize: 3 * size(data) * itemsize,
    )


# Mean 1, variance 3, scale and shift 2; backward has two sums (4) and combines three terms (5).
NORM_COST = elementwise_cost(6, 9)


def _batch_norm_backward_flops(data: Shape, use_global_stats: bool) -> int:
    return (5 if use_global_stats else 9) * size(data)


BATCH_NORM_COST = {
    **NORM_COST,
    "flops": lambda data, train_mode, use_global_stats: (
        (6 if train_mode and not use_global_stats else 2) * size(data)
    ),
    "backward_flops": _batch_norm_backward_flops,
}


def pooling_flops(data: Shape, out: Shape, kernel: Any = None, global_pool: bool = False) -> int:
    """One comparison or addition for each element of each window."""
    return size(data) if global_pool else size(out) * size(per_axis(kernel, len(data) - 2))


def _embedding_backward_bytes(
    data: Shape, weight: Shape, out: Shape, itemsize: int, sparse_grad: bool = False
) -> Any:
    """The size of a sparse gradient depends on how many indices repeat."""
    return None if sparse_grad else 4 * size(data) + (size(out) + size(weight)) * itemsize


EMBEDDING: dict[str, Any] = dict(
    reference=lambda data, weight: weight[data.astype(np.int64)],
    bytes=lambda data, out, itemsize: 4 * size(data) + 2 * size(out) * itemsize,
    backward_flops=lambda out: size(out),
    backward_bytes=_embedding_backward_bytes,
)


def embedding_indices(input_dim: int) -> dict[str, Any]:
    return {"distribution": "randint", "low": 0, "high": input_dim}


def dropout_moments(data: Any, p: float, axes: Any) -> Moments | None:
    """Elements that share a mask along `axes` are not independent, which the check of moments assumes."""
    return None if axes not in (None, ()) or p >= 1 else Moments(data, np.square(data) * p / (1 - p))
