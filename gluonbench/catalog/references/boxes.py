"""Anchors, overlaps and suppression. A box is (left, top, right, bottom) unless it is called centered."""

from __future__ import annotations

from typing import Any

import numpy as np


def corners(boxes: Any, layout: str = "center") -> Any:
    if layout == "corner":
        return boxes
    middle, half = boxes[..., :2], boxes[..., 2:] / 2
    return np.concatenate([middle - half, middle + half], -1)


def centered(boxes: Any) -> Any:
    start, stop = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([(start + stop) / 2, stop - start], -1)


def overlaps(first: Any, second: Any) -> Any:
    """Returns the intersection over union of each of n boxes with each of m."""
    one, other = first[:, None], second[None]
    sides = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    shared = np.maximum(sides, 0).prod(-1)
    union = centered(one)[..., 2:].prod(-1) + centered(other)[..., 2:].prod(-1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def box_iou(lhs: Any, rhs: Any, format: str) -> Any:
    table = overlaps(corners(lhs.reshape(-1, 4), format), corners(rhs.reshape(-1, 4), format))
    return table.reshape(lhs.shape[:-1] + rhs.shape[:-1])


def _survivors(scores: Any, boxes: Any, classes: Any, candidates: Any, limit: float, topk: int) -> Any:
    """Returns, best first, the boxes' indices that no better box of their class overlaps beyond `limit`."""
    waiting = np.flatnonzero(candidates)
    waiting = waiting[np.argsort(-scores[waiting], kind="stable")][: topk if topk > 0 else None]
    kept = []
    while waiting.size:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        covered = overlaps(boxes[best][None], boxes[waiting])[0] > limit
        waiting = waiting[~(covered & (classes[waiting] == classes[best]))]
    return np.array(kept, int)


def box_nms(
    data: Any,
    overlap_thresh: float,
    valid_thresh: float,
    topk: int,
    coord_start: int,
    score_index: int,
    id_index: int,
    background_id: int,
    force_suppress: bool,
    in_format: str,
    out_format: str,
) -> Any:
    images = data.reshape(-1, *data.shape[-2:])
    result = np.full(images.shape, -1.0)
    place = slice(coord_start, coord_start + 4)
    for rows, kept in zip(images, result):
        scores, boxes = rows[:, score_index], corners(rows[:, place], in_format)
        classes = np.trunc(rows[:, id_index]) if id_index >= 0 else np.zeros(len(rows))
        candidates = (scores > valid_thresh) & ((classes != background_id) | (id_index < 0))
        chosen = _survivors(scores, boxes, classes * (not force_suppress), candidates, overlap_thresh, topk)
        kept[: len(chosen)] = rows[chosen]
        if out_format != in_format:
            kept[: len(chosen), place] = boxes[chosen] if out_format == "corner" else centered(boxes[chosen])
    return result.reshape(data.shape)


def multibox_prior(data: Any, sizes: Any, ratios: Any, clip: bool, steps: Any, offsets: Any) -> Any:
    """Each pixel gets every size with the first ratio, and then the first size with the other ratios."""
    height, width = data.shape[2:]
    sizes, ratios = np.atleast_1d(sizes), np.atleast_1d(ratios)
    kinds = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    down, across = steps if min(steps) > 0 else (1 / height, 1 / width)
    anchors = np.empty((height, width, len(kinds), 4))
    anchors[..., 0] = ((np.arange(width) + offsets[1]) * across)[:, None]
    anchors[..., 1] = ((np.arange(height) + offsets[0]) * down)[:, None, None]
    anchors[..., 2:] = [(size * ratio**0.5 * height / width, size / ratio**0.5) for size, ratio in kinds]
    boxes = corners(anchors).reshape(1, -1, 4)
    return np.clip(boxes, 0, 1) if clip else boxes


def _matches(table: Any, overlap_threshold: float) -> Any:
    """Returns each anchor's object, or -1. Every object first gets the best anchor that is still free."""
    matched = np.where(
        table.max(1) > (overlap_threshold if overlap_threshold > 0 else np.inf), table.argmax(1), -1
    )
    free = table.copy()
    while free.max() > 1e-6:
        anchor, target = np.unravel_index(free.argmax(), free.shape)
        matched[anchor] = target
        free[anchor], free[:, target] = 0, 0
    return matched


def multibox_target(
    anchor: Any,
    label: Any,
    cls_pred: Any,
    overlap_threshold: float,
    ignore_label: float,
    negative_mining_ratio: float,
    negative_mining_thresh: float,
    variances: Any,
) -> list[Any] | None:
    anchors = anchor[0]
    offsets, masks = np.zeros((2, len(label), len(anchors), 4))
    classes = np.zeros((len(label), len(anchors)))
    for image, padded in enumerate(label):
        objects = padded[np.cumsum(padded[:, 0] == -1) == 0]
        if not len(objects):
            return None  # MXNet does not say what an image without objects gets
        table = overlaps(anchors, objects[:, 1:5])
        matched = _matches(table, overlap_threshold)
        hit = matched >= 0
        if negative_mining_ratio > 0:
            background = cls_pred[image, 0] - np.logaddexp.reduce(cls_pred[image])
            far = np.flatnonzero(~hit & (table.max(1) < negative_mining_thresh))
            hardest = far[np.argsort(background[far], kind="stable")]
            classes[image] = ignore_label
            classes[image, hardest[: int(hit.sum() * negative_mining_ratio)]] = 0
        found = objects[matched[hit]]
        start, goal = centered(anchors[hit]), centered(found[:, 1:5])
        moves = [(goal[:, :2] - start[:, :2]) / start[:, 2:], np.log(goal[:, 2:] / start[:, 2:])]
        offsets[image, hit], masks[image, hit] = np.concatenate(moves, 1) / variances, 1
        classes[image, hit] = found[:, 0] + 1
    return [offsets.reshape(len(label), -1), masks.reshape(len(label), -1), classes]


def multibox_detection(
    cls_prob: Any,
    loc_pred: Any,
    anchor: Any,
    clip: bool,
    threshold: float,
    nms_threshold: float,
    force_suppress: bool,
    variances: Any,
    nms_topk: int,
) -> Any:
    """Returns rows of (class, score, box), best first, and then rows of -1. Class 0 is the background."""
    if not 0 < nms_threshold <= 1:
        return None
    start = centered(anchor[0])
    result = np.full((len(cls_prob), len(start), 6), -1.0)
    for kept, chances, moves in zip(
        result, cls_prob[:, 1:], loc_pred.reshape(len(cls_prob), -1, 4) * variances
    ):
        middles, sides = start[:, :2] + moves[:, :2] * start[:, 2:], start[:, 2:] * np.exp(moves[:, 2:])
        boxes = corners(np.concatenate([middles, sides], 1))
        boxes = np.clip(boxes, 0, 1) if clip else boxes
        scores, classes = chances.max(0), chances.argmax(0)
        chosen = _survivors(
            scores, boxes, classes * (not force_suppress), scores >= threshold, nms_threshold, nms_topk
        )
        kept[: len(chosen)] = np.column_stack([classes, scores, boxes])[chosen]
    return result
