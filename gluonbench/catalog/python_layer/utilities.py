"""The functions of gluon.utils."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from gluonbench.catalog.builders.routine import routine
from gluonbench.catalog.inputs import MATRIX, SMALL_MATRIX
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import csr
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx


def _clip_global_norm(_: None, first: Any, second: Any, attributes: Mapping[str, Any], ctx: Any) -> list[Any]:
    arrays = [compat.for_blocks(each.copy()) for each in (first, second)]
    norm = mx.gluon.utils.clip_global_norm(arrays, **attributes)
    return [*arrays, norm if isinstance(norm, mx.nd.NDArray) else mx.nd.array([norm], ctx)]


def _clipped(first: Any, second: Any, max_norm: float) -> list[Any]:
    norm = np.sqrt(np.sum(first**2) + np.sum(second**2))
    return [*(each * min(1, max_norm / (norm + 1e-8)) for each in (first, second)), norm]


def _split_and_load(_: None, data: Any, devices: int, attributes: Mapping[str, Any], ctx: Any) -> list[Any]:
    """Returns the parts, and the number of each one's device."""
    contexts = [ctx, *(mx.cpu(index) for index in range(1, devices))]
    parts = mx.gluon.utils.split_and_load(compat.for_blocks(data), contexts, **attributes)
    return [*parts, mx.nd.array([contexts.index(compat.context_of(part)) for part in parts], ctx)]


def _split(data: Any, devices: int, batch_axis: int | None) -> list[Any]:
    axis = batch_axis or 0
    # In 1.6 the last part takes all that is left over.
    cuts = data.shape[axis] // devices * np.arange(1, devices) if compat.VERSION < (1, 7) else devices
    return [*np.array_split(data, cuts, axis), np.arange(devices)]


BENCHMARKS = [
    routine(
        "utils.clip_global_norm",
        {"first": Tensor(MATRIX, SMALL_MATRIX), "second": Tensor((1024,), (5,))},
        {"max_norm": 2.0, "check_isfinite": None},
        variants=[{"max_norm": 100.0}, {"check_isfinite": False}],
        call=_clip_global_norm,
        reference=_clipped,
        remark="It clips copies of the arrays",
    ),
    routine(
        "utils.split_and_load",
        {"data": Tensor((32, 3, 224, 224), (6, 4, 3))},
        dict.fromkeys(["batch_axis", "even_split"]),
        options={"devices": 2},
        variants=[{"batch_axis": 1}, {"devices": 4, "even_split": False}, {"devices": 1}, {"data": csr()}],
        call=_split_and_load,
        reference=_split,
    ),
]
