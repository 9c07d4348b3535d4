"""Products, and `np.linalg`."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.numpy_functions.elementwise import FORWARD
from gluonbench.catalog.numpy_functions.rows import function, like, per_input
from gluonbench.catalog.operators.array_rows import matrix
from gluonbench.catalog.operators.linalg import near_identity, positive_definite, spread_spectrum
from gluonbench.catalog.row import IN_BACKWARD, Tensor
from gluonbench.common.sizes import size

_MATRICES = {"lhs": Tensor((768, 768), (8, 16)), "rhs": Tensor(lambda lhs: lhs[::-1])}
_ALIKE = {"lhs": Tensor((768, 768), (8, 16)), "rhs": Tensor(lambda lhs: lhs)}
_VECTORS = {"lhs": Tensor((1024,), (8,)), "rhs": Tensor(lambda lhs: lhs)}
_POINTS = {"lhs": Tensor((2**16, 3), (8, 3)), "rhs": Tensor(lambda lhs: lhs)}
# MXNet computes inner, outer and vector products with tensordot, which calls cuBLAS.
_MULTIPLIES = dict(multiplies_matrices=True)
_GRADIENT_MULTIPLIES = dict(multiplies_matrices=IN_BACKWARD)
_PRODUCT = dict(
    _MULTIPLIES,
    flops=lambda lhs, out: 2 * size(out) * lhs[-1],
    backward_flops=lambda forward_flops: 2 * forward_flops,
)
_EACH_OUTPUT = dict(flops=lambda out: size(out))


def _square(
    transform: Any = near_identity, shape: Any = (16, 128, 128), smoke: Any = (3, 6, 6)
) -> dict[str, Tensor]:
    return {"A": Tensor(shape, smoke, transform=transform)}


def _symmetric(A: Any) -> Any:
    """MXNet's gradient is that of a symmetric change."""
    return (A + A.swapaxes(-1, -2)) / 2


def _listed(f: Any, *arrays: Any) -> Any:
    return list(f(*arrays))


def _product_of_factors(outputs: list[Any], A: Any) -> list[Any]:
    """A singular vector has no sign of its own."""
    left, values, right = outputs
    return [values, left * values[..., None, :] @ right]


def _with_eigenvectors(outputs: list[Any], A: Any) -> list[Any]:
    """In no order, and with no sign, of their own."""
    values, vectors = outputs
    return [np.sort(values), vectors * values[..., None, :] @ np.linalg.inv(vectors)]


def _qr(A: Any) -> Any:
    return (
        [np.stack(factor) for factor in zip(*map(np.linalg.qr, A))] if A.ndim == 3 else list(np.linalg.qr(A))
    )


_PLAIN = _square(shape=(256, 256), smoke=(6, 6))
_SPECTRAL = _square(spread_spectrum, (16, 64, 64))
_WIDE = {"A": Tensor((16, 64, 128), (3, 4, 6), transform=near_identity)}

# fmt: off
BENCHMARKS = [
    like("dot", "dot"),
    like("matmul", "batch_dot"),
    function("inner", _ALIKE, more=_PRODUCT),
    function("tensordot", _MATRICES, more=_PRODUCT, axes=1),
    function("einsum", _MATRICES, lambda f, lhs, rhs, subscripts,
        optimize: f(subscripts, lhs, rhs, optimize=optimize),
             dict(flops=lambda lhs, out,
                 subscripts: 2 * size(out) * lhs[-1] if subscripts == "ij,jk->ik" else None,
                 multiplies_matrices=dict(optimize=True)),
             subscripts="ij,jk->ik", optimize=True),
    function("vdot", _ALIKE, more=dict(per_input(2), **_MULTIPLIES)),
    function("outer", _VECTORS, more=dict(_EACH_OUTPUT, **_MULTIPLIES)),
    function("kron", {"lhs": Tensor((32, 32), (3, 4)), "rhs": Tensor(lambda lhs: lhs)}, more=_EACH_OUTPUT),
    function("cross", _POINTS, more=per_input(3)),

    function("linalg.norm", matrix(), more=per_input(2), ord=None, axis=-1, keepdims=False),
    function("linalg.vector_norm", matrix(),
        more=dict(per_input(2), reference=lambda data, axis: np.linalg.norm(data, axis=axis)), axis=-1),
    function("linalg.matrix_norm", matrix(),
        more=dict(per_input(2), reference=lambda data: np.linalg.norm(data, axis=(-2, -1)))),
    function("linalg.matrix_transpose", matrix(), more=dict(reference=lambda data: data.swapaxes(-1, -2))),
    function("linalg.diagonal", matrix(), more=dict(reference=lambda data: data.diagonal(0, -2, -1))),
    function("linalg.trace", matrix(), more=dict(reference=lambda data: data.trace(0, -2, -1))),
    function("linalg.cross", _POINTS, more=dict(per_input(3), reference=lambda lhs, rhs: np.cross(lhs, rhs))),
    function("linalg.outer", _VECTORS,
        more=dict(_EACH_OUTPUT, **_MULTIPLIES, reference=lambda lhs, rhs: np.outer(lhs, rhs))),
    function("linalg.tensordot", _MATRICES,
        more=dict(_PRODUCT, reference=lambda lhs, rhs, axes: np.tensordot(lhs, rhs, axes)), axes=1),

    like("linalg.inv", "linalg.inverse"),
    like("linalg.det", "linalg.det"),
    like("linalg.slogdet", "linalg.slogdet", _listed),
    function("linalg.cholesky", _square(positive_definite),
             more=dict(_GRADIENT_MULTIPLIES, reference=lambda A: np.linalg.cholesky(_symmetric(A)),
                 flops=lambda A: size(A) * A[-1] / 3)),
    function("linalg.solve", {**_square(), "B": Tensor(lambda A: A)},
             more=dict(_GRADIENT_MULTIPLIES, flops=lambda A, B: 2 * size(A) * (A[-1] / 3 + B[-1]))),
    function("linalg.tensorinv", _PLAIN,
             more=dict(_GRADIENT_MULTIPLIES, flops=lambda A: 2 * size(A) * A[-1]), ind=1),
    function("linalg.tensorsolve", {**_PLAIN, "B": Tensor(lambda A: A[:1])},
        more=dict(_GRADIENT_MULTIPLIES, flops=lambda A: 2 * size(A) * A[-1] / 3)),
    function("linalg.lstsq", {"A": Tensor((512, 128), (8, 4), transform=near_identity),
        "B": Tensor(lambda A: A[:1])},
             lambda f, A, B: f(A, B, rcond=None)[0], FORWARD),
    # With their defaults for these last arguments, the next two kill MXNet 2.0.0b1.
    function("linalg.pinv", _WIDE,
             lambda f, A, rcond: f(A, rcond), dict(FORWARD, **_MULTIPLIES), rcond=1e-15),
    function("linalg.vecdot", _VECTORS, lambda f, lhs, rhs: f(lhs, rhs, 1),
             dict(per_input(2), **_MULTIPLIES, reference=lambda lhs, rhs: np.vdot(lhs, rhs))),
    function("linalg.matrix_rank", _WIDE, more=FORWARD),
    function("linalg.qr", _square(), _listed,
             dict(_GRADIENT_MULTIPLIES, reference=_qr, flops=lambda A: 4 * size(A) * A[-1] / 3)),
    function("linalg.svd", _WIDE, _listed,
             dict(FORWARD, **_GRADIENT_MULTIPLIES, comparable=_product_of_factors,
                  reference=lambda A: list(np.linalg.svd(A, full_matrices=False)))),
    function("linalg.svdvals", _WIDE,
             more=dict(_GRADIENT_MULTIPLIES, reference=lambda A: np.linalg.svd(A, compute_uv=False))),
    *(function(f"linalg.{name}", _SPECTRAL, _listed,
        dict(FORWARD, comparable=_with_eigenvectors)) for name in ("eig", "eigh")),
    *(function(f"linalg.{name}", _SPECTRAL,
        more=dict(FORWARD, comparable=lambda outputs, A: [np.sort(outputs[0])]))
      for name in ("eigvals", "eigvalsh")),
    function("linalg.matrix_power", _PLAIN, lambda f, A, n: f(A, n), FORWARD, n=3),
]
# fmt: on
