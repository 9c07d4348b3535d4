"""Gathers, scatters and selections. A gather moves only its indices and the elements they name."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX, integers
from gluonbench.catalog.limits import axis_length
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    CUBE,
    OTHER_AXES,
    csr,
    vary,
)
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat

_INDEX_BYTES = 4


def _indices(shape: Any, domain: Any, smoke: Any = None, transform: Any = None) -> Tensor:
    return Tensor(shape, smoke, domain, grad=False, dtype="int32", transform=transform)


def _gather_bytes(out: Any, itemsize: int, indices: Any = None, index: Any = None) -> int:
    return 2 * size(out) * itemsize + size(indices or index) * _INDEX_BYTES


def _scatter_bytes(
    out: Any, itemsize: int, data: Any = None, a: Any = None, indices: Any = None, index: Any = None
) -> int:
    """Counts a backward pass that reads the head gradient and the indices, and writes a dense gradient."""
    return (size(out) + size(data or a)) * itemsize + size(indices or index) * _INDEX_BYTES


def _in_range(indices: Any, side: int, mode: str) -> Any:
    whole = indices.astype(np.int64)
    return np.clip(whole, 0, side - 1) if mode == "clip" else whole % side


def take(a: Any, indices: Any, axis: int, mode: str) -> Any:
    return a.take(_in_range(indices, a.shape[axis], mode), axis)


def _without_axis(data: tuple[int, ...], axis: int) -> tuple[int, ...]:
    axis_length(data, axis)
    return tuple(side for one, side in enumerate(data) if one != axis % len(data)) or (1,)


def pick(data: Any, index: Any, axis: int = 1, keepdims: bool = False, mode: str = "clip") -> Any:
    kept = list(data.shape)
    kept[axis] = 1
    picked = np.take_along_axis(data, _in_range(index, data.shape[axis], mode).reshape(kept), axis)
    return picked if keepdims else picked.squeeze(axis)


def _coordinates(drawn: Any, sides: tuple[int, ...]) -> Any:
    """Turns random integers into coordinates: row i holds positions along axis i."""
    if len(drawn) > len(sides):
        raise UsageError(f"{len(drawn)} rows of coordinates are too many for the shape {sides}.")
    return (drawn.T % np.array(sides[: len(drawn)])).T


def _target(data: tuple[int, ...], shape: Any) -> tuple[int, ...]:
    """Returns the shape that scatter_nd fills. By default it has twice the rows of `data`."""
    if shape is None:
        return (2 * data[0], *data[1:])
    return shape if isinstance(shape, tuple) else (shape,)


def _indexed_sides(data: tuple[int, ...], shape: Any) -> tuple[int, ...]:
    target = _target(data, shape)
    sides = target[: len(target) - len(data) + 1]
    if not sides or target[len(sides) :] != data[1:] or size(sides) < data[0]:
        raise UsageError(
            f"shape must hold at least {data[0]} slices of the shape {data[1:]}, unlike {shape}."
        )
    return sides


def _distinct_cells(drawn: Any, data: tuple[int, ...], shape: Any) -> Any:
    """Returns indices that are spread over the target and never repeat, since either write could win."""
    sides = _indexed_sides(data, shape)
    return np.array(np.unravel_index(np.argsort(drawn[0]) * size(sides) // data[0], sides))


def scatter_nd(data: Any, indices: Any, shape: Any) -> Any:
    if np.unique(indices, axis=1).shape != indices.shape:
        return None
    target = np.zeros(_target(data.shape, shape))
    target[tuple(indices.astype(np.int64))] = data
    return target


def one_hot(indices: Any, depth: int, on_value: float, off_value: float, dtype: str) -> Any:
    return np.where(indices[..., None] == np.arange(depth), on_value, off_value).astype(dtype)


def where(condition: Any, x: Any, y: Any) -> Any:
    """A vector as the condition chooses whole rows."""
    return np.where(condition.reshape(condition.shape + (1,) * (x.ndim - condition.ndim)), x, y)


def fill_element(lhs: Any, mhs: Any, rhs: Any) -> Any:
    filled = lhs.copy()
    filled[np.arange(len(lhs)), rhs.astype(np.int64)] = mhs
    return filled


def _fill_refusal(dtype: str, run_backward: bool) -> str | None:
    return "it takes only float32 and has no gradient" if run_backward or dtype != "float32" else None


def _unravel_refusal(data: tuple[int, ...]) -> str | None:
    if len(data) > 1 and not compat.GLUON_2:
        return "with indices of several axes, MXNet 1.x writes outside its output"
    return None


_ANY_INDEX = integers(0, 2**30)
_OUT_OF_RANGE = integers(-20, 20)

BENCHMARKS = [
    operator(
        "take",
        {
            "a": Tensor((8192, 256), SMALL_MATRIX),
            "indices": _indices((32, 128), lambda a, axis: integers(0, axis_length(a, axis)), (3, 4)),
        },
        dict(axis=0, mode="clip"),
        reference=take,
        bytes=_gather_bytes,
        backward_bytes=_scatter_bytes,
        variants=[
            *vary(a=CUBE, axis=[0, 1, -1], mode=["clip", "wrap"], indices_initializer=_OUT_OF_RANGE),
            *vary(a=CUBE, axis=[0, 1], mode="raise"),
            dict(a=(5,), indices=(9,)),
            *vary(
                a=csr(),
                indices=(12,),
                mode=["clip", "wrap"],
                indices_initializer=_OUT_OF_RANGE,
                run_backward=False,
            ),
        ],
    ),
    operator(
        "batch_take",
        {
            "a": Tensor((65536, 32), SMALL_MATRIX),
            "indices": _indices(lambda a: a[:1], lambda a: integers(0, a[-1])),
        },
        reference=lambda a, indices: pick(a, indices) if a.ndim == 2 else None,
        bytes=_gather_bytes,
        **limits.WITHOUT_GRADIENT,
    ),
    operator(
        "pick",
        {
            "data": Tensor((65536, 32), SMALL_MATRIX),
            "index": _indices(_without_axis, lambda data, axis: integers(0, axis_length(data, axis))),
        },
        dict(axis=-1, keepdims=False, mode="clip"),
        aliases=["choose_element_0index"],
        reference=pick,
        bytes=_gather_bytes,
        backward_bytes=_scatter_bytes,
        variants=OTHER_AXES
        + vary(data=CUBE, axis=[1, -1], mode=["clip", "wrap"], index_initializer=_OUT_OF_RANGE),
    ),
    operator(
        "gather_nd",
        {
            "data": Tensor((128, 256, 64), (4, 8, 6)),
            "indices": _indices(
                lambda data: (len(data[:2]), max(size(data[:2]) // 2, 1)),
                _ANY_INDEX,
                transform=lambda drawn, data: _coordinates(drawn, data),
            ),
        },
        reference=lambda data, indices: data[tuple(indices.astype(np.int64))],
        bytes=_gather_bytes,
        backward_bytes=_scatter_bytes,
        variants=vary(indices=[(1, 9), (3, 9), (2, 3, 20)]),
    ),
    operator(
        "scatter_nd",
        {
            "data": Tensor((16384, 64), SMALL_MATRIX),
            "indices": _indices(
                lambda data, shape: (len(_indexed_sides(data, shape)), data[0]),
                "distinct",
                transform=_distinct_cells,
            ),
        },
        options=dict(shape=None),
        call=lambda F, values, indices, data, shape: F.scatter_nd(
            values, indices, shape=_target(data, shape)
        ),
        reference=scatter_nd,
        backward_bytes=lambda data, itemsize, indices: _gather_bytes(data, itemsize, indices),
        variants=vary(shape=(3, 4, 16)) + vary(data=(6,), shape=(3, 4)),
    ),
    operator(
        "one_hot",
        {"indices": _indices((1024,), lambda depth: integers(0, depth), (12,))},
        dict(depth=1000, on_value=1.0, off_value=0.0),
        smoke=dict(depth=10),
        call=lambda F, indices, dtype, attributes: F.one_hot(indices, dtype=dtype, **attributes),
        reference=one_hot,
        backward=False,
        variants=vary(indices=(3, 4), on_value=2.5, off_value=-1.0)
        + vary(depth=3, indices_initializer=integers(-2, 6)),
    ),
    operator(
        "where",
        {
            "condition": Tensor(MATRIX, SMALL_MATRIX, integers(0, 2), grad=False),
            "x": Tensor(lambda condition: condition),
            "y": Tensor(lambda x: x),
        },
        reference=where,
        backward_bytes=lambda condition, out, grads, itemsize: (
            itemsize * (size(condition) + (1 + len(grads)) * size(out))
        ),
        variants=vary(condition=(3,), x=(3, 3))
        + vary(condition=csr(), x=SMALL_MATRIX)
        + vary(condition_initializer=integers(-1, 2)),
    ),
    operator(
        "fill_element_0index",
        {
            "lhs": Tensor(MATRIX, SMALL_MATRIX),
            "mhs": Tensor(lambda lhs: lhs[:1]),
            "rhs": Tensor(lambda lhs: lhs[:1], domain=lambda lhs: integers(0, lhs[-1]), grad=False),
        },
        reference=fill_element,
        refuses=_fill_refusal,
        backward=False,
        hybrid=False,
    ),
    operator(
        "ravel_multi_index",
        {
            "data": _indices(
                lambda shape: (len(shape), 262144),
                _ANY_INDEX,
                (3, 16),
                lambda drawn, shape: _coordinates(drawn, shape),
            )
        },
        dict(shape=(64, 56, 56)),
        reference=lambda data, shape: np.ravel_multi_index(tuple(data.astype(np.int64)), shape),
        backward=False,
        variants=vary(shape=(3, 4, 5)),
    ),
    operator(
        "unravel_index",
        {"data": _indices((262144,), lambda shape: integers(0, size(shape)), (16,))},
        dict(shape=(64, 56, 56)),
        reference=lambda data, shape: np.array(np.unravel_index(data.astype(np.int64), shape)),
        backward=False,
        variants=vary(shape=[(7,), (3, 4)]) + vary(data=(3, 4)),
        refuses=_unravel_refusal,
    ),
]
