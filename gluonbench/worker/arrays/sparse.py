"""Makes and reads sparse tensors without ever making them dense."""

from __future__ import annotations

import os
import threading
from typing import Any, Callable

import numpy as np

from gluonbench.common import units
from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.common.sizes import size, size_in_bytes
from gluonbench.common.tensor_spec import TensorSpec
from gluonbench.worker.arrays.random_values import draw
from gluonbench.worker.runtimes.capture import STDERR, captured
from gluonbench.worker.runtimes.compat import mx, to_host

_INDEX = 8  # bytes; MXNet's sparse indices are int64
_MOST_DENSE = 2**30  # bytes


def is_sparse(array: Any) -> bool:
    return isinstance(array, mx.nd.sparse.BaseSparseNDArray)


def expected_bytes(spec: TensorSpec) -> int:
    """Returns the bytes that it will store. Its sparsity is the share of elements, or rows, left out."""
    shape, kept = spec.shape or (), 1 - (spec.sparsity or 0)
    indices = kept * shape[0] if spec.stype == "row_sparse" else kept * size(shape) + shape[0]
    return int(kept * size_in_bytes(shape, spec.dtype) + indices * _INDEX)


def drawn(spec: TensorSpec, random: Any, ctx: Any) -> Any:
    shape, dtype = spec.shape or (), spec.dtype or "float32"
    if spec.stype == "csr" and len(shape) != 2:
        raise UsageError(f"csr storage takes two axes, not the shape {shape}.")
    places = _places(size(shape) if spec.stype == "csr" else shape[0], 1 - (spec.sparsity or 0), random)
    dense = TensorSpec(**{**vars(spec), "sparsity": None})
    if spec.stype == "row_sparse":
        values = draw(dense, (len(places), *shape[1:]), dtype, random)
        return mx.nd.sparse.row_sparse_array((values, places), shape, ctx, dtype)
    starts = np.searchsorted(places, np.arange(shape[0] + 1) * shape[1])
    return mx.nd.sparse.csr_matrix(
        (draw(dense, places.shape, dtype, random), places % shape[1], starts), shape, ctx, dtype
    )


def _places(count: int, share: float, random: Any) -> Any:
    """Returns about `share` of the numbers below `count`, chosen at random, in ascending order.

    Each is kept independently, so the gaps between them are geometric.
    """
    if not share:
        return np.zeros(0, np.int64)
    expected = count * share
    places = np.cumsum(random.geometric(share, int(expected + 8 * expected**0.5) + 8), dtype=np.int64) - 1
    return places[places < count]


def stored(array: Any) -> Any:
    """Returns the values that an array stores, as a NumPy array. A sparse one does not store its zeros."""
    return to_host(array.data if is_sparse(array) else array)


def stored_bytes(array: Any) -> int:
    if not is_sparse(array):
        return size_in_bytes(array.shape, array.dtype)
    indices = array.indices.size + (array.shape[0] + 1 if array.stype == "csr" else 0)
    return int(size_in_bytes(array.data.shape, array.dtype) + indices * _INDEX)


def require_small_when_dense(arrays: dict[str, Any]) -> None:
    for name, array in arrays.items():
        dense = size_in_bytes(array.shape, array.dtype)
        if is_sparse(array) and dense > _MOST_DENSE:
            raise Unsupported(
                f"values are compared as dense arrays, and {name} would take {units.memory(dense)}"
            )


def falls_back(call: Callable[[], None]) -> bool:
    """Runs `call`, and returns whether MXNet made a sparse array dense for an operator.

    MXNet logs that only once in each thread, so the call gets a new thread.
    """
    errors: list[BaseException] = []

    def run() -> None:
        try:
            call()
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run)
    with captured(STDERR) as log:
        thread.start()
        thread.join()
        log.seek(0)
        logged = log.read()
    os.write(STDERR, logged)
    if errors:
        raise errors[0]
    return b"Storage type fallback detected" in logged
