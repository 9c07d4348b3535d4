"""Linear algebra on batches of matrices, and transforms of normal values into well-conditioned matrices.

Without those transforms, the results in float32 would be too inexact to verify.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.common.errors import UsageError


def transposed(matrices: Any, transpose: bool = True) -> Any:
    return matrices.swapaxes(-1, -2) if transpose else matrices


def near_identity(values: Any) -> Any:
    """Returns matrices whose determinant stays near 1 at every size."""
    return np.eye(*values.shape[-2:]) + values * (0.3 / np.sqrt(values.shape[-1]))


def _square(values: Any) -> Any:
    """A symmetric matrix that is made from an oblong one would have another shape, and be singular."""
    if values.ndim < 2 or values.shape[-1] != values.shape[-2]:
        raise UsageError(f"it takes square matrices, so the last two sizes of {values.shape} must be equal.")
    return values


def positive_definite(values: Any) -> Any:
    root = near_identity(_square(values))
    return root @ transposed(root)


def positive_diagonal(values: Any) -> Any:
    return np.where(np.eye(values.shape[-1], dtype=bool), 1 + np.abs(values), near_identity(values))


def spread_spectrum(values: Any) -> Any:
    """Returns symmetric matrices with evenly spaced eigenvalues. Close ones have ill-defined eigenvectors."""
    basis = qr(_square(values).astype(np.float64))[0]
    return _symmetric(basis * np.linspace(-1, 1, values.shape[-1]) @ transposed(basis))


def qr(A: Any) -> list[Any]:
    """Factorizes the matrices one by one, since NumPy's QR takes a batch only from 1.22 on."""
    factors = zip(*map(np.linalg.qr, A.reshape(-1, *A.shape[-2:])))
    return [np.reshape(factor, A.shape[:-2] + factor[0].shape) for factor in factors]


def potrf(A: Any) -> Any:
    """Makes `A` symmetric first, since MXNet's gradient is that of a symmetric change."""
    return np.linalg.cholesky(_symmetric(A))


def _symmetric(matrices: Any) -> Any:
    return (matrices + transposed(matrices)) / 2


def triangle_of(matrices: Any, lower: bool = True) -> Any:
    return np.tril(matrices) if lower else np.triu(matrices)


def gemm2(A: Any, B: Any, transpose_a: bool, transpose_b: bool, alpha: float, axis: int) -> Any:
    left, right = (
        transposed(np.moveaxis(A, axis, -2), transpose_a),
        transposed(np.moveaxis(B, axis, -2), transpose_b),
    )
    return np.moveaxis(alpha * left @ right, -2, axis)


def gemm(
    A: Any, B: Any, C: Any, transpose_a: bool, transpose_b: bool, alpha: float, beta: float, axis: int
) -> Any:
    return gemm2(A, B, transpose_a, transpose_b, alpha, axis) + beta * C


def trmm(A: Any, B: Any, transpose: bool, rightside: bool, lower: bool, alpha: float) -> Any:
    factor = transposed(triangle_of(A, lower), transpose)
    return alpha * (B @ factor if rightside else factor @ B)


def trsm(A: Any, B: Any, transpose: bool, rightside: bool, lower: bool, alpha: float) -> Any:
    factor = transposed(triangle_of(A, lower), transpose != rightside)
    return alpha * transposed(np.linalg.solve(factor, transposed(B, rightside)), rightside)


def gelqf(A: Any) -> list[Any]:
    return [transposed(factor) for factor in qr(transposed(A))]


def lq_without_signs(outputs: list[Any], A: Any) -> list[Any]:
    rows, triangle = outputs
    signs = np.sign(np.diagonal(triangle, 0, -2, -1))
    return [rows * signs[..., None], triangle * signs[..., None, :]]


def syevd(A: Any) -> list[Any]:
    """Returns eigenvectors as rows. Each one's largest element is positive, as MXNet's gradient assumes."""
    values, columns = np.linalg.eigh(_symmetric(A))
    rows = transposed(columns)
    return [rows * np.sign(np.take_along_axis(rows, np.abs(rows).argmax(-1)[..., None], -1)), values]


def eigen_without_signs(outputs: list[Any], A: Any) -> list[Any]:
    rows, values = outputs
    # Multiplying each vector by a projection of itself cancels its sign, with no ties to break.
    return [rows * (rows @ np.linspace(1, 2, rows.shape[-1]))[..., None], values]


def makediag(A: Any, offset: int) -> Any:
    side = A.shape[-1] + abs(offset)
    return _scattered(A, side, *np.nonzero(np.eye(side, k=offset)))


def _packed(side: int, offset: int, lower: bool) -> tuple[Any, Any]:
    """Returns the indices of a packed triangle: by rows if it is the lower one, and otherwise by columns.

    The sign of a nonzero offset chooses the triangle.
    """
    rows, columns = np.tril_indices(side, -abs(offset))
    return (rows, columns) if offset < 0 or (offset == 0 and lower) else (columns, rows)


def extracttrian(A: Any, offset: int, lower: bool) -> Any:
    return A[(..., *_packed(A.shape[-1], offset, lower))]


def maketrian(A: Any, offset: int, lower: bool) -> Any:
    side = int(np.sqrt(2 * A.shape[-1])) + abs(offset)
    return _scattered(A, side, *_packed(side, offset, lower))


def _scattered(values: Any, side: int, rows: Any, columns: Any) -> Any:
    matrices = np.zeros((*values.shape[:-1], side, side))
    matrices[..., rows, columns] = values
    return matrices
