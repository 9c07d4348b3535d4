"""Recurrent cells and layers. Gates are in MXNet's order: i, f, c, o for an LSTM and r, z, n for a GRU."""

from __future__ import annotations

import functools
from typing import Any, Callable, Iterator, Mapping, Sequence

import numpy as np

from gluonbench.catalog.references.activations import ACTIVATIONS

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}
Weights = Mapping[str, Any]


def advance(
    mode: str, i2h: Any, h2h: Any, states: Sequence[Any], activation: str = "tanh", gate: str = "sigmoid"
) -> list[Any]:
    """Returns the next states from the input's and the hidden state's products. Gates lie along axis 1."""
    activate, squash = ACTIVATIONS["relu" if mode == "rnn_relu" else activation], ACTIVATIONS[gate]
    if mode == "lstm":
        input_gate, forget_gate, candidate, output_gate = np.split(i2h + h2h, 4, axis=1)
        memory = squash(forget_gate) * states[1] + squash(input_gate) * activate(candidate)
        return [squash(output_gate) * activate(memory), memory]
    if mode == "gru":
        (x_reset, x_update, x_new), (h_reset, h_update, h_new) = np.split(i2h, 3, 1), np.split(h2h, 3, 1)
        update = squash(x_update + h_update)
        return [(1 - update) * activate(x_new + squash(x_reset + h_reset) * h_new) + update * states[0]]
    return [activate(i2h + h2h)]


def step(
    mode: str, data: Any, states: Sequence[Any], weights: Weights, **activations: str
) -> tuple[Any, list[Any]]:
    """Returns the output of a dense cell, and its next states."""
    i2h = data.reshape(len(data), -1) @ weights["i2h_weight"].T + weights["i2h_bias"]
    h2h = states[0] @ weights["h2h_weight"].T + weights["h2h_bias"]
    hidden, *others = advance(mode, i2h, h2h, states, **activations)
    output = hidden @ weights["h2r_weight"].T if "h2r_weight" in weights else hidden
    return output, [output, *others]


def scan(
    cell: Callable[..., Any], data: Any, states: Sequence[Any], lengths: Any = None, order: int = 1
) -> tuple[Any, Sequence[Any]]:
    """Returns the outputs of `cell(frame, states)`, time first, and its last states.

    Past a sequence's length, the output is zero and the states stay. An `order` of -1 runs backwards.
    """
    outputs = []
    for time in range(len(data))[::order]:
        output, new = cell(data[time], states)
        if lengths is not None:
            is_valid = (time < lengths).reshape(-1, *[1] * (output.ndim - 1))
            output, new = (
                np.where(is_valid, output, 0),
                [np.where(is_valid, *pair) for pair in zip(new, states)],
            )
        outputs.append(output)
        states = new
    return np.stack(outputs[::order]), states


def unroll(
    mode: str, data: Any, cells: Sequence[tuple[Sequence[Any], Weights]], lengths: Any = None
) -> tuple[Any, list[Any]]:
    """Returns a layer's outputs and its cells' last states, time first. A second cell runs backwards."""
    outputs, last = zip(
        *(
            scan(functools.partial(step, mode, weights=weights), data, states, lengths, order)
            for order, (states, weights) in zip((1, -1), cells)
        )
    )
    return np.concatenate(outputs, axis=2), list(last)


class Stack:
    """Stacked layers, whose weights MXNet's RNN operator takes as one vector."""

    def __init__(
        self, mode: str, features: int, hidden: int, layers: int, bidirectional: bool, projection: int | None
    ) -> None:
        self.mode, self.hidden, self.projection = mode, hidden, projection
        self.directions = 2 if bidirectional else 1
        self.output_width = projection or hidden
        widths = [features] + [self.output_width * self.directions] * (layers - 1)
        self.input_widths = [width for width in widths for _ in range(self.directions)]  # of each cell

    def pieces(self) -> Iterator[tuple[int, str, tuple[int, ...]]]:
        """Yields the vector's layout as (cell, name, shape): all the matrices, and then all the biases."""
        rows = GATES[self.mode] * self.hidden
        for cell, width in enumerate(self.input_widths):
            yield cell, "i2h_weight", (rows, width)
            yield cell, "h2h_weight", (rows, self.output_width)
            if self.projection:
                yield cell, "h2r_weight", (self.projection, self.hidden)
        for cell in range(len(self.input_widths)):
            yield cell, "i2h_bias", (rows,)
            yield cell, "h2h_bias", (rows,)

    def count(self, wanted: Callable[[str], bool] = bool) -> int:
        return sum(int(np.prod(shape)) for _, name, shape in self.pieces() if wanted(name))

    def flops(self, data: Sequence[int]) -> int:
        """Counts the matrix products: each weight takes one multiply-add for each step of each sequence."""
        return 2 * data[0] * data[1] * self.count(lambda name: name.endswith("weight"))

    def state_shapes(self, batch: int) -> list[tuple[int, int, int]]:
        widths = [self.output_width, self.hidden] if self.mode == "lstm" else [self.output_width]
        return [(len(self.input_widths), batch, width) for width in widths]

    def run(self, data: Any, parameters: Any, states: Sequence[Any]) -> list[Any]:
        """Returns the last layer's outputs, and the last states."""
        weights: list[dict[str, Any]] = [{} for _ in self.input_widths]
        for cell, name, shape in self.pieces():
            piece, parameters = np.split(parameters, [int(np.prod(shape))])
            weights[cell][name] = piece.reshape(shape)
        cells = list(zip(zip(*states), weights))
        last = []
        for first in range(0, len(cells), self.directions):
            data, reached = unroll(self.mode, data, cells[first : first + self.directions])
            last += reached
        return [data, *map(np.stack, zip(*last))]
