"""Matrix products, and those inside attention."""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import per_output, twice_forward
from gluonbench.catalog.references.linalg import transposed
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    CUBE,
    csr,
    vary,
)
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size


def batch_dot(lhs: Any, rhs: Any, transpose_a: bool, transpose_b: bool) -> Any:
    return transposed(lhs, transpose_a) @ transposed(rhs, transpose_b)


def dot(lhs: Any, rhs: Any, transpose_a: bool, transpose_b: bool) -> Any:
    return np.tensordot(lhs, rhs, (0 if transpose_a else -1, -1 if transpose_b else 0))


def _dot_rhs(lhs: Any, transpose_a: bool, transpose_b: bool) -> tuple[int, ...]:
    """Returns the shape that makes the result square."""
    inner, outer = (lhs[0], lhs[1:]) if transpose_a else (lhs[-1], lhs[:-1])
    return (*outer[:1], inner) if transpose_b else (inner, *outer[:1])


def khatri_rao(*matrices: Any) -> Any:
    return functools.reduce(lambda lhs, rhs: (lhs[:, None] * rhs).reshape(-1, lhs.shape[1]), matrices)


def _per_head(data: Any, heads: int, parts: int) -> Any:
    """Reshapes (length, batch, heads * parts * width) to (parts, batch * heads, length, width)."""
    length, batch, _ = data.shape
    return data.reshape(length, batch * heads, parts, -1).transpose(2, 1, 0, 3)


def _scores(queries: Any, keys: Any) -> Any:
    return queries @ transposed(keys) / np.sqrt(keys.shape[-1])


def _attended(interleaved: Any, attention: Any, heads: int, parts: int) -> Any:
    mixed = attention @ _per_head(interleaved, heads, parts)[-1]
    return mixed.transpose(1, 0, 2).reshape(mixed.shape[1], interleaved.shape[1], -1)


def _attention(kind: str, product: str, reference: Callable[..., Any]) -> Any:
    """Returns the row of one of the four products of attention, sized as in BERT-base."""
    packed, parts = ("queries_keys_values", 3) if kind == "selfatt" else ("keys_values", 2)
    tensors = {packed: Tensor((128, 8, 768 * parts), (6, 2, 16 * parts))}
    if product == "valatt":
        tensors["attention"] = Tensor(
            lambda shapes, heads: (shapes[packed][1] * heads, shapes[packed][0], shapes[packed][0]),
            domain="uniform",
        )
    elif kind == "encdec":
        tensors = {
            "queries": Tensor((128, 8, 768), (6, 2, 16)),
            packed: Tensor(lambda queries: (*queries[:2], 2 * queries[2])),
        }

    # The decoder's sequence is longer than the encoder's.
    longer = {packed: (4, 2, 32), **({"attention": (4, 6, 4)} if product == "valatt" else {})}

    def check_heads(shapes: Any, heads: int) -> None:
        if heads < 1 or shapes[packed][-1] % (heads * parts):
            raise UsageError(f"the last side of {packed} must be a multiple of {parts} times heads={heads}.")

    def flops(out: Any, shapes: Any, heads: int) -> int:
        length, _, width = shapes[packed]
        return 2 * size(out) * (length if product == "valatt" else width // (parts * heads))

    def operands(shapes: Any) -> int:
        """Counts the elements that are read. This product reads only some parts of the interleaved array."""
        others = sum(size(shapes[name]) for name in tensors if name != packed)
        return others + size(shapes[packed]) // parts * (1 if others else 2)

    return operator(
        f"contrib.interleaved_matmul_{kind}_{product}",
        tensors,
        dict(heads=12),
        smoke=dict(heads=2),
        variants=vary(heads=[1, 4]) + ([longer] if kind == "encdec" else []),
        refuses=check_heads,
        refusals=limits.ONLY_FLOAT32,
        reference=reference,
        multiplies_matrices=True,
        flops=flops,
        backward_flops=twice_forward,
        bytes=lambda out, shapes, itemsize: itemsize * (operands(shapes) + size(out)),
        backward_bytes=lambda out, shapes, grads, itemsize: (
            itemsize * (size(out) + operands(shapes) + sum(size(shapes[name]) for name in grads))
        ),
    )


BENCHMARKS = [
    operator(
        "batch_dot",
        {"lhs": Tensor((32, 1024, 1024), (4, 8, 16)), "rhs": Tensor((32, 1024, 1000), (4, 16, 12))},
        dict(transpose_a=False, transpose_b=False, forward_stype=None),
        one_initializer=True,
        reference=batch_dot,
        multiplies_matrices=True,
        flops=lambda out, lhs, transpose_a: 2 * size(out) * lhs[-2 if transpose_a else -1],
        **costs.product_backward("lhs", "rhs"),
        variants=[
            *vary(lhs=(3, 5, 5), rhs=(3, 5, 5), transpose_a=[False, True], transpose_b=[False, True]),
            dict(lhs=(2, 3, 5, 4), rhs=(2, 3, 6, 5), transpose_a=True, transpose_b=True),
            dict(lhs=(1, 1, 5), rhs=(1, 5, 1)),
        ],
    ),
    operator(
        "dot",
        {"lhs": Tensor((768, 768), (8, 16)), "rhs": Tensor(_dot_rhs)},
        dict(transpose_a=False, transpose_b=False, forward_stype=None),
        reference=dot,
        multiplies_matrices=True,
        flops=lambda out, lhs, transpose_a: 2 * size(out) * lhs[0 if transpose_a else -1],
        **costs.product_backward("lhs", "rhs"),
        variants=[
            *vary(lhs=[(8, 16), CUBE], transpose_a=[False, True], transpose_b=[False, True])[1:],
            dict(lhs=(7,), rhs=(7,)),
            dict(lhs=CUBE, rhs=(5, 5, 2)),
            *vary(rhs=csr((16, 16)), transpose_b=[False, True], forward_stype="default", run_backward=False),
            dict(lhs=csr(), transpose_a=True, forward_stype="row_sparse", run_backward=False),
            dict(rhs=csr((16, 5)), forward_stype="csr", run_backward=False),
        ],
    ),
    operator(
        "khatri_rao",
        {
            "lhs": Tensor((128, 64), (6, 4), grad=False),
            "rhs": Tensor(lambda lhs: lhs, grad=False),
            "third": Tensor(None, grad=False),
        },
        backward=False,
        hybrid=False,  # a graph needs a gradient
        reference=khatri_rao,
        # Refused beforehand, since the error of 1.6 ends the process.
        refuses=lambda dtype: None if dtype in ("float32", "float64") else "needs float32 or float64",
        flops=per_output(1),
        variants=vary(rhs=(3, 4), third=(2, 4)),
        optional=["third"],
    ),
    _attention("selfatt", "qk", lambda packed, heads: _scores(*_per_head(packed, heads, 3)[:2])),
    _attention("selfatt", "valatt", functools.partial(_attended, parts=3)),
    _attention(
        "encdec",
        "qk",
        lambda queries, packed, heads: _scores(
            _per_head(queries, heads, 1)[0], _per_head(packed, heads, 2)[0]
        ),
    ),
    _attention("encdec", "valatt", functools.partial(_attended, parts=2)),
    operator(
        "contrib.div_sqrt_dim",
        {"data": Tensor((384, 128, 64), (4, 6, 8))},
        reference=lambda data: data / np.sqrt(data.shape[-1]),
        flops=per_output(1),
        backward_flops=per_output(1),
    ),
]
