"""Counts the elements and bytes of a shape, with Python integers, which cannot overflow."""

from __future__ import annotations

import functools
import operator
from typing import Any, Sequence

import numpy as np

from gluonbench.common.tensor_spec import BFLOAT16


def size(shape: Sequence[int]) -> int:
    return functools.reduce(operator.mul, map(int, np.ravel(shape)), 1)


def size_in_bytes(shape: Sequence[int], dtype: Any) -> int:
    return size(shape) * (2 if dtype_name(dtype) == BFLOAT16 else int(np.dtype(dtype).itemsize))


@functools.lru_cache(maxsize=None)
def dtype_name(dtype: Any) -> str:
    """Returns a dtype's name. NumPy lacks bfloat16, so MXNet uses a record with one field of that name."""
    if isinstance(dtype, str):
        return dtype
    return str((np.dtype(dtype).names or [np.dtype(dtype).name])[0])


@functools.lru_cache(maxsize=None)
def on_host(dtype: Any) -> Any:
    """Returns the NumPy dtype that can hold values of this dtype."""
    return np.dtype("float32" if dtype_name(dtype) == BFLOAT16 else dtype)
