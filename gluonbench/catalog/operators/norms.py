"""Normalization operators."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import input_bytes
from gluonbench.catalog.inputs import POSITIVE
from gluonbench.catalog.references import norms
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat

_IMAGES = Tensor((8, 64, 56, 56), (4, 8, 5, 6))
_POSITIVE = {"distribution": "uniform", **POSITIVE}
_BATCH = dict(eps=1e-3, momentum=0.9, fix_gamma=False, use_global_stats=False)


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


def _call_v1(F: Any, data: Any, gamma: Any, beta: Any, mean: Any, variance: Any, attributes: Any) -> Any:
    function = compat.find_operator(F, "BatchNorm_v1")
    return function(data, gamma, beta, moving_mean=mean, moving_var=variance, **attributes)


BENCHMARKS = [
    operator(
        "BatchNorm",
        _batch_tensors(),
        dict(_BATCH, axis=1, cudnn_off=False),
        reference=norms.batch_norm,
        **costs.BATCH_NORM,
    ),
    operator(
        "BatchNorm_v1",
        _batch_tensors(),
        _BATCH,
        call=_call_v1,
        reference=norms.batch_norm,
        refuses=limits.float32_refusal("BatchNorm_v1 has only a float32 kernel"),
        imperative=False,  # its function has no arguments for the auxiliary states
        **costs.BATCH_NORM,
    ),
    operator(
        "LayerNorm",
        _affine(Tensor((32, 128, 768), (4, 6, 16))),
        dict(axis=-1, eps=1e-5),
        reference=norms.layer_norm,
        **costs.NORM,
    ),
    operator(
        "InstanceNorm",
        _affine(_IMAGES),
        dict(eps=1e-3),
        reference=norms.instance_norm,
        refusals=limits.ONLY_FLOAT32,
        **costs.NORM,
    ),
    operator(
        "GroupNorm",
        _affine(_IMAGES, _group_weights),
        dict(num_groups=32, eps=1e-5),
        smoke=dict(num_groups=2),
        reference=norms.group_norm,
        **costs.NORM,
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
    ),
    operator(
        "L2Normalization",
        {"data": Tensor((8, 512, 19, 19), (4, 8, 5, 6))},
        dict(mode="instance", eps=1e-10),
        reference=norms.l2_normalization,
        **costs.elementwise(3, 5),
    ),
]
