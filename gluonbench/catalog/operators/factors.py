"""Inputs for long products, which must neither overflow, nor vanish, nor drown in rounding errors."""

from __future__ import annotations

from typing import Any, Callable, Mapping

from gluonbench.catalog.operators.array_rows import MATRIX, SMALL_MATRIX
from gluonbench.catalog.row import Tensor
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.worker.arrays.random_values import generator

# Four million factors near 1 lose 1% to rounding in float32. Multiplying by 1 takes as long, and is exact.
_MOST_FACTORS = 4096


def factors(length: Callable[[tuple[int, ...], Any, bool], int]) -> dict[str, Tensor]:
    """`length(shape, axis, exclude)` counts the factors of one product."""

    def near_one(data: tuple[int, ...], axis: Any, exclude: bool = False) -> dict[str, float]:
        width = min(0.5, min(length(data, axis, exclude), _MOST_FACTORS) ** -0.5)
        return {"low": 1 - width, "high": 1 + width}

    def thinned(drawn: Any, parameters: Mapping[str, Any], axis: Any, exclude: bool = False) -> Any:
        """Keeps the zeros and some thousand factors a product, and sets the rest to 1."""
        count, spec = length(drawn.shape, axis, exclude), parameters["data"]
        users_own = parameters["data_initializer"] is not None or (
            isinstance(spec, Mapping) and parse_spec(spec).says_values
        )
        if users_own or count <= _MOST_FACTORS:
            return drawn
        kept = generator("factors").randint(0, drawn.size, drawn.size // count * _MOST_FACTORS)
        values = (drawn != 0).astype(drawn.dtype)
        values.flat[kept] = drawn.flat[kept]
        return values

    return {"data": Tensor(MATRIX, SMALL_MATRIX, near_one, transform=thinned)}
