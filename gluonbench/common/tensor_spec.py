"""A tensor spec: the shape, dtype and values of an input. The driver and the worker check it alike."""

from __future__ import annotations

import functools
import math
import numbers
from dataclasses import dataclass, fields, replace
from typing import Any, Mapping

from gluonbench.common.errors import UsageError, unknown

BFLOAT16 = "bfloat16"
FLOATS = (BFLOAT16, "float16", "float32", "float64")
LOWER_PRECISIONS = ("int8", "bfloat16", "float16")  # to which MXNet can convert a model
DTYPES = (*FLOATS, "int8", "uint8", "int32", "int64", "bool")
# The settings that each distribution takes. `distinct` is evenly spaced values in a random order.
DISTRIBUTIONS = {
    "normal": ("mean", "scale"),
    "uniform": ("low", "high", "scale"),
    "randint": ("low", "high"),
    "distinct": ("low", "high"),
}
STORAGES = ("default", "csr", "row_sparse")
_APART_FROM_VALUES = ("shape", "dtype", "sparsity", "seed", "grad", "stype")
_SETTINGS = ("mean", "scale", "low", "high")


@dataclass(frozen=True)
class TensorSpec:
    """A field that was not given is None, so that one spec can be completed from another."""

    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    distribution: str | None = None
    mean: float | None = None
    scale: float | None = None
    low: float | None = None
    high: float | None = None
    constant: float | None = None
    sparsity: float | None = None
    file: str | None = None
    seed: int | None = None
    grad: bool | None = None
    stype: str | None = None
    values: Any = None  # nested sequences of numbers

    @property
    def says_values(self) -> bool:
        return any(each is not None for each in (self.distribution, self.constant, self.file, self.values))

    def over(self, base: TensorSpec) -> TensorSpec:
        """Returns this spec, completed from `base`. Two descriptions of the values are never mixed."""
        if self.says_values:
            base = TensorSpec(**{key: getattr(base, key) for key in _APART_FROM_VALUES})
        return replace(base, **{key: value for key, value in vars(self).items() if value is not None})


def parse_dtype(value: Any) -> str:
    name = getattr(value, "__name__", None) or str(value)
    if name not in DTYPES:
        raise unknown("dtype", name, DTYPES)
    return name


def parse_shape(value: Any) -> tuple[int, ...]:
    sides = value if isinstance(value, (tuple, list)) else [value]
    if not sides or not all(_is_number(side) and side >= 1 and side == int(side) for side in sides):
        raise UsageError(f"{value!r} is not a shape. Give positive whole numbers, such as 8,3,64,64.")
    return tuple(int(side) for side in sides)


def parse_spec(value: Any) -> TensorSpec:
    """Returns the spec for a shape, or for a mapping with the fields of TensorSpec."""
    if not isinstance(value, Mapping):
        return TensorSpec(shape=parse_shape(value))
    known = [field.name for field in fields(TensorSpec)]
    for key in value:
        if key not in known:
            raise unknown("key of a tensor spec", key, known)
    given = {key: item for key, item in value.items() if item is not None}
    for key in (*_SETTINGS, "constant", "sparsity", "seed"):
        if key in given and not _is_number(given[key]):
            raise UsageError(f"a tensor's {key} must be a finite number, not {given[key]!r}.")
    if "shape" in given:
        given["shape"] = parse_shape(given["shape"])
    if "values" in given:
        shape = _shape_of_values(given["values"]) or (1,)
        if _product(given.setdefault("shape", shape)) != _product(shape):
            raise UsageError(f"values of the shape {shape} cannot fill the shape {given['shape']}.")
    if given.get("stype", "default") not in STORAGES:
        raise unknown("stype", given["stype"], STORAGES)
    if "dtype" in given:
        given["dtype"] = parse_dtype(given["dtype"])
    if "distribution" not in given and any(key in given for key in _SETTINGS):
        given["distribution"] = "uniform" if "low" in given or "high" in given else "normal"
    spec = TensorSpec(**given)
    _check_consistent(spec)
    return spec


def _shape_of_values(values: Any) -> tuple[int, ...]:
    if isinstance(values, numbers.Real):
        return ()
    shapes = {_shape_of_values(item) for item in values} if isinstance(values, (list, tuple)) else set()
    if len(shapes) != 1:
        raise UsageError("a tensor's values are numbers, in lists of equal length, such as [[1, 2], [3, 4]].")
    return (len(values), *shapes.pop())


def _product(sides: tuple[int, ...]) -> int:
    return functools.reduce(lambda product, side: product * side, sides, 1)


def _check_consistent(spec: TensorSpec) -> None:
    if sum(source is not None for source in (spec.distribution, spec.constant, spec.file, spec.values)) > 1:
        raise UsageError("a tensor takes one of a distribution, a constant, a file and values, not several.")
    if spec.grad is not None and not isinstance(spec.grad, bool):
        raise UsageError(f"a tensor's grad must be true or false, not {spec.grad!r}.")
    if spec.sparsity is not None and not 0 <= spec.sparsity <= 1:
        raise UsageError(f"sparsity is the share of zeros, from 0 to 1, not {spec.sparsity}.")
    if spec.distribution is None:
        return
    if not isinstance(spec.distribution, str) or spec.distribution not in DISTRIBUTIONS:
        raise unknown("distribution", spec.distribution, DISTRIBUTIONS)
    takes = DISTRIBUTIONS[spec.distribution]
    for key in _SETTINGS:
        if getattr(spec, key) is not None and key not in takes:
            raise UsageError(f"the {spec.distribution} distribution takes {' and '.join(takes)}, not {key}.")
    if spec.scale is not None and (spec.scale < 0 or spec.low is not None or spec.high is not None):
        raise UsageError("give either a positive scale, or low and high.")
    low, high = value_range(spec)
    if low >= high and spec.scale is None:
        raise UsageError(f"the range from low={low} to high={high} is empty. For one value, use constant.")


def value_range(spec: TensorSpec) -> tuple[float, float]:
    """Returns low and high, of which high is excluded. A uniform's scale is its half-width around 0."""
    if spec.scale is not None:
        return -spec.scale, spec.scale
    default_high = 2 if spec.distribution == "randint" else 1
    return spec.low or 0, default_high if spec.high is None else spec.high


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
