"""The operators behind dense, activation, pooling, dropout, embedding, padding and upsampling layers."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs
from gluonbench.catalog.builders.operator import operator, windowed
from gluonbench.catalog.inputs import POSITIVE, integers
from gluonbench.catalog.references import activations
from gluonbench.catalog.references.basic import dense, dropout, embedding
from gluonbench.catalog.references.convolution import deconvolution
from gluonbench.catalog.references.pooling import pooling
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.catalog.variants import (
    BLOCKED,
    CUBE,
    Variants,
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat
from gluonbench.worker.values.verification import Moments

_IMAGES = Tensor((8, 64, 56, 56), (2, 3, 7, 8))
_FEATURES = Tensor((16, 64, 28, 28), (4, 8, 8, 9))


def leaky_relu(
    data: Any,
    gamma: Any,
    act_type: str,
    slope: float,
    lower_bound: float,
    upper_bound: float,
    train_mode: bool,
) -> Any:
    if act_type == "rrelu":
        mean = activations.leaky(data, (lower_bound + upper_bound) / 2)
        variance = np.square(np.minimum(data, 0) * (upper_bound - lower_bound)) / 12
        return Moments(mean, variance) if train_mode else mean
    if act_type in ("selu", "gelu"):
        return getattr(activations, act_type)(data)
    if act_type == "prelu":
        return activations.prelu(data, gamma)
    return {"leaky": activations.leaky, "elu": activations.elu}[act_type](data, slope)


def _call_leaky_relu(F: Any, *tensors: Any, attributes: dict[str, Any], act_type: str) -> Any:
    """Drops the second output of rrelu, which holds the slopes that it drew."""
    outputs = F.LeakyReLU(*tensors, **attributes)
    return outputs[0] if act_type == "rrelu" else outputs


def pad(data: Any, mode: str, pad_width: Shape, constant_value: float) -> Any:
    filling: dict[str, Any] = dict(constant_values=constant_value) if mode == "constant" else {}
    return np.pad(data, np.reshape(pad_width, (-1, 2)), mode, **filling)  # type: ignore[call-overload]


def up_sampling(data: Any, *others: Any, scale: int, sample_type: str, multi_input_mode: str | None) -> Any:
    """Bilinear upsampling is a transposed convolution of each channel with its own given filter."""
    if sample_type == "bilinear":
        return deconvolution(data, others[0], stride=scale, pad=scale // 2, num_group=data.shape[1])
    # Every input grows to the same size.
    factors = [scale * data.shape[2] // each.shape[2] for each in (data, *others)]
    grown = [each.repeat(n, axis=2).repeat(n, axis=3) for each, n in zip((data, *others), factors)]
    return sum(grown) if multi_input_mode == "sum" else np.concatenate(grown, 1)


def _up_sampling_filters(data: Shape, scale: int, sample_type: str) -> Shape | None:
    side = 2 * scale - scale % 2
    return (data[1], 1, side, side) if sample_type == "bilinear" else None


def _call_up_sampling(F: Any, *tensors: Any, attributes: dict[str, Any], data: Shape) -> Any:
    return F.UpSampling(*tensors, num_filter=data[1], num_args=len(tensors), **attributes)


_POOLS = ["max", "avg", "sum"]
_POOLING = [
    *vary(pool_type=_POOLS, kernel=3, pad=1),
    *vary(pool_type=["max", "sum"], pooling_convention="full"),
    *vary(pool_type=_POOLS, global_pool=True),
    *vary(pool_type=_POOLS, kernel=(2, 3), stride=(1, 2)),
]
_NEWER_POOLING = [
    *vary(pool_type=["max", "avg"], kernel=3, pad=1, pooling_convention="full"),
    *vary(pool_type=["max", "avg"], data=[BLOCKED, (2, 3, 9), (2, 3, 4, 5, 6)], kernel=3, pad=1),
    *vary(pool_type=["max", "avg"], data=[(2, 3, 9), (2, 3, 4, 5, 6)], global_pool=True),
    *vary(pool_type="avg", kernel=3, pad=1, count_include_pad=False, pooling_convention=["valid", "full"]),
    *vary(pool_type="lp", p_value=[1, 2, 3], data_initializer=POSITIVE),
    *vary(pool_type=["max", "avg"], layout="NHWC"),
    dict(data=(2, 9, 3), layout="NWC"),
    dict(data=(2, 4, 5, 6, 3), layout="NDHWC"),
    dict(data=(2, 3, 9), pooling_convention="same"),
]
_PAD_MODES = ["constant", "edge", "reflect"]


def _pooling(name: str, variants: Variants, **attributes: Any) -> Any:
    return operator(
        name,
        {"data": _IMAGES},
        dict(
            kernel=2,
            pool_type="max",
            stride=2,
            pad=0,
            global_pool=False,
            pooling_convention="valid",
            **attributes,
        ),
        call=windowed(name, ("kernel", "stride", "pad")),
        reference=pooling,
        flops=costs.pooling_flops,
        variants=variants,
    )


_ACTIVATIONS = [
    "sigmoid",
    "tanh",
    "softrelu",
    "softsign",
    *(["log_sigmoid", "mish"] if compat.GLUON_2 else []),
]

BENCHMARKS = [
    operator(
        "FullyConnected",
        {
            "data": Tensor((128, 1024), (4, 3, 5)),
            "weight": Tensor(
                lambda data, num_hidden, flatten: (num_hidden, size(data[1:]) if flatten else data[-1])
            ),
            "bias": Tensor(lambda num_hidden, no_bias: None if no_bias else (num_hidden,)),
        },
        dict(num_hidden=1024, no_bias=False, flatten=True),
        options=dict(gradients="all"),
        smoke=dict(num_hidden=8),
        reference=dense,
        multiplies_matrices=True,
        **costs.DENSE,
        variants=vary(data=[(1, 7), BLOCKED], num_hidden=[1, 32])
        + vary(data=[(4, 3, 5), BLOCKED], flatten=False),
    ),
    operator(
        "Activation",
        {"data": _FEATURES},
        dict(act_type="relu"),
        reference=lambda data, act_type: activations.activate(data, act_type),
        **costs.elementwise(1, 1),
        variants=vary(act_type=_ACTIVATIONS, data=[(7,), BLOCKED]),
    ),
    operator(
        "LeakyReLU",
        {
            "data": _FEATURES,
            "gamma": Tensor(
                lambda data, act_type: data[1:2] if act_type == "prelu" else None, domain="uniform"
            ),
        },
        dict(act_type="leaky", slope=0.25, lower_bound=0.125, upper_bound=0.334),
        call=_call_leaky_relu,
        reference=leaky_relu,
        **costs.elementwise(1, 1),
        variants=[
            *vary(act_type=["leaky", "elu"], slope=[1.5, -0.5]),
            *vary(act_type=["selu", "gelu"]),
            *vary(act_type="prelu", data=[(4, 5), BLOCKED]),
            dict(act_type="prelu", gamma=(1,)),
            dict(act_type="rrelu", lower_bound=0.4, upper_bound=0.9, run_backward=False),
        ],
    ),
    _pooling(
        "Pooling", _POOLING + _NEWER_POOLING, count_include_pad=True, p_value=2, layout=None, cudnn_off=False
    ),
    _pooling("Pooling_v1", _POOLING),
    operator(
        "Dropout",
        {"data": Tensor((32, 128, 768), (8, 16, 32))},
        dict(p=0.5, mode="training", axes=None, cudnn_off=False),
        train_mode=True,
        reference=dropout,
        variants=vary(p=[0.0, 0.2]) + vary(mode="always", run_backward=False) + vary(axes=[(0,), (1, 2)]),
    ),
    operator(
        "Embedding",
        {
            "data": Tensor((64, 128), (4, 6), lambda input_dim: integers(0, input_dim), dtype="int32"),
            "weight": Tensor(
                lambda input_dim, output_dim: (input_dim, output_dim),
                has_sparse_gradient=lambda sparse_grad: sparse_grad,
            ),
        },
        dict(input_dim=10000, output_dim=256, sparse_grad=False),
        smoke=dict(input_dim=20, output_dim=8),
        reference=embedding,
        **costs.EMBEDDING,
        variants=vary(data=[(1,), CUBE], input_dim=3, output_dim=[1, 17], sparse_grad=False)
        + vary(sparse_grad=True),
    ),
    operator(
        "pad",
        {"data": _IMAGES},
        dict(mode="constant", pad_width=(0, 0, 0, 0, 1, 1, 1, 1), constant_value=0.0),
        aliases=["Pad"],
        reference=pad,
        variants=vary(mode=_PAD_MODES, pad_width=(0, 0, 0, 0, 2, 0, 1, 3), constant_value=1.5)
        + vary(mode=_PAD_MODES, data=(2, 2, 3, 4, 5), pad_width=(0, 0, 0, 0, 1, 2, 0, 1, 3, 2)),
    ),
    operator(
        "UpSampling",
        {
            "data": Tensor((8, 64, 28, 28), (2, 3, 5, 6)),
            "weight": Tensor(_up_sampling_filters, domain="uniform"),
            "data1": Tensor(None),
        },
        dict(scale=2, sample_type="nearest", multi_input_mode=None),
        optional=["data1", "multi_input_mode"],
        call=_call_up_sampling,
        reference=up_sampling,
        multiplies_matrices=dict(sample_type="bilinear"),
        flops=lambda data, weight: weight and 2 * size(data) * size(weight[1:]),
        backward_flops=lambda forward_flops, grads: forward_flops and forward_flops * len(grads),
        variants=vary(scale=[1, 3])
        + vary(sample_type="bilinear", scale=[2, 3])
        + vary(data1=(2, 3, 10, 12), multi_input_mode=["concat", "sum"]),
    ),
]
