"""Deformable convolutions. MXNet's two operators differ where a sample falls near the border.

Along an axis of n pixels, the modulated one surrounds the image with zeros, as ONNX's DeformConv does: a
sample fades out from 0 to -1 and from n - 1 to n. The unmodulated one gives 0 for any position below 0,
and the last pixel's full value from n - 1 up to n.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from gluonbench.catalog.references.convolution import apply_filters
from gluonbench.catalog.references.windows import per_axis


def deformable_convolution(
    data: Any,
    offset: Any,
    mask: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    pad: Any = 0,
    dilate: Any = 1,
    num_group: int = 1,
    dtype: str = "float64",
) -> Any:
    """Computes the modulated operator, or the unmodulated one if `mask` is None."""
    out, kernel = offset.shape[2:], weight.shape[2:]
    places, positions = np.indices(kernel).reshape(2, -1, 1, 1), np.indices(out)[:, None]
    stride, pad, dilate = per_axis(stride, 2), per_axis(pad, 2, 0), per_axis(dilate, 2)
    regular = [positions[i] * stride[i] - pad[i] + places[i] * dilate[i] for i in (0, 1)]
    # To (sample, group of offsets, place in the kernel, axis, *position).
    offset = offset.reshape(len(data), -1, places.shape[1], 2, *out)
    # The slope jumps at each pixel, so the cell that a sample falls in must be the one MXNet chooses. It
    # rounds positions to its dtype, and at offsets of zero (a new network's) takes the slope to the right.
    deciding = np.zeros_like(offset) if np.abs(offset).max() < 1e-5 else offset
    result = []
    for index, sample in enumerate(data):
        columns = []
        for group, image in enumerate(np.split(sample, offset.shape[1])):
            where = [regular[i] + offset[index, group, :, i] for i in (0, 1)]
            cells = [np.floor((regular[i] + deciding[index, group, :, i]).astype(dtype)) for i in (0, 1)]
            values = _interpolate(image, where, cells, fade=mask is not None)
            columns.append(
                values if mask is None else values * mask[index].reshape(-1, *where[0].shape)[group]
            )
        result.append(apply_filters(np.concatenate(columns), weight, bias, num_group))
    return np.stack(result)


def _interpolate(image: Any, where: list[Any], cells: list[Any], fade: bool) -> Any:
    corners = itertools.product(*(_neighbours(where[i], cells[i], image.shape[1 + i], fade) for i in (0, 1)))
    return sum(image[:, row, column] * (above * beside) for (row, above), (column, beside) in corners)


def _neighbours(at: Any, cell: Any, side: int, fade: bool) -> list[tuple[Any, Any]]:
    """Returns the two pixels around each position along one axis, with their weights."""
    found = []
    for pixel, share in ((cell, 1 - (at - cell)), (cell + 1, at - cell)):
        tested = pixel if fade else cell
        inside = (tested >= 0) & (tested < side)
        found.append((np.clip(pixel, 0, side - 1).astype(np.int64), share * inside))
    return found
