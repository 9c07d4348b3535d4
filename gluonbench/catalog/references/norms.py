"""Normalization layers."""

from __future__ import annotations

from typing import Any

import numpy as np


def _along(vector: Any, data: Any, axis: int) -> Any:
    return vector.reshape(-1, *[1] * (data.ndim - 1 - axis % data.ndim))


def _standardize(data: Any, axes: Any, eps: float) -> Any:
    return (data - data.mean(axes, keepdims=True)) / np.sqrt(data.var(axes, keepdims=True) + eps)


def _affine(data: Any, gamma: Any, beta: Any, axis: int) -> Any:
    return data * _along(gamma, data, axis) + _along(beta, data, axis)


def batch_norm(
    data: Any,
    gamma: Any,
    beta: Any,
    moving_mean: Any,
    moving_var: Any,
    eps: float,
    fix_gamma: bool,
    use_global_stats: bool,
    train_mode: bool,
    axis: int = 1,
) -> Any:
    if train_mode and not use_global_stats:
        normal = _standardize(data, tuple(i for i in range(data.ndim) if i != axis % data.ndim), eps)
    else:
        normal = (data - _along(moving_mean, data, axis)) / np.sqrt(_along(moving_var, data, axis) + eps)
    return _affine(normal, np.ones_like(gamma) if fix_gamma else gamma, beta, axis)


def layer_norm(data: Any, gamma: Any, beta: Any, eps: float, axis: int = -1) -> Any:
    return _affine(_standardize(data, axis, eps), gamma, beta, axis)


def instance_norm(data: Any, gamma: Any, beta: Any, eps: float, axis: int = 1) -> Any:
    spatial = tuple(i for i in range(1, data.ndim) if i != axis % data.ndim)
    return _affine(_standardize(data, spatial, eps), gamma, beta, axis)


def group_norm(data: Any, gamma: Any, beta: Any, eps: float, num_groups: int) -> Any:
    """`gamma` and `beta` have one value for each group, or for each channel."""
    normal = _standardize(data.reshape(len(data), num_groups, -1), 2, eps)
    return _affine(normal.reshape(len(data), len(gamma), -1), gamma, beta, 1).reshape(data.shape)


def local_response_norm(data: Any, alpha: float, beta: float, knorm: float, nsize: int) -> Any:
    squares = np.pad(np.square(data), [(0, 0), (nsize // 2, nsize // 2), *[(0, 0)] * (data.ndim - 2)])
    nearby = sum(squares[:, start : start + data.shape[1]] for start in range(nsize))
    return data / (knorm + alpha / nsize * nearby) ** beta


def l2_normalization(data: Any, eps: float, mode: str) -> Any:
    axes = {"instance": range(1, data.ndim), "channel": [1], "spatial": range(2, data.ndim)}[mode]
    return data / np.sqrt(np.square(data).sum(tuple(axes), keepdims=True) + eps)
