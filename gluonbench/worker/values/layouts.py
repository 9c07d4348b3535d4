"""Converts between the ways in which MXNet 1.x and 2.0 store the same weights.

1.x keeps each matrix and bias of a recurrent layer apart, and 2.0 holds them as one vector. GroupNorm's gamma
and beta have one value a group in 1.x, and one a channel in 2.0.
"""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

import numpy as np

from gluonbench.common.sizes import size

Shapes = Mapping[str, Sequence[int]]
_PIECE = re.compile(r"(.*\.|)_unfused\.\d+\.(?:[lr]_cell\.)?(?:i2h|h2h|h2r)_(?:weight|bias)")


class Layout:
    """Converts one side's arrays to the form that both sides share, and back.

    The shared form is the one with fewer arrays or fewer values, so only one side has to convert.
    """

    def __init__(self, ours: Shapes, theirs: Shapes) -> None:
        self._shapes = ours
        self._vectors: dict[str, list[str]] = {}  # each one's pieces: the matrices, then the biases
        for name in sorted(ours, key=lambda name: name.endswith("bias")):
            found = _PIECE.fullmatch(name)
            if found and f"{found[1]}rnn_param" in theirs:
                self._vectors.setdefault(f"{found[1]}rnn_param", []).append(name)
        self._groups = {
            name: theirs[name][0]
            for name, shape in ours.items()
            if name.endswith(("gamma", "beta")) and len(shape) == len(theirs.get(name, ())) == 1
            if 0 < theirs[name][0] < shape[0] and shape[0] % theirs[name][0] == 0
        }

    def shared(self, arrays: Mapping[str, Any], are_gradients: bool = False) -> dict[str, Any]:
        found = dict(arrays)
        for vector, pieces in self._vectors.items():
            if all(piece in found for piece in pieces):
                found[vector] = np.concatenate([found.pop(piece).ravel() for piece in pieces])
        for name, groups in self._groups.items():
            if name in found:
                rows = found[name].reshape(groups, -1)
                found[name] = rows.sum(axis=1) if are_gradients else rows[:, 0]
        return found

    def own(self, arrays: Mapping[str, Any]) -> dict[str, Any]:
        found = dict(arrays)
        for vector, pieces in self._vectors.items():
            ends = np.cumsum([size(self._shapes[piece]) for piece in pieces])
            for piece, values in zip(pieces, np.split(found.pop(vector), ends[:-1])):
                found[piece] = values.reshape(self._shapes[piece])
        for name, groups in self._groups.items():
            found[name] = np.repeat(found[name], self._shapes[name][0] // groups)
        return found
