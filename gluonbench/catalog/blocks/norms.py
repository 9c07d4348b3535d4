"""Normalization blocks."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references import norms
from gluonbench.catalog.references.activations import relu
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import Refusal

_IMAGES = {"data": Tensor((8, 64, 56, 56), (4, 8, 5, 6))}
_AFFINE = dict(epsilon=1e-5, center=True, scale=True)
_BATCH = dict(momentum=0.9, **_AFFINE, use_global_stats=False)
_VARIANTS: list[dict[str, Any]] = [
    dict(epsilon=0.3, beta_initializer="ones", gamma_initializer="zeros"),
    dict(omit_defaults=True, data_initializer=dict(scale=0.003)),  # so that the default epsilon matters
    dict(data=(3, 16, 2, 3)),
    dict(data=(3, 4, 5)),
    dict(data=(2, 4, 2, 3, 5)),
]
_BATCH_VARIANTS = [
    *_VARIANTS,
    dict(momentum=0.4, running_mean_initializer="ones", running_variance_initializer="zeros"),
    dict(data=(6, 5), in_channels=5),
]
_AXES = [dict(axis=2), dict(axis=-1)]


def _batch_norm(
    data: Any,
    weights: Any,
    epsilon: float,
    scale: bool,
    use_global_stats: bool,
    train_mode: bool,
    axis: int = 1,
) -> Any:
    gamma, beta, mean, variance = (weights[name] for name in ("gamma", "beta", "running_mean", "running_var"))
    return norms.batch_norm(
        data, gamma, beta, mean, variance, epsilon, not scale, use_global_stats, train_mode, axis
    )


def _batch_norm_relu(
    data: Any, weights: Any, epsilon: float, scale: bool, use_global_stats: bool, train_mode: bool, axis: int
) -> Any:
    return relu(_batch_norm(data, weights, epsilon, scale, use_global_stats, train_mode, axis))


def _group_norm_block(find_block: Any, attributes: dict[str, Any], channels: int) -> Any:
    limits.per_group(channels, attributes.get("num_groups", 1))
    return find_block("nn.GroupNorm")(**attributes)


def _channels_last_block(attributes: dict[str, Any], data: Shape) -> Any:
    def transposing(*axes: int) -> Any:
        # Gluon 1 passes its namespace before the array.
        return mx.gluon.nn.HybridLambda(lambda *arguments: arguments[-1].transpose(axes))

    last = len(data) - 1
    layers = mx.gluon.nn.HybridSequential()
    layers.add(
        transposing(0, last, *range(1, last)), _group_norm_block(compat.find_block, attributes, data[-1])
    )
    layers.add(transposing(0, *range(2, last + 1), 1))
    return layers


def _channels_last(data: Any, weights: Any, epsilon: float, num_groups: int) -> Any:
    normal = norms.group_norm(
        np.moveaxis(data, -1, 1), weights["1.gamma"], weights["1.beta"], epsilon, num_groups
    )
    return np.moveaxis(normal, 1, -1)


BENCHMARKS = [
    block(
        "nn.BatchNorm",
        {"data": Tensor((32, 3, 256, 256), (4, 3, 5, 6))},
        dict(axis=1, **_BATCH),
        variants=[*_BATCH_VARIANTS, *_AXES, dict(axis=0)],
        reference=_batch_norm,
        **costs.BATCH_NORM,
    ),
    block(
        "nn.BatchNormReLU",
        _IMAGES,
        dict(axis=1, **_BATCH),
        variants=[*_BATCH_VARIANTS, *_AXES],
        reference=_batch_norm_relu,
        refusals=[
            Refusal(
                "only supports MKL-DNN|only supports oneDNN",
                "it needs oneDNN, float32, and in 1.x 4-D data with axis=1",
            )
        ],
        **costs.BATCH_NORM,
    ),
    block(
        "nn.SyncBatchNorm",
        _IMAGES,
        _BATCH,
        variants=_BATCH_VARIANTS,
        # With more devices it would wait for ever for the others.
        make=lambda find_block, attributes: find_block("nn.SyncBatchNorm")(num_devices=1, **attributes),
        refusals=limits.ONLY_FLOAT32,
        reference=_batch_norm,
        **costs.BATCH_NORM,
    ),
    block(
        "nn.LayerNorm",
        {"data": Tensor((32, 128, 768), (4, 6, 16))},
        dict(axis=-1, **_AFFINE),
        variants=[*_VARIANTS, dict(axis=0), dict(axis=1, in_channels=6)],
        reference=lambda data, gamma, beta, epsilon, axis: norms.layer_norm(data, gamma, beta, epsilon, axis),
        **costs.NORM,
    ),
    block(
        "nn.InstanceNorm",
        _IMAGES,
        dict(axis=1, epsilon=1e-5, center=True, scale=False),
        variants=[*_VARIANTS, *_AXES, dict(in_channels=8)],
        refusals=limits.ONLY_FLOAT32,
        reference=lambda data, gamma, beta, epsilon, axis: norms.instance_norm(
            data, gamma, beta, epsilon, axis
        ),
        **costs.NORM,
    ),
    block(
        "nn.GroupNorm",
        _IMAGES,
        dict(num_groups=32, **_AFFINE),
        gluon_defaults=dict(num_groups=1),
        variants=[*_VARIANTS, dict(num_groups=8)],
        smoke=dict(num_groups=2),
        make=lambda find_block, attributes, data: _group_norm_block(find_block, attributes, data[1]),
        reference=lambda data, gamma, beta, epsilon, num_groups: norms.group_norm(
            data, gamma, beta, epsilon, num_groups
        ),
        **costs.NORM,
    ),
    block(
        "nn.GroupNormChannelsLast",
        {"data": Tensor((8, 56, 56, 64), (4, 5, 6, 8))},
        dict(num_groups=32, **_AFFINE),
        smoke=dict(num_groups=2),
        variants=[dict(data=(3, 5, 16), num_groups=4, epsilon=0.3)],
        make=_channels_last_block,
        reference=_channels_last,
        composite="GroupNorm between two transposes",
        **costs.NORM,
    ),
]
