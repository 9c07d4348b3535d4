"""Operators on sparse storage. Their costs count the elements that are really stored."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gluonbench.catalog.operators.products import dot
from gluonbench.catalog.table import Operator, Tensor, operator
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.workload import Workload

_INDEX = 8  # bytes; MXNet's sparse indices are int64


class _Counted(Operator):
    """Offers a cost the tensors' values, as `values`."""

    def _count_cost(self, work: Workload) -> None:
        self._values = {name: array.asnumpy() for name, array in work.arrays.items()}
        super()._count_cost(work)
        del self._values

    def _offered(self) -> dict[str, Any]:
        return {**super()._offered(), "values": getattr(self, "_values", None)}


class _Dot(_Counted):
    def build(self) -> None:
        super().build()
        # With a dense gradient, MXNet would make lhs dense and run the ordinary product.
        rhs = vars(self)["rhs"]
        if rhs.grad is not None and not self.inputs["transpose_a"]:
            # Not attach_grad, which makes a sparse gradient float32 whatever the dtype.
            gradient = mx.nd.sparse.zeros("row_sparse", rhs.shape, self.ctx, rhs.dtype)
            mx.autograd.mark_variables([rhs], [gradient])


_sparse = functools.partial(operator, base=_Counted)


def _rows(values: Any) -> Any:
    """Which rows hold anything."""
    return values.reshape(len(values), -1).any(1)


def _stored_bytes(values: Any, stype: str) -> int:
    if stype == "csr":
        return int(np.count_nonzero(values) * (values.itemsize + _INDEX) + (len(values) + 1) * _INDEX)
    if stype == "row_sparse":
        return int(_rows(values).sum() * (values[0].nbytes + _INDEX))
    return int(values.nbytes)


def _dot_flops(values: Any, rhs: Any) -> int:
    return 2 * int(np.count_nonzero(values["lhs"])) * size(rhs[1:])


def _dot_bytes(values: Any, rhs: Any, transpose_a: bool, itemsize: int) -> int:
    """Only the rows of rhs that meet a stored element are read. Transposed, the result is row-sparse."""
    lhs, row = values["lhs"], size(rhs[1:]) * itemsize
    columns = int(_rows(lhs.T).sum())
    dense = _rows(lhs).sum() * row + columns * (row + _INDEX) if transpose_a else (columns + len(lhs)) * row
    return _stored_bytes(lhs, "csr") + int(dense)


def _retain(data: Any, indices: Any) -> Any:
    kept = np.zeros_like(data)
    kept[indices] = data[indices]
    return kept


def _retain_bytes(values: Any) -> int:
    return values["indices"].nbytes + 2 * _stored_bytes(values["data"][values["indices"]], "row_sparse")


def _some_rows(values: Any) -> Any:
    """About half of them, by the sign of their first element."""
    return values * (values.reshape(len(values), -1)[:, 0] > 0).reshape(-1, *[1] * (values.ndim - 1))


def _spread_indices(values: Any, data: Any) -> Any:
    """Ascending and without repeats, as retain requires."""
    return np.arange(len(values)) * data[0] // len(values)


BENCHMARKS = [
    _sparse(
        "sparse.dot",
        {
            "lhs": Tensor((1024, 4096), (16, 256), {"sparsity": 0.99}, grad=False, stype="csr"),
            "rhs": Tensor(lambda lhs, transpose_a, columns: (lhs[0 if transpose_a else 1], columns)),
        },
        dict(transpose_a=False),
        options=dict(columns=128),
        smoke=dict(columns=8),
        reference=lambda lhs, rhs, transpose_a: dot(lhs, rhs, transpose_a, False),
        base=_Dot,
        flops=_dot_flops,
        backward_flops=_dot_flops,
        bytes=_dot_bytes,
        backward_bytes=lambda values, rhs, transpose_a, itemsize: _dot_bytes(
            values, rhs, not transpose_a, itemsize
        ),
    ),
    _sparse(
        "cast_storage",
        {"data": Tensor((1024, 1024), (16, 32), {"sparsity": 0.9})},
        dict(stype="csr"),
        backward=False,
        reference=lambda data: data,
        bytes=lambda values, stype: values["data"].nbytes + _stored_bytes(values["data"], stype),
        aliases=["sparse.cast_storage"],
    ),
    _sparse(
        "sparse.retain",
        {
            "data": Tensor((16384, 256), (32, 4), grad=False, transform=_some_rows, stype="row_sparse"),
            "indices": Tensor(lambda data: ((data[0] + 1) // 2,), dtype="int64", transform=_spread_indices),
        },
        backward=False,
        reference=_retain,
        bytes=_retain_bytes,
    ),
]
