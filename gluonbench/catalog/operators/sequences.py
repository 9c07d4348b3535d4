"""The fused RNN operator, and operators on padded sequences."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.operator import operator
from gluonbench.catalog.costs import output_bytes, twice_forward
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.references.recurrent import GATES, Stack
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import (
    vary,
)
from gluonbench.common.errors import unknown
from gluonbench.common.sizes import size


def stack(
    data: Any, mode: str, state_size: int, num_layers: int, bidirectional: bool, projection_size: int | None
) -> Stack:
    if mode not in GATES:
        raise unknown("RNN mode", mode, GATES)
    return Stack(mode, data[2], state_size, num_layers, bidirectional, projection_size)


def of_stack(answer: Any) -> Any:
    """Returns a function for the row, which builds the Stack and calls `answer(stack, data)`."""
    return lambda data, mode, state_size, num_layers, bidirectional, projection_size: answer(
        stack(data, mode, state_size, num_layers, bidirectional, projection_size), data
    )


def state(index: int) -> Tensor:
    return Tensor(of_stack(lambda layers, data: [*layers.state_shapes(data[1]), None][index]))


def small_weights(state_size: int) -> dict[str, Any]:
    """Returns a domain of weights that neither saturate the gates nor let a ReLU's state explode."""
    return dict(distribution="uniform", scale=state_size**-0.5)


def untrainable(projection_size: int | None, ctx: Any) -> str | None:
    if projection_size and ctx.device_type == "cpu":
        return "MXNet trains an LSTM with a projection only on a GPU"
    return None


def call_rnn(f: Any, *arrays: Any, attributes: dict[str, Any]) -> Any:
    """Always asks for the states of a projection, or the CPU's kernel would write to a null pointer."""
    if attributes.get("projection_size") and not attributes.get("state_outputs"):
        return f.RNN(*arrays, **{**attributes, "state_outputs": True})[0]
    outputs = f.RNN(*arrays, **attributes)
    return list(outputs) if attributes["state_outputs"] else outputs  # npx.rnn returns no list in 2.0


def rnn_backward_bytes(
    data: Any, parameters: Any, state: Any, state_cell: Any, outs: Any, itemsize: int
) -> int:
    given = [shape for shape in (data, parameters, state, state_cell) if shape]
    return itemsize * (sum(map(size, outs)) + 2 * sum(map(size, given)))


def rnn(
    data: Any,
    parameters: Any,
    *states: Any,
    mode: str,
    state_size: int,
    num_layers: int,
    bidirectional: bool,
    p: float,
    state_outputs: bool,
    projection_size: int | None,
    train_mode: bool,
) -> Any:
    if train_mode and p and num_layers > 1:
        return None
    outputs = stack(data.shape, mode, state_size, num_layers, bidirectional, projection_size).run(
        data, parameters, states
    )
    return outputs if state_outputs else outputs[0]


def lengths(time_major: Any, sequence_length: Any) -> Any:
    return np.full(time_major.shape[1], len(time_major)) if sequence_length is None else sequence_length


def mask(data: Any, sequence_length: Any, value: float, axis: int) -> Any:
    masked = data.swapaxes(0, axis).copy()
    masked[np.arange(len(masked))[:, None] >= lengths(masked, sequence_length)] = value
    return masked.swapaxes(0, axis)


def last(data: Any, sequence_length: Any, axis: int) -> Any:
    data = data.swapaxes(0, axis)
    return data[lengths(data, sequence_length) - 1, np.arange(data.shape[1])]


def reverse(data: Any, sequence_length: Any) -> Any:
    time, ends = np.arange(len(data))[:, None], lengths(data, sequence_length)
    return data[np.where(time < ends, ends - 1 - time, time), np.arange(data.shape[1])]


def last_refusal(use_sequence_length: bool, run_backward: bool) -> str | None:
    if run_backward and not use_sequence_length:
        return "without use_sequence_length, MXNet's backward pass writes outside its arrays"
    return None


PADDED = {
    "data": Tensor((100, 64, 256), (6, 4, 5)),
    "sequence_length": Tensor(
        lambda data, axis, use_sequence_length: (data[1 - axis],) if use_sequence_length else None,
        domain=lambda data, axis: integers(1, data[axis] + 1),
        dtype="int32",
    ),
}
BY_LENGTH = dict(use_sequence_length=True, axis=0)

_STACKS = [
    *vary(mode=list(GATES), num_layers=[1, 3], bidirectional=[False, True], state_outputs=True),
    *vary(mode=list(GATES), data=(1, 1, 16), state_size=16, num_layers=2),
    *vary(mode=list(GATES), num_layers=3, bidirectional=True, p=0.5, run_backward=False),
    *vary(projection_size=4, num_layers=[1, 3], bidirectional=[False, True], state_outputs=True),
]
_LAYOUTS = vary(data=[(6, 4), (4, 6, 2, 3)], axis=[0, 1])

# fmt: off
BENCHMARKS = [
    operator("RNN",
             {"data": Tensor((25, 32, 256), (5, 3, 8)),
              "parameters": Tensor(of_stack(lambda layers, data: (layers.count(),)), domain=small_weights),
              "state": state(0), "state_cell": state(1)},
             dict(mode="lstm", state_size=100, num_layers=1, bidirectional=False, p=0.0, state_outputs=False,
                  projection_size=None),
             smoke=dict(state_size=6), call=call_rnn, reference=rnn, multiplies_matrices=True,
             refuses=limits.recurrent_refusal, refusals=limits.PROJECTION_REFUSALS, forward_only=untrainable,
             flops=of_stack(Stack.flops), backward_flops=twice_forward, backward_bytes=rnn_backward_bytes,
             variants=_STACKS),
    operator("SequenceMask", PADDED, dict(BY_LENGTH, value=0.0), reference=mask,
             variants=_LAYOUTS + vary(value=-2.5)),
    operator("SequenceLast", PADDED, BY_LENGTH, reference=last, refuses=last_refusal, bytes=output_bytes(2),
             variants=_LAYOUTS + vary(use_sequence_length=False, axis=[0, 1], run_backward=False)),
    operator("SequenceReverse", PADDED, BY_LENGTH, reference=reverse,
             variants=vary(data=[(6, 4), (4, 6, 2, 3)])),
]
# fmt: on
