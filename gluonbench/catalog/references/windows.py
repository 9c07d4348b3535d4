"""What convolution and pooling share: layouts, and windows that slide over the spatial axes."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

import numpy as np

LAYOUTS = {1: "NCW", 2: "NCHW", 3: "NCDHW"}  # the default for each number of spatial axes


def per_axis(value: Any, axes: int, default: int = 1) -> tuple[int, ...]:
    """Returns a setting such as a stride with one number for each spatial axis."""
    if value is None or value == ():
        value = default
    return tuple(value) if isinstance(value, (tuple, list)) else (value,) * axes


def is_channels_last(layout: str | None) -> bool:
    return layout is not None and str(layout).endswith("C")


def channels_of(shape: Sequence[int], layout: str | None) -> int:
    return shape[-1 if is_channels_last(layout) else 1]


def to_channels_first(array: Any, layout: str | None) -> Any:
    return np.moveaxis(array, -1, 1) if is_channels_last(layout) else array


def to_layout(array: Any, layout: str | None) -> Any:
    return np.moveaxis(array, 1, -1) if is_channels_last(layout) else array


def output_sides(sides: Sequence[int], kernel: Any, stride: Any, pad: Any, dilate: Any) -> tuple[int, ...]:
    axes = len(sides)
    settings = per_axis(kernel, axes), per_axis(stride, axes), per_axis(pad, axes, 0), per_axis(dilate, axes)
    return tuple((n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in zip(sides, *settings))


def taps(padded: Any, out: Sequence[int], kernel: Any, stride: Any, dilate: Any = 1) -> Iterator[Any]:
    """Yields, for each place in the kernel, a view of the inputs that it meets at every output position."""
    stride, dilate = per_axis(stride, len(out)), per_axis(dilate, len(out))
    for place in np.ndindex(*kernel):
        steps = [slice(i * d, i * d + (n - 1) * s + 1, s) for i, n, s, d in zip(place, out, stride, dilate)]
        yield padded[(..., *steps)]
