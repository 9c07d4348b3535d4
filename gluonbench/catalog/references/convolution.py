"""Convolutions in any number of dimensions. Weights have MXNet's shapes, and follow the data's layout."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.references.windows import output_sides, per_axis, taps, to_channels_first, to_layout


def convolution(
    data: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    pad: Any = 0,
    dilate: Any = 1,
    num_group: int = 1,
    layout: str | None = None,
) -> Any:
    data, weight = to_channels_first(data, layout), to_channels_first(weight, layout)
    out = output_sides(data.shape[2:], weight.shape[2:], stride, pad, dilate)
    margins = [(0, 0), *((p, p) for p in per_axis(pad, len(out), 0))]
    result = np.empty((len(data), len(weight), *out))
    # One sample at a time, since the columns are a kernel's size times larger than the data.
    for index, sample in enumerate(data):
        columns = np.stack(list(taps(np.pad(sample, margins), out, weight.shape[2:], stride, dilate)), axis=1)
        result[index] = apply_filters(columns, weight, bias, num_group)
    return to_layout(result, layout)


def apply_filters(columns: Any, weight: Any, bias: Any, groups: int) -> Any:
    """Multiplies columns of (channel, place in the kernel, *position), and returns (filter, *position)."""
    filters = weight.reshape(groups, len(weight) // groups, -1)
    product = (filters @ columns.reshape(groups, filters.shape[2], -1)).reshape(len(weight), -1)
    if bias is not None:
        product += bias[:, None]
    return product.reshape(len(weight), *columns.shape[2:])


def deconvolution(
    data: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    pad: Any = 0,
    dilate: Any = 1,
    num_group: int = 1,
    layout: str | None = None,
    adj: Any = 0,
) -> Any:
    """Spreads the input out by the stride, and convolves it with the mirrored kernel."""
    data, weight = to_channels_first(data, layout), to_channels_first(weight, layout)
    sides, kernel = data.shape[2:], weight.shape[2:]
    stride, dilate = per_axis(stride, len(sides)), per_axis(dilate, len(sides))
    pad, adj = per_axis(pad, len(sides), 0), per_axis(adj, len(sides), 0)
    reach = [d * (k - 1) for k, d in zip(kernel, dilate)]
    lengths = [(n - 1) * s + 1 for n, s in zip(sides, stride)]
    spread = np.zeros((*data.shape[:2], *(n + 2 * r + a for n, r, a in zip(lengths, reach, adj))))
    spread[(..., *(slice(r, r + n, s) for r, n, s in zip(reach, lengths, stride)))] = data
    cropped = spread[(..., *(slice(p, n - p) for p, n in zip(pad, spread.shape[2:])))]
    swapped = weight.reshape(num_group, len(weight) // num_group, -1, *kernel).swapaxes(1, 2)
    mirrored = np.flip(swapped.reshape(-1, *swapped.shape[2:]), tuple(range(2, weight.ndim)))
    return to_layout(convolution(cropped, mirrored, bias, 1, 0, dilate, num_group), layout)
