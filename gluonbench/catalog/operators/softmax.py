"""The softmax family, and CTC."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs, limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.references.losses import ctc, log_softmax, pick
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    BLOCKED,
    CUBE,
    OTHER_AXES,
    vary,
)
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal

LOGITS = Tensor((1024, 1000), (8, 16))


def softmax(data: Any, length: Any = None, axis: int = -1, temperature: float | None = None) -> Any:
    if length is not None:
        places = np.moveaxis(np.arange(data.shape[axis]).reshape(-1, *[1] * (data.ndim - 1)), 0, axis)
        data = np.where(places < np.expand_dims(length, axis), data, -np.inf)
    return np.exp(log_softmax(data / (temperature or 1), axis))


def softmax_activation(data: Any, mode: str) -> Any:
    return softmax(data if mode == "channel" else data.reshape(len(data), -1), axis=1).reshape(data.shape)


def ctc_loss(
    data: Any, label: Any, *lengths: Any, blank_label: str, use_data_lengths: bool, use_label_lengths: bool
) -> Any:
    data_lengths = lengths[0] if use_data_lengths else None
    return ctc(data, label, blank_label, data_lengths, lengths[-1] if use_label_lengths else None)


def normalizer(name: str, reference: Any, attributes: Any, tensors: Any = (), **more: Any) -> Any:
    """Counts a comparison, a subtraction, an exponential, a sum and a division for each element."""
    return operator(
        name,
        {"data": LOGITS, **dict(tensors)},
        attributes,
        reference=reference,
        **costs.elementwise(5, 4),
        **more,
    )


ALONG_AXIS = dict(axis=-1, temperature=None)
_ALONG_OTHER_AXES = OTHER_AXES + vary(data=CUBE, axis=[1, -1], temperature=0.5) + vary(data=BLOCKED, axis=1)
LENGTH = Tensor(
    lambda data, axis, use_length: tuple(np.delete(data, axis)) if use_length else None,
    domain=lambda data, axis: integers(min(2, data[axis]), data[axis] + 1),
    dtype="int32",
)
# A label fits into twice its length in steps, even if every token repeats.
CTC_TENSORS = {
    "data": Tensor((100, 32, 30), (12, 3, 5)),
    "label": Tensor(
        lambda data: (data[1], max(1, data[0] // 4)),
        domain=lambda data, blank_label: (
            integers(1, data[2]) if blank_label == "first" else integers(0, data[2] - 1)
        ),
        grad=False,
    ),
    "data_lengths": Tensor(
        lambda data, use_data_lengths: data[1:2] if use_data_lengths else None,
        domain=lambda data, label: integers(min(2 * label[1], data[0]), data[0] + 1),
        grad=False,
    ),
    "label_lengths": Tensor(
        lambda data, use_label_lengths: data[1:2] if use_label_lengths else None,
        domain=lambda label: integers(1, label[1] + 1),
        grad=False,
    ),
}

BENCHMARKS = [
    normalizer(
        "softmax",
        softmax,
        dict(ALONG_AXIS, use_length=False),
        dict(length=LENGTH),
        variants=_ALONG_OTHER_AXES + vary(data=CUBE, axis=[0, 1, -1], use_length=True, temperature=2.0),
    ),
    normalizer(
        "softmin",
        lambda data, axis, temperature: softmax(-data, None, axis, temperature),
        ALONG_AXIS,
        variants=_ALONG_OTHER_AXES,
    ),
    normalizer(
        "log_softmax",
        lambda data, axis, temperature: log_softmax(data / (temperature or 1), axis),
        ALONG_AXIS,
        variants=_ALONG_OTHER_AXES,
    ),
    normalizer(
        "SoftmaxActivation",
        softmax_activation,
        dict(mode="instance"),
        refusals=[Refusal("data type do not match", "MXNet computes it in float32 only", NOT_FLOAT32)],
        variants=vary(data=BLOCKED, mode="channel"),
    ),
    operator(
        "softmax_cross_entropy",
        {
            "data": LOGITS,
            "label": Tensor(lambda data: data[:1], domain=lambda data: integers(0, data[1]), grad=False),
        },
        reference=lambda data, label: -pick(log_softmax(data), label).sum(),
        flops=per_input(4),
        backward_bytes=lambda data, label, itemsize: (2 * size(data) + size(label) + 1) * itemsize,
    ),
    operator(
        "CTCLoss",
        CTC_TENSORS,
        dict(use_data_lengths=False, use_label_lengths=False, blank_label="first"),
        # By name, or a graph would take the labels' lengths alone for those of the data.
        call=lambda F, *arrays, shapes, attributes: F.CTCLoss(**dict(zip(shapes, arrays)), **attributes),
        reference=ctc_loss,
        refuses=limits.ctc_refusal,
        backward_bytes=lambda data, out, itemsize: (size(out) + 2 * size(data)) * itemsize,
        aliases=["ctc_loss", "contrib.CTCLoss", "contrib.ctc_loss"],
        variants=vary(
            use_data_lengths=[False, True], use_label_lengths=[False, True], blank_label=["first", "last"]
        )[1:],
    ),
]
