"""Finds the arrays and blocks that a benchmark keeps in its attributes, and those in nested outputs."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import numpy as np

from gluonbench.common.sizes import dtype_name
from gluonbench.common.tensor_spec import DTYPES
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx


def walk(value: Any, kind: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each instance of `kind` in nested lists, tuples and dictionaries, named like `states.0`."""
    if isinstance(value, kind):
        yield name, value
    elif isinstance(value, (list, tuple, dict)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(item, kind, f"{name}.{key}" if name else str(key))


def flatten(outputs: Any) -> list[Any]:
    """Returns the NDArrays in nested outputs.

    It does not use the slower `walk`, since a pause between a step's phases slows the backward pass.
    """
    if isinstance(outputs, mx.nd.NDArray):
        return [outputs]
    found: list[Any] = []
    if isinstance(outputs, (list, tuple, dict)):
        for item in outputs.values() if isinstance(outputs, dict) else outputs:
            found += flatten(item)
    return found


def map_arrays(value: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, mx.nd.NDArray):
        return function(value)
    if type(value) in (list, tuple):
        return type(value)(map_arrays(item, function) for item in value)
    if type(value) is dict:
        return {key: map_arrays(item, function) for key, item in value.items()}
    return value


def attributes(benchmark: Any) -> dict[str, Any]:
    """Returns the attributes that the benchmark's author set, in the order they were assigned."""
    ours = ("inputs", "default_parameters")  # an array among the parameters is only a source of values
    return {name: value for name, value in vars(benchmark).items() if name not in ours}


def arguments(benchmark: Any) -> dict[str, Any]:
    """Returns the public attributes that hold an array, or a list of arrays."""
    kinds = (mx.nd.NDArray, mx.sym.Symbol)  # symbols stand in for the arrays while a benchmark is traced
    return {n: value for n, value in attributes(benchmark).items() if n[0] != "_" and any(walk(value, kinds))}


def arrays(benchmark: Any) -> dict[str, Any]:
    return dict(walk(attributes(benchmark), mx.nd.NDArray))


def blocks(benchmark: Any) -> dict[str, Any]:
    return dict(walk(attributes(benchmark), mx.gluon.Block))


def parameters(benchmark: Any) -> dict[str, Any]:
    """Returns the Parameters of all blocks, each once, by name.

    One of `self.block` is named like `weight`, and one of `self.head` like `head.weight`.
    """
    found: dict[int, tuple[str, Any]] = {}
    taken = arrays(benchmark)
    for owner, block in sorted(blocks(benchmark).items(), key=lambda item: item[0] != "block"):
        for name, parameter in compat.named_parameters(block).items():
            short = owner == "block" and name not in taken
            found.setdefault(id(parameter), (name if short else f"{owner}.{name}", parameter))
    return dict(found.values())


def dtypes(value: Any) -> set[str]:
    """Returns the dtypes of the arrays and weights in `value`, and those that its strings name."""
    holders = walk(value, (np.ndarray, mx.nd.NDArray, mx.gluon.Parameter))
    held = {dtype_name(holder.dtype) for _, holder in holders if holder.dtype is not None}
    return held | {word for _, word in walk(value, str) if word in DTYPES}
