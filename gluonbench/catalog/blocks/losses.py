"""The losses of gluon.loss. Labels follow the prediction's shape, and take no gradient."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.costs import per_input
from gluonbench.catalog.inputs import PROBABILITY, integers
from gluonbench.catalog.references.losses import ctc, log_softmax, pick
from gluonbench.catalog.row import Tensor
from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.refusals import Refusal

LOG_FLOOR = 1e-12  # what Gluon adds to a probability before taking its logarithm
BINARY = integers(0, 2)
PRED = Tensor((256, 1000), (8, 16))
SAMPLE_WEIGHT = Tensor(None, domain=PROBABILITY, grad=False)


def like_pred(domain: Any = None, transform: Any = None, grad: bool = False) -> Tensor:
    return Tensor(lambda pred: pred, domain=domain, transform=transform, grad=grad)


def pred_in(domain: Callable[..., Any]) -> Tensor:
    return Tensor(PRED.shape, PRED.smoke, domain)


def signs(values: Any) -> Any:
    return np.where(values > 0, 1, -1)


def class_label_shape(pred: tuple[int, ...], axis: int, sparse_label: bool) -> tuple[int, ...]:
    return (tuple(np.delete(pred, axis)) or (1,)) if sparse_label else pred


def ctc_label_shape(pred: tuple[int, ...], layout: str, label_layout: str) -> tuple[int, ...]:
    """Returns a shape whose labels are short enough to be aligned even if every token repeats."""
    sides = {"N": pred[layout.index("N")], "T": max(1, pred[layout.index("T")] // 4)}
    return tuple(sides[letter] for letter in label_layout)


def weighted(terms: Any, weight: float | None, sample_weight: Any = None) -> Any:
    return terms * (1 if weight is None else weight) * (1 if sample_weight is None else sample_weight)


def per_sample(terms: Any, batch_axis: int, reduce: Any = np.mean) -> Any:
    return reduce(np.moveaxis(terms, batch_axis, 0).reshape(terms.shape[batch_axis], -1), axis=1)


def averaged(terms: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Returns the reference of a loss that averages `terms(pred, label, setting)` within each sample."""

    def reference(
        pred: Any,
        label: Any,
        sample_weight: Any,
        weight: float | None,
        batch_axis: int,
        rho: float | None = None,
        margin: float | None = None,
        label_format: str | None = None,
    ) -> Any:
        setting = next((value for value in (rho, margin, label_format) if value is not None), None)
        return per_sample(
            weighted(terms(pred, label.reshape(pred.shape), setting), weight, sample_weight), batch_axis
        )

    return reference


def huber(pred: Any, label: Any, rho: float) -> Any:
    distance = np.abs(pred - label)
    return np.where(distance > rho, distance - rho / 2, distance**2 / (2 * rho))


def hinge(pred: Any, label: Any, margin: float) -> Any:
    return np.maximum(margin - pred * label, 0)


def logistic(pred: Any, label: Any, label_format: str) -> Any:
    return np.logaddexp(0, pred) - pred * ((label + 1) / 2 if label_format == "signed" else label)


def binary_cross_entropy(
    pred: Any, label: Any, sample_weight: Any, from_sigmoid: bool, weight: float | None, batch_axis: int
) -> Any:
    label = label.reshape(pred.shape)
    if from_sigmoid:
        terms = -label * np.log(pred + LOG_FLOOR) - (1 - label) * np.log(1 - pred + LOG_FLOOR)
    else:
        terms = logistic(pred, label, "binary")
    return per_sample(weighted(terms, weight, sample_weight), batch_axis)


def cross_entropy(
    pred: Any,
    label: Any,
    sample_weight: Any,
    axis: int,
    sparse_label: bool,
    from_logits: bool,
    weight: float | None,
    batch_axis: int,
) -> Any:
    logs = pred if from_logits else log_softmax(pred, axis)
    if sparse_label:
        chosen = pick(logs, label, axis)
    else:
        chosen = (logs * label.reshape(pred.shape)).sum(axis, keepdims=True)
    return per_sample(weighted(-chosen, weight, sample_weight), batch_axis)


def kl_divergence(
    pred: Any, label: Any, sample_weight: Any, from_logits: bool, axis: int, weight: Any, batch_axis: int
) -> Any:
    terms = label * (np.log(label + LOG_FLOOR) - (pred if from_logits else log_softmax(pred, axis)))
    reduce = np.sum if compat.KL_DIVERGENCE_SUMS else np.mean
    return per_sample(weighted(terms, weight, sample_weight), batch_axis, reduce)


def poisson(
    pred: Any,
    target: Any,
    sample_weight: Any,
    from_logits: bool,
    compute_full: bool,
    weight: Any,
    batch_axis: int,
) -> Any:
    target = target.reshape(pred.shape)
    terms = np.exp(pred) - target * pred if from_logits else pred - target * np.log(pred + 1e-8)
    if compute_full:
        count = np.maximum(target, 1)
        terms = terms + (target > 1) * (count * np.log(count) - count + np.log(2 * np.pi * count) / 2)
    terms = weighted(terms, weight, sample_weight)
    return per_sample(terms, batch_axis) if compat.LOSSES_AVERAGE_BY_SAMPLE else terms.mean()


def triplet(pred: Any, positive: Any, negative: Any, margin: float, weight: Any, batch_axis: int) -> Any:
    gap = (positive.reshape(pred.shape) - pred) ** 2 - (negative.reshape(pred.shape) - pred) ** 2
    return weighted(np.maximum(per_sample(gap, batch_axis, np.sum) + margin, 0), weight)


def cosine_embedding(
    input1: Any, input2: Any, label: Any, margin: float, weight: Any, batch_axis: int
) -> Any:
    norms = np.linalg.norm(input1, axis=-1) * np.linalg.norm(input2, axis=-1)
    cosine = ((input1 * input2).sum(-1) / norms).reshape(-1, 1)
    terms = weighted(np.where(label.reshape(-1, 1) == 1, 1 - cosine, np.maximum(cosine - margin, 0)), weight)
    return per_sample(terms, batch_axis) if compat.LOSSES_AVERAGE_BY_SAMPLE else terms


def sdml(x1: Any, x2: Any, smoothing_parameter: float) -> Any:
    distances = (x1**2).sum(1)[:, None] - 2 * x1 @ x2.T + (x2**2).sum(1)
    labels = np.where(np.eye(len(x1)), 1 - smoothing_parameter, smoothing_parameter / (len(x1) - 1))
    terms = labels * (np.log(labels + LOG_FLOOR) - log_softmax(-distances))
    return terms.mean(1) if compat.LOSSES_AVERAGE_BY_SAMPLE else terms.sum(1)


def ctc_loss(pred: Any, label: Any, layout: str, label_layout: str, weight: float | None) -> Any:
    return weighted(
        ctc(pred.swapaxes(0, layout.index("T")), label.swapaxes(0, label_layout.index("N")), "last"), weight
    )


def rereading_bytes(
    out: Any, grads: set[str], itemsize: int, pred: Any, label: Any = None, target: Any = None
) -> int:
    """Counts the bytes of a backward pass that reads the prediction and its label again."""
    return itemsize * (size(out) + size(pred) * (1 + len(grads)) + size(label or target))


def check_label(pred: Any, label: Any = None, target: Any = None, sparse_label: bool = False) -> None:
    """Raises UsageError for a label of another size. Gluon 1.x would silently use a part of a larger one."""
    if not sparse_label and size(label or target) != size(pred):
        raise UsageError(
            f"the label's shape {label or target} does not fit pred's {pred}. Set both to one shape."
        )


def pairwise(
    name: str, label: Tensor, reference: Any, attributes: Any = (), pred: Tensor = PRED, **more: Any
) -> Any:
    """Returns the row of a loss of a prediction and a label. `sample_weight` is passed if it gets a shape."""
    tensors = {"pred": pred, more.pop("label_name", "label"): label, "sample_weight": SAMPLE_WEIGHT}
    attributes = {"weight": None, "batch_axis": 0, **dict(attributes)}
    more.setdefault("backward_bytes", rereading_bytes)
    return block(f"loss.{name}", tensors, attributes, reference=reference, refuses=check_label, **more)


def per_element(forward: int, backward: int) -> dict[str, Any]:
    """Counts FLOPs for a loss of plain arithmetic. An exponential or a logarithm has no agreed count."""
    return dict(flops=per_input(forward), backward_flops=per_input(backward))


def picked_bytes(
    pred: Any, label: Any, out: Any, sparse_label: bool, from_logits: bool, itemsize: int
) -> int:
    """Given log probabilities and class indices, the loss reads only the labelled entries."""
    return itemsize * (size(label if sparse_label and from_logits else pred) + size(label) + size(out))


def picked_backward_bytes(pred: Any, label: Any, out: Any, from_logits: bool, itemsize: int) -> int:
    return itemsize * (size(pred) * (1 if from_logits else 2) + size(label) + size(out))


float32_constants = limits.float32_refusal("Gluon makes its constants in float32 only")
SIGNED = like_pred(transform=signs)
EMBEDDING = Tensor((512, 512), (8, 16))

# fmt: off
BENCHMARKS = [
    pairwise("L2Loss", Tensor((32, 1000, 1), (8, 16, 1), grad=False),
             averaged(lambda pred, label, _: (pred - label) ** 2 / 2), dict(weight=1.0),
             Tensor((32, 1000, 1), (8, 16, 1)), backward=False, **per_element(3, 2)),
    pairwise("L1Loss", like_pred(), averaged(lambda pred, label, _: np.abs(pred - label)),
             **per_element(3, 3)),
    pairwise("HuberLoss", like_pred(), averaged(huber), dict(rho=1.0), **per_element(6, 4)),
    pairwise("HingeLoss", SIGNED, averaged(hinge), dict(margin=1.0), **per_element(4, 3)),
    pairwise("SquaredHingeLoss", SIGNED, averaged(lambda *given: hinge(*given) ** 2), dict(margin=1.0),
             **per_element(5, 5)),
    pairwise("LogisticLoss",
             like_pred(BINARY, lambda bits, label_format: bits if label_format == "binary" else signs(bits)),
             averaged(logistic), dict(label_format="signed")),
    pairwise("SigmoidBinaryCrossEntropyLoss", like_pred(BINARY), binary_cross_entropy,
             dict(from_sigmoid=False),
             pred_in(lambda from_sigmoid: PROBABILITY if from_sigmoid else "normal"),
             aliases=["loss.SigmoidBCELoss"]),
    pairwise("SoftmaxCrossEntropyLoss",
             Tensor(class_label_shape, grad=False, domain=lambda pred, axis, sparse_label:
                    integers(0, pred[axis]) if sparse_label else dict(low=0, high=2 / pred[axis])),
             cross_entropy, dict(axis=-1, sparse_label=True, from_logits=False),
             bytes=picked_bytes, backward_bytes=picked_backward_bytes, aliases=["loss.SoftmaxCELoss"]),
    pairwise("KLDivLoss", like_pred(PROBABILITY), kl_divergence, dict(from_logits=True, axis=-1),
             pred_in(lambda from_logits: dict(low=-5, high=0) if from_logits else "normal"),
             backward_bytes=picked_backward_bytes),
    # Counts start at 1: with compute_full, Gluon gives NaN for a count of 0.
    pairwise("PoissonNLLLoss", like_pred(integers(1, 10)), poisson,
             dict(from_logits=True, compute_full=False),
             pred_in(lambda from_logits: "normal" if from_logits else dict(low=0.5, high=10)),
             label_name="target",
             refusals=[Refusal("Assigning to NDArrays",
                               "with compute_full, Gluon 1.x has no imperative backward")]),
    block("loss.TripletLoss",
          {"pred": EMBEDDING, "positive": like_pred(grad=True), "negative": like_pred(grad=True)},
          dict(margin=1.0, weight=None, batch_axis=0), reference=triplet, **per_element(6, 5),
          backward_bytes=lambda pred, out, grads, itemsize:
          itemsize * (size(out) + size(pred) * (3 + len(grads)))),
    block("loss.CosineEmbeddingLoss",
          {"input1": EMBEDDING, "input2": Tensor(lambda input1: input1),
           "label": Tensor(lambda input1: input1[:-1], transform=signs, grad=False)},
          dict(margin=0.0, weight=None, batch_axis=0), reference=cosine_embedding,
          refuses=float32_constants,
          hybrid=compat.COSINE_LOSS_HYBRIDIZES,
          flops=per_input(6),
          backward_flops=lambda input1, grads: 3 * size(input1) * len(grads),
          backward_bytes=lambda input1, out, grads, itemsize:
          itemsize * (2 * size(out) + size(input1) * (2 + len(grads)))),
    # The embeddings have about unit length, since otherwise the softmax of their distances would underflow.
    block("loss.SDMLLoss",
          {"x1": Tensor((64, 256), (8, 16), dict(scale=0.1)),
           "x2": Tensor(lambda x1: x1, domain=dict(scale=0.1))},
          dict(smoothing_parameter=0.3), reference=sdml,
          hybrid=not compat.SDML_LOSS_BUILDS_NDARRAYS,
          refuses=float32_constants if compat.SDML_LOSS_BUILDS_NDARRAYS else None,
          flops=lambda x1: 3 * x1[0] * size(x1),
          backward_flops=lambda x1, grads: 2 * x1[0] * size(x1) * len(grads),
          backward_bytes=lambda x1, grads, itemsize: itemsize * (x1[0] + size(x1) * (2 + len(grads)))),
    block("loss.CTCLoss",
          {"pred": Tensor((32, 100, 30), (3, 12, 5)),
           "label": Tensor(ctc_label_shape, domain=lambda pred: integers(0, pred[2] - 1), grad=False)},
          dict(layout="NTC", label_layout="NT", weight=None), reference=ctc_loss, refuses=limits.ctc_refusal,
          backward_bytes=lambda pred, out, itemsize: itemsize * (size(out) + 2 * size(pred))),
]
# fmt: on
