"""Deformable convolutions, which compute their offsets and mask with an ordinary convolution."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import limits
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references.activations import activate, sigmoid
from gluonbench.catalog.references.convolution import convolution
from gluonbench.catalog.references.deformable import deformable_convolution
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat


def _product_flops(out: Shape, *filters: Shape) -> int:
    """Counts only the matrix products, as for any convolution, and not the sampling."""
    return 2 * size(out) // out[1] * sum(size(shape) for shape in filters)


def _backward_flops(forward_flops: int, out: Shape, offset_weight: Shape, grads: set[str]) -> int:
    return 2 * forward_flops - (0 if "data" in grads else _product_flops(out, offset_weight))


def _refusal(name: str) -> str | None:
    if compat.calls_missing_slice_axis(compat.find_block(name)):
        return "this build's block calls npx.slice_axis, which the build lacks"
    return None


def _deformable(name: str, modulated: bool) -> Any:
    def make(
        find_block: Any, attributes: dict[str, Any], data: Shape, groups: int, num_deformable_group: int
    ) -> Any:
        limits.per_group(attributes["channels"], groups)
        for count in (groups, num_deformable_group):
            limits.per_group(data[1], count)
        return find_block(name)(in_channels=data[1], **attributes)

    def reference(
        data: Any, weights: Any, strides: Any, padding: Any, dilation: Any, groups: int, activation: Any
    ) -> Any:
        settings = strides, padding, dilation, groups
        offset, mask = (
            convolution(data, weights["offset_weight"], weights.get("offset_bias"), *settings),
            None,
        )
        if modulated:
            split = offset.shape[1] // 3 * 2
            offset, mask = offset[:, :split], 2 * sigmoid(offset[:, split:])
        filters = weights["deformable_conv_weight"], weights.get("deformable_conv_bias")
        return activate(deformable_convolution(data, offset, mask, *filters, *settings), activation)

    return block(
        name,
        {"data": Tensor((1, 32, 28, 28), (2, 4, 6, 7))},
        dict(
            channels=64,
            kernel_size=(3, 3),
            strides=(1, 1),
            padding=(1, 1),
            dilation=(1, 1),
            groups=1,
            num_deformable_group=1,
            activation=None,
            use_bias=True,
            offset_use_bias=None,
        ),
        optional=["offset_use_bias"],
        variants=[
            dict(kernel_size=(2, 3), strides=(2, 1), padding=(0, 2), dilation=(1, 2)),
            dict(kernel_size=2, strides=2, padding=1, dilation=2, activation="tanh"),
            dict(groups=2, kernel_size=2),  # the groups must divide the offsets too
            dict(num_deformable_group=2, weight_initializer="zeros", bias_initializer="ones"),
            dict(offset_weight_initializer="ones", offset_bias_initializer="ones", run_backward=False),
            dict(offset_use_bias=False),
            dict(offset_use_bias=False, use_bias=False),
            dict(use_bias=False),
        ],
        gluon_defaults=dict(kernel_size=(1, 1), padding=(0, 0)),
        smoke=dict(channels=6),
        make=make,
        refuses=lambda: _refusal(name),
        refusals=limits.DEFORMABLE_REFUSALS,
        reference=reference,
        multiplies_matrices=True,
        cudnn_settings=limits.CUDNN_VARIABLES,
        flops=lambda out, offset_weight, deformable_conv_weight: _product_flops(
            out, offset_weight, deformable_conv_weight
        ),
        backward_flops=_backward_flops,
    )


BENCHMARKS = [
    _deformable("nn.DeformableConvolution", modulated=False),
    _deformable("nn.ModulatedDeformableConvolution", modulated=True),
]
