"""Reads a network for one batch, where the files of its inputs hold more samples than that."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from gluonbench.cases.lookup.names import is_glob, is_like
from gluonbench.cases.models import inputs
from gluonbench.cases.models.inputs import Inputs
from gluonbench.cases.models.network import Network
from gluonbench.common.errors import UsageError
from gluonbench.options.network import NetworkChoice

Read = Callable[[Inputs, int | None], Network]  # for these inputs and this batch axis


def read_one_batch(read: Read, choice: NetworkChoice, given: Inputs) -> Network:
    """Returns the network for one batch, with all the samples of each input that has a batch axis."""
    if choice.batch is not None and not given.arrays:
        raise UsageError("--batch takes some of a file's samples. Give one, as in --input data=samples.npy.")
    stated, axis = inputs.batch_in_spec(given), choice.batch_axis
    if stated and axis is None and _first_holds_more(given):
        axis = stated[0]
    batch = choice.batch or (stated[1] if stated else None)
    network = read(given, axis) if batch is None else _read_in_batches(read, given, batch, axis)
    every = inputs.expanded(given, list(network.facts.inputs)) if _has_glob(given, network) else given
    held = {name: array for name, array in every.arrays.items() if name in network.input_axes}
    if len({array.shape[network.input_axes[name]] for name, array in held.items()}) > 1:
        raise UsageError(f"{' and '.join(held)} must hold equally many samples.")
    return dataclasses.replace(network, samples=held)


def _first_holds_more(given: Inputs) -> bool:
    name = next(iter(given.specs))
    return name in given.arrays and list(given.arrays[name].shape) != inputs.shape_of(given.specs[name])


def _has_glob(given: Inputs, network: Network) -> bool:
    return any(is_glob(name) and name not in network.facts.inputs for name in given.arrays)


def _read_in_batches(read: Read, given: Inputs, batch: int, batch_axis: int | None) -> Network:
    """Tries each axis in turn. Only the graph can tell the batch axis, and it may need a batch to load."""
    name, first = next(iter(given.arrays.items()))
    errors = []
    for axis in sorted(range(first.ndim), key=lambda each: each != batch_axis):
        total = first.shape[axis]
        axes = {
            other: axis if array.shape[axis : axis + 1] == (total,) else array.shape.index(total)
            for other, array in given.arrays.items()
            if total in array.shape
        }
        try:
            part = inputs.resized(given, axes, min(batch, total))
            network = read(part, batch_axis)
        except UsageError as error:
            errors.append(error)
            continue
        found = network.require_axes("--batch takes some of a file's samples").inputs
        if next((place for other, place in found.items() if is_like(other, name)), axis) != axis:
            continue
        if batch > total:
            raise UsageError(f"input {name} has {total} samples, which is fewer than --batch {batch}.")
        return network
    raise errors[0] if errors else UsageError(f"no axis of {name} counts the samples. Give --batch-axis N.")
