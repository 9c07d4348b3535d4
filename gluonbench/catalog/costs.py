"""Formulas for FLOPs and bytes that several families share. docs/catalog.md says what is counted."""

from __future__ import annotations

from typing import Any, Callable, Dict, Mapping

from gluonbench.catalog.references.windows import per_axis
from gluonbench.catalog.row import Shape
from gluonbench.common.sizes import size

Fields = Dict[str, Any]  # several cost fields of a Row


def per_output(count: int | None) -> Callable[..., int] | None:
    """Counts `count` operations for each element of the output."""
    return None if count is None else lambda out: count * size(out)


def per_input(count: int) -> Callable[..., int]:
    """Counts `count` operations for each element of the first tensor."""
    return lambda shapes: count * size(next(iter(shapes.values())))


def output_bytes(passes: int) -> Callable[..., int]:
    """Counts the bytes of `passes` arrays of the output's size."""
    return lambda out, itemsize: passes * size(out) * itemsize


def input_bytes(passes: int) -> Callable[..., int]:
    """Counts the bytes of `passes` arrays of the first tensor's size."""
    return lambda shapes, itemsize: passes * size(next(iter(shapes.values()))) * itemsize


def twice_forward(forward_flops: int) -> int:
    """Counts the backward pass of a product, where each of two operands gets a gradient."""
    return 2 * forward_flops


def rereading_inputs(out: Shape, shapes: Mapping[str, Shape], grads: set[str], itemsize: int) -> int:
    """Counts the bytes of a backward pass that reads the head gradient and every input."""
    return itemsize * (size(out) + sum(size(shapes[name]) for name in [*shapes, *grads]))


def elementwise(forward: int, backward: int) -> Fields:
    """Counts operations for each element. Backward reads the head gradient and a saved tensor."""
    return dict(flops=per_input(forward), backward_flops=per_input(backward), backward_bytes=input_bytes(3))


def product_backward(first: str, second: str) -> Fields:
    """Counts one more product for each operand's gradient: the head gradient times the other operand."""

    def moved(out: Shape, grads: set[str], shapes: Any, weights: Any, itemsize: int) -> int:
        operands = sum(size({**weights, **shapes}[name]) for name in (first, second))
        return itemsize * (size(out) + operands * len(grads & {first, second}))

    return dict(
        backward_flops=lambda forward_flops, grads: forward_flops * len(grads & {first, second}),
        backward_bytes=moved,
    )


def pooling_flops(data: Shape, out: Shape, kernel: Any = None, global_pool: bool = False) -> int:
    """Counts one comparison or addition for each element of each window."""
    return size(data) if global_pool else size(out) * size(per_axis(kernel, len(data) - 2))


def _batch_norm_flops(data: Shape, train_mode: bool, use_global_stats: bool) -> int:
    return (6 if train_mode and not use_global_stats else 2) * size(data)


def _embedding_backward_bytes(
    data: Shape, weight: Shape, out: Shape, itemsize: int, sparse_grad: bool = False
) -> int | None:
    """Returns None for a sparse gradient, whose size depends on how many indices repeat."""
    return None if sparse_grad else 4 * size(data) + (size(out) + size(weight)) * itemsize


_LAYER_BACKWARD = product_backward("data", "weight")
DENSE: Fields = dict(_LAYER_BACKWARD, flops=lambda out, weight: 2 * size(out) * weight[1])
CONVOLUTION: Fields = dict(_LAYER_BACKWARD, flops=lambda out, weight: 2 * size(out) * size(weight[1:]))
DECONVOLUTION: Fields = dict(_LAYER_BACKWARD, flops=lambda data, weight: 2 * size(data) * size(weight[1:]))
# Mean 1, variance 3, scale and shift 2; backward has two sums (4) and combines three terms (5).
NORM = elementwise(6, 9)
BATCH_NORM: Fields = dict(
    NORM,
    flops=_batch_norm_flops,
    backward_flops=lambda data, use_global_stats: (5 if use_global_stats else 9) * size(data),
)
EMBEDDING: Fields = dict(
    bytes=lambda data, out, itemsize: 4 * size(data) + 2 * size(out) * itemsize,
    backward_flops=per_output(1),
    backward_bytes=_embedding_backward_bytes,
)
