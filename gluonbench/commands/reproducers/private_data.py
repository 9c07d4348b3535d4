"""Keeps the user's own arrays out of a reproducer. A network's are replaced by its worker."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gluonbench.cases.work import Work
from gluonbench.common.archives import mapped_array
from gluonbench.common.parameters import as_numpy, is_array


def has_real_data(work: Work) -> bool:
    is_of_network = any(work.overrides.get(key) for key in ("params_file", "inputs_file"))
    return is_of_network or any(map(_is_real, work.overrides.values()))


def with_shapes_only(work: Work) -> Work:
    """Returns the work with the benchmark's own random values for each tensor that was an array or a file."""
    return work.overridden({key: _spec(value) for key, value in work.overrides.items() if _is_real(value)})


def _is_real(value: Any) -> bool:
    return is_array(value) or (isinstance(value, Mapping) and value.get("file") is not None)


def _spec(value: Any) -> dict[str, Any]:
    said = {} if is_array(value) else {key: item for key, item in value.items() if key != "file"}
    array = as_numpy(value) if is_array(value) else mapped_array(value["file"])
    dtype = {} if array.dtype.kind == "f" else {"dtype": array.dtype.name}
    return {"shape": array.shape, **dtype, **said}
