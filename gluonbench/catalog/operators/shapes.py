"""Operators that rearrange, cut, join or repeat. As operators they all copy, unlike NDArray's views."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes
from gluonbench.catalog.inputs import IMAGES, SMALL_IMAGES, matrix, several
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    BLOCKED,
    CUBE,
    csr,
    vary,
)
from gluonbench.common.sizes import size

_IMAGES = {"data": Tensor(IMAGES, SMALL_IMAGES)}
_THIN = Tensor((32, 1, 1024), (4, 1, 8))
_WIDTH = 32


def rearranging(name: str, reference: Any, attributes: Any = None, tensors: Any = None, **more: Any) -> Any:
    return operator(name, tensors or matrix(), attributes, reference=reference, **more)


def _tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def reshape(data: Any, shape: Any, reverse: bool) -> Any:
    """A 0 keeps a side, -1 infers one, -2 keeps the rest, -3 joins two, and -4 splits one in two."""
    direction = -1 if reverse else 1
    old, codes = iter(data.shape[::direction]), iter(_tuple(shape)[::direction])
    new: list[int] = []
    for code in codes:
        side: Any = next(old, None)
        if code == -2:
            new += [side, *old] if side else []
        elif code == -3:
            new.append(side * next(old))
        elif code == -4:
            new += np.empty(side).reshape(next(codes), next(codes)).shape
        else:
            new.append(code or side)
    return data.reshape(new[::direction])


def reshape_like(
    lhs: Any, rhs: Any, lhs_begin: int = 0, lhs_end: Any = None, rhs_begin: int = 0, rhs_end: Any = None
) -> Any:
    after = () if lhs_end is None else lhs.shape[lhs_end:]
    return lhs.reshape(lhs.shape[: lhs_begin or 0] + rhs.shape[rhs_begin:rhs_end] + after)


def broadcast_like(lhs: Any, rhs: Any, lhs_axes: Any = None, rhs_axes: Any = None) -> Any:
    if lhs_axes is None:
        return np.broadcast_to(lhs, rhs.shape)
    sides = np.array(lhs.shape)
    sides[list(_tuple(lhs_axes))] = np.take(rhs.shape, _tuple(rhs_axes))
    return np.broadcast_to(lhs, sides)


def sliced(data: Any, begin: Any, end: Any, step: Any) -> Any:
    steps = _tuple(step) if step else (None,) * len(_tuple(begin))
    return data[tuple(map(slice, _tuple(begin), _tuple(end), steps))]


def slice_like(data: Any, shape_like: Any, axes: Any) -> Any:
    for axis in range(data.ndim) if axes in (None, ()) else _tuple(axes):
        data = data.take(range(shape_like.shape[axis % data.ndim]), axis)
    return data


def split(data: Any, num_outputs: int, axis: int, squeeze_axis: bool) -> Any:
    return [part.squeeze(axis) if squeeze_axis else part for part in np.split(data, num_outputs, axis)]


def depth_to_space(data: Any, block_size: int) -> Any:
    batch, _, height, width = data.shape
    blocks = data.reshape(batch, block_size, block_size, -1, height, width)
    return blocks.transpose(0, 3, 4, 1, 5, 2).reshape(batch, -1, height * block_size, width * block_size)


def space_to_depth(data: Any, block_size: int) -> Any:
    batch, channels, height, width = data.shape
    rows, columns = height // block_size, width // block_size
    blocks = data.reshape(batch, channels, rows, block_size, columns, block_size)
    return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(batch, -1, rows, columns)


def diag(data: Any, k: int, axis1: int, axis2: int) -> Any:
    return np.diag(data, k) if data.ndim == 1 else np.diagonal(data, k, axis1, axis2)


def _widened(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(_WIDTH if side == 1 else side for side in shape)


def broadcast_to(data: Any, shape: Any) -> Any:
    """A 0 keeps a side. Without a shape, every side of 1 is widened."""
    sides = _tuple(shape or _widened(data.shape))
    return np.broadcast_to(data, [new or old for new, old in zip(sides, data.shape)])


def broadcast_axis(data: Any, axis: Any, size: Any) -> Any:
    for one, side in zip(_tuple(axis), _tuple(size)):
        data = data.repeat(side, one)
    return data


def _bytes_without_rhs(lhs: Any, out: Any, itemsize: int) -> int:
    """Counts the first input and the output, since only the shape of the second input is read."""
    return (size(lhs) + size(out)) * itemsize


_PART_READ = output_bytes(2)
_RESHAPES = vary(
    shape=[(-1,), (4, 0, -1), (0, -2), (-3, -3), (0, -4, 2, -1, -2), (-1, 1, 1, 1, 1, 1, 2)]
) + vary(shape=(-1, 0), reverse=True)
_SLICES = [
    dict(data=csr(), run_backward=False),
    *vary(data=CUBE, begin=(None, 3, -1), end=(None, 0, None), step=[(1, -1, -2), (-1, -2, -1)]),
    dict(data=CUBE, begin=(0, None, 1), end=(3, None, 5), step=(2, 1, 3)),
    dict(data=CUBE, begin=(-2,), end=(None,)),
    *vary(data=(2, 32, 3, 4), begin=[(0, 16), (1, 3)], end=(2, 32)),
]

BENCHMARKS = [
    rearranging(
        "reshape",
        reshape,
        dict(shape=(0, -1), reverse=False),
        _IMAGES,
        aliases=["Reshape"],
        variants=_RESHAPES,
    ),
    rearranging(
        "flatten",
        lambda data: data.reshape(len(data), -1),
        None,
        _IMAGES,
        aliases=["Flatten"],
        variants=vary(data=[(7,), BLOCKED]),
    ),
    rearranging(
        "expand_dims",
        lambda data, axis: np.expand_dims(data, axis),
        dict(axis=0),
        variants=vary(axis=[1, 2, -1]),
    ),
    rearranging(
        "squeeze",
        lambda data, axis: data.squeeze(axis),
        dict(axis=None),
        {"data": Tensor((1024, 1, 1024), (4, 1, 8))},
        variants=vary(data=(1, 4, 1, 5, 1), axis=[0, -1, (0, 2), None]),
    ),
    rearranging(
        "reshape_like",
        reshape_like,
        tensors={"lhs": _IMAGES["data"], "rhs": Tensor(lambda lhs: lhs[::-1], grad=False)},
        bytes=_bytes_without_rhs,
        variants=vary(rhs=(3, 16, 2, 5), lhs_begin=1, lhs_end=-1, rhs_begin=1, rhs_end=3),
    ),
    rearranging(
        "transpose",
        lambda data, axes: data.transpose(axes or None),
        dict(axes=None),
        variants=vary(data=CUBE, axes=[None, (0, 2, 1), (1, 0, 2)])
        + vary(data=BLOCKED, axes=(0, 2, 3, 1))
        + vary(data=[(7,), (33, 65), (2, 3, 1, 2, 3, 2)]),
    ),
    rearranging(
        "swapaxes",
        lambda data, dim1, dim2: data.swapaxes(dim1, dim2),
        dict(dim1=0, dim2=1),
        aliases=["SwapAxis"],
        variants=vary(data=CUBE, dim1=[0, 1, -1], dim2=-1) + vary(data=BLOCKED, dim1=3, dim2=1),
    ),
    rearranging(
        "flip",
        lambda data, axis: np.flip(data, axis),
        dict(axis=0),
        aliases=["reverse"],
        variants=vary(data=CUBE, axis=[1, 2, (0, 2)]),
    ),
    rearranging(
        "depth_to_space",
        depth_to_space,
        dict(block_size=2),
        _IMAGES,
        variants=vary(data=(2, 18, 2, 3), block_size=3),
    ),
    rearranging(
        "space_to_depth",
        space_to_depth,
        dict(block_size=2),
        _IMAGES,
        variants=vary(data=(2, 2, 6, 9), block_size=3),
    ),
    rearranging(
        "slice",
        sliced,
        dict(begin=(1, 1), end=(-1, -1), step=None),
        bytes=_PART_READ,
        aliases=["crop"],
        variants=_SLICES,
    ),
    rearranging(
        "slice_axis",
        lambda data, axis, begin, end: data.take(range(data.shape[axis])[begin:end], axis),
        dict(axis=-1, begin=1, end=-1),
        # MXNet wants `end` even where it is None.
        call=lambda F, data, axis, begin, end: F.slice_axis(data, axis=axis, begin=begin, end=end),
        bytes=_PART_READ,
        variants=vary(data=CUBE, axis=[0, 1], begin=[0, -2], end=None),
    ),
    rearranging(
        "slice_like",
        slice_like,
        dict(axes=None),
        {**matrix(), "shape_like": Tensor(lambda data: [side - side // 4 for side in data], grad=False)},
        bytes=_PART_READ,
        variants=vary(data=CUBE, shape_like=(2, 3, 4), axes=[(0,), (-1, 1)]),
    ),
    rearranging(
        "diag",
        diag,
        dict(k=0, axis1=0, axis2=1),
        {"data": Tensor((64, 64, 512), (5, 6, 4))},
        bytes=lambda data, out, itemsize: (min(size(data), size(out)) + size(out)) * itemsize,
        backward_bytes=lambda data, out, itemsize: (min(size(data), size(out)) + size(data)) * itemsize,
        variants=vary(data=[(5,), (4, 6)], k=[2, -1]) + vary(k=1, axis1=-1, axis2=[0, 1]),
    ),
    rearranging(
        "split",
        split,
        dict(num_outputs=4, axis=-1, squeeze_axis=False),
        aliases=["SliceChannel"],
        variants=vary(data=(4, 4, 6), axis=[0, 1], squeeze_axis=[False, True]) + vary(num_outputs=[1, 8]),
    ),
    rearranging(
        "concat",
        lambda *arrays, dim: np.concatenate(arrays, dim),
        dict(dim=1),
        several(),
        options=dict(num_args=2),
        one_initializer=True,
        aliases=["Concat"],
        variants=vary(data=[CUBE, BLOCKED], dim=[0, 1, -1])
        + vary(num_args=[1, 5, 8])
        + vary(data=BLOCKED, data1=(2, 3, 5, 6))
        + vary(data=csr(), data1=csr(), dim=0, run_backward=False),
    ),
    rearranging(
        "stack",
        lambda *arrays, axis: np.stack(arrays, axis),
        dict(axis=0),
        several(),
        options=dict(num_args=2),
        one_initializer=True,
        variants=vary(axis=[1, -1], num_args=[1, 5]),
    ),
    rearranging(
        "tile",
        lambda data, reps: np.tile(data, reps),
        dict(reps=(2, 2)),
        {"data": Tensor((512, 512), (4, 6))},
        variants=vary(reps=[(3,), (1, 1), (2, 1, 3)]),
    ),
    rearranging(
        "repeat",
        lambda data, repeats, axis: data.repeat(repeats, axis),
        dict(repeats=2, axis=-1),
        {"data": Tensor((512, 1024), (4, 6))},
        variants=vary(data=CUBE, axis=[0, -2, None], repeats=3),
    ),
    rearranging(
        "broadcast_to",
        broadcast_to,
        tensors={"data": _THIN},
        options=dict(shape=None),
        call=lambda F, array, data, shape: F.broadcast_to(array, shape=shape or _widened(data)),
        variants=vary(data=(1, 4, 1), shape=[(3, 0, 5), (1, 4, 2)]),
    ),
    rearranging(
        "broadcast_axis",
        broadcast_axis,
        dict(axis=1, size=_WIDTH),
        {"data": _THIN},
        aliases=["broadcast_axes"],
        variants=vary(data=(1, 4, 1), axis=(0, 2), size=(3, 5)) + vary(data=(1, 4, 1), axis=[0, 2], size=3),
    ),
    rearranging(
        "broadcast_like",
        broadcast_like,
        tensors={"lhs": _THIN, "rhs": Tensor(lambda lhs: _widened(lhs), grad=False)},
        bytes=_bytes_without_rhs,
        variants=vary(lhs=(1, 4, 1)) + vary(lhs=(1, 4, 1), rhs=(2, 3), lhs_axes=(0, -1), rhs_axes=(1, 0)),
    ),
    rearranging("shape_array", lambda data: np.array(data.shape), bytes=lambda: None, backward=False),
    rearranging("size_array", lambda data: np.array([data.size]), bytes=lambda: None, backward=False),
]
