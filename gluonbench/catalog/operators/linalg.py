"""nd.linalg: products, factorizations and solvers on batches of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import input_bytes, output_bytes
from gluonbench.catalog.references import linalg
from gluonbench.catalog.references.linalg import (
    near_identity,
    positive_definite,
    positive_diagonal,
    spread_spectrum,
    transposed,
    triangle_of,
)
from gluonbench.catalog.row import IN_BACKWARD, Tensor
from gluonbench.catalog.variants import (
    vary,
)
from gluonbench.common.sizes import size

_BOTH = [False, True]
OTHER_BATCHES = vary(A=[(5, 5), (2, 3, 4, 4)])


def _with_sides(shape: Any, axis: int, rows: int, columns: int) -> tuple[int, ...]:
    sides = list(shape)
    sides[axis], sides[-1] = rows, columns
    return tuple(sides)


def _gemm_b(A: Any, transpose_a: bool, transpose_b: bool, axis: int) -> tuple[int, ...]:
    """Returns the shape that makes the result square."""
    return _with_sides(A, axis, A[-1], A[axis]) if transpose_a == transpose_b else A


def _gemm_c(A: Any, B: Any, transpose_a: bool, transpose_b: bool, axis: int) -> tuple[int, ...]:
    return _with_sides(A, axis, A[-1 if transpose_a else axis], B[axis if transpose_b else -1])


def _gemm_flops(out: Any, A: Any, transpose_a: bool, axis: int) -> int:
    return 2 * size(out) * A[axis if transpose_a else -1]


def _half(shape: Any) -> int:
    """Counts the elements on and below the diagonals."""
    return size(shape[:-1]) * (shape[-1] + 1) // 2


def cubic(factor: float) -> Any:
    """Counts `factor` times n cubed for each matrix: the leading term, as LAPACK states it."""
    return lambda A: factor * size(A) * A[-1]


def _linalg(name: str, tensors: Any, attributes: Any = None, **more: Any) -> Any:
    return operator(f"linalg.{name}", tensors, attributes, **{"aliases": [f"linalg_{name}"], **more})


def square(transform: Any = None, shape: Any = (16, 128, 128)) -> dict[str, Tensor]:
    return {"A": Tensor(shape, (3, 6, 6), transform=transform)}


def _factorization(name: str, tensors: Any, reference: Any, **more: Any) -> Any:
    """Its backward pass reads the head gradients and the results, and writes the input's gradient."""

    def backward_bytes(A: Any, outs: Any, itemsize: int) -> int:
        return itemsize * (size(A) + 2 * sum(map(size, outs)))

    usual = dict(backward_bytes=backward_bytes, multiplies_matrices=IN_BACKWARD, variants=OTHER_BATCHES)
    return _linalg(name, tensors, reference=reference, **{**usual, **more})


def _bytes_from_triangle(A: Any, outs: Any, itemsize: int) -> int:
    return itemsize * (_half(A) + sum(map(size, outs)))


def _triangular_product(name: str, reference: Any, multiplies_matrices: Any) -> Any:
    return _linalg(
        name,
        {
            **square(lambda values, lower: triangle_of(positive_diagonal(values), lower), (16, 256, 256)),
            "B": Tensor(lambda A: A),
        },
        dict(transpose=False, rightside=False, lower=True, alpha=1.0),
        reference=reference,
        multiplies_matrices=multiplies_matrices,
        variants=vary(transpose=_BOTH, rightside=_BOTH, lower=_BOTH, alpha=-0.5) + vary(A=(5, 5), B=(5, 3)),
        flops=lambda A, B: size(B) * A[-1],
        backward_flops=lambda forward_flops, grads: forward_flops * len(grads),
        bytes=lambda A, B, itemsize: itemsize * (_half(A) + 2 * size(B)),
        backward_bytes=lambda A, B, itemsize: itemsize * (_half(A) + size(A) + 3 * size(B)),
    )


_GEMM = {"A": Tensor((16, 256, 256), (3, 4, 6)), "B": Tensor(_gemm_b)}
_GEMM_ATTRIBUTES = dict(transpose_a=False, transpose_b=False, alpha=1.0, axis=-2)
_PRODUCTS = (
    vary(transpose_a=_BOTH, transpose_b=_BOTH, alpha=-0.5)
    + vary(A=(4, 6))
    + vary(A=(2, 3, 4, 5), axis=[0, 1])
)
_OFFSETS = vary(offset=[2, -1])
_DETERMINANT = dict(multiplies_matrices=False, flops=cubic(2 / 3), backward_bytes=input_bytes(2))

BENCHMARKS = [
    _linalg(
        "gemm2",
        _GEMM,
        _GEMM_ATTRIBUTES,
        reference=linalg.gemm2,
        multiplies_matrices=True,
        flops=_gemm_flops,
        **costs.product_backward("A", "B"),
        variants=_PRODUCTS,
    ),
    _linalg(
        "gemm",
        {**_GEMM, "C": Tensor(_gemm_c)},
        dict(_GEMM_ATTRIBUTES, beta=1.0),
        reference=linalg.gemm,
        multiplies_matrices=True,
        flops=_gemm_flops,
        backward_flops=costs.product_backward("A", "B")["backward_flops"],
        backward_bytes=lambda A, B, C, itemsize: 2 * itemsize * (size(A) + size(B) + size(C)),
        variants=_PRODUCTS + vary(beta=[0.0, -2.0]),
    ),
    _triangular_product("trmm", linalg.trmm, multiplies_matrices=True),
    _triangular_product("trsm", linalg.trsm, multiplies_matrices=IN_BACKWARD),
    _linalg(
        "syrk",
        {"A": Tensor((16, 256, 256), (3, 4, 6))},
        dict(transpose=False, alpha=1.0),
        reference=lambda A, transpose, alpha: alpha * transposed(A, transpose) @ transposed(A, not transpose),
        multiplies_matrices=True,
        flops=lambda A, out: size(A) * (out[-1] + 1),
        backward_flops=lambda A, out: 2 * size(A) * out[-1],
        backward_bytes=lambda A, out, itemsize: itemsize * (size(out) + 2 * size(A)),
        variants=vary(A=(4, 6), transpose=_BOTH, alpha=-0.5),
    ),
    _factorization(
        "potrf",
        square(positive_definite),
        linalg.potrf,
        flops=cubic(1 / 3),
        bytes=_bytes_from_triangle,
    ),
    _factorization(
        "potri",
        square(lambda values: np.tril(positive_diagonal(values))),
        lambda A: np.linalg.inv(np.tril(A) @ transposed(np.tril(A))),
        flops=cubic(2 / 3),
        bytes=_bytes_from_triangle,
    ),
    _factorization("inverse", square(near_identity), lambda A: np.linalg.inv(A), flops=cubic(2)),
    _factorization("det", square(near_identity), lambda A: np.linalg.det(A), **_DETERMINANT),
    _factorization("slogdet", square(near_identity), lambda A: list(np.linalg.slogdet(A)), **_DETERMINANT),
    _factorization(
        "gelqf",
        {"A": Tensor((16, 128, 256), (3, 4, 6), transform=near_identity)},
        linalg.gelqf,
        comparable=linalg.lq_without_signs,
        flops=lambda A: 4 * size(A[:-1]) * A[-2] * (A[-1] - A[-2] / 3),
    ),
    # It iterates, so it has no fixed count of operations.
    _factorization(
        "syevd",
        square(spread_spectrum, (16, 64, 64)),
        linalg.syevd,
        aliases=[],
        comparable=linalg.eigen_without_signs,
        bytes=_bytes_from_triangle,
    ),
    _linalg(
        "sumlogdiag",
        square(positive_diagonal, (1024, 32, 32)),
        reference=lambda A: np.log(np.diagonal(A, 0, -2, -1)).sum(-1),
        bytes=lambda A, out, itemsize: itemsize * (size(A[:-1]) + size(out)),
        variants=OTHER_BATCHES,
    ),
    _linalg(
        "extractdiag",
        square(shape=(4096, 16, 16)),
        dict(offset=0),
        reference=lambda A, offset: np.diagonal(A, offset, -2, -1),
        bytes=output_bytes(2),
        variants=_OFFSETS,
    ),
    _linalg(
        "extracttrian",
        square(),
        dict(offset=0, lower=True),
        reference=linalg.extracttrian,
        bytes=output_bytes(2),
        variants=_OFFSETS,
    ),
    _linalg(
        "makediag",
        {"A": Tensor((4096, 16), (3, 6))},
        dict(offset=0),
        reference=linalg.makediag,
        backward_bytes=input_bytes(2),
        variants=_OFFSETS,
    ),
    _linalg(
        "maketrian",
        {"A": Tensor((16, 128 * 129 // 2), (3, 21))},
        dict(offset=0, lower=True),
        reference=linalg.maketrian,
        backward_bytes=input_bytes(2),
        variants=_OFFSETS,
    ),
]
