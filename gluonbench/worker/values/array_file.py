"""Passes many arrays from one side to the other in one file, which is mapped and never read whole."""

from __future__ import annotations

import mmap
import os
from typing import IO, Any, Callable

import numpy as np

from gluonbench.worker.values.exported import Stored

_ALIGNMENT = 16


def append(file: IO[bytes], array: Any) -> Stored:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    stored = Stored(file.tell(), array.dtype.str, list(array.shape))
    file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return stored


def reader(path: str) -> Callable[[Stored], Any]:
    """Returns a function that gives a read-only view of a stored array."""
    with open(path, "rb") as file:
        data: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if os.path.getsize(path) else b""

    def read(stored: Stored) -> Any:
        count = int(np.prod(stored.shape))
        return np.frombuffer(data, stored.dtype, count, stored.offset).reshape(stored.shape)

    return read
