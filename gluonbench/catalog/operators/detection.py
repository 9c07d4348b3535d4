"""Anchors, overlaps and suppression, sized as in SSD on 300 by 300 pixels."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes
from gluonbench.catalog.references import boxes
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.catalog.variants import (
    vary,
)
from gluonbench.common.sizes import size

_CLASSES = 20
_VARIANCES, _OTHER_VARIANCES = (0.1, 0.1, 0.2, 0.2), (0.1, 0.2, 0.3, 0.4)
_NMS = dict(
    overlap_thresh=0.5,
    valid_thresh=0.0,
    topk=-1,
    coord_start=2,
    score_index=1,
    id_index=0,
    background_id=-1,
    force_suppress=False,
    in_format="corner",
    out_format="corner",
)


def _boxes(values: Any, format: str = "corner") -> Any:
    """Turns uniform values into boxes inside the unit square."""
    middles = np.concatenate([0.2 + 0.6 * values[..., :2], 0.1 + 0.3 * values[..., 2:4]], -1)
    return boxes.corners(middles) if format == "corner" else middles


def _classes(values: Any, count: int = _CLASSES) -> Any:
    return np.minimum(np.floor(values * count), count - 1)


def _detections(values: Any, coord_start: int, id_index: int, in_format: str) -> Any:
    rows, place = values.copy(), slice(coord_start, coord_start + 4)
    rows[..., place] = _boxes(values[..., place], in_format)
    if id_index >= 0:
        rows[..., id_index] = _classes(values[..., id_index], 4)
    return rows


def _labels(values: Any) -> Any:
    return np.concatenate([_classes(values[..., :1]), _boxes(values[..., 1:])], -1)


def _probabilities(values: Any) -> Any:
    powers = np.exp(values.astype(np.float64))
    return powers / powers.sum(1, keepdims=True)


def _kept_rows(outputs: list[Any], *arrays: Any) -> list[Any]:
    """Moves the kept rows to the front. MXNet leaves a suppressed row in place, with the class -1."""
    rows = np.full(outputs[0].shape, -1.0)
    for image, kept in zip(outputs[0], rows):
        kept[: np.count_nonzero(image[:, 0] >= 0)] = image[image[:, 0] >= 0]
    return [rows]


def _box_nms(data: Any, parameters: dict[str, Any], dtype: str) -> Any:
    """Has no answer in float16, where rounding decides which boxes pass a threshold."""
    return None if dtype == "float16" else boxes.box_nms(data, **{key: parameters[key] for key in _NMS})


def _target_bytes(
    anchor: Shape, label: Shape, cls_pred: Shape, outs: Any, negative_mining_ratio: float, itemsize: int
) -> int:
    predictions = size(cls_pred) if negative_mining_ratio > 0 else 0  # they are read only to mine negatives
    return itemsize * (sum(map(size, [anchor, label, *outs])) + predictions)


_uniform = functools.partial(Tensor, domain="uniform", grad=False)

BENCHMARKS = [
    operator(
        "contrib.box_iou",
        {
            "lhs": _uniform((8732, 4), (24, 4), transform=_boxes),
            "rhs": _uniform((64, 4), (6, 4), transform=_boxes),
        },
        dict(format="corner"),
        backward=False,
        reference=boxes.box_iou,
        variants=vary(format="center") + vary(lhs=(2, 3, 4), rhs=(5, 1, 4)),
    ),
    operator(
        "contrib.box_nms",
        {"data": _uniform((4, 2000, 6), (2, 64, 6), transform=_detections)},
        _NMS,
        backward=False,
        reference=_box_nms,
        aliases=["contrib.box_non_maximum_suppression"],
        variants=[
            *vary(overlap_thresh=0.2, valid_thresh=0.3, topk=[-1, 10]),
            *vary(in_format=["corner", "center"], out_format="center"),
            dict(in_format="center", background_id=1),
            dict(data=(64, 5), coord_start=0, score_index=4, id_index=-1),
        ],
    ),
    operator(
        "contrib.MultiBoxPrior",
        {"data": Tensor((1, 3, 150, 150), (1, 3, 6, 8), grad=False)},
        dict(sizes=(0.1, 0.14), ratios=(1.0, 2.0, 0.5), clip=False, steps=(-1.0, -1.0), offsets=(0.5, 0.5)),
        backward=False,
        reference=boxes.multibox_prior,
        refusals=limits.ONLY_FLOAT32,
        bytes=output_bytes(1),
        variants=vary(
            sizes=(0.5, 0.3, 0.2), ratios=(2.0, 0.7), steps=(0.1, 0.2), offsets=(0.2, 0.7)
        ),  # it uses only the shape of its input
    ),
    operator(
        "contrib.MultiBoxTarget",
        {
            "anchor": _uniform((1, 8732, 4), (1, 96, 4), transform=_boxes),
            "label": _uniform((4, 8, 5), (2, 3, 5), transform=_labels),
            "cls_pred": Tensor(lambda anchor, label: (label[0], _CLASSES + 1, anchor[1]), grad=False),
        },
        dict(
            overlap_threshold=0.5,
            ignore_label=-1.0,
            negative_mining_ratio=-1.0,
            negative_mining_thresh=0.5,
            variances=_VARIANCES,
        ),
        backward=False,
        reference=boxes.multibox_target,
        refusals=limits.ONLY_FLOAT32,
        bytes=_target_bytes,
        variants=vary(overlap_threshold=0.3, variances=_OTHER_VARIANCES)
        + vary(negative_mining_ratio=3.0, negative_mining_thresh=0.3, ignore_label=-2.0),
    ),
    operator(
        "contrib.MultiBoxDetection",
        {
            "cls_prob": Tensor((4, 21, 8732), (2, 4, 64), grad=False, transform=_probabilities),
            "loc_pred": Tensor(lambda cls_prob: (cls_prob[0], 4 * cls_prob[2]), grad=False),
            "anchor": _uniform(lambda cls_prob: (1, cls_prob[2], 4), transform=_boxes),
        },
        dict(
            clip=True,
            threshold=0.01,
            nms_threshold=0.5,
            force_suppress=False,
            variances=_VARIANCES,
            nms_topk=400,
        ),
        backward=False,
        reference=boxes.multibox_detection,
        refusals=limits.ONLY_FLOAT32,
        comparable=_kept_rows,
        variants=vary(threshold=0.4, nms_threshold=0.2, variances=_OTHER_VARIANCES) + vary(nms_topk=[-1, 10]),
    ),
]
