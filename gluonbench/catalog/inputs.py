"""Shapes, value ranges and tensors that several families share."""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping

from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.errors import UsageError
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.worker.arrays.random_values import generator


def integers(low: int, high: int) -> dict[str, Any]:
    """Returns the domain of whole numbers from `low` up to, but not including, `high`."""
    return {"distribution": "randint", "low": low, "high": high}


MATRIX, SMALL_MATRIX = (1024, 1024), (8, 16)
IMAGES, SMALL_IMAGES = (32, 64, 28, 28), (2, 8, 4, 6)
POSITIVE = {"low": 0.5, "high": 1.5}
PROBABILITY = {"low": 0.01, "high": 0.99}
# For comparisons. Continuous values are never equal and never zero, so they would give one answer throughout.
FEW_VALUES = integers(0, 3)
_MOST_INPUTS = 8
# Four million factors near 1 lose 1% to rounding in float32. Multiplying by 1 takes as long, and is exact.
_MOST_FACTORS = 4096


def matrix(domain: Any = None, grad: bool = True) -> dict[str, Tensor]:
    return {"data": Tensor(MATRIX, SMALL_MATRIX, domain, grad)}


def several() -> dict[str, Tensor]:
    """Returns `data`, `data1` and so on, of which `num_args` or `num_arrays` are used. They share a shape."""

    def shape(position: int, data: Any, num_args: int = 0, num_arrays: int = 0) -> Any:
        count = num_args or num_arrays
        if count not in range(1, _MOST_INPUTS + 1):
            raise UsageError(f"the number of inputs must be from 1 to {_MOST_INPUTS}, not {count!r}.")
        return data if position < count else None

    later = {f"data{i}": Tensor(functools.partial(shape, i)) for i in range(1, _MOST_INPUTS)}
    return {"data": Tensor((512, 1024), SMALL_MATRIX), **later}


def factors(length: Callable[[Shape, Any, bool], int]) -> dict[str, Tensor]:
    """Returns an input whose long products neither overflow, nor vanish, nor drown in rounding errors.

    `length(shape, axis, exclude)` counts the factors of one product.
    """

    def near_one(data: Shape, axis: Any, exclude: bool = False) -> dict[str, float]:
        width = min(0.5, min(length(data, axis, exclude), _MOST_FACTORS) ** -0.5)
        return {"low": 1 - width, "high": 1 + width}

    def thinned(drawn: Any, parameters: Mapping[str, Any], axis: Any, exclude: bool = False) -> Any:
        """Keeps the zeros and a few thousand factors of each product, and sets the others to 1."""
        count, spec = length(drawn.shape, axis, exclude), parameters["data"]
        is_users_own = parameters["data_initializer"] is not None or (
            isinstance(spec, Mapping) and parse_spec(spec).says_values
        )
        if is_users_own or count <= _MOST_FACTORS:
            return drawn
        kept = generator("factors").randint(0, drawn.size, drawn.size // count * _MOST_FACTORS)
        values = (drawn != 0).astype(drawn.dtype)
        values.flat[kept] = drawn.flat[kept]
        return values

    return {"data": Tensor(MATRIX, SMALL_MATRIX, near_one, transform=thinned)}
