"""Builds the benchmark of a recurrent cell, which takes one step from given states, or unrolls a sequence.

With a `layout`, the data has a time axis and the call is `unroll`. That also takes `merge_outputs`, a tensor
`valid_length`, and `zero_states`, which leaves `begin_state` to Gluon.
"""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from gluonbench.catalog.builders.block import block
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.references.recurrent import scan
from gluonbench.catalog.row import Shape, Tensor, bind
from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes import compat

_LAYOUTS = ("NTC", "TNC")
_OF_UNROLL = ("merge_outputs", "valid_length", "zero_states")


def frame_shape(data: Shape, layout: str | None) -> Shape:
    """Returns the shape of one step's input."""
    if layout is None:
        return data
    if layout not in _LAYOUTS:
        raise unknown("layout", layout, _LAYOUTS)
    if len(data) < 3:
        raise UsageError(f"with layout={layout}, data needs a time axis, and {tuple(data)} has too few axes.")
    return (data[layout.index("N")], *data[2:])


def cell_costs(flops: Callable[..., int]) -> dict[str, Any]:
    """Returns the cost fields of a cell with weights."""

    def backward_bytes(shapes: Any, weights: Any, outs: Any, itemsize: int) -> int:
        return itemsize * (sum(map(size, outs)) + 2 * sum(map(size, [*shapes.values(), *weights.values()])))

    return dict(
        multiplies_matrices=True,
        flops=flops,
        # Each product has two gradients. There is no count where an input gets none.
        backward_flops=lambda forward_flops, grads: 2 * forward_flops if grads >= {"data", "state"} else None,
        backward_bytes=backward_bytes,
    )


class _Random(Exception):
    """Raised when a step's result is random, so that a sequence of steps has no reference."""


def _scan_steps(step: Callable[..., Any], data: Any, states: Sequence[Any], lengths: Any) -> Any:
    def exact(frame: Any, old: Sequence[Any]) -> Any:
        found = step(frame, old)
        if found is None or not all(isinstance(each, np.ndarray) for each in (found[0], *found[1])):
            raise _Random
        return found

    try:
        return scan(exact, data, states, lengths)
    except _Random:
        return None


def cell_row(
    name: str,
    data: Tensor,
    states: Mapping[str, Callable[..., Shape]],
    step: Callable[..., Any],
    attributes: Any = None,
    *,
    is_modifier: bool = False,
    prefers_merged: Callable[..., bool] = lambda: False,
    only_unrolls: bool = False,
    **fields: Any,
) -> Any:
    """Returns the benchmark of a cell.

    Each of `states` gives a shape, from that of one step's `data`. `step(data, states, ...)` is the reference
    of one step, and returns the output and the new states. A modifier is reset before a step, since it may
    remember masks, and its output is not among its states. `prefers_merged` says whether `unroll` merges
    the outputs when it may choose.

    A cell that `only_unrolls` does so by default with time first and merged outputs. Its `step` takes the
    whole sequence and its lengths.
    """
    usual_layout = "TNC" if only_unrolls else None

    def state_shape(key: str, data: Shape, layout: str | None, parameters: Mapping[str, Any]) -> Shape:
        return bind(states[key], {**parameters, "data": frame_shape(data, layout or usual_layout)})()

    def given_shape(key: str, data: Shape, layout: str | None, parameters: Mapping[str, Any]) -> Any:
        given = [option for option in _OF_UNROLL if parameters.get(option) is not None]
        if given and not (layout or usual_layout):
            raise UsageError(f"{given[0]} is an argument of unroll. Set layout to NTC or TNC as well.")
        return None if parameters.get("zero_states") else state_shape(key, data, layout, parameters)

    def split(arrays: Sequence[Any], shapes: Any) -> tuple[list[Any], Any]:
        """Returns the states, and the lengths or None."""
        return (list(arrays[:-1]), arrays[-1]) if "valid_length" in shapes else (list(arrays), None)

    def call(cell: Any, data: Any, *arrays: Any, shapes: Any, layout: Any, merge_outputs: Any) -> Any:
        layout = layout or usual_layout
        if layout is None:
            if not is_modifier:
                return cell(data, list(arrays))[1]
            cell.reset()
            return cell(data, list(arrays))
        old, lengths = split(arrays, shapes)
        arguments = dict(
            begin_state=old or None,
            layout=None if layout == "NTC" else layout,
            merge_outputs=True if only_unrolls and merge_outputs is None else merge_outputs,
            valid_length=lengths,
        )
        given = {key: value for key, value in arguments.items() if value is not None}
        return cell.unroll(data.shape[layout.index("T")], data, **given)

    def reference(
        data: Any, *arrays: Any, shapes: Any, parameters: Any, weights: Any, train_mode: bool, layout: Any
    ) -> Any:
        offered = {**parameters, "weights": weights, "train_mode": train_mode}
        layout, (old, lengths) = layout or usual_layout, split(arrays, shapes)
        if layout is None:
            found = bind(step, offered, 2)(data, old)
            return found if is_modifier else found[1]
        old = old or [np.zeros(state_shape(key, data.shape, layout, parameters)) for key in states]
        run = (
            bind(step, offered, 3) if only_unrolls else functools.partial(_scan_steps, bind(step, offered, 2))
        )
        found = run(data.swapaxes(0, layout.index("T")), old, lengths)
        if found is None:
            return None
        is_merged = parameters.get("merge_outputs")
        if is_merged is None:
            is_merged = only_unrolls or lengths is not None or bind(prefers_merged, offered)()
        return found[0].swapaxes(0, layout.index("T")) if is_merged else list(found[0]), found[1]

    def lengths_domain(data: Shape, layout: str | None) -> dict[str, Any]:
        return integers(1, data[(layout or "TNC").index("T")] + 1)

    tensors = {
        "data": data,
        **{key: Tensor(functools.partial(given_shape, key)) for key in states},
        "valid_length": Tensor(None, domain=lengths_domain, grad=False),
    }
    fields["optional"] = [*fields.get("optional", ()), "layout", *_OF_UNROLL]
    return block(
        name, tensors, attributes, call=call, reference=reference, hybrid=compat.CELLS_HYBRIDIZE, **fields
    )
