"""Normalization operators."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import input_bytes
from gluonbench.catalog.inputs import POSITIVE
from gluonbench.catalog.references import norms
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.catalog.variants import (
    BLOCKED,
    CUBE,
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat

_IMAGES = Tensor((8, 64, 56, 56), (4, 8, 5, 6))
_POSITIVE = {"distribution": "uniform", **POSITIVE}
_BATCH = dict(eps=1e-3, momentum=0.9, fix_gamma=False, use_global_stats=False)
_RANKS = vary(data=[(6, 4), (4, 6, 5), BLOCKED, (2, 4, 3, 4, 5)], eps=0.1)
_STATISTICS = vary(fix_gamma=[False, True], use_global_stats=[False, True], momentum=0.5)
# MXNet ignores the head gradients of the mean and the deviation.
_WITH_MOMENTS = vary(output_mean_var=True, run_backward=False)


def _channels(data: Shape, axis: int = 1) -> Shape:
    return (data[axis],)


def _group_weights(data: Shape, num_groups: int) -> Shape:
    limits.per_group(data[1], num_groups)
    return (data[1] if compat.GROUP_NORM_IS_PER_CHANNEL else num_groups,)


def _affine(data: Tensor, shape: Any = _channels) -> dict[str, Tensor]:
    return {"data": data, "gamma": Tensor(shape, domain=_POSITIVE), "beta": Tensor(shape)}


def _batch_tensors() -> dict[str, Tensor]:
    """Returns BatchNorm's inputs. With float16 data, MXNet keeps the weights and statistics in float32."""

    def statistic(values: dict[str, Any], grad: bool) -> Tensor:
        return Tensor(
            _channels,
            None,
            lambda dtype: dict(values, dtype="float32" if dtype == "float16" else dtype),
            grad,
        )

    normal = {"distribution": "normal"}
    return {
        "data": _IMAGES,
        "gamma": statistic(_POSITIVE, grad=True),
        "beta": statistic(normal, grad=True),
        "moving_mean": statistic(normal, grad=False),
        "moving_var": statistic(_POSITIVE, grad=False),
    }


def _batch_norm(*arrays: Any, parameters: Any, train_mode: bool, output_mean_var: bool = False) -> Any:
    """On the CPU, the last output is the reciprocal of the deviation. It is covered only in predict mode."""
    eps, fix_gamma, is_global, axis = (
        parameters[key] for key in ("eps", "fix_gamma", "use_global_stats", "axis")
    )
    data, gamma, beta, mean, variance = arrays
    result = norms.batch_norm(data, gamma, beta, mean, variance, eps, fix_gamma, is_global, train_mode, axis)
    if output_mean_var:
        return None if train_mode else [result, mean, 1 / np.sqrt(variance + eps)]
    return result


def _layer_norm(
    data: Any, gamma: Any, beta: Any, eps: float, axis: int, output_mean_var: bool = False
) -> Any:
    result = norms.layer_norm(data, gamma, beta, eps, axis)
    moments = data.mean(axis, keepdims=True), np.sqrt(data.var(axis, keepdims=True) + eps)
    return [result, *moments] if output_mean_var else result


def _group_norm(
    data: Any, gamma: Any, beta: Any, eps: float, num_groups: int, output_mean_var: bool = False
) -> Any:
    result = norms.group_norm(data, gamma, beta, eps, num_groups)
    groups = data.reshape(len(data), num_groups, -1)
    return [result, groups.mean(2), np.sqrt(groups.var(2) + eps)] if output_mean_var else result


def _call_v1(F: Any, data: Any, gamma: Any, beta: Any, mean: Any, variance: Any, attributes: Any) -> Any:
    function = compat.find_operator(F, "BatchNorm_v1")
    return function(data, gamma, beta, moving_mean=mean, moving_var=variance, **attributes)


BENCHMARKS = [
    operator(
        "BatchNorm",
        _batch_tensors(),
        dict(_BATCH, axis=1, cudnn_off=False),
        reference=_batch_norm,
        **costs.BATCH_NORM,
        variants=_RANKS
        + _STATISTICS
        + _WITH_MOMENTS
        + vary(axis=[0, 2, -1])
        + vary(data=BLOCKED, fix_gamma=True),
    ),
    operator(
        "BatchNorm_v1",
        _batch_tensors(),
        _BATCH,
        call=_call_v1,
        reference=norms.batch_norm,
        refuses=limits.float32_refusal("BatchNorm_v1 has only a float32 kernel"),
        variants=vary(data=(6, 4), eps=0.1) + _STATISTICS,
        imperative=False,  # its function has no arguments for the auxiliary states
        **costs.BATCH_NORM,
    ),
    operator(
        "LayerNorm",
        _affine(Tensor((32, 128, 768), (4, 6, 16))),
        dict(axis=-1, eps=1e-5),
        reference=_layer_norm,
        **costs.NORM,
        variants=vary(axis=[0, 1], eps=0.1) + vary(data=[(7,), (3, 37), BLOCKED]) + _WITH_MOMENTS,
    ),
    operator(
        "InstanceNorm",
        _affine(_IMAGES),
        dict(eps=1e-3),
        reference=norms.instance_norm,
        refusals=limits.ONLY_FLOAT32,
        **costs.NORM,
        variants=_RANKS[1:],
    ),
    operator(
        "GroupNorm",
        _affine(_IMAGES, _group_weights),
        dict(num_groups=32, eps=1e-5),
        smoke=dict(num_groups=2),
        reference=_group_norm,
        **costs.NORM,
        variants=_RANKS[1:] + vary(num_groups=[1, 8]) + _WITH_MOMENTS,
    ),
    operator(
        "LRN",
        {"data": Tensor((4, 96, 27, 27), (2, 8, 5, 6))},
        dict(nsize=5, alpha=1e-4, beta=0.75, knorm=2.0),
        smoke=dict(alpha=0.5),  # at 1e-4 the neighbours barely matter, and a wrong window would pass
        reference=norms.local_response_norm,
        refusals=limits.ONLY_FLOAT32,
        flops=lambda data, nsize: (nsize + 4) * size(data),
        backward_bytes=input_bytes(3),
        variants=vary(data=[(2, 7, 5, 6), BLOCKED], nsize=[3, 7], alpha=2.0, beta=0.5, knorm=1.0),
    ),
    operator(
        "L2Normalization",
        {"data": Tensor((8, 512, 19, 19), (4, 8, 5, 6))},
        dict(mode="instance", eps=1e-10),
        reference=norms.l2_normalization,
        **costs.elementwise(3, 5),
        variants=vary(data=[CUBE, BLOCKED], mode=["instance", "channel", "spatial"], eps=0.1),
    ),
]
