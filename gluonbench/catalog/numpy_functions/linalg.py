"""The products of `mx.np`, and `np.linalg`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gluonbench.catalog.builders.numpy_function import function, like, listed
from gluonbench.catalog.costs import per_input, per_output, twice_forward
from gluonbench.catalog.inputs import matrix
from gluonbench.catalog.operators.linalg import cubic, square
from gluonbench.catalog.references import linalg
from gluonbench.catalog.references.linalg import near_identity, positive_definite, spread_spectrum
from gluonbench.catalog.row import IN_BACKWARD, Shape, Tensor
from gluonbench.common.sizes import size


def _product_flops(lhs: Shape, out: Shape) -> int:
    return 2 * size(out) * lhs[-1]


def _einsum_flops(lhs: Shape, out: Shape, subscripts: str) -> int | None:
    return _product_flops(lhs, out) if subscripts == "ij,jk->ik" else None


def _comparable_svd(outputs: list[Any], A: Any) -> list[Any]:
    """Returns the singular values and the product of the factors, since the vectors may have any sign."""
    left, values, right = outputs
    return [values, left * values[..., None, :] @ right]


def _comparable_eig(outputs: list[Any], A: Any) -> list[Any]:
    """Returns the sorted eigenvalues and the rebuilt matrix, since the vectors' order and sign are free."""
    values, vectors = outputs
    return [np.sort(values), vectors * values[..., None, :] @ np.linalg.inv(vectors)]


def _comparable_eigenvalues(outputs: list[Any], A: Any) -> list[Any]:
    return [np.sort(outputs[0])]


# MXNet computes even the products of vectors with tensordot, which calls cuBLAS.
_product = functools.partial(function, multiplies_matrices=True)
_factorization = functools.partial(function, multiplies_matrices=IN_BACKWARD)

_MATRICES = {"lhs": Tensor((768, 768), (8, 16)), "rhs": Tensor(lambda lhs: lhs[::-1])}
_LIKE_LHS = Tensor(lambda lhs: lhs)
_ALIKE = {"lhs": Tensor((768, 768), (8, 16)), "rhs": _LIKE_LHS}
_VECTORS = {"lhs": Tensor((1024,), (8,)), "rhs": _LIKE_LHS}
_POINTS = {"lhs": Tensor((2**16, 3), (8, 3)), "rhs": _LIKE_LHS}
_ONE_MATRIX = {"A": Tensor((256, 256), (6, 6), transform=near_identity)}
_SPECTRAL = square(spread_spectrum, (16, 64, 64))
_WIDE = {"A": Tensor((16, 64, 128), (3, 4, 6), transform=near_identity)}
_TALL = {"A": Tensor((512, 128), (8, 4), transform=near_identity)}
_RIGHT_SIDE = {"B": Tensor(lambda A: A[:1])}
_PRODUCT_COST: dict[str, Any] = dict(flops=_product_flops, backward_flops=twice_forward)

# fmt: off
BENCHMARKS = [
    like("dot", "dot"),
    like("matmul", "batch_dot"),
    _product("inner", _ALIKE, **_PRODUCT_COST),
    _product("tensordot", _MATRICES, dict(axes=1), **_PRODUCT_COST),
    function("einsum", _MATRICES, dict(subscripts="ij,jk->ik", optimize=True),
             call=lambda f, lhs, rhs, subscripts, optimize: f(subscripts, lhs, rhs, optimize=optimize),
             flops=_einsum_flops, multiplies_matrices=dict(optimize=True)),
    _product("vdot", _ALIKE, flops=per_input(2)),
    _product("outer", _VECTORS, flops=per_output(1)),
    function("kron", {"lhs": Tensor((32, 32), (3, 4)), "rhs": _LIKE_LHS}, flops=per_output(1)),
    function("cross", _POINTS, flops=per_input(3)),

    function("linalg.norm", matrix(), dict(ord=None, axis=-1, keepdims=False), flops=per_input(2)),
    function("linalg.vector_norm", matrix(), dict(axis=-1), flops=per_input(2),
             reference=lambda data, axis: np.linalg.norm(data, axis=axis)),
    function("linalg.matrix_norm", matrix(), flops=per_input(2),
             reference=lambda data: np.linalg.norm(data, axis=(-2, -1))),
    function("linalg.matrix_transpose", matrix(), reference=lambda data: data.swapaxes(-1, -2)),
    function("linalg.diagonal", matrix(), reference=lambda data: data.diagonal(0, -2, -1)),
    function("linalg.trace", matrix(), reference=lambda data: data.trace(0, -2, -1)),
    function("linalg.cross", _POINTS, flops=per_input(3), reference=lambda lhs, rhs: np.cross(lhs, rhs)),
    _product("linalg.outer", _VECTORS, flops=per_output(1), reference=lambda lhs, rhs: np.outer(lhs, rhs)),
    _product("linalg.tensordot", _MATRICES, dict(axes=1), **_PRODUCT_COST,
             reference=lambda lhs, rhs, axes: np.tensordot(lhs, rhs, axes)),

    like("linalg.inv", "linalg.inverse"),
    like("linalg.det", "linalg.det"),
    like("linalg.slogdet", "linalg.slogdet", call=listed),
    _factorization("linalg.cholesky", square(positive_definite), reference=linalg.potrf, flops=cubic(1 / 3)),
    _factorization("linalg.solve", {**square(near_identity), "B": Tensor(lambda A: A)},
                   flops=lambda A, B: 2 * size(A) * (A[-1] / 3 + B[-1])),
    _factorization("linalg.tensorinv", _ONE_MATRIX, dict(ind=1), flops=cubic(2)),
    _factorization("linalg.tensorsolve", {**_ONE_MATRIX, **_RIGHT_SIDE}, flops=cubic(2 / 3)),
    function("linalg.lstsq", {**_TALL, **_RIGHT_SIDE}, call=lambda f, A, B: f(A, B, rcond=None)[0],
             backward=False),
    # With the defaults of their last arguments, the next two kill MXNet 2.0.0b1.
    _product("linalg.pinv", _WIDE, dict(rcond=1e-15), call=lambda f, A, rcond: f(A, rcond), backward=False),
    _product("linalg.vecdot", _VECTORS, call=lambda f, lhs, rhs: f(lhs, rhs, 1), flops=per_input(2),
             reference=lambda lhs, rhs: np.vdot(lhs, rhs)),
    function("linalg.matrix_rank", _WIDE, backward=False),
    _factorization("linalg.qr", square(near_identity), call=listed, reference=linalg.qr, flops=cubic(4 / 3)),
    _factorization("linalg.svd", _WIDE, call=listed, backward=False, comparable=_comparable_svd,
                   reference=lambda A: list(np.linalg.svd(A, full_matrices=False))),
    _factorization("linalg.svdvals", _WIDE, reference=lambda A: np.linalg.svd(A, compute_uv=False)),
    function("linalg.eig", _SPECTRAL, call=listed, backward=False, comparable=_comparable_eig),
    function("linalg.eigh", _SPECTRAL, call=listed, backward=False, comparable=_comparable_eig),
    function("linalg.eigvals", _SPECTRAL, backward=False, comparable=_comparable_eigenvalues),
    function("linalg.eigvalsh", _SPECTRAL, backward=False, comparable=_comparable_eigenvalues),
    function("linalg.matrix_power", _ONE_MATRIX, dict(n=3), call=lambda f, A, n: f(A, n), backward=False),
]
# fmt: on
