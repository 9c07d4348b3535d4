"""A checksum of NumPy arrays that covers their values, shapes and dtypes. Needs no MXNet."""

from __future__ import annotations

import zlib
from typing import Any, Iterable

import numpy as np


def checksum(arrays: Iterable[Any]) -> int:
    found = 0
    for values in arrays:
        found = zlib.crc32(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data, found)
        found = zlib.crc32(f"{values.shape}{values.dtype}".encode(), found)
    return found
