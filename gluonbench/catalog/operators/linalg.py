"""nd.linalg: products, factorizations and solvers on batches of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.operators.products import product_backward, turned
from gluonbench.catalog.row import IN_BACKWARD, Tensor
from gluonbench.catalog.table import operator
from gluonbench.common.sizes import size

# The domains turn normal values into well-conditioned matrices, so that float32 can be verified.


def near_identity(values: Any) -> Any:
    """Its determinant stays near 1 at every size."""
    return np.eye(*values.shape[-2:]) + values * (0.3 / np.sqrt(values.shape[-1]))


def positive_definite(values: Any) -> Any:
    root = near_identity(values)
    return root @ turned(root)


def _positive_diagonal(values: Any) -> Any:
    return np.where(np.eye(values.shape[-1], dtype=bool), 1 + np.abs(values), near_identity(values))


def spread_spectrum(values: Any) -> Any:
    """Close eigenvalues would leave their eigenvectors undetermined."""
    basis = _each(np.linalg.qr, values.astype(np.float64))[0]
    return _symmetric(basis * np.linspace(-1, 1, values.shape[-1]) @ turned(basis))


def _each(factorize: Any, matrices: Any) -> list[Any]:
    """NumPy's QR takes a batch only from 1.22 on."""
    factors = zip(*map(factorize, matrices.reshape(-1, *matrices.shape[-2:])))
    return [np.reshape(factor, matrices.shape[:-2] + factor[0].shape) for factor in factors]


def _symmetric(matrices: Any) -> Any:
    return (matrices + turned(matrices)) / 2


def _triangle(matrices: Any, lower: bool = True) -> Any:
    return np.tril(matrices) if lower else np.triu(matrices)


def gemm2(A: Any, B: Any, transpose_a: bool, transpose_b: bool, alpha: float, axis: int) -> Any:
    left, right = turned(np.moveaxis(A, axis, -2), transpose_a), turned(np.moveaxis(B, axis, -2), transpose_b)
    return np.moveaxis(alpha * left @ right, -2, axis)


def gemm(
    A: Any, B: Any, C: Any, transpose_a: bool, transpose_b: bool, alpha: float, beta: float, axis: int
) -> Any:
    return gemm2(A, B, transpose_a, transpose_b, alpha, axis) + beta * C


def trmm(A: Any, B: Any, transpose: bool, rightside: bool, lower: bool, alpha: float) -> Any:
    factor = turned(_triangle(A, lower), transpose)
    return alpha * (B @ factor if rightside else factor @ B)


def trsm(A: Any, B: Any, transpose: bool, rightside: bool, lower: bool, alpha: float) -> Any:
    factor = turned(_triangle(A, lower), transpose != rightside)
    return alpha * turned(np.linalg.solve(factor, turned(B, rightside)), rightside)


def gelqf(A: Any) -> list[Any]:
    return [turned(factor) for factor in _each(np.linalg.qr, turned(A))]


def _lq_without_signs(outputs: list[Any], A: Any) -> list[Any]:
    rows, triangle = outputs
    signs = np.sign(np.diagonal(triangle, 0, -2, -1))
    return [rows * signs[..., None], triangle * signs[..., None, :]]


def syevd(A: Any) -> list[Any]:
    """Eigenvectors as rows. MXNet makes the largest element of each positive, and so its gradient too."""
    values, columns = np.linalg.eigh(_symmetric(A))
    rows = turned(columns)
    return [rows * np.sign(np.take_along_axis(rows, np.abs(rows).argmax(-1)[..., None], -1)), values]


def _eigen_without_signs(outputs: list[Any], A: Any) -> list[Any]:
    rows, values = outputs
    # Each vector times a projection of itself: unlike a rule for the sign, this has no ties.
    return [rows * (rows @ np.linspace(1, 2, rows.shape[-1]))[..., None], values]


def makediag(A: Any, offset: int) -> Any:
    side = A.shape[-1] + abs(offset)
    return _scattered(A, side, *np.nonzero(np.eye(side, k=offset)))


def _packed(side: int, offset: int, lower: bool) -> tuple[Any, Any]:
    """A lower triangle goes by rows, an upper one by columns. An offset chooses one by its sign."""
    rows, columns = np.tril_indices(side, -abs(offset))
    return (rows, columns) if offset < 0 or (offset == 0 and lower) else (columns, rows)


def maketrian(A: Any, offset: int, lower: bool) -> Any:
    side = int(np.sqrt(2 * A.shape[-1])) + abs(offset)
    return _scattered(A, side, *_packed(side, offset, lower))


def _scattered(values: Any, side: int, rows: Any, columns: Any) -> Any:
    matrices = np.zeros((*values.shape[:-1], side, side))
    matrices[..., rows, columns] = values
    return matrices


def _with_sides(shape: Any, axis: int, rows: int, columns: int) -> tuple[int, ...]:
    sides = list(shape)
    sides[axis], sides[-1] = rows, columns
    return tuple(sides)


def _gemm_b(A: Any, transpose_a: bool, transpose_b: bool, axis: int) -> tuple[int, ...]:
    """The shape that makes the result square."""
    return _with_sides(A, axis, A[-1], A[axis]) if transpose_a == transpose_b else A


def _gemm_c(A: Any, B: Any, transpose_a: bool, transpose_b: bool, axis: int) -> tuple[int, ...]:
    return _with_sides(A, axis, A[-1 if transpose_a else axis], B[axis if transpose_b else -1])


def _gemm_flops(out: Any, A: Any, transpose_a: bool, axis: int) -> int:
    return 2 * size(out) * A[axis if transpose_a else -1]


def _half(shape: Any) -> int:
    """The elements on and below the diagonals."""
    return size(shape[:-1]) * (shape[-1] + 1) // 2


def _cubic(factor: float) -> Any:
    """The leading term, as LAPACK counts it."""
    return lambda A: factor * size(A) * A[-1]


def _linalg(name: str, tensors: Any, attributes: Any = None, **more: Any) -> Any:
    aliases = [] if name == "syevd" else [f"linalg_{name}"]
    return operator(f"linalg.{name}", tensors, attributes, aliases=aliases, **more)


def _square(transform: Any = None, shape: Any = (16, 128, 128)) -> dict[str, Tensor]:
    return {"A": Tensor(shape, (3, 6, 6), transform=transform)}


def _factorization(name: str, tensors: Any, reference: Any, **more: Any) -> Any:
    """Its backward pass reads the head gradients and the results, and writes the input's gradient."""

    def backward_bytes(A: Any, outs: Any, itemsize: int) -> int:
        return itemsize * (size(A) + 2 * sum(map(size, outs)))

    usual = dict(backward_bytes=backward_bytes, multiplies_matrices=IN_BACKWARD)
    return _linalg(name, tensors, reference=reference, **{**usual, **more})


def _from_triangle(A: Any, outs: Any, itemsize: int) -> int:
    return itemsize * (_half(A) + sum(map(size, outs)))


def _triangular_product(name: str, reference: Any, multiplies_matrices: Any) -> Any:
    return _linalg(
        name,
        {
            **_square(lambda values, lower: _triangle(_positive_diagonal(values), lower), (16, 256, 256)),
            "B": Tensor(lambda A: A),
        },
        dict(transpose=False, rightside=False, lower=True, alpha=1.0),
        reference=reference,
        multiplies_matrices=multiplies_matrices,
        flops=lambda A, B: size(B) * A[-1],
        backward_flops=lambda forward_flops, grads: forward_flops * len(grads),
        bytes=lambda A, B, itemsize: itemsize * (_half(A) + 2 * size(B)),
        backward_bytes=lambda A, B, itemsize: itemsize * (_half(A) + size(A) + 3 * size(B)),
    )


_GEMM = {"A": Tensor((16, 256, 256), (3, 4, 6)), "B": Tensor(_gemm_b)}
_TURNS = dict(transpose_a=False, transpose_b=False, alpha=1.0, axis=-2)
_DETERMINANT = dict(
    multiplies_matrices=False, flops=_cubic(2 / 3), backward_bytes=lambda A, itemsize: 2 * itemsize * size(A)
)
_GATHERED = dict(bytes=lambda out, itemsize: 2 * itemsize * size(out))
_SCATTERED = dict(backward_bytes=lambda A, itemsize: 2 * itemsize * size(A))

BENCHMARKS = [
    _linalg(
        "gemm2",
        _GEMM,
        _TURNS,
        reference=gemm2,
        multiplies_matrices=True,
        flops=_gemm_flops,
        **product_backward("A", "B"),
    ),
    _linalg(
        "gemm",
        {**_GEMM, "C": Tensor(_gemm_c)},
        dict(_TURNS, beta=1.0),
        reference=gemm,
        multiplies_matrices=True,
        flops=_gemm_flops,
        backward_flops=product_backward("A", "B")["backward_flops"],
        backward_bytes=lambda A, B, C, itemsize: 2 * itemsize * (size(A) + size(B) + size(C)),
    ),
    _triangular_product("trmm", trmm, multiplies_matrices=True),
    _triangular_product("trsm", trsm, multiplies_matrices=IN_BACKWARD),
    _linalg(
        "syrk",
        {"A": Tensor((16, 256, 256), (3, 4, 6))},
        dict(transpose=False, alpha=1.0),
        reference=lambda A, transpose, alpha: alpha * turned(A, transpose) @ turned(A, not transpose),
        multiplies_matrices=True,
        flops=lambda A, out: size(A) * (out[-1] + 1),
        backward_flops=lambda A, out: 2 * size(A) * out[-1],
        backward_bytes=lambda A, out, itemsize: itemsize * (size(out) + 2 * size(A)),
    ),
    _factorization(
        "potrf",
        _square(positive_definite),
        lambda A: np.linalg.cholesky(_symmetric(A)),
        flops=_cubic(1 / 3),
        bytes=_from_triangle,
    ),
    _factorization(
        "potri",
        _square(lambda values: np.tril(_positive_diagonal(values))),
        lambda A: np.linalg.inv(np.tril(A) @ turned(np.tril(A))),
        flops=_cubic(2 / 3),
        bytes=_from_triangle,
    ),
    _factorization("inverse", _square(near_identity), lambda A: np.linalg.inv(A), flops=_cubic(2)),
    _factorization("det", _square(near_identity), lambda A: np.linalg.det(A), **_DETERMINANT),
    _factorization("slogdet", _square(near_identity), lambda A: list(np.linalg.slogdet(A)), **_DETERMINANT),
    _factorization(
        "gelqf",
        {"A": Tensor((16, 128, 256), (3, 4, 6), transform=near_identity)},
        gelqf,
        comparable=_lq_without_signs,
        flops=lambda A: 4 * size(A[:-1]) * A[-2] * (A[-1] - A[-2] / 3),
    ),
    # It iterates, so it has no fixed count of operations.
    _factorization(
        "syevd",
        _square(spread_spectrum, (16, 64, 64)),
        syevd,
        comparable=_eigen_without_signs,
        bytes=_from_triangle,
    ),
    _linalg(
        "sumlogdiag",
        _square(_positive_diagonal, (1024, 32, 32)),
        reference=lambda A: np.log(np.diagonal(A, 0, -2, -1)).sum(-1),
        bytes=lambda A, out, itemsize: itemsize * (size(A[:-1]) + size(out)),
    ),
    _linalg(
        "extractdiag",
        _square(shape=(4096, 16, 16)),
        dict(offset=0),
        reference=lambda A, offset: np.diagonal(A, offset, -2, -1),
        **_GATHERED,
    ),
    _linalg(
        "extracttrian",
        _square(),
        dict(offset=0, lower=True),
        reference=lambda A, offset, lower: A[(..., *_packed(A.shape[-1], offset, lower))],
        **_GATHERED,
    ),
    _linalg("makediag", {"A": Tensor((4096, 16), (3, 6))}, dict(offset=0), reference=makediag, **_SCATTERED),
    _linalg(
        "maketrian",
        {"A": Tensor((16, 128 * 129 // 2), (3, 21))},
        dict(offset=0, lower=True),
        reference=maketrian,
        **_SCATTERED,
    ),
]
