"""The metrics. A call scores two batches."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.catalog.builders.routine import find_class, routine
from gluonbench.catalog.inputs import PROBABILITY, integers
from gluonbench.catalog.row import Tensor, bind
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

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

    def measured(metric: Any, pred: Any, label: Any, shorter_by: int | None, ctx: Any) -> Any:
        pred, label = compat.for_blocks(pred), compat.for_blocks(label)
        metric.update([label[0]], [pred[1]])
        metric.reset()
        for batch in range(len(pred)):
            rows = slice(None if batch else shorter_by, None)
            metric.update([label[batch][rows]], [pred[batch][rows]])
        return mx.nd.array([float(metric.get()[1])], ctx)

    def reference(pred: Any, label: Any, shorter_by: int | None, parameters: Mapping[str, Any]) -> Any:
        samples = (each.reshape(-1, *each.shape[2:])[shorter_by:] for each in (pred, label))
        return bind(formula, parameters, positional=2)(*samples)

    path = f"gluon.metric.{name}" if compat.GLUON_2 else f"metric.{name}"
    return routine(
        f"metric.{name}",
        {"pred": pred, "label": label},
        attributes,
        make=lambda attributes: find_class(path, attributes)(**attributes),
        call=measured,
        optional=["shorter_by"],  # so many samples are left out of the first batch
        reference=reference,
        **fields,
    )


def _of_label(pred: Any, label: Any) -> Any:
    return np.take_along_axis(pred, label.astype(int)[..., None], -1)


def _accuracy(pred: Any, label: Any, top_k: int = 1) -> Any:
    return np.mean(np.sum(pred > _of_label(pred, label), axis=-1) < top_k)


def _perplexity(pred: Any, label: Any, ignore_label: int) -> Any:
    return np.exp(-np.log(_of_label(pred, label)[label != ignore_label]).mean())


def _confusion(pred: Any, label: Any) -> list[Any]:
    """Returns the true and the false positives, and the false and the true negatives."""
    return [np.sum((pred.argmax(-1) == said) & (label == truth)) for said in (1, 0) for truth in (1, 0)]


def _f1(pred: Any, label: Any) -> Any:
    hits, false_alarms, misses, _ = _confusion(pred, label)
    return 2 * hits / max(2 * hits + false_alarms + misses, 1)


def _mcc(pred: Any, label: Any) -> Any:
    table = np.reshape(_confusion(pred, label), (2, 2))
    return np.linalg.det(table) / np.sqrt(max(table.sum(0).prod() * table.sum(1).prod(), 1))


_CLASSES = Tensor(lambda pred: pred[:-1], domain=lambda pred: integers(0, pred[-1]))
_TARGETS = Tensor(lambda pred: pred)

_TWO_RANKS = dataclasses.replace(_RANKS, shape=(2, 256, 2), smoke=(2, 32, 2))
_POOLED = {} if compat.GLUON_2 else {"average": "micro"}  # as 2.0 does by default
_UNEQUAL = [{"shorter_by": 20}]  # not for MAE and MSE, of which 1.x averages the batches' means
_VECTORS = [{"pred": (2, 32, 1), "label": (2, 32)}, {"pred": (2, 32)}]

BENCHMARKS = [
    _metric("Accuracy", _CLASSES, _accuracy, pred=_RANKS, variants=_UNEQUAL),
    _metric("TopKAccuracy", _CLASSES, _accuracy, {"top_k": 3}, _RANKS, variants=_UNEQUAL),
    _metric(
        "CrossEntropy",
        _CLASSES,
        lambda pred, label: -np.log(_of_label(pred, label)).mean(),
        variants=_UNEQUAL,
    ),
    _metric("Perplexity", _CLASSES, _perplexity, {"ignore_label": 0}, variants=_UNEQUAL),
    _metric(
        "MAE", _TARGETS, lambda pred, label: np.abs(pred.ravel() - label.ravel()).mean(), variants=_VECTORS
    ),
    _metric(
        "MSE", _TARGETS, lambda pred, label: np.square(pred.ravel() - label.ravel()).mean(), variants=_VECTORS
    ),
    _metric("F1", _CLASSES, _f1, _POOLED, _TWO_RANKS),
    _metric("MCC", _CLASSES, _mcc, _POOLED, _TWO_RANKS),
]
