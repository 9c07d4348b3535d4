"""Dense recurrent cells, and the cells that wrap others. They are called as builders/cell.py says."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from gluonbench.catalog.builders.cell import cell_costs, cell_row
from gluonbench.catalog.references.recurrent import step, unroll
from gluonbench.catalog.row import Shape, Tensor
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.refusals import NOT_FLOAT32, Refusal
from gluonbench.worker.values.verification import Moments


def hidden(data: Shape, hidden_size: int) -> Shape:
    return data[0], hidden_size


DATA = Tensor((128, 512), (4, 8))
HIDDEN = dict(hidden_size=512)
LSTM_STATES = {"state": hidden, "state_cell": hidden}
BATCH_FIRST, TIME_FIRST = dict(data=(4, 3, 8), layout="NTC"), dict(data=(3, 4, 8), layout="TNC")
FROM_ZERO = dict(BATCH_FIRST, zero_states=True)
# For each class that has an `unroll` of its own. The others need only FROM_ZERO, which tries their states.
UNROLLED: list[dict[str, Any]] = [
    FROM_ZERO,
    dict(TIME_FIRST, merge_outputs=True, zero_states=True),
    dict(BATCH_FIRST, merge_outputs=True, valid_length=(4,)),
    dict(TIME_FIRST, merge_outputs=False, valid_length=(4,)),
    dict(BATCH_FIRST, valid_length=(4,)),
    dict(data=(4, 1, 8), layout="NTC", merge_outputs=False, valid_length=(4,)),
]


def product_flops(data: Sequence[int], weights: Mapping[str, Any]) -> int:
    return 2 * size(data[:-1]) * sum(size(shape) for shape in weights.values() if len(shape) == 2)


def with_prefix(prefix: str, weights: Mapping[str, Any]) -> dict[str, Any]:
    return {name[len(prefix) :]: values for name, values in weights.items() if name.startswith(prefix)}


def lstm_cell(find_block: Any, inputs: int, hidden: int) -> Any:
    """Returns an LSTMCell with a stated input size, which the cells of 2.0 do not infer."""
    return find_block("rnn.LSTMCell")(hidden, input_size=inputs)


def dense_cell(name: str, mode: str, states: Any, variants: Any, smoke: Any = (), **attributes: Any) -> Any:
    def reference(
        data: Any, old: Any, weights: Any, activation: Any = None, recurrent_activation: Any = None
    ) -> Any:
        return step(
            mode, data, old, weights, activation=activation or "tanh", gate=recurrent_activation or "sigmoid"
        )

    def make(find_block: Any, data: Shape, attributes: dict[str, Any], omit_defaults: Any) -> Any:
        is_inferred = omit_defaults and not compat.GLUON_2
        return find_block(f"rnn.{name}")(**({} if is_inferred else {"input_size": data[-1]}), **attributes)

    return cell_row(
        f"rnn.{name}",
        DATA,
        states,
        reference,
        {**HIDDEN, **attributes},
        optional=[key for key, value in attributes.items() if value is None],
        smoke=dict(smoke, hidden_size=6),
        variants=[
            *variants,
            dict(i2h_bias_initializer="ones", h2h_weight_initializer="zeros"),
            dict(hidden_size=1, h2h_bias_initializer="ones", i2h_weight_initializer="zeros"),
        ],
        make=make,
        **cell_costs(product_flops),
    )


def modifier(
    name: str, reference: Any, attributes: Any, states: Any = LSTM_STATES, sizes: Any = HIDDEN, **fields: Any
) -> Any:
    """Returns the row of a modifier around an LSTMCell. Without `sizes`, that is as wide as its input."""
    return cell_row(
        f"rnn.{name}",
        Tensor(DATA.shape, (64, 16)),
        states,
        reference,
        attributes,
        is_modifier=True,
        options=sizes,
        gluon_defaults=dict.fromkeys(attributes, 0.0),
        smoke=dict.fromkeys(sizes, 32),
        make=lambda find_block, data, parameters, attributes: find_block(f"rnn.{name}")(
            lstm_cell(find_block, data[-1], parameters.get("hidden_size", data[-1])), **attributes
        ),
        refusals=[
            Refusal(
                r"Incompatible attr .* got float32",
                "Gluon makes this cell's masks in float32 only",
                NOT_FLOAT32,
            )
        ],
        **cell_costs(product_flops),
        **fields,
    )


def mixture(new: Any, old: Any, rate: float) -> Any:
    """Returns the moments of a mixture in which each element is the old one with probability `rate`."""
    return Moments(new + rate * (old - new), rate * (1 - rate) * (new - old) ** 2) if rate else new


def dropped(values: Any, rate: float) -> Any:
    return mixture(values / (1 - rate), 0, rate)


def residual(data: Any, old: Any, weights: Any) -> Any:
    output, new = step("lstm", data, old, with_prefix("base_cell.", weights))
    return output + data, new


def zoneout(
    data: Any, old: Any, weights: Any, zoneout_outputs: float, zoneout_states: float, train_mode: bool
) -> Any:
    output, new = step("lstm", data, old, with_prefix("base_cell.", weights))
    if not train_mode:
        return output, new
    return mixture(output, 0, zoneout_outputs), [mixture(*pair, zoneout_states) for pair in zip(new, old)]


def variational_dropout(
    data: Any,
    old: Any,
    weights: Any,
    drop_inputs: float,
    drop_states: float,
    drop_outputs: float,
    train_mode: bool,
) -> Any:
    if train_mode and (drop_inputs or drop_states):
        return None  # noise that has passed through the gates has no simple moments
    output, new = step("lstm", data, old, with_prefix("base_cell.", weights))
    return dropped(output, drop_outputs) if train_mode else output, new


def dropout_cell(data: Any, _states: Any, rate: float, axes: Any, train_mode: bool) -> Any:
    """Returns None where elements share a mask, since only independent ones can be checked."""
    if not train_mode:
        return data, []
    return None if axes else (dropped(data, rate), [])


def sequential(name: str, variants: Any) -> Any:
    """Returns the row of a stack of two LSTMCells."""

    def make(find_block: Any, data: Any, hidden_size: int) -> Any:
        cells = find_block(f"rnn.{name}")()
        for inputs in (data[-1], hidden_size):
            cells.add(lstm_cell(find_block, inputs, hidden_size))
        return cells

    def reference(data: Any, old: Any, weights: Any) -> Any:
        between, lower = step("lstm", data, old[:2], with_prefix("0.", weights))
        output, upper = step("lstm", between, old[2:], with_prefix("1.", weights))
        return output, lower + upper

    return cell_row(
        f"rnn.{name}",
        DATA,
        {**LSTM_STATES, "upper_state": hidden, "upper_state_cell": hidden},
        reference,
        options=HIDDEN,
        smoke=dict(hidden_size=6),
        variants=variants,
        make=make,
        **cell_costs(product_flops),
    )


def bidirectional(data: Any, old: Any, lengths: Any, weights: Any) -> Any:
    cells = [(old[:2], with_prefix("l_cell.", weights)), (old[2:], with_prefix("r_cell.", weights))]
    return unroll("lstm", data, cells, lengths)


OTHER_GATES = dict(activation="softsign", recurrent_activation="tanh")
STEADY = dict(drop_outputs=0.0)  # nothing is dropped, so that every value can be checked

# fmt: off
BENCHMARKS = [
    dense_cell("RNNCell", "rnn_tanh", {"state": hidden},
               [FROM_ZERO, *(dict(activation=name) for name in ("relu", "sigmoid", "softrelu", "softsign"))],
               activation="tanh"),
    dense_cell("GRUCell", "gru", {"state": hidden}, [FROM_ZERO, OTHER_GATES],
               activation=None, recurrent_activation=None),
    dense_cell("LSTMCell", "lstm", LSTM_STATES, [*UNROLLED, OTHER_GATES],
               activation="tanh", recurrent_activation="sigmoid"),
    dense_cell("LSTMPCell", "lstm",
               {"state": lambda data, projection_size: (data[0], projection_size), "state_cell": hidden},
               [dict(FROM_ZERO, h2r_weight_initializer="zeros")], dict(projection_size=4),
               projection_size=256),
    modifier("ResidualCell", residual, {}, dict.fromkeys(LSTM_STATES, lambda data: data), sizes={},
             variants=UNROLLED),
    modifier("ZoneoutCell", zoneout, dict(zoneout_outputs=0.25, zoneout_states=0.25),
             variants=[dict(zoneout_outputs=0.0, zoneout_states=0.7),
                       dict(zoneout_outputs=0.7, zoneout_states=0.0),
                       dict(FROM_ZERO, run_backward=False), dict(TIME_FIRST, merge_outputs=True)]),
    modifier("VariationalDropoutCell", variational_dropout,
             dict(drop_inputs=0.0, drop_states=0.0, drop_outputs=0.5),
             prefers_merged=lambda drop_states: not drop_states,
             variants=[dict(STEADY, drop_inputs=0.4), dict(STEADY, drop_states=0.4),
                       dict(BATCH_FIRST, drop_inputs=0.4),
                       dict(TIME_FIRST, drop_states=0.4, valid_length=(4,), merge_outputs=True),
                       *(dict(each, **STEADY) for each in UNROLLED)]),
    sequential("SequentialRNNCell", UNROLLED),
    sequential("HybridSequentialRNNCell", UNROLLED),
    cell_row("rnn.DropoutCell", Tensor((512, 1024), (64, 64)), {}, dropout_cell, dict(rate=0.5, axes=()),
             is_modifier=True, prefers_merged=lambda: True,
             variants=[dict(rate=0.2), dict(axes=(0,)), dict(FROM_ZERO, rate=0.0),
                       dict(TIME_FIRST, rate=0.0, merge_outputs=False)]),
    cell_row("rnn.BidirectionalCell", Tensor((25, 32, 256), (5, 3, 8)),
             {**LSTM_STATES, "reverse_state": hidden, "reverse_state_cell": hidden}, bidirectional,
             only_unrolls=True, options=dict(hidden_size=100), smoke=dict(hidden_size=6), variants=UNROLLED,
             make=lambda find_block, data, hidden_size: find_block("rnn.BidirectionalCell")(
                 *(lstm_cell(find_block, data[2], hidden_size) for _ in "lr")),
             **cell_costs(product_flops)),
]
# fmt: on
