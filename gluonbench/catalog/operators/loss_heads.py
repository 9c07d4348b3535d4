"""Operators that end a symbolic network: forward predicts, and backward gives the gradient of a loss."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import input_bytes, per_input
from gluonbench.catalog.inputs import PROBABILITY, integers
from gluonbench.catalog.operators.softmax import LOGITS, softmax
from gluonbench.catalog.references.activations import sigmoid
from gluonbench.catalog.references.losses import log_softmax, pick
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    CUBE,
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.arrays.random_values import head_gradient
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal


def softmax_output(data: Any, label: Any, multi_output: bool, preserve_shape: bool) -> Any:
    if data.ndim > 2 and not (multi_output or preserve_shape):
        return None  # MXNet normalizes over all trailing axes, but takes labels for the last one alone
    return softmax(data, axis=1 if multi_output else -1)


def softmax_loss(
    data: Any,
    label: Any,
    grad_scale: float,
    ignore_label: float,
    multi_output: bool,
    use_ignore: bool,
    normalization: str,
    smooth_alpha: float,
) -> Any:
    axis = 1 if multi_output else -1
    logs = log_softmax(data, axis)
    counted = (label != ignore_label) | (not use_ignore)
    right = pick(logs, label * counted, axis).squeeze(axis)
    others = (logs.sum(axis) - right) / (data.shape[axis] - 1)
    terms = -((1 - smooth_alpha) * right + smooth_alpha * others) * counted.reshape(right.shape)
    positions = size(data.shape[2:]) if multi_output else 1
    divisor = {"null": positions, "batch": label.size, "valid": max(1, counted.sum())}[normalization]
    return terms * grad_scale / divisor


def svm_loss(
    data: Any, label: Any, margin: float, regularization_coefficient: float, use_linear: bool
) -> Any:
    """Returns the hinge loss of each class against the rest."""
    scores = data.reshape(len(data), -1)
    signs = np.where(np.arange(scores.shape[1]) == label.reshape(-1, 1), 1, -1)
    return regularization_coefficient * np.maximum(margin - signs * scores, 0) ** (1 if use_linear else 2)


def given_loss(data: Any, grad_scale: float, valid_thresh: float, normalization: str) -> Any:
    divisor = {"null": 1, "batch": len(data), "valid": max(1, np.sum(data > valid_thresh))}[normalization]
    return data * grad_scale / divisor


def attach_sparseness(F: Any, data: Any, moving_avg: Any, attributes: dict[str, Any]) -> Any:
    """Calls the operator through a graph, since the function in mx.nd cannot take its moving average."""
    if F is mx.nd:
        return sparseness_graph(tuple(attributes.items()))(data, moving_avg)
    attach = compat.find_operator(F, "IdentityAttachKLSparseReg")
    return attach(data=data, moving_avg=moving_avg, **attributes)


@functools.lru_cache(maxsize=1)
def sparseness_graph(attributes: tuple[tuple[str, Any], ...]) -> Any:
    symbolic = functools.partial(attach_sparseness, mx.sym, attributes=dict(attributes))
    return compat.cached_graph(symbolic, ["data", "moving_avg"], "hybrid")


def sparseness_loss(
    data: Any, moving_avg: Any, sparseness_target: float, penalty: float, momentum: float
) -> Any:
    """Unlike the other heads it passes the head gradient on, with a penalty on each unit's mean added."""
    rows = data.reshape(len(data), -1)
    average = momentum * moving_avg + (1 - momentum) * rows.mean(axis=0)
    divergence = -sparseness_target * np.log(average) - (1 - sparseness_target) * np.log(1 - average)
    passed_on = rows * head_gradient(data.shape, data.dtype, 0).reshape(rows.shape)
    # MXNet gives every element the whole slope with respect to the moving average.
    return passed_on + penalty * divergence / (1 - momentum)


def head(name: str, label: Tensor, attributes: Any, reference: Any, loss: Any, **more: Any) -> Any:
    return operator(
        name,
        {"data": LOGITS, "label": label},
        attributes,
        reference=reference,
        loss=loss,
        # Only backward reads the label, and it reads the saved output in place of a head gradient.
        bytes=input_bytes(2),
        backward_bytes=lambda data, label, itemsize: (2 * size(data) + size(label)) * itemsize,
        **more,
    )


def regression(name: str, domain: Any, link: Any, terms: Any) -> Any:
    return head(
        f"{name}RegressionOutput",
        Tensor(lambda data: data, domain=domain, grad=False),
        dict(grad_scale=1.0),
        lambda data, label: link(data),
        lambda data, label, grad_scale: terms(data, label.reshape(data.shape)) * grad_scale / data[0].size,
        variants=vary(data=[(8, 1), CUBE], grad_scale=0.5),
    )


def as_loss(name: str, attributes: Any, loss: Any, **more: Any) -> Any:
    return operator(
        name,
        {"data": LOGITS},
        attributes,
        reference=lambda data: data,
        loss=loss,
        backward_bytes=input_bytes(1),
        **more,
    )


CLASSES = Tensor(
    lambda data, multi_output: (data[0], *data[2:]) if multi_output else data[:-1],
    domain=lambda data, multi_output: integers(0, data[1 if multi_output else -1]),
    grad=False,
)

_NORMALIZED = dict(normalization=["null", "batch", "valid"], grad_scale=0.5)
_IGNORING = dict(_NORMALIZED, data=CUBE, use_ignore=True, ignore_label=1.0)
_SOFTMAX_OUTPUTS = [
    *vary(**_IGNORING, multi_output=True),
    *vary(**_IGNORING, preserve_shape=True),
    *vary(**_NORMALIZED, smooth_alpha=0.2),
]

# fmt: off
BENCHMARKS = [
    head("SoftmaxOutput", CLASSES,
         dict(grad_scale=1.0, ignore_label=-1.0, multi_output=False, use_ignore=False, preserve_shape=False,
              normalization="null", smooth_alpha=0.0),
         softmax_output, softmax_loss, flops=per_input(5), aliases=["Softmax"], variants=_SOFTMAX_OUTPUTS),
    head("SVMOutput", Tensor(lambda data: data[:1], domain=lambda data: integers(0, data[1]), grad=False),
         dict(margin=1.0, regularization_coefficient=1.0, use_linear=False),
         lambda data, label: data, svm_loss,
         variants=vary(margin=0.5, regularization_coefficient=2.0, use_linear=[False, True])),
    regression("Linear", "normal", lambda x: x, lambda x, y: (x - y) ** 2 / 2),
    regression("MAE", "normal", lambda x: x, lambda x, y: np.abs(x - y)),
    regression("Logistic", integers(0, 2), sigmoid, lambda x, y: np.logaddexp(0, x) - x * y),
    as_loss("MakeLoss", dict(grad_scale=1.0, valid_thresh=0.0, normalization="null"), given_loss,
            variants=vary(**_NORMALIZED, valid_thresh=0.3)),
    as_loss("make_loss", {}, lambda data: data),
    operator("IdentityAttachKLSparseReg",
             {"data": Tensor(LOGITS.shape, LOGITS.smoke, PROBABILITY),
              "moving_avg": Tensor(lambda data: (size(data[1:]),), domain=PROBABILITY, grad=False)},
             dict(sparseness_target=0.1, penalty=0.001, momentum=0.9),
             call=attach_sparseness, reference=lambda data, moving_avg: data, loss=sparseness_loss,
             refusals=[Refusal("Unsupported data type", "MXNet computes it in float32 only", NOT_FLOAT32)],
             composite="a graph of this one operator, which mx.nd cannot call",
             bytes=input_bytes(2), backward_bytes=input_bytes(3),
             variants=vary(sparseness_target=0.3, penalty=0.1, momentum=0.5)),
]
# fmt: on
