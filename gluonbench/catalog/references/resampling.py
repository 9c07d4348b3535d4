"""Operators that pool, interpolate or compare parts of images, all in the layout NCHW."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from gluonbench.catalog.references.windows import output_sides, per_axis, taps


def _interpolation(positions: Any, side: int) -> Any:
    """Returns the matrix that interpolates a line of `side` pixels at `positions`, clipped to its ends."""
    return np.maximum(1 - np.abs(np.clip(positions, 0, side - 1)[..., None] - np.arange(side)), 0)


def _resized(side: int, given: int, scale: float | None, mode: str) -> int:
    if mode == "size":
        return given if scale is None else int(scale * side)
    if mode == "odd_scale":
        return int((side - side % 2) * (scale or 1)) + side % 2
    _, parity, direction = mode.split("_")  # as in to_even_up
    return side if side % 2 == (parity == "odd") else side + (1 if direction == "up" else -1)


def bilinear_resize(
    data: Any,
    *like: Any,
    height: int,
    width: int,
    align_corners: bool | None,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: str = "size",
) -> Any:
    height = like[0].shape[2] if like else _resized(data.shape[2], height, scale_height, mode)
    width = like[0].shape[3] if like else _resized(data.shape[3], width, scale_width, mode)

    def matrix(old: int, new: int) -> Any:
        if align_corners in (None, True):
            return _interpolation(np.linspace(0, old - 1, new), old)
        return _interpolation((np.arange(new) + 0.5) * old / new - 0.5, old)

    return matrix(data.shape[2], height) @ data @ matrix(data.shape[3], width).T


def adaptive_average(data: Any, output_size: Any) -> Any:
    def matrix(old: int, new: int) -> Any:
        cells, pixels = np.arange(new)[:, None], np.arange(old)
        inside = (pixels >= cells * old // new) & (pixels * new < (cells + 1) * old)
        return inside / inside.sum(1, keepdims=True)

    height, width = np.broadcast_to(output_size, 2)
    return matrix(data.shape[2], height) @ data @ matrix(data.shape[3], width).T


def roi_pooling(data: Any, rois: Any, pooled_size: Any, spatial_scale: float, dtype: str) -> Any:
    def bins(first: int, last: int, count: int) -> list[slice]:
        # As in Fast R-CNN the edges are rounded from floats, so the dtype is part of the definition.
        number = np.dtype(dtype).type
        edges = np.arange(count + 1, dtype=dtype) * (number(max(last - first + 1, 1)) / number(count))
        pairs = zip(np.floor(edges[:-1]).astype(int) + first, np.ceil(edges[1:]).astype(int) + first)
        return [slice(max(start, 0), max(stop, 0)) for start, stop in pairs]

    height, width = per_axis(pooled_size, 2)
    pooled = np.zeros((len(rois), height, width, data.shape[1]))
    pixels = np.ascontiguousarray(data.transpose(0, 2, 3, 1))
    for region, roi in zip(pooled, rois):
        left, top, right, bottom = np.trunc(roi[1:] * spatial_scale + np.copysign(0.5, roi[1:])).astype(int)
        cells = itertools.product(enumerate(bins(top, bottom, height)), enumerate(bins(left, right, width)))
        for (y, rows), (x, columns) in cells:
            window = pixels[int(roi[0]), rows, columns]
            region[y, x] = window.max((0, 1)) if window.size else 0
    return pooled.transpose(0, 3, 1, 2)


def roi_align(
    data: Any,
    rois: Any,
    pooled_size: Any,
    spatial_scale: float,
    sample_ratio: int,
    aligned: bool | None,
    position_sensitive: bool = False,
) -> Any:
    def matrix(start: float, stop: float, count: int, side: int) -> Any:
        cell = (stop - start if aligned else max(stop - start, 1)) / count
        points = sample_ratio if sample_ratio > 0 else max(math.ceil(cell), 1)
        positions = start + cell * (np.arange(count)[:, None] + (np.arange(points) + 0.5) / points)
        near = (positions >= -1) & (positions <= side)
        return (_interpolation(positions, side) * near[..., None]).mean(1)

    height, width = per_axis(pooled_size, 2)
    regions = []
    for roi in rois:
        left, top, right, bottom = roi[1:] * spatial_scale - (0.5 if aligned else 0)
        down, across = matrix(top, bottom, height, data.shape[2]), matrix(left, right, width, data.shape[3])
        regions.append(down @ np.tensordot(data[int(roi[0])], across, (2, 1)))
    if position_sensitive:  # each cell of a region has its own channels
        return np.einsum("rcyxyx->rcyx", np.reshape(regions, (len(rois), -1, height, width, height, width)))
    return np.stack(regions)


def bilinear_sampler(data: Any, grid: Any) -> Any:
    """The grid holds x and then y, from -1 to 1. Outside the image all is zero."""
    batch, _, height, width = data.shape
    x, y = (grid[:, 0] + 1) * (width - 1) / 2, (grid[:, 1] + 1) * (height - 1) / 2
    images = np.arange(batch)[:, None, None]
    total: Any = 0
    for row, column in itertools.product((np.floor(y), np.floor(y) + 1), (np.floor(x), np.floor(x) + 1)):
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        share = (1 - np.abs(y - row)) * (1 - np.abs(x - column)) * inside
        total += data[images, :, (row * inside).astype(int), (column * inside).astype(int)] * share[..., None]
    return np.moveaxis(total, -1, 1)


def grid_generator(data: Any, transform_type: str, target_shape: Any) -> Any:
    height, width = target_shape if transform_type == "affine" else data.shape[2:]
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    if transform_type == "affine":
        return np.tensordot(data.reshape(-1, 2, 3), np.stack([x, y, np.ones_like(x)]), 1)
    return np.stack([x, y]) + data * (2 / np.array([width - 1, height - 1]))[:, None, None]


def correlation(
    data1: Any,
    data2: Any,
    kernel_size: int,
    max_displacement: int,
    stride1: int,
    stride2: int,
    pad_size: int,
    is_multiply: bool,
) -> Any:
    first, second = (np.pad(data, [(0, 0)] * 2 + [(pad_size, pad_size)] * 2) for data in (data1, data2))
    height, width = (side - 2 * max_displacement for side in first.shape[2:])

    def moved(data: Any, down: int, across: int) -> Any:
        return data[:, :, max_displacement + down :, max_displacement + across :][:, :, :height, :width]

    reach = max_displacement // stride2 * stride2
    maps = []
    for shift in itertools.product(range(-reach, reach + 1, stride2), repeat=2):
        here, there = moved(first, 0, 0), moved(second, *shift)
        maps.append((here * there if is_multiply else np.abs(here - there)).mean(1))
    kernel = (kernel_size, kernel_size)
    out = output_sides((height, width), kernel, stride1, 0, 1)
    return sum(taps(np.stack(maps, 1), out, kernel, stride1)) / kernel_size**2


def crop(data: Any, *like: Any, h_w: Any, offset: Any, center_crop: bool) -> Any:
    h_w = like[0].shape[2:] if like else h_w
    top, left = [(side - kept) // 2 for side, kept in zip(data.shape[2:], h_w)] if center_crop else offset
    return data[:, :, top : top + h_w[0], left : left + h_w[1]]


def im2col(data: Any, kernel: Any, stride: Any, dilate: Any, pad: Any) -> Any:
    padded = np.pad(data, [(0, 0)] * 2 + [(margin, margin) for margin in per_axis(pad, len(kernel))])
    met = list(
        taps(padded, output_sides(data.shape[2:], kernel, stride, pad, dilate), kernel, stride, dilate)
    )
    return np.stack(met, 2).reshape(len(data), data.shape[1] * len(met), -1)


def col2im(data: Any, output_size: Any, kernel: Any, stride: Any, dilate: Any, pad: Any) -> Any:
    margins, out = per_axis(pad, len(kernel)), output_sides(output_size, kernel, stride, pad, dilate)
    columns = data.reshape(len(data), -1, int(np.prod(kernel)), *out)
    padded = np.zeros(
        (*columns.shape[:2], *(side + 2 * margin for side, margin in zip(output_size, margins)))
    )
    for index, view in enumerate(taps(padded, out, kernel, stride, dilate)):
        view += columns[:, :, index]
    return padded[(..., *(slice(margin, margin + side) for side, margin in zip(output_size, margins)))]
