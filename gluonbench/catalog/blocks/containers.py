"""Containers of dense layers, which run in sequence or side by side."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references.basic import dense
from gluonbench.catalog.row import Tensor
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size


def _layers(weights: Any) -> list[tuple[Any, Any]]:
    return [(weights[f"{index}.weight"], weights[f"{index}.bias"]) for index in range(len(weights) // 2)]


def _in_sequence(data: Any, weights: Any, activation: str | None) -> Any:
    for weight, bias in _layers(weights):
        data = dense(data, weight, bias, activation=activation)
        if data is None:
            break
    return data


def _side_by_side(data: Any, weights: Any, activation: str | None, axis: int) -> Any:
    branches = [dense(data, weight, bias, activation=activation) for weight, bias in _layers(weights)]
    return None if branches[0] is None else np.concatenate(branches, axis)


def _container(name: str, reference: Any, **attributes: Any) -> Any:
    def make(
        find_block: Any, attributes: dict[str, Any], layers: int, units: int, activation: str | None
    ) -> Any:
        if layers < 1:
            raise UsageError(f"layers must be at least 1, not {layers}.")
        container = find_block(name)(**attributes)
        container.add(*(find_block("nn.Dense")(units, activation) for _ in range(layers)))
        return container

    def backward_flops(forward_flops: int, data: Any, weights: Any, grads: set[str]) -> int:
        fed_with_data = _layers(weights)[: 1 if reference is _in_sequence else None]
        skipped = 0 if "data" in grads else sum(2 * data[0] * size(weight) for weight, _ in fed_with_data)
        return 2 * forward_flops - skipped

    return block(
        name,
        {"data": Tensor((128, 512), (4, 12))},
        attributes,
        options=dict(layers=3, units=512, activation="tanh"),
        smoke=dict(units=8),
        variants=[dict(data=(2, 3, 4), layers=1, activation=None), *({key: 0} for key in attributes)],
        make=make,
        reference=reference,
        multiplies_matrices=True,
        flops=lambda data, weights: sum(2 * data[0] * size(weight) for weight, _ in _layers(weights)),
        backward_flops=backward_flops,
    )


BENCHMARKS = [
    _container("nn.Sequential", _in_sequence),
    _container("nn.HybridSequential", _in_sequence),
    _container("nn.Concatenate", _side_by_side, axis=-1),
    _container("nn.HybridConcatenate", _side_by_side, axis=-1),
]
