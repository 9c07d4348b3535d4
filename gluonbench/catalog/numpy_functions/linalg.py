"""The products of `mx.np`, and `np.linalg`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gluonbench.catalog.builders.numpy_function import function, like, listed
from gluonbench.catalog.costs import per_input, per_output, twice_forward
from gluonbench.catalog.inputs import matrix
from gluonbench.catalog.limits import host_refusal
from gluonbench.catalog.operators.linalg import OTHER_BATCHES, cubic, square
from gluonbench.catalog.references import linalg
from gluonbench.catalog.references.linalg import near_identity, positive_definite, spread_spectrum
from gluonbench.catalog.row import IN_BACKWARD, Shape, Tensor
from gluonbench.catalog.variants import (
    CUBE,
    EMPTY,
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.refusals import Refusal


def _product_flops(lhs: Shape, out: Shape) -> int:
    return 2 * size(out) * lhs[-1]


def _einsum_flops(lhs: Shape, out: Shape, subscripts: str) -> int | None:
    return _product_flops(lhs, out) if subscripts == "ij,jk->ik" else None


def _norm(data: Any, ord: Any = None, axis: Any = (-2, -1), keepdims: bool = False) -> Any:
    """MXNet spells an infinite order as a word."""
    return np.linalg.norm(data, float(ord) if ord in ("inf", "-inf") else ord, axis, keepdims)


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
_factorization = functools.partial(function, multiplies_matrices=IN_BACKWARD, variants=OTHER_BATCHES)
_spectral = functools.partial(function, backward=False, variants=OTHER_BATCHES, refuses=host_refusal)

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
_WITH_VECTORS = vary(lhs=[(5,), CUBE], rhs=[(5,), (3, 5, 2)])
_CONTRACTIONS = vary(lhs=CUBE, rhs=(4, 5, 2), axes=[0, 2, ((2, 1), (1, 0))]) + vary(
    lhs=[(5,), (3, 5)], rhs=(5,)
)
_OPERANDS = {
    "lhs": _MATRICES["lhs"],
    "rhs": Tensor(lambda lhs, subscripts: lhs[::-1] if "," in subscripts else None),
    "third": Tensor(None),
}
_EINSUMS = [
    dict(zip(["subscripts", *_OPERANDS], operands), optimize=optimize)
    for operands in [
        ("bij,bkj->bki", CUBE, (3, 2, 5)),
        ("bnij,bnjc->bnic", (1, 1, 4, 3), (1, 1, 3, 2)),
        ("...j,j", CUBE, (5,)),
        ("ii,ij->j", (4, 4), (4, 3)),
        ("ij,jk", (4, 1), (3, 2)),
        ("ij,jk,kl->il", (2, 3), (3, 4), (4, 5)),
        ("iji->ji", (3, 4, 3)),
    ]
    for optimize in (False, True)
]
_UPPER = OTHER_BATCHES + (vary(upper=True) if compat.GLUON_2 else vary(UPLO="U"))
_SINGULAR = {"values": [[[1, 0], [0, 0]], [[2, 1], [1, -3]]]}  # the first of two symmetric matrices
_UNEQUAL = vary(lhs=(2, 3), rhs=[(5,), CUBE])
_NORMS = [
    *vary(data=CUBE, ord=[1, 3, -1, "inf", "-inf"], axis=1),
    *vary(data=CUBE, ord=["fro", "nuc", 1, 2, "inf"], axis=(0, 2), keepdims=True),
    *vary(data=CUBE, axis=[0, None]),
]
_IN_FOUR_AXES = {"values": (np.eye(4) + np.arange(16).reshape(4, 4) / 32).reshape(2, 2, 2, 2).tolist()}

# fmt: off
BENCHMARKS = [
    like("dot", "dot",
         variants=_WITH_VECTORS + vary(lhs=(2, 0), rhs=EMPTY) + vary(rhs=(), run_backward=False)),
    like("matmul", "batch_dot", variants=_WITH_VECTORS + vary(lhs=(2, 1, 4, 5), rhs=[(5, 2), (3, 5, 2)])),
    _product("inner", _ALIKE, **_PRODUCT_COST, variants=vary(lhs=[(5,), CUBE], rhs=(2, 5))),
    _product("tensordot", _MATRICES, dict(axes=1), **_PRODUCT_COST, variants=_CONTRACTIONS),
    function("einsum", _OPERANDS, dict(subscripts="ij,jk->ik", optimize=True), optional=["third"],
             call=lambda f, *arrays, subscripts, optimize: f(subscripts, *arrays, optimize=optimize),
             flops=_einsum_flops, multiplies_matrices=dict(optimize=True), variants=_EINSUMS),
    _product("vdot", _ALIKE, flops=per_input(2)),
    _product("outer", _VECTORS, flops=per_output(1), variants=_UNEQUAL),
    function("kron", {"lhs": Tensor((32, 32), (3, 4)), "rhs": _LIKE_LHS}, flops=per_output(1),
             variants=_UNEQUAL),
    function("cross", _POINTS, flops=per_input(3),
             variants=vary(lhs=[(4, 2), (4, 3)], rhs=[(2,), (5, 1, 3)]) + vary(lhs=(3, 4), axis=0)
             + vary(lhs=(3, 4), rhs=(4, 3), axisa=0, axisb=1, axisc=0)),

    function("linalg.norm", matrix(), dict(ord=None, axis=-1, keepdims=False), flops=per_input(2),
             variants=_NORMS, reference=_norm, refusals=[Refusal("only support Frobenius norm")]),
    function("linalg.vector_norm", matrix(), dict(axis=-1), flops=per_input(2), reference=_norm,
             variants=vary(data=CUBE, axis=[0, 1], ord=1, keepdims=[False, True])),
    function("linalg.matrix_norm", matrix(), flops=per_input(2), reference=_norm,
             variants=vary(data=CUBE, ord=["fro", 1], axis=(0, 2), keepdims=True)),
    function("linalg.matrix_transpose", matrix(), reference=lambda data: data.swapaxes(-1, -2),
             variants=vary(data=CUBE)),
    function("linalg.diagonal", matrix(), reference=lambda data, offset=0: data.diagonal(offset, -2, -1),
             variants=vary(offset=[2, -1]) + vary(data=CUBE)),
    function("linalg.trace", matrix(), reference=lambda data, offset=0: data.trace(offset, -2, -1),
             variants=vary(offset=[2, -1]) + vary(data=CUBE)),
    function("linalg.cross", _POINTS, flops=per_input(3),
             reference=lambda lhs, rhs, axis=-1: np.cross(lhs, rhs, axis=axis),
             variants=vary(lhs=(3, 4), axis=0)),
    _product("linalg.outer", _VECTORS, flops=per_output(1), reference=lambda lhs, rhs: np.outer(lhs, rhs)),
    _product("linalg.tensordot", _MATRICES, dict(axes=1), **_PRODUCT_COST,
             reference=lambda lhs, rhs, axes: np.tensordot(lhs, rhs, axes), variants=_CONTRACTIONS),

    like("linalg.inv", "linalg.inverse"),
    like("linalg.det", "linalg.det"),
    like("linalg.slogdet", "linalg.slogdet", call=listed),
    _factorization("linalg.cholesky", square(positive_definite), flops=cubic(1 / 3),
                   reference=lambda A, upper=False: linalg.transposed(linalg.potrf(A), upper),
                   variants=OTHER_BATCHES + (vary(upper=True) if compat.GLUON_2 else [])),
    _factorization("linalg.solve", {**square(near_identity), "B": Tensor(lambda A: A)},
                   flops=lambda A, B: 2 * size(A) * (A[-1] / 3 + B[-1]),
                   variants=OTHER_BATCHES + vary(B=(3, 6, 2)) + vary(A=(5, 5), B=(5,))),
    _factorization("linalg.tensorinv", _ONE_MATRIX, dict(ind=1), flops=cubic(2),
                   variants=vary(A=_IN_FOUR_AXES, ind=2)),
    _factorization("linalg.tensorsolve", {**_ONE_MATRIX, **_RIGHT_SIDE}, flops=cubic(2 / 3),
                   variants=vary(A=_IN_FOUR_AXES, B=(2, 2), axes=[None, (1, 0)])),
    function("linalg.lstsq", {**_TALL, **_RIGHT_SIDE}, call=lambda f, A, B: f(A, B, rcond=None)[0],
             backward=False, refuses=host_refusal, variants=vary(A=(4, 8)) + vary(B=(8, 3))),
    # With the defaults of their last arguments, the next two kill MXNet 2.0.0b1.
    _product("linalg.pinv", _WIDE, dict(rcond=1e-15), call=lambda f, A, rcond: f(A, rcond), backward=False,
             variants=vary(A=(6, 4), rcond=[1e-15, 0.8]) + vary(A=_SINGULAR, hermitian=True)),
    _product("linalg.vecdot", _VECTORS, call=lambda f, lhs, rhs: f(lhs, rhs, 1), flops=per_input(2),
             reference=lambda lhs, rhs: np.vdot(lhs, rhs)),
    function("linalg.matrix_rank", _WIDE, backward=False,
             variants=vary(A=_SINGULAR, hermitian=[False, True])),
    _factorization("linalg.qr", square(near_identity), call=listed, reference=linalg.qr, flops=cubic(4 / 3),
                   variants=OTHER_BATCHES + vary(A=[(6, 4), (4, 6)])),
    _factorization("linalg.svd", _WIDE, call=listed, backward=False, comparable=_comparable_svd,
                   reference=lambda A: list(np.linalg.svd(A, full_matrices=False))),
    _factorization("linalg.svdvals", _WIDE, reference=lambda A: np.linalg.svd(A, compute_uv=False)),
    _spectral("linalg.eig", _SPECTRAL, call=listed, comparable=_comparable_eig),
    _spectral("linalg.eigh", _SPECTRAL, call=listed, comparable=_comparable_eig, variants=_UPPER),
    _spectral("linalg.eigvals", _SPECTRAL, comparable=_comparable_eigenvalues),
    _spectral("linalg.eigvalsh", _SPECTRAL, comparable=_comparable_eigenvalues, variants=_UPPER),
    function("linalg.matrix_power", _ONE_MATRIX, dict(n=3), call=lambda f, A, n: f(A, n), backward=False,
             variants=vary(n=-2)),
]
# fmt: on
