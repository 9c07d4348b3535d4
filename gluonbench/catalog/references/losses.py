"""Softmax, and the losses built on it."""

from __future__ import annotations

from typing import Any

import numpy as np


def log_softmax(data: Any, axis: int = -1) -> Any:
    shifted = data - data.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def pick(data: Any, label: Any, axis: int = -1) -> Any:
    """Returns the labelled entries along `axis`, which is kept with length 1."""
    shape = list(data.shape)
    shape[axis] = 1
    return np.take_along_axis(data, label.reshape(shape).astype(np.intp), axis)


def ctc(data: Any, label: Any, blank_label: str, data_lengths: Any = None, label_lengths: Any = None) -> Any:
    """Returns each label's negative log likelihood, for logits of (time, batch, alphabet)."""
    steps, batch, alphabet = data.shape
    blank, padding = (0, 0) if blank_label == "first" else (alphabet - 1, -1)
    if label_lengths is None:
        label_lengths = np.cumprod(label != padding, axis=1).sum(axis=1)
    if data_lengths is None:
        data_lengths = np.full(batch, steps)
    # An alignment walks along the label with a blank put before and after each token.
    path = np.full((batch, 2 * label.shape[1] + 1), blank)
    path[:, 1::2] = np.where(np.arange(label.shape[1]) < label_lengths[:, None], label, blank)
    emitted = np.take_along_axis(log_softmax(data), path[None], axis=2)
    # It may jump over a blank, unless that separates two equal tokens.
    jump = np.where(path != np.roll(path, 2, axis=1), 0, -np.inf)
    reached = np.full((batch, 2 + path.shape[1]), -np.inf)  # two columns of margin, for the moves
    reached[:, 2:4] = emitted[0, :, :2]
    for time in range(1, steps):
        moved = np.logaddexp(np.logaddexp(reached[:, 2:], reached[:, 1:-1]), reached[:, :-2] + jump)
        reached[:, 2:] = np.where(time < data_lengths[:, None], moved + emitted[time], reached[:, 2:])
    end = 2 + 2 * label_lengths
    return -np.logaddexp(pick(reached, end), pick(reached, end - 1))[:, 0]
