"""Sorting and selection. Equal values may come in any order, so indices are compared by what they select."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    ANY_AXIS,
    CUBE,
    vary,
)
from gluonbench.worker.runtimes import compat


def _along(data: Any, axis: int | None) -> tuple[Any, int]:
    return (data.ravel(), 0) if axis is None else (data, axis)


def _with_axis(name: str) -> Any:
    """Returns a `call` that passes even an axis of None, which means the flattened array to MXNet."""
    return lambda F, data, axis, attributes: getattr(F, name)(data, **{**attributes, "axis": axis})


def argsort(data: Any, axis: int | None, is_ascend: bool) -> Any:
    data, axis = _along(data, axis)
    order = np.argsort(data, axis)
    return order if is_ascend else np.flip(order, axis)


def sort(data: Any, axis: int | None, is_ascend: bool) -> Any:
    data, axis = _along(data, axis)
    return np.take_along_axis(data, argsort(data, axis, is_ascend), axis)


def topk(data: Any, axis: int | None, k: int, ret_typ: str, is_ascend: bool) -> Any:
    shape = data.shape
    data, axis = _along(data, axis)
    indices = argsort(data, axis, is_ascend)
    if k >= 1:  # anything less asks for all
        indices = indices.take(range(k), axis)
    if ret_typ == "mask":
        mask = np.zeros(data.shape)
        np.put_along_axis(mask, indices, 1, axis)
        return mask.reshape(shape)
    values = np.take_along_axis(data, indices, axis)
    return {"indices": indices, "value": values, "both": [values, indices]}[ret_typ]


def _ranks(data: Any) -> Any:
    """Returns ranks from 1 up, which are equal for equal values. As integers they are compared exactly."""
    return np.unique(data, return_inverse=True)[1].reshape(data.shape) + 1


def selected_ranks(indices: Any, data: Any, axis: int) -> Any:
    """Returns the rank of the value at each index, and 0 for an index that is out of range or repeated."""
    whole = np.clip(indices, 0, data.shape[axis] - 1).astype(np.int64)
    repeated = (np.diff(np.sort(whole, axis), axis=axis) == 0).any(axis, keepdims=True)
    return np.take_along_axis(_ranks(data), whole, axis) * ((whole == indices) & ~repeated)


def without_ties(outputs: list[Any], data: Any, axis: int | None, ret_typ: str = "indices") -> list[Any]:
    data, axis = _along(data, axis)
    if ret_typ == "value":
        return outputs
    if ret_typ == "mask":
        return [np.sort(_ranks(data) * outputs[0].reshape(data.shape).astype(np.int64), axis)]
    return [*outputs[:-1], selected_ranks(outputs[-1], data, axis)]


def _float16_refusal(dtype: str) -> str | None:
    return "no float16 kernel" if dtype == "float16" and compat.SORTING_FLOAT16_ABORTS else None


BENCHMARKS = [
    operator(
        "topk",
        {"data": Tensor((1024, 1000), (8, 32))},
        dict(axis=-1, k=10, ret_typ="indices", is_ascend=True),
        one_initializer=True,
        call=_with_axis("topk"),
        reference=topk,
        comparable=without_ties,
        backward=False,
        variants=[
            *vary(data=CUBE, k=2, axis=[0, -2, None], ret_typ=["both", "mask"], is_ascend=False),
            *vary(k=[0, 1, 32]),
            *vary(data=CUBE, k=2, axis=[1, -1], ret_typ="value", run_backward=True),
        ],
    ),
    operator(
        "sort",
        {"data": Tensor((256, 1000), (8, 32))},
        dict(axis=-1, is_ascend=True),
        call=_with_axis("sort"),
        reference=sort,
        refuses=_float16_refusal,
        backward=False,
        variants=ANY_AXIS,
    ),
    operator(
        "argsort",
        {"data": Tensor((256, 1000), (8, 32))},
        dict(axis=-1, is_ascend=True),
        call=_with_axis("argsort"),
        reference=argsort,
        refuses=_float16_refusal,
        comparable=without_ties,
        backward=False,
        variants=ANY_AXIS,
    ),
]
