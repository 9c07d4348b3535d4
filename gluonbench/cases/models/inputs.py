"""Parses `--input`, which gives each name a shape, a tensor spec, a .npy file or an array."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gluonbench.cases.lookup.names import is_glob, is_like
from gluonbench.common.archives import mapped_array
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import as_numpy, is_array, plain
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.options.values import parse_value


@dataclass
class Inputs:
    specs: dict[str, Any] = field(default_factory=dict)  # of every input, in the order given
    arrays: dict[str, Any] = field(default_factory=dict)  # of those with values of their own


def parse_inputs(named: Mapping[str, Any], may_hold_more: bool = False) -> Inputs:
    """With `may_hold_more`, a file may hold more samples than the shape that is given with it."""
    found = Inputs()
    for name, said in named.items():
        try:
            found.specs[str(name)], array = _parse(said, may_hold_more)
        except UsageError as error:
            raise UsageError(f"input {name}: {error}") from None
        if array is not None:
            found.arrays[str(name)] = array
    return found


def batch_in_spec(inputs: Inputs) -> tuple[int, int] | None:
    """Returns the axis and the size of the batch, where a spec gives a smaller shape than its file has."""
    for name, array in inputs.arrays.items():
        for axis, (side, held) in enumerate(zip(shape_of(inputs.specs[name]), array.shape)):
            if side < held:
                return axis, side
    return None


def resized(inputs: Inputs, axes: Mapping[str, int], batch: int) -> Inputs:
    """Returns the inputs for another batch size. Too few samples are repeated to fill it."""
    found = Inputs(dict(inputs.specs), dict(inputs.arrays))
    for name in inputs.specs.keys() & axes.keys():
        shape = shape_of(inputs.specs[name])
        shape[axes[name]] = batch
        found.specs[name] = _with_shape(inputs.specs[name], shape)
        if name in inputs.arrays:
            found.arrays[name] = inputs.arrays[name].take(np.arange(batch), axes[name], mode="wrap")
    return found


def expanded(inputs: Inputs, names: Sequence[str]) -> Inputs:
    """Replaces each glob by those of `names` that it matches, and that have no entry of their own."""
    found = Inputs()
    for pattern, spec in inputs.specs.items():
        is_pattern = pattern not in names and is_glob(pattern)
        matched = [name for name in names if is_like(name, pattern)] if is_pattern else [pattern]
        if not matched:
            raise UsageError(f"no input matches {pattern!r}. The inputs begin with {', '.join(names[:5])}.")
        for name in (
            name for name in matched if name == pattern or name not in {**inputs.specs, **found.specs}
        ):
            found.specs[name] = spec
            if pattern in inputs.arrays:
                found.arrays[name] = inputs.arrays[pattern]
    return found


def is_finite(array: Any) -> bool:
    return bool(np.isfinite(array).all())


def shape_of(spec: Any) -> list[int]:
    return list(spec.get("shape") or () if isinstance(spec, Mapping) else spec)


def _with_shape(spec: Any, shape: list[int]) -> Any:
    return {**spec, "shape": shape} if isinstance(spec, Mapping) else shape


def _parse(said: Any, may_hold_more: bool) -> tuple[Any, Any]:
    """Returns an input's spec, and its array if it has values of its own."""
    if is_array(said):
        array = _checked(np.asarray(as_numpy(said)), "it")
        return list(array.shape), array
    if isinstance(said, os.PathLike) or (isinstance(said, str) and said.lower().endswith(".npy")):
        said = {"file": os.fspath(said)}
    elif isinstance(said, str):
        said = parse_value(said)
    spec = parse_spec(said)
    array = None if spec.file is None else load(str(spec.file))
    is_a_batch = array is not None and spec.shape is not None and _is_part(spec.shape, array.shape)
    if array is not None and spec.shape not in (None, array.shape) and not (may_hold_more and is_a_batch):
        raise UsageError(f"{spec.file} holds the shape {array.shape}, not {spec.shape}.")
    fields = {**vars(spec), "file": None, "shape": spec.shape or (None if array is None else array.shape)}
    kept = plain({key: value for key, value in fields.items() if value is not None})
    return kept["shape"] if list(kept) == ["shape"] else kept, array


def _is_part(shape: Sequence[int], whole: Sequence[int]) -> bool:
    """Whether `shape` is smaller than `whole` in one axis, and equal in the others."""
    others = [side < held for side, held in zip(shape, whole) if side != held]
    return len(shape) == len(whole) and others == [True]


def load(path: str) -> Any:
    return _checked(np.asarray(mapped_array(path)), path)


def _checked(array: Any, what: str) -> Any:
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiub" or not array.size:
        raise UsageError(f"{what} must be one array of numbers, and not empty.")
    return np.atleast_1d(array)
