"""The initializers. A call makes one weight."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np

from gluonbench.catalog.builders.routine import find_class, routine
from gluonbench.catalog.row import Shape
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.values.distributions import Moments


def _initializer(
    name: str,
    variants: Sequence[Mapping[str, Any]],
    reference: Any,
    shapes: Sequence[Shape] = ((256, 128, 3, 3), (32, 16, 3, 3)),
    **fields: Any,
) -> Any:
    """`shapes` are the default one and that of the smoke preset."""

    def initialized(initializer: Any, shape: Shape, dtype: Any, ctx: Any) -> Any:
        weight = mx.gluon.Parameter("weight", shape=shape, dtype=dtype, grad_req="null")
        weight.initialize(initializer, ctx)
        return weight.data()

    return routine(
        f"init.{name}",
        {},
        {key: None for variant in variants for key in variant if key != "shape"},
        options={"shape": shapes[0]},
        smoke={"shape": shapes[1]},
        variants=variants,
        make=lambda attributes: find_class(f"init.{name}", attributes)(**attributes),
        call=initialized,
        reference=reference,
        **fields,
    )


def _fan(shape: Shape, factor_type: str | None) -> float:
    channels = {"in": shape[1], "out": shape[0]}.get(factor_type or "avg", (shape[0] + shape[1]) / 2)
    return channels * float(np.prod(shape[2:]))


def _xavier(shape: Shape, rnd_type: str | None, factor_type: str | None, magnitude: float | None) -> Moments:
    return Moments(0, (magnitude or 3) / _fan(shape, factor_type) / (1 if rnd_type == "gaussian" else 3))


def _msra(shape: Shape, factor_type: str | None, slope: float | None) -> Moments:
    return Moments(0, 2 / (1 + (0.25 if slope is None else slope) ** 2) / _fan(shape, factor_type))


def _orthogonal(shape: Shape, scale: float | None) -> Any:
    return (scale or 1.414) * np.eye(shape[0], int(np.prod(shape[1:]))).reshape(shape)


def _singular_values(outputs: list[Any]) -> list[Any]:
    return [np.linalg.svd(outputs[0].reshape(len(outputs[0]), -1).astype(float), compute_uv=False)]


def _forget_gate(shape: Shape, forget_bias: float | None) -> Any:
    return np.repeat([0, 1 if forget_bias is None else forget_bias, 0, 0], shape[0] // 4)


def _bilinear(shape: Shape) -> Any:
    half = np.ceil(shape[3] / 2)
    rows, columns = (1 - np.abs(np.arange(size) - half + (1 + half % 2) / 2) / half for size in shape[2:])
    return np.broadcast_to(np.outer(rows, columns), shape)


_MATRIX = {"shape": (24, 160)}

BENCHMARKS = [
    _initializer("Uniform", [{"scale": 0.5}], lambda scale: Moments(0, (scale or 0.07) ** 2 / 3)),
    _initializer("Normal", [{"sigma": 0.5}], lambda sigma: Moments(0, (sigma or 0.01) ** 2)),
    _initializer(
        "Xavier",
        [
            {"rnd_type": "gaussian", "factor_type": "in"},
            {"factor_type": "out", "magnitude": 2},
            {"factor_type": "in", **_MATRIX},
        ],
        _xavier,
    ),
    _initializer("MSRAPrelu", [{"factor_type": "in", "slope": 1}], _msra),
    _initializer(
        "Orthogonal", [{"scale": 2, "rand_type": "normal"}, _MATRIX], _orthogonal, comparable=_singular_values
    ),
    _initializer("LSTMBias", [{"forget_bias": 2.5}], _forget_gate, shapes=[(1024,), (12,)]),
    _initializer("Bilinear", [], _bilinear, shapes=[(16, 1, 4, 4), (2, 1, 4, 4)]),
]
