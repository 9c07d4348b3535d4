"""How far two computations of the same values may be apart, by dtype."""

from __future__ import annotations

from typing import Iterable, Mapping

TOLERANCES = {"bfloat16": 5e-2, "float16": 2e-2, "float32": 1e-4, "float64": 1e-9}
QUANTIZED = {"int8": 0.1}  # for a model that computes in int8; an array of integers must be exact


def tolerance_for(dtypes: Iterable[str], overrides: Mapping[str, float] | None = None) -> float:
    """Returns the tolerance of the least precise float among `dtypes`, or 0 if all are integers."""
    table = {**TOLERANCES, **(overrides or {})}
    return max([table.get(dtype, 0.0) for dtype in dtypes], default=0.0)
