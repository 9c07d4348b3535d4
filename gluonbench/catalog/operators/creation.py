"""Operators that make new arrays. Those without inputs run only imperatively, since a graph needs one."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX, matrix
from gluonbench.catalog.variants import (
    CUBE,
    vary,
)


def creation(
    name: str,
    reference: Any,
    attributes: dict[str, Any],
    refuses: Any = None,
    variants: Any = (),
    **smoke: Any,
) -> Any:
    return operator(
        name,
        {},
        attributes,
        smoke=smoke,
        call=lambda F, ctx, dtype, attributes: getattr(F, name)(ctx=ctx, dtype=dtype, **attributes),
        reference=reference,
        refuses=refuses,
        backward=False,
        hybrid=False,
        variants=variants,
    )


def filled_like(name: str, reference: Any) -> Any:
    return operator(name, matrix(), reference=reference, bytes=output_bytes(1), backward=False)


def arange(start: float, stop: float | None, step: float, repeat: int, dtype: str) -> Any:
    first, end = (0.0, start) if stop is None else (start, stop)
    return np.arange(first, end, step).repeat(repeat).astype(dtype)


def _overflow_refusal(start: float, stop: float | None, dtype: str) -> str | None:
    if dtype == "float16" and max(abs(start), abs(stop or 0)) > float(np.finfo(dtype).max):
        return "float16 ends at 65504: set a lower stop"
    return None


def linspace(start: float, stop: float, num: int, endpoint: bool, dtype: str) -> Any:
    return np.linspace(start, stop, num, endpoint).astype(dtype)


BENCHMARKS = [
    creation(
        "zeros",
        lambda shape, stype=None: np.zeros(shape),
        dict(shape=MATRIX),
        shape=SMALL_MATRIX,
        variants=vary(shape=CUBE) + vary(stype=["csr", "row_sparse"]),
    ),
    creation(
        "ones",
        lambda shape: np.ones(shape),
        dict(shape=MATRIX),
        shape=SMALL_MATRIX,
        variants=vary(shape=CUBE),
    ),
    creation(
        "full",
        lambda shape, val, dtype: np.full(shape, val, dtype),
        dict(shape=MATRIX, val=2.0),
        shape=SMALL_MATRIX,
        variants=vary(shape=CUBE, val=-0.3),
    ),
    creation(
        "eye",
        lambda N, M, k: np.eye(N, M or N, k),
        dict(N=1024, M=0, k=0),
        N=8,
        variants=vary(M=[5, 11], k=[2, -3]) + vary(N=3, k=4),
    ),
    creation(
        "arange",
        arange,
        dict(start=0.0, stop=2.0**20, step=1.0, repeat=1),
        _overflow_refusal,
        stop=64.0,
        variants=vary(start=2.5, stop=-4.0, step=-0.75, repeat=[1, 3]),
    ),
    creation(
        "linspace",
        linspace,
        dict(start=0.0, stop=1.0, num=2**20, endpoint=True),
        num=64,
        variants=vary(start=2.0, stop=-3.0, num=[1, 7]),
    ),
    filled_like("zeros_like", lambda data: np.zeros_like(data)),
    filled_like("ones_like", lambda data: np.ones_like(data)),
]
