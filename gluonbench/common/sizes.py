"""The elements and bytes of a shape, as Python integers, which cannot overflow."""

from __future__ import annotations

import functools
import operator
from typing import Any, Sequence

import numpy as np


def size(shape: Sequence[int]) -> int:
    return functools.reduce(operator.mul, map(int, np.ravel(shape)), 1)


def size_in_bytes(shape: Sequence[int], dtype: Any) -> int:
    return size(shape) * int(np.dtype(dtype).itemsize)
