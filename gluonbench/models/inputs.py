"""What `--input` says: for each name a shape, a tensor spec, a .npy file or an array."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import as_numpy, is_array, plain
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.suites.syntax.values import parse_value


@dataclass
class Inputs:
    specs: dict[str, Any] = field(default_factory=dict)  # of every input, in the order given
    arrays: dict[str, Any] = field(default_factory=dict)  # of those with values of their own


def parse_inputs(given: Any) -> Inputs:
    """Anything but a mapping is the input `data`."""
    named = {} if given is None else given if isinstance(given, Mapping) else {"data": given}
    found = Inputs()
    for name, said in named.items():
        try:
            found.specs[str(name)], array = _parse(said)
        except UsageError as error:
            raise UsageError(f"input {name}: {error}") from None
        if array is not None:
            found.arrays[str(name)] = array
    return found


def _parse(said: Any) -> tuple[Any, Any]:
    if is_array(said):
        array = _checked(np.asarray(as_numpy(said)), "it")
        return list(array.shape), array
    if isinstance(said, os.PathLike) or (isinstance(said, str) and said.lower().endswith(".npy")):
        said = {"file": os.fspath(said)}
    elif isinstance(said, str):
        said = parse_value(said)
    spec = parse_spec(said)
    array = None if spec.file is None else _load(str(spec.file))
    if array is not None and spec.shape not in (None, array.shape):
        raise UsageError(f"{spec.file} holds the shape {array.shape}, not {spec.shape}.")
    fields = {**vars(spec), "file": None, "shape": spec.shape if array is None else array.shape}
    kept = plain({key: value for key, value in fields.items() if value is not None})
    return kept["shape"] if list(kept) == ["shape"] else kept, array


def _load(path: str) -> Any:
    try:
        return _checked(np.load(path, allow_pickle=False), path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError):
        raise UsageError(f"{path} must hold one array of numbers, as numpy.save writes it.") from None


def _checked(array: Any, what: str) -> Any:
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiub" or not array.size:
        raise UsageError(f"{what} must be one array of numbers, and not empty.")
    return np.atleast_1d(array)
