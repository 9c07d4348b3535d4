"""Counts the FLOPs of a graph's operators, by the catalog's conventions. A multiply-add counts as 2."""

from __future__ import annotations

import re
from typing import Sequence

from gluonbench.common.sizes import size
from gluonbench.worker.graphs.graph import Node

Shape = Sequence[int]
CONVOLUTIONS = ("Convolution", "Convolution_v1", "_contrib_quantized_conv", "_sg_mkldnn_conv")
DECONVOLUTIONS = ("Deconvolution",)
DENSE = ("FullyConnected", "_contrib_quantized_fully_connected", "_sg_mkldnn_fully_connected")
BATCH_NORMS = ("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm", "_contrib_BatchNormWithReLU")
NORMS = (*BATCH_NORMS, "LayerNorm", "InstanceNorm", "GroupNorm")
_PRODUCTS = ("batch_dot", "_linalg_gemm", "_linalg_gemm2", "_npi_matmul", "_np_dot", "_npi_dot")
_SOFTMAXES = ("softmax", "log_softmax", "SoftmaxOutput", "SoftmaxActivation", "Softmax")
_ONE_PER_OUTPUT = re.compile(
    r"(elemwise_|broadcast_|_npi_|_r?)(add|plus|sub|subtract|minus|mul|multiply|div|true_divide)(_scalar)?"
    r"|relu|clip|_npi_clip|_contrib_div_sqrt_dim"
)
_ONE_PER_INPUT = ("sum", "mean", "max", "min", "_np_sum", "_npi_sum", "_npi_mean")


def flops(node: Node, inputs: Sequence[Shape], out: Shape, train_mode: bool) -> int | None:
    """Returns the forward FLOPs, or None if the operator only moves data or has no agreed count."""
    product = product_flops(node, inputs, out)
    if product is not None:
        return product
    if node.op in NORMS:
        is_frozen = node.op in BATCH_NORMS and (not train_mode or node.flag("use_global_stats"))
        return (2 if is_frozen else 6) * size(out)
    if node.op in _SOFTMAXES:
        return 5 * size(out)
    if node.op == "Pooling" and not node.flag("global_pool"):
        return size(out) * size([int(side) for side in re.findall(r"\d+", node.attributes.get("kernel", ""))])
    if node.op == "Pooling" or node.op in _ONE_PER_INPUT:
        return size(inputs[0])
    is_relu = node.op == "Activation" and node.attributes.get("act_type") == "relu"
    return size(out) if is_relu or _ONE_PER_OUTPUT.fullmatch(node.op) else None


def backward_flops(node: Node, inputs: Sequence[Shape], out: Shape, gradients: Sequence[bool]) -> int | None:
    """Returns the FLOPs of a product's backward pass: one product of the same size for each gradient."""
    product = product_flops(node, inputs, out)
    return product and product * (sum(gradients[:2]) if len(gradients) > 1 else 2)


def product_flops(node: Node, inputs: Sequence[Shape], out: Shape) -> int | None:
    if node.op in CONVOLUTIONS or node.op in DENSE:
        return 2 * size(out) * size(inputs[1][1:])
    if node.op == "_contrib_DeformableConvolution":
        return 2 * size(out) * size(inputs[2][1:])
    if node.op in DECONVOLUTIONS:
        return 2 * size(inputs[0]) * size(inputs[1][1:])
    if node.op == "dot":
        return 2 * size(out) * inputs[0][0 if node.flag("transpose_a") else -1]
    if node.op in _PRODUCTS and inputs[0]:
        return 2 * size(out) * inputs[0][-2 if node.flag("transpose_a") else -1]
    if node.op == "RNN":
        return 2 * size(inputs[0][:2]) * (size(inputs[1]) - _recurrent_biases(node))
    if "interleaved_matmul" in node.op and node.op.endswith("_qk"):
        return 2 * size(out) * inputs[0][2] // node.number("heads", 1) // (3 if "selfatt" in node.op else 1)
    if "interleaved_matmul" in node.op:
        return 2 * size(out) * inputs[0][0]
    return None


def _recurrent_biases(node: Node) -> int:
    gates = {"lstm": 4, "gru": 3}.get(node.attributes.get("mode", ""), 1)
    directions = 2 if node.flag("bidirectional") else 1
    return 2 * gates * node.number("state_size") * node.number("num_layers") * directions
