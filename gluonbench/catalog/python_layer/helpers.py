"""What else a training script calls: initializers, metrics, and the functions of gluon.utils."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from gluonbench.catalog.builders.routine import find_class, routine
from gluonbench.catalog.inputs import MATRIX, PROBABILITY, SMALL_MATRIX, integers
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.values.distributions import Moments


def _initializer(name: str, variants: Sequence[Mapping[str, Any]], reference: Any, **fields: Any) -> Any:
    def initialized(initializer: Any, shape: Shape, dtype: Any, ctx: Any) -> Any:
        weight = mx.gluon.Parameter("weight", shape=shape, dtype=dtype, grad_req="null")
        weight.initialize(initializer, ctx)
        return weight.data()

    return routine(
        f"init.{name}",
        {},
        {key: None for variant in variants for key in variant},
        options={"shape": (256, 128, 3, 3)},
        smoke={"shape": (32, 16, 3, 3)},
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


_PROBABILITIES = Tensor((2, 256, 1000), (2, 32, 5), PROBABILITY)
_RANKS = dataclasses.replace(_PROBABILITIES, transform=lambda scores: scores.argsort(-1))  # which never tie


def _metric(
    name: str,
    label: Tensor,
    formula: Callable[..., Any],
    attributes: Any = None,
    pred: Tensor = _PROBABILITIES,
    **fields: Any,
) -> Any:
    """Returns the benchmark of a metric over two batches, after a reset that must forget an earlier one."""

    def measured(metric: Any, pred: Any, label: Any, ctx: Any) -> Any:
        pred, label = compat.for_blocks(pred), compat.for_blocks(label)
        metric.update([label[0]], [pred[1]])
        metric.reset()
        for batch in range(len(pred)):
            metric.update([label[batch]], [pred[batch]])
        return mx.nd.array([float(metric.get()[1])], ctx)

    path = f"gluon.metric.{name}" if compat.GLUON_2 else f"metric.{name}"
    return routine(
        f"metric.{name}",
        {"pred": pred, "label": label},
        attributes,
        make=lambda attributes: find_class(path, attributes)(**attributes),
        call=measured,
        reference=formula,
        **fields,
    )


def _of_label(pred: Any, label: Any) -> Any:
    return np.take_along_axis(pred, label.astype(int)[..., None], -1)


def _accuracy(pred: Any, label: Any, top_k: int = 1) -> Any:
    return np.mean(np.sum(pred > _of_label(pred, label), axis=-1) < top_k)


def _perplexity(pred: Any, label: Any, ignore_label: int) -> Any:
    return np.exp(-np.log(_of_label(pred, label)[label != ignore_label]).mean())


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


_CLASSES = Tensor(lambda pred: pred[:-1], domain=lambda pred: integers(0, pred[-1]))
_TARGETS = Tensor(lambda pred: pred)

BENCHMARKS = [
    _initializer("Uniform", [{"scale": 0.5}], lambda scale: Moments(0, (scale or 0.07) ** 2 / 3)),
    _initializer("Normal", [{"sigma": 0.5}], lambda sigma: Moments(0, (sigma or 0.01) ** 2)),
    _initializer(
        "Xavier",
        [{"rnd_type": "gaussian", "factor_type": "in"}, {"factor_type": "out", "magnitude": 2}],
        _xavier,
    ),
    _initializer("MSRAPrelu", [{"factor_type": "in", "slope": 1}], _msra),
    _initializer(
        "Orthogonal", [{"scale": 2, "rand_type": "normal"}], _orthogonal, comparable=_singular_values
    ),
    _metric("Accuracy", _CLASSES, _accuracy, pred=_RANKS),
    _metric("TopKAccuracy", _CLASSES, _accuracy, {"top_k": 3}, _RANKS),
    _metric("CrossEntropy", _CLASSES, lambda pred, label: -np.log(_of_label(pred, label)).mean()),
    _metric("Perplexity", _CLASSES, _perplexity, {"ignore_label": 0}),
    _metric("MAE", _TARGETS, lambda pred, label: np.abs(pred - label).mean()),
    _metric("MSE", _TARGETS, lambda pred, label: np.square(pred - label).mean()),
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
        variants=[{"batch_axis": 1}, {"devices": 4, "even_split": False}, {"devices": 1}],
        call=_split_and_load,
        reference=_split,
    ),
]
