"""What MXNet cannot run, and checks of arguments that it would crash on, for several families.

A function named `..._refusal` is for a Row's `refuses`: it returns why a case is unsupported, or None.
"""

from __future__ import annotations

from typing import Any, Callable

from gluonbench.catalog.references.windows import is_channels_last
from gluonbench.catalog.row import Shape
from gluonbench.common.errors import UsageError
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal

ONLY_FLOAT32 = [
    Refusal(
        "Only FP32 is supported|only support float|Other DTypes are not supported|Unsupported data type"
        "|data type do not match specified type",
        "this build has it only for float32",
        NOT_FLOAT32,
    )
]
CONVOLUTION_REFUSALS = [
    Refusal(
        "Only 1D or 2D Deconvolution is natively",
        "a 3-D transposed convolution needs cuDNN on a GPU, or oneDNN and float32 on the CPU",
    ),
    Refusal("Dilate is not supported in 3d", "it has no dilation in 3 dimensions"),
    Refusal("1D convolution not supported|Volume convolution is not impl", "it works only in 2 dimensions"),
    Refusal("Only supports .* layout", "Gluon has no such layout for this block"),
]
DEFORMABLE_REFUSALS = [
    Refusal(
        "num_filter must divide deformable group size", "MXNet needs the offset groups to divide the filters"
    ),
    Refusal(
        "must be smaller than or divide im2col_step",
        "past 64 samples, MXNet needs a multiple of its im2col_step",
    ),
]
PROJECTION_REFUSALS = [
    Refusal(r"(?i)projection.* (only supported|not supported)|No training support for LSTM with projection"),
]
# On the CPU, these change nothing about a convolution.
CUDNN_VARIABLES = (
    "MXNET_CUDNN_AUTOTUNE_DEFAULT",
    "MXNET_CUDA_ALLOW_TENSOR_CORE",
    "MXNET_ENFORCE_DETERMINISM",
)


def backward_refusal(reason: str) -> Callable[..., str | None]:
    return lambda run_backward: reason if run_backward else None


def float32_refusal(reason: str) -> Callable[..., str | None]:
    """Returns a `refuses` that gives `reason` for every dtype but float32."""
    return lambda dtype: None if dtype == "float32" else reason


ctc_refusal = float32_refusal("MXNet computes CTC in float32 only")
# The fields of an operator without a gradient. Asking for one raises, and on 1.6 kills the process.
WITHOUT_GRADIENT: dict[str, Any] = dict(
    backward=False,
    hybrid=not compat.GRAPHS_NEED_GRADIENTS,
    refuses=backward_refusal("MXNet defines no gradient for it"),
)


def host_refusal(ctx: Any) -> str | None:
    """For a function whose time on a GPU would be the host's."""
    return "MXNet computes it on the host, so time it with --ctx cpu" if ctx.device_type == "gpu" else None


def recurrent_refusal(dtype: str, ctx: Any) -> str | None:
    return "no float16 matrix product on the CPU" if (dtype, ctx.device_type) == ("float16", "cpu") else None


def layout_refusal(ctx: Any, layout: str | None) -> str | None:
    # This is not left to MXNet, since not all of its CPU kernels check the layout.
    if is_channels_last(layout) and ctx.device_type == "cpu":
        return "no channels-last convolution on the CPU"
    if layout in compat.LAYOUTS_WITHOUT_CUDNN:
        return f"MXNet 1.x has no {layout} convolution on a GPU"
    return None


def convolution_refusal(
    ctx: Any, dtype: str, layout: str | None, run_backward: bool, gradients: str = "all"
) -> str | None:
    refusal = layout_refusal(ctx, layout)
    weights_alone = run_backward and gradients == "weights" and ctx.device_type == "cpu"
    if not refusal and weights_alone and dtype != "float16" and not compat.uses_onednn(ctx, dtype):
        return "the filter gradient alone needs oneDNN and float32: MXNet's own kernel computes both"
    return refusal


def per_group(channels: int, groups: int) -> int:
    """Returns the channels in each group, or raises UsageError. With 0 groups MXNet would divide by zero."""
    if not isinstance(groups, int) or groups < 1 or channels % groups:
        raise UsageError(f"{channels} channels cannot be split into {groups!r} groups. Choose a divisor.")
    return channels // groups


def axis_length(shape: Shape, axis: int) -> int:
    """Returns the length of an axis, or raises UsageError if there is no such axis."""
    if axis not in range(-len(shape), len(shape)):
        raise UsageError(f"axis must be a whole number from {-len(shape)} to {len(shape) - 1}, not {axis!r}.")
    return shape[axis]


def several_devices_refusal(ctx: Any, devices: int) -> str | None:
    return "several devices must be CPUs" if devices > 1 and ctx.device_type != "cpu" else None


def loading_refusal(ctx: Any) -> str | None:
    return "data is loaded on the CPU" if ctx.device_type != "cpu" else None
