"""Recurrent cells. A call is one step from given states, but BidirectionalCell can only unroll a sequence."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references.recurrent import step, unroll
from gluonbench.catalog.row import Tensor
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal
from gluonbench.worker.values.verification import Moments

DATA = Tensor((128, 512), (4, 8))
HIDDEN = dict(hidden_size=512)
STATE = Tensor(lambda data, hidden_size: (data[0], hidden_size))
LSTM_STATES = {"state": STATE, "state_cell": STATE}


def one_step(cell: Any, data: Any, *states: Any) -> Any:
    """Calls the cell and returns only its new states, since the output is one of them."""
    return cell(data, list(states))[1]


def first_step(cell: Any, data: Any, *states: Any) -> Any:
    """Resets the cell and calls it. Some modifiers remember masks and outputs from the call before."""
    cell.reset()
    return cell(data, list(states))


def whole_sequence(cell: Any, data: Any, *states: Any) -> Any:
    return cell.unroll(len(data), data, list(states), layout="TNC", merge_outputs=True)


def cell_fields(flops: Callable[..., int], first_state: int = 0) -> dict[str, Any]:
    """Returns the fields that the rows of all cells with weights share.

    `first_state` is where the new states, which are shaped like the old ones, begin among the outputs.
    """

    def backward_bytes(data: Any, weights: Any, outs: Any, itemsize: int) -> int:
        given = sum(map(size, [data, *outs[first_state:], *weights.values()]))
        return itemsize * (sum(map(size, outs)) + 2 * given)

    return dict(
        multiplies_matrices=True,
        flops=flops,
        # Each product has two gradients. There is no count where an input gets none.
        backward_flops=lambda forward_flops, grads: 2 * forward_flops if grads >= {"data", "state"} else None,
        backward_bytes=backward_bytes,
        hybrid=compat.CELLS_HYBRIDIZE,
    )


def product_flops(data: Sequence[int], weights: Mapping[str, Any]) -> int:
    return 2 * size(data[:-1]) * sum(size(shape) for shape in weights.values() if len(shape) == 2)


def with_prefix(prefix: str, weights: Mapping[str, Any]) -> dict[str, Any]:
    return {name[len(prefix) :]: values for name, values in weights.items() if name.startswith(prefix)}


def lstm_cell(find_block: Any, inputs: int, hidden: int) -> Any:
    """Returns an LSTMCell with a stated input size, which the cells of 2.0 do not infer."""
    return find_block("rnn.LSTMCell")(hidden, input_size=inputs)


def dense_cell(name: str, mode: str, states: Mapping[str, Tensor], smoke: Any = (), **attributes: Any) -> Any:
    def reference(
        data: Any, *old: Any, weights: Any, activation: str = "tanh", recurrent_activation: str = "sigmoid"
    ) -> Any:
        return step(mode, data, old, weights, activation=activation, gate=recurrent_activation)

    return block(
        f"rnn.{name}",
        {"data": DATA, **states},
        {**HIDDEN, **attributes},
        smoke=dict(smoke, hidden_size=6),
        make=lambda find_block, data, attributes: find_block(f"rnn.{name}")(input_size=data[1], **attributes),
        call=one_step,
        reference=reference,
        **cell_fields(product_flops),
    )


def modifier(
    name: str, reference: Any, states: Any = LSTM_STATES, sizes: Any = HIDDEN, **attributes: Any
) -> Any:
    """Returns the row of a modifier around an LSTMCell."""
    return block(
        f"rnn.{name}",
        {"data": Tensor(DATA.shape, (64, 16)), **states},
        attributes,
        options=sizes,
        gluon_defaults=dict.fromkeys(attributes, 0.0),
        smoke=dict.fromkeys(sizes, 32),
        make=lambda find_block, data, state, attributes: find_block(f"rnn.{name}")(
            lstm_cell(find_block, data[1], state[1]), **attributes
        ),
        call=first_step,
        reference=reference,
        refusals=[
            Refusal(
                r"Incompatible attr .* got float32",
                "Gluon makes this cell's masks in float32 only",
                NOT_FLOAT32,
            )
        ],
        **cell_fields(product_flops, first_state=1),
    )


def mixture(new: Any, old: Any, rate: float) -> Any:
    """Returns the moments of a mixture in which each element is the old one with probability `rate`."""
    return Moments(new + rate * (old - new), rate * (1 - rate) * (new - old) ** 2) if rate else new


def dropped(values: Any, rate: float) -> Any:
    return mixture(values / (1 - rate), 0, rate)


def residual(data: Any, *old: Any, weights: Any) -> Any:
    new = step("lstm", data, old, with_prefix("base_cell.", weights))
    return new[0] + data, new


def zoneout(
    data: Any, *old: Any, weights: Any, zoneout_outputs: float, zoneout_states: float, train_mode: bool
) -> Any:
    new = step("lstm", data, old, with_prefix("base_cell.", weights))
    if not train_mode:
        return new[0], new
    return mixture(new[0], 0, zoneout_outputs), [mixture(*pair, zoneout_states) for pair in zip(new, old)]


def variational_dropout(
    data: Any,
    *old: Any,
    weights: Any,
    drop_inputs: float,
    drop_states: float,
    drop_outputs: float,
    train_mode: bool,
) -> Any:
    if train_mode and (drop_inputs or drop_states):
        return None  # noise that has passed through the gates has no simple moments
    new = step("lstm", data, old, with_prefix("base_cell.", weights))
    return dropped(new[0], drop_outputs) if train_mode else new[0], new


def dropout_cell(data: Any, rate: float, axes: Any, train_mode: bool) -> Any:
    """Returns None where elements share a mask, since only independent ones can be checked."""
    if not train_mode:
        return data
    return None if axes else dropped(data, rate)


def sequential(name: str) -> Any:
    """Returns the row of a stack of two LSTMCells."""

    def make(find_block: Any, data: Any, hidden_size: int) -> Any:
        cells = find_block(f"rnn.{name}")()
        for inputs in (data[1], hidden_size):
            cells.add(lstm_cell(find_block, inputs, hidden_size))
        return cells

    def reference(data: Any, *old: Any, weights: Any) -> Any:
        lower = step("lstm", data, old[:2], with_prefix("0.", weights))
        upper = step("lstm", lower[0], old[2:], with_prefix("1.", weights))
        return lower + upper

    return block(
        f"rnn.{name}",
        {"data": DATA, **LSTM_STATES, "upper_state": STATE, "upper_state_cell": STATE},
        options=HIDDEN,
        smoke=dict(hidden_size=6),
        make=make,
        call=one_step,
        reference=reference,
        **cell_fields(product_flops),
    )


def bidirectional(data: Any, *old: Any, weights: Any) -> Any:
    return unroll(
        "lstm", data, [(old[:2], with_prefix("l_cell.", weights)), (old[2:], with_prefix("r_cell.", weights))]
    )


PROJECTED = Tensor(lambda data, projection_size: (data[0], projection_size))
LIKE_DATA = Tensor(lambda data: data)
BEGIN_STATE = Tensor(lambda data, hidden_size: (data[1], hidden_size))
BOTH_WAYS = dict.fromkeys(["state", "state_cell", "reverse_state", "reverse_state_cell"], BEGIN_STATE)

# fmt: off
BENCHMARKS = [
    dense_cell("RNNCell", "rnn_tanh", {"state": STATE}, activation="tanh"),
    dense_cell("GRUCell", "gru", {"state": STATE}),
    dense_cell("LSTMCell", "lstm", LSTM_STATES, activation="tanh", recurrent_activation="sigmoid"),
    dense_cell("LSTMPCell", "lstm", {"state": PROJECTED, "state_cell": STATE}, dict(projection_size=4),
               projection_size=256),
    modifier("ResidualCell", residual, dict.fromkeys(LSTM_STATES, LIKE_DATA), sizes={}),
    modifier("ZoneoutCell", zoneout, zoneout_outputs=0.25, zoneout_states=0.25),
    modifier("VariationalDropoutCell", variational_dropout,
             drop_inputs=0.0, drop_states=0.0, drop_outputs=0.5),
    sequential("SequentialRNNCell"),
    sequential("HybridSequentialRNNCell"),
    block("rnn.DropoutCell", {"data": Tensor((512, 1024), (64, 64))}, dict(rate=0.5, axes=()),
          call=first_step, hybrid=compat.CELLS_HYBRIDIZE,
          reference=dropout_cell),
    block("rnn.BidirectionalCell", {"data": Tensor((25, 32, 256), (5, 3, 8)), **BOTH_WAYS},
          options=dict(hidden_size=100), smoke=dict(hidden_size=6),
          make=lambda find_block, data, hidden_size: find_block("rnn.BidirectionalCell")(
              *(lstm_cell(find_block, data[2], hidden_size) for _ in "lr")),
          call=whole_sequence, reference=bidirectional, **cell_fields(product_flops, first_state=1)),
]
# fmt: on
