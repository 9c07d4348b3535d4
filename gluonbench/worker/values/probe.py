"""Untimed steps whose values are read: for checking against a reference, or against another build."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping, Sequence

import numpy as np

from gluonbench.worker.arrays import members, weights
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.workload import Workload


@contextlib.contextmanager
def probing(work: Workload) -> Iterator[dict[str, Any]]:
    """Yields telling values for the arrays and weights, and puts the real ones back afterwards."""
    work.reset()
    original = {name: array.asnumpy() for name, array in work.state().items()}
    state = dict(original)
    for index, name in enumerate(work.parameters):
        values = state.get(name)
        is_ours = name in work.initializers and not isinstance(work.parameters[name], mx.gluon.Constant)
        # With a bias of 0 or a scale of 1, an operator that ignored them would pass.
        if is_ours and values is not None and is_float(values.dtype) and values.min() == values.max():
            shift = generator("probe", index).uniform(0.1, 0.5, values.shape)
            state[name] = (values + shift).astype(values.dtype)
    try:
        yield state
    finally:
        _load(work, original)


def evaluate(work: Workload, state: Mapping[str, Any], seed: int = 0) -> tuple[list[Any], dict[str, Any]]:
    """One step from `state`. Returns the outputs and the gradients, as NumPy arrays."""
    work.reset()
    _load(work, state)
    for gradient in work.gradients().values():
        weights.write(gradient, np.zeros(gradient.shape, gradient.dtype))  # grad_req may be "add"
    mx.random.seed(seed)
    with work.ctx:
        with work.forward_scope():
            returned = work.forward()
        outputs = [output.asnumpy() for output in members.flatten(returned)]
        backward = work.backward_for(returned)
        if backward is None:
            return outputs, {}
        backward()
    return outputs, {name: gradient.asnumpy() for name, gradient in work.gradients().items()}


def named(outputs: Sequence[Any], gradients: Mapping[str, Any]) -> dict[str, Any]:
    """Under the names that a message gives them."""
    return {
        **{f"output {index}": np.asarray(values) for index, values in enumerate(outputs)},
        **{gradient_name(name): values for name, values in gradients.items()},
    }


def gradient_name(name: str) -> str:
    return f"the gradient of {name}"


def _load(work: Workload, state: Mapping[str, Any]) -> None:
    for name, array in work.state().items():
        # Writing what is already there would disturb weights that oneDNN has reordered or cached.
        if not np.array_equal(array.asnumpy(), state[name]):
            weights.write(array, state[name])
