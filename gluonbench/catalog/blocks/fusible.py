"""Small HybridBlocks, each a pattern that `optimize_for` fuses with oneDNN's backend.

A pattern is a function of layers, which are Gluon's in the block and NumPy's in the reference.
"""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any, Callable

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references import activations, norms
from gluonbench.catalog.references.basic import dense
from gluonbench.catalog.references.convolution import convolution
from gluonbench.catalog.references.losses import log_softmax
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.errors import unknown
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

nn = mx.gluon.nn
# How to make each activation, and its reference. Gluon 1 passes its namespace before a lambda's array.
_ACTIVATIONS: dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]] = {
    **{
        name: (functools.partial(nn.Activation, name), activations.ACTIVATIONS[name])
        for name in ("relu", "sigmoid", "tanh", "softrelu")
    },
    **{
        name: (functools.partial(nn.HybridLambda, name), getattr(np, name))
        for name in ("abs", "square", "exp")
    },
    "leaky": (lambda: nn.LeakyReLU(0.2), lambda x: activations.leaky(x, 0.2)),
    "elu": (lambda: nn.ELU(0.7), lambda x: activations.elu(x, 0.7)),
    "gelu": (nn.GELU, activations.gelu),
    "clip": (lambda: nn.HybridLambda(lambda *given: given[-1].clip(0, 0.8)), lambda x: x.clip(0, 0.8)),
}
_EPSILON = 0.01  # large enough to show where it is lost


class _Pattern(mx.gluon.HybridBlock):
    def __init__(self, pattern: Callable[..., Any], layers: dict[str, Any]) -> None:
        super().__init__()
        self._pattern = pattern
        for name, layer in layers.items():
            setattr(self, name, layer)

    if compat.GLUON_2:

        def forward(self, *inputs: Any) -> Any:
            return self._pattern(self, *inputs)
    else:

        def hybrid_forward(self, _namespace: Any, *inputs: Any) -> Any:
            return self._pattern(self, *inputs)


def _attend(*given: Any, heads: int, width: int) -> Any:
    """Attends over queries, keys and values that lie side by side, in the form that this Gluon fuses."""
    if compat.GLUON_2:
        parts = [mx.npx.reshape(part, (-2, -2, heads, -1)) for part in mx.np.split(given[0], 3, axis=-1)]
        query, key, value = (mx.np.swapaxes(part, 1, 2) for part in parts)
        shares = mx.npx.softmax(mx.npx.batch_dot(query, key, transpose_b=True) / (width / heads) ** 0.5)
        return mx.npx.reshape(mx.npx.batch_dot(shares, value).transpose((0, 2, 1, 3)), (-2, -2, -1))
    f, joined = given
    interleaved = joined.reshape((0, 0, 3, heads, -1)).transpose((1, 0, 3, 2, 4)).reshape((0, 0, -1))
    shares = f.softmax(f.contrib.interleaved_matmul_selfatt_qk(interleaved, heads=heads))
    return f.contrib.interleaved_matmul_selfatt_valatt(interleaved, shares, heads=heads).swapaxes(0, 1)


def _attention(joined: Any, heads: int) -> Any:
    query, key, value = joined.reshape(*joined.shape[:2], 3, heads, -1).transpose(2, 0, 3, 1, 4)
    shares = np.exp(log_softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5))
    return (shares @ value).swapaxes(1, 2).reshape(*joined.shape[:2], -1)


def _gluon_layer(name: str, data: Shape, given: Any) -> Any:
    """Returns a layer that keeps the shape of `data`, except that `project` makes it three times as wide."""
    if name in ("conv", "beside"):
        limits.per_group(data[1], given["groups"])
        kind = compat.find_block(f"nn.Conv{len(data) - 2}D")
        return kind(data[1], 3, padding=1, groups=given["groups"], use_bias=given["use_bias"])
    if name in ("dense", "project"):
        return nn.Dense(data[-1] * (3 if name == "project" else 1), use_bias=given["use_bias"], flatten=False)
    if name == "norm":
        return nn.BatchNorm(epsilon=_EPSILON, scale=given["scale"])
    if name == "attend":
        limits.per_group(data[-1], given["heads"])
        return nn.HybridLambda(lambda *arrays: _attend(*arrays, heads=given["heads"], width=data[-1]))
    if given["activation"] not in _ACTIVATIONS:
        raise unknown("activation", given["activation"], _ACTIVATIONS)
    return _ACTIVATIONS[given["activation"]][0]()


def _numpy_layer(name: str, weights: Any, given: Any, train_mode: bool, data: Any) -> Any:
    own = [weights.get(f"{name}.{key}") for key in ("weight", "bias")]
    if name in ("conv", "beside"):
        return convolution(data, own[0], own[1], pad=1, num_group=given["groups"])
    if name in ("dense", "project"):
        return dense(data, own[0], own[1], flatten=False)
    if name == "norm":
        gamma, beta, mean, var = (
            weights[f"norm.{k}"] for k in ("gamma", "beta", "running_mean", "running_var")
        )
        return norms.batch_norm(data, gamma, beta, mean, var, _EPSILON, not given["scale"], False, train_mode)
    return (
        _attention(data, given["heads"]) if name == "attend" else _ACTIVATIONS[given["activation"]][1](data)
    )


# The options that each layer brings, and the variants.
_LAYERS: dict[str, tuple[dict[str, Any], list[dict[str, Any]]]] = {
    "conv": (
        dict(groups=1, use_bias=True),
        [dict(groups=16), dict(data=(2, 3, 4, 5)), dict(data=(1, 16, 2, 3, 2))],
    ),
    "dense": (dict(use_bias=True), [dict(data=(2, 3, 5))]),
    "norm": (dict(scale=True), []),
    "act": (dict(activation="relu"), [dict(activation="clip")]),
    "attend": (dict(heads=2, use_bias=True), [dict(data=(1, 3, 12), heads=3)]),
}


def _row(name: str, layers: str, data: Tensor, pattern: Any, other: bool = False, variants: Any = ()) -> Any:
    """`layers` names those that `pattern` uses. With `other`, it has a second input of the same shape."""
    names = layers.split()
    brought = [_LAYERS[each] for each in names if each in _LAYERS]

    def reference(*inputs: Any, weights: Any, parameters: Any, train_mode: bool) -> Any:
        made = {
            each: functools.partial(_numpy_layer, each, weights, parameters, train_mode) for each in names
        }
        return pattern(SimpleNamespace(**made), *inputs)

    usual = [variant for _, listed in brought for variant in listed]
    return block(
        f"nn.Fusible{name}",
        {"data": data, **({"other": Tensor(lambda data: data)} if other else {})},
        options={key: value for options, _ in brought for key, value in options.items()},
        variants=[*usual, *(variant for variant in variants if variant not in usual)],
        make=lambda data, parameters: _Pattern(
            pattern, {n: _gluon_layer(n, data, parameters) for n in names}
        ),
        reference=reference,
        multiplies_matrices=names[0] != "norm",
        cudnn_settings=limits.CUDNN_VARIABLES if "conv" in names else (),
        in_plain_mxnet=False,
        composite=f"layers that oneDNN can fuse ({', '.join(names)})",
    )


def _branch(net: Any, data: Any) -> Any:
    """Uses the convolution's result twice, so that a fusion which drops or overwrites it shows."""
    convolved = net.conv(data)
    return net.act(net.norm(convolved)) + convolved


_IMAGES, _ROWS = Tensor((8, 64, 28, 28), (2, 16, 4, 5)), Tensor((512, 512), (4, 16))
_EACH = [dict(activation=name) for name in _ACTIVATIONS if name != "relu"]
_FEWER = [each for each in _EACH if each["activation"] not in ("abs", "square", "exp", "elu")]

# fmt: off
BENCHMARKS = [
    _row("ConvNorm", "conv norm", _IMAGES, lambda net, x: net.norm(net.conv(x))),
    _row("ConvActivation", "conv act", _IMAGES, lambda net, x: net.act(net.conv(x)), variants=_FEWER),
    _row("ConvNormActivation", "conv norm act", _IMAGES, lambda net, x: net.act(net.norm(net.conv(x)))),
    _row("ConvSum", "conv", _IMAGES, lambda net, x, other: net.conv(x) + other, other=True),
    _row("ConvSumSwapped", "conv", _IMAGES, lambda net, x, other: other + net.conv(x), other=True),
    _row("ConvPair", "conv beside act", _IMAGES, lambda net, x: net.act(net.conv(x) + net.beside(x))),
    _row("ConvResidual", "conv norm act", _IMAGES, lambda net, x: net.act(net.norm(net.conv(x)) + x)),
    _row("ConvBranch", "conv norm act", _IMAGES, _branch),
    _row("NormActivation", "norm act", _IMAGES, lambda net, x: net.act(net.norm(x))),
    _row("DenseActivation", "dense act", _ROWS, lambda net, x: net.act(net.dense(x)), variants=_EACH),
    _row("Attention", "project attend", Tensor((8, 128, 256), (2, 5, 8)),
         lambda net, x: net.attend(net.project(x))),
]
# fmt: on
