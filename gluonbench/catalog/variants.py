"""Helpers for a row's `variants`, and the tables of them that several families share.

A variant earns its place by reaching another branch of a kernel, since every default check runs it.
"""

from __future__ import annotations

import itertools
from typing import Any, Dict, List, Mapping

from gluonbench.catalog.inputs import SMALL_MATRIX

Variants = List[Dict[str, Any]]


def vary(**parameters: Any) -> Variants:
    """Returns a variant for each combination. A list holds choices, and anything else is one value."""
    choices = [value if isinstance(value, list) else [value] for value in parameters.values()]
    return [dict(zip(parameters, values)) for values in itertools.product(*choices)]


def csr(shape: tuple[int, ...] = SMALL_MATRIX) -> dict[str, Any]:
    return dict(shape=shape, stype="csr", sparsity=0.6)


def row_sparse(shape: tuple[int, ...] = SMALL_MATRIX, sparsity: float = 0.5) -> dict[str, Any]:
    return dict(shape=shape, stype="row_sparse", sparsity=sparsity)


def is_dense(variant: Mapping[str, Any]) -> bool:
    specs = [value for value in variant.values() if isinstance(value, Mapping)]
    return not variant.get("sparse_grad") and not any("stype" in spec for spec in specs)


CUBE = (3, 4, 5)
BLOCKED = (2, 16, 5, 6)  # images with as many channels as oneDNN keeps in one block
SPARSE = [csr(), row_sparse()]
EMPTY = (0, 3)  # only `mx.np` has this shape, and ()
NEGATIVE = {"low": -1.5, "high": -0.5}
# A matrix is worked on along its last axis by default.
OTHER_AXES = vary(data=CUBE, axis=[0, -2])
ANY_AXIS = vary(data=CUBE, axis=[0, -2, None])
SEVERAL_AXES = vary(data=CUBE, axis=[0, None, (0, 2)]) + vary(data=CUBE, axis=[1, (-1, 1)], keepdims=True)
