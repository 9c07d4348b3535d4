"""The losses of gluon.loss. Labels follow the prediction's shape, and take no gradient."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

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
BCE_TENSORS = ("pred", "label", "sample_weight", "pos_weight")
CTC_TENSORS = ("pred", "label", "pred_lengths", "label_lengths", "sample_weight")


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


def by_name(tensors: Sequence[Any], shapes: Mapping[str, Any], names: Sequence[str]) -> list[Any]:
    """Returns the tensors of these names, with None for those left out."""
    given = dict(zip(shapes, tensors))
    return [given.get(name) for name in names]


def call_with_gaps(names: Sequence[str]) -> Callable[..., Any]:
    """Returns a call that passes None for a tensor left out. A hybridized block takes no keywords."""
    return lambda loss, *tensors, shapes: loss(
        *by_name(tensors, shapes, names[: names.index([*shapes][-1]) + 1])
    )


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
    *tensors: Any, shapes: Any, from_sigmoid: bool, weight: float | None, batch_axis: int
) -> Any:
    pred, label, sample_weight, pos_weight = by_name(tensors, shapes, BCE_TENSORS)
    label = label.reshape(pred.shape)
    if from_sigmoid:
        if_true, if_false = -np.log(pred + LOG_FLOOR), -np.log(1 - pred + LOG_FLOOR)
    else:
        if_true, if_false = np.logaddexp(0, -pred), np.logaddexp(0, pred)
    terms = weighted(label * if_true, None, pos_weight) + (1 - label) * if_false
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
    epsilon: float | None,
) -> Any:
    target, floor = target.reshape(pred.shape), 1e-8 if epsilon is None else epsilon
    terms = np.exp(pred) - target * pred if from_logits else pred - target * np.log(pred + floor)
    if compute_full:
        count = np.maximum(target, 1)
        terms = terms + (target > 1) * (count * np.log(count) - count + np.log(2 * np.pi * count) / 2)
    terms = weighted(terms, weight, sample_weight)
    return per_sample(terms, batch_axis) if compat.LOSSES_AVERAGE_BY_SAMPLE else terms.mean()


def call_poisson(loss: Any, pred: Any, target: Any, *sample_weight: Any, epsilon: float | None) -> Any:
    return loss(pred, target, *(sample_weight if epsilon is None else [*(sample_weight or [None]), epsilon]))


def triplet(
    pred: Any, positive: Any, negative: Any, sample_weight: Any, margin: float, weight: Any, batch_axis: int
) -> Any:
    gap = (positive.reshape(pred.shape) - pred) ** 2 - (negative.reshape(pred.shape) - pred) ** 2
    return weighted(np.maximum(per_sample(gap, batch_axis, np.sum) + margin, 0), weight, sample_weight)


def cosine_embedding(
    input1: Any, input2: Any, label: Any, sample_weight: Any, margin: float, weight: Any, batch_axis: int
) -> Any:
    norms = np.maximum(np.linalg.norm(input1, axis=-1) * np.linalg.norm(input2, axis=-1), 1e-12)
    cosine = ((input1 * input2).sum(-1) / norms).reshape(-1, 1)
    terms = np.where(label.reshape(-1, 1) == 1, 1 - cosine, np.maximum(cosine - margin, 0))
    terms = weighted(terms, weight, sample_weight)
    return per_sample(terms, batch_axis) if compat.LOSSES_AVERAGE_BY_SAMPLE else terms


def sdml(x1: Any, x2: Any, smoothing_parameter: float) -> Any:
    distances = (x1**2).sum(1)[:, None] - 2 * x1 @ x2.T + (x2**2).sum(1)
    labels = np.where(np.eye(len(x1)), 1 - smoothing_parameter, smoothing_parameter / (len(x1) - 1))
    terms = labels * (np.log(labels + LOG_FLOOR) - log_softmax(-distances))
    return terms.mean(1) if compat.LOSSES_AVERAGE_BY_SAMPLE else terms.sum(1)


def ctc_loss(*tensors: Any, shapes: Any, layout: str, label_layout: str, weight: float | None) -> Any:
    pred, label, *lengths, sample_weight = by_name(tensors, shapes, CTC_TENSORS)
    pred, label = pred.swapaxes(0, layout.index("T")), label.swapaxes(0, label_layout.index("N"))
    return weighted(ctc(pred, label, "last", *lengths), weight, sample_weight)


def enough_steps(pred: Any, label: Any, layout: str, label_layout: str) -> dict[str, Any]:
    steps = pred[layout.index("T")]
    return integers(min(2 * label[label_layout.index("T")], steps), steps + 1)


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
    name: str,
    label: Tensor,
    reference: Any,
    attributes: Any = (),
    pred: Tensor = PRED,
    variants: Any = (),
    further: Any = (),
    **more: Any,
) -> Any:
    """Returns the row of a loss of a prediction and a label. `sample_weight` is passed if it gets a shape."""
    tensors = {
        "pred": pred,
        more.pop("label_name", "label"): label,
        "sample_weight": SAMPLE_WEIGHT,
        **dict(further),
    }
    attributes = {"weight": None, "batch_axis": 0, **dict(attributes)}
    more.setdefault("backward_bytes", rereading_bytes)
    more["variants"] = [*variants, dict(weight=0.3, sample_weight=(8, 1, 1)[: len(pred.smoke or ())])]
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
TIME_FIRST = dict(pred=(5, 3, 4), batch_axis=1, sample_weight=(5, 3, 1))
# Variants for all losses that reshape their label like the prediction.
RESHAPING = [TIME_FIRST, dict(pred=(4, 2, 3), label=(4, 6), omit_defaults=True)]
# Values at the edge of the domain, where only Gluon's floor keeps a logarithm finite.
AT_THE_EDGE = dict(pred_initializer=BINARY, run_backward=False)

# fmt: off
BENCHMARKS = [
    pairwise("L2Loss", Tensor((32, 1000, 1), (8, 16, 1), grad=False),
             averaged(lambda pred, label, _: (pred - label) ** 2 / 2), dict(weight=1.0),
             Tensor((32, 1000, 1), (8, 16, 1)), backward=False, **per_element(3, 2),
             variants=[dict(TIME_FIRST, label=(15, 4), run_backward=True)]),
    pairwise("L1Loss", like_pred(), averaged(lambda pred, label, _: np.abs(pred - label)),
             variants=RESHAPING, **per_element(3, 3)),
    pairwise("HuberLoss", like_pred(), averaged(huber), dict(rho=1.0), **per_element(6, 4),
             variants=[*RESHAPING, dict(rho=0.3)]),
    pairwise("HingeLoss", SIGNED, averaged(hinge), dict(margin=1.0), **per_element(4, 3),
             variants=[*RESHAPING, dict(margin=0.3)]),
    pairwise("SquaredHingeLoss", SIGNED, averaged(lambda *given: hinge(*given) ** 2), dict(margin=1.0),
             variants=[*RESHAPING, dict(margin=0.3)], **per_element(5, 5)),
    pairwise("LogisticLoss",
             like_pred(BINARY, lambda bits, label_format: bits if label_format == "binary" else signs(bits)),
             averaged(logistic), dict(label_format="signed"),
             variants=[*RESHAPING, dict(label_format="binary")]),
    pairwise("SigmoidBinaryCrossEntropyLoss", like_pred(BINARY), binary_cross_entropy,
             dict(from_sigmoid=False),
             pred_in(lambda from_sigmoid: PROBABILITY if from_sigmoid else "normal"),
             further={"pos_weight": Tensor(None, domain=dict(low=0.2, high=4), grad=False)},
             optional=["pos_weight"], call=call_with_gaps(BCE_TENSORS),
             variants=[*RESHAPING, dict(label_initializer=PROBABILITY), dict(pos_weight=(1, 16)),
                       dict(from_sigmoid=True, pos_weight=(1, 16), sample_weight=(8, 16)),
                       dict(from_sigmoid=True), dict(AT_THE_EDGE, from_sigmoid=True),
                       dict(AT_THE_EDGE, from_sigmoid=True, pos_weight=(1, 16))],
             aliases=["loss.SigmoidBCELoss"]),
    pairwise("SoftmaxCrossEntropyLoss",
             Tensor(class_label_shape, grad=False, domain=lambda pred, axis, sparse_label:
                    integers(0, pred[axis]) if sparse_label else dict(low=0, high=2 / pred[axis])),
             cross_entropy, dict(axis=-1, sparse_label=True, from_logits=False),
             variants=[TIME_FIRST, dict(pred=(2, 5, 3), omit_defaults=True), dict(pred=(2, 5, 4, 3), axis=1),
                       dict(sparse_label=False),
                       dict(pred=(2, 5, 3), axis=1, sparse_label=False, label=(2, 15))],
             bytes=picked_bytes, backward_bytes=picked_backward_bytes, aliases=["loss.SoftmaxCELoss"]),
    pairwise("KLDivLoss", like_pred(PROBABILITY), kl_divergence, dict(from_logits=True, axis=-1),
             pred_in(lambda from_logits: dict(low=-5, high=0) if from_logits else "normal"),
             variants=[TIME_FIRST, dict(label_initializer=BINARY), dict(from_logits=False, axis=0),
                       dict(pred=(2, 5, 3), from_logits=False, omit_defaults=True)],
             backward_bytes=picked_backward_bytes),
    # Counts start at 1: with compute_full, Gluon gives NaN for a count of 0.
    pairwise("PoissonNLLLoss", like_pred(integers(1, 10)), poisson,
             dict(from_logits=True, compute_full=False),
             pred_in(lambda from_logits: "normal" if from_logits else dict(low=0.5, high=10)),
             label_name="target", optional=["epsilon"], call=call_poisson,
             variants=[dict(TIME_FIRST, target=(15, 4)), dict(compute_full=True, run_backward=False),
                       dict(from_logits=False, epsilon=0.5), dict(from_logits=False),
                       dict(AT_THE_EDGE, from_logits=False, target_initializer=integers(0, 3))],
             refusals=[Refusal("Assigning to NDArrays",
                               "with compute_full, Gluon 1.x has no imperative backward"),
                       Refusal("__imul__", "with compute_full, Gluon 1.x has no graph"),
                       Refusal("must be .nested. list of", "a hybridized block takes no epsilon")]),
    block("loss.TripletLoss",
          {"pred": EMBEDDING, "positive": like_pred(grad=True), "negative": like_pred(grad=True),
           "sample_weight": SAMPLE_WEIGHT},
          dict(margin=1.0, weight=None, batch_axis=0), reference=triplet, **per_element(6, 5),
          optional=["sample_weight"],
          refuses=lambda sample_weight:
          "it takes a sample_weight only in Gluon 2" if sample_weight and not compat.GLUON_2 else None,
          variants=[dict(margin=5.0, weight=0.3), dict(sample_weight=(8,)),
                    dict(pred=(5, 3, 4), positive=(15, 4), negative=(5, 12), batch_axis=1)],
          backward_bytes=lambda pred, out, grads, itemsize:
          itemsize * (size(out) + size(pred) * (3 + len(grads)))),
    block("loss.CosineEmbeddingLoss",
          {"input1": EMBEDDING, "input2": Tensor(lambda input1: input1),
           "label": Tensor(lambda input1: input1[:-1], transform=signs, grad=False),
           "sample_weight": SAMPLE_WEIGHT},
          dict(margin=0.0, weight=None, batch_axis=0), reference=cosine_embedding,
          refuses=float32_constants, optional=["sample_weight"],
          variants=[dict(margin=-0.2, weight=0.3, sample_weight=(8, 1)), dict(input1=(5, 3, 4), batch_axis=1),
                    dict(input1=(16, 2), input1_initializer=BINARY, run_backward=False)],
          hybrid=compat.COSINE_LOSS_HYBRIDIZES,
          flops=per_input(6),
          backward_flops=lambda input1, grads: 3 * size(input1) * len(grads),
          backward_bytes=lambda input1, out, grads, itemsize:
          itemsize * (2 * size(out) + size(input1) * (2 + len(grads)))),
    # The embeddings have about unit length, since otherwise the softmax of their distances would underflow.
    block("loss.SDMLLoss",
          {"x1": Tensor((64, 256), (8, 16), dict(scale=0.1)),
           "x2": Tensor(lambda x1: x1, domain=dict(scale=0.1))},
          dict(smoothing_parameter=0.3), reference=sdml, variants=[dict(smoothing_parameter=0.1, x1=(3, 5))],
          hybrid=not compat.SDML_LOSS_BUILDS_NDARRAYS,
          refuses=float32_constants if compat.SDML_LOSS_BUILDS_NDARRAYS else None,
          flops=lambda x1: 3 * x1[0] * size(x1),
          backward_flops=lambda x1, grads: 2 * x1[0] * size(x1) * len(grads),
          backward_bytes=lambda x1, grads, itemsize: itemsize * (x1[0] + size(x1) * (2 + len(grads)))),
    block("loss.CTCLoss",
          {"pred": Tensor((32, 100, 30), (3, 12, 5)),
           "label": Tensor(ctc_label_shape, domain=lambda pred: integers(0, pred[2] - 1), grad=False),
           "pred_lengths": Tensor(None, domain=enough_steps, grad=False),
           "label_lengths": Tensor(None, grad=False, domain=lambda label, label_layout:
                                   integers(1, label[label_layout.index("T")] + 1)),
           "sample_weight": SAMPLE_WEIGHT},
          dict(layout="NTC", label_layout="NT", weight=None), reference=ctc_loss, refuses=limits.ctc_refusal,
          optional=CTC_TENSORS[2:], call=call_with_gaps(CTC_TENSORS),
          variants=[dict(pred=(12, 4, 5), layout="TNC", weight=0.3), dict(label_layout="TN", pred=(4, 12, 5)),
                    dict(pred_lengths=(3,)), dict(label_lengths=(3,)),
                    dict(pred_lengths=(3,), label_lengths=(3,), sample_weight=(3,)),
                    dict(pred=(8, 12, 5), label_initializer=integers(-1, 4))],  # -1 ends a label
          backward_bytes=lambda pred, out, itemsize: itemsize * (size(out) + 2 * size(pred))),
]
# fmt: on
