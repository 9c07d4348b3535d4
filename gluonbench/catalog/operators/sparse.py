"""Operators on sparse storage. Their costs count the elements that are really stored."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.operators.products import dot
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    SPARSE,
    row_sparse,
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.arrays import sparse

_INDEX = 8  # bytes; MXNet's sparse indices are int64


def _dot_flops(arrays: Any, rhs: Any) -> int:
    return 2 * sparse.stored(arrays["lhs"]).size * size(rhs[1:])


def _dot_bytes(arrays: Any, rhs: Any, transpose_a: bool, itemsize: int) -> int | None:
    """Counts only the rows of rhs that meet a stored element. Transposed, the result is row-sparse."""
    lhs, row = arrays["lhs"], size(rhs[1:]) * itemsize
    if lhs.stype != "csr":
        return None
    rows, columns = np.count_nonzero(np.diff(lhs.indptr.asnumpy())), len(np.unique(lhs.indices.asnumpy()))
    dense = rows * row + columns * (row + _INDEX) if transpose_a else (columns + len(lhs)) * row
    return sparse.stored_bytes(lhs) + int(dense)


def _retain(data: Any, indices: Any) -> Any:
    kept = np.zeros_like(data)
    kept[indices] = data[indices]
    return kept


def _retain_bytes(arrays: Any, data: Any, itemsize: int) -> int:
    kept = np.intersect1d(arrays["indices"].asnumpy(), arrays["data"].indices.asnumpy())
    return sparse.stored_bytes(arrays["indices"]) + 2 * len(kept) * (size(data[1:]) * itemsize + _INDEX)


def _some_rows(values: Any) -> Any:
    """Zeroes about half of the rows, by the sign of their first element."""
    return values * (values.reshape(len(values), -1)[:, 0] > 0).reshape(-1, *[1] * (values.ndim - 1))


def _spread_indices(values: Any, data: Any) -> Any:
    """Returns ascending indices without repeats, as retain requires."""
    return np.arange(len(values)) * data[0] // len(values)


BENCHMARKS = [
    operator(
        "sparse.dot",
        {
            "lhs": Tensor((1024, 4096), (16, 256), {"sparsity": 0.99}, grad=False, stype="csr"),
            "rhs": Tensor(
                lambda lhs, transpose_a, columns: (lhs[0 if transpose_a else 1], columns),
                # With a dense gradient, MXNet would make lhs dense and run the ordinary product.
                has_sparse_gradient=lambda transpose_a: not transpose_a,
            ),
        },
        dict(transpose_a=False),
        options=dict(columns=128),
        smoke=dict(columns=8),
        reference=lambda lhs, rhs, transpose_a, forward_stype=None: dot(lhs, rhs, transpose_a, False),
        flops=_dot_flops,
        backward_flops=_dot_flops,
        bytes=_dot_bytes,
        backward_bytes=lambda arrays, rhs, transpose_a, itemsize: _dot_bytes(
            arrays, rhs, not transpose_a, itemsize
        ),
        variants=vary(columns=1)
        + vary(lhs=(16, 16), rhs=row_sparse((16, 8)), transpose_a=[False, True], run_backward=False)
        + vary(transpose_a=True)
        + vary(transpose_a=True, forward_stype="default"),
    ),
    operator(
        "cast_storage",
        {"data": Tensor((1024, 1024), (16, 32), {"sparsity": 0.9})},
        dict(stype="csr"),
        backward=False,
        reference=lambda data: data,
        bytes=lambda arrays, stype: sum(
            map(sparse.stored_bytes, [arrays["data"], arrays["data"].tostype(stype)])
        ),
        aliases=["sparse.cast_storage"],
        variants=vary(data=[(8, 16), *SPARSE], stype="row_sparse")[::2] + vary(data=SPARSE, stype="default"),
    ),
    operator(
        "sparse.retain",
        {
            "data": Tensor((16384, 256), (32, 4), grad=False, transform=_some_rows, stype="row_sparse"),
            "indices": Tensor(lambda data: ((data[0] + 1) // 2,), dtype="int64", transform=_spread_indices),
        },
        backward=False,
        reference=_retain,
        bytes=_retain_bytes,
        variants=vary(indices=[(1,), (32,)]),
    ),
]
