"""Inputs and costs that the families of plain array operators share."""

from __future__ import annotations

import functools
from typing import Any, Callable

from gluonbench.catalog.row import Tensor
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat

MATRIX, SMALL_MATRIX = (1024, 1024), (8, 16)
IMAGES, SMALL_IMAGES = (32, 64, 28, 28), (2, 8, 4, 6)
POSITIVE = {"low": 0.5, "high": 1.5}
# Continuous values are never equal and never zero, so they would give one answer throughout.
FEW_VALUES = {"distribution": "randint", "low": 0, "high": 3}
# Asking one of these for its gradient raises, and on 1.6 kills the process.
WITHOUT_GRADIENT: dict[str, Any] = dict(
    backward=False,
    hybrid=not compat.GRAPHS_NEED_GRADIENTS,
    refuses=lambda run_backward: "MXNet defines no gradient for it" if run_backward else None,
)
_MOST_INPUTS = 8


def matrix(domain: Any = None, grad: bool = True) -> dict[str, Tensor]:
    return {"data": Tensor(MATRIX, SMALL_MATRIX, domain, grad)}


def several() -> dict[str, Tensor]:
    """`data`, `data1`, ...: `num_args` or `num_arrays` of them, shaped like the first unless given."""

    def shape(position: int, data: Any, num_args: int = 0, num_arrays: int = 0) -> Any:
        count = num_args or num_arrays
        if count not in range(1, _MOST_INPUTS + 1):
            raise UsageError(f"the number of inputs must be from 1 to {_MOST_INPUTS}, not {count!r}.")
        return data if position < count else None

    later = {f"data{i}": Tensor(functools.partial(shape, i)) for i in range(1, _MOST_INPUTS)}
    return {"data": Tensor((512, 1024), SMALL_MATRIX), **later}


def on_floats(reference: Callable[..., Any]) -> Callable[..., Any]:
    """No reference for integers, which MXNet truncates and wraps at points of its own choosing."""

    @functools.wraps(reference)
    def checked(first: Any, *others: Any, **parameters: Any) -> Any:
        return reference(first, *others, **parameters) if is_float(first.dtype) else None

    return checked


def per_output(count: int | None) -> Callable[..., int] | None:
    """`count` operations for each element of the output."""
    return None if count is None else lambda out: count * size(out)


def output_bytes(passes: int) -> Callable[..., int]:
    """The bytes of `passes` arrays the size of the output."""
    return lambda out, itemsize: passes * size(out) * itemsize


def axis_length(shape: tuple[int, ...], axis: int) -> int:
    if axis not in range(-len(shape), len(shape)):
        raise UsageError(f"axis must be a whole number from {-len(shape)} to {len(shape) - 1}, not {axis!r}.")
    return shape[axis]
