"""Takes an untimed step from given inputs and weights, and reads its outputs."""

from __future__ import annotations

import contextlib
import random
from typing import Any, Callable, Iterator, Mapping

import numpy as np

from gluonbench.worker.arrays import members, sparse, weights
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.runtimes.compat import mx, to_host
from gluonbench.worker.timing.workload import Workload


@contextlib.contextmanager
def probing(work: Workload) -> Iterator[dict[str, Any]]:
    """Yields the inputs and weights to check with, and restores the real ones afterwards.

    Weights that gluonbench initialized to a constant are made random. With a bias of 0 or a scale of 1, an
    operator that ignored them would pass.
    """
    work.reset()
    sparse.require_small_when_dense(work.state())
    original = {name: to_host(array) for name, array in work.state().items()}
    state = dict(original)
    for index, name in enumerate(work.parameters):
        values = state.get(name)
        is_ours = name in work.initializers and not isinstance(work.parameters[name], mx.gluon.Constant)
        if is_ours and values is not None and is_float(values.dtype) and values.min() == values.max():
            shift = generator("probe", index).uniform(0.1, 0.5, values.shape)
            state[name] = (values + shift).astype(values.dtype)
    try:
        yield state
    finally:
        work.reset()
        _load(work, original)


def _ndarray_outputs(returned: Any) -> list[Any]:
    return [to_host(output) for output in members.flatten(returned)]


def evaluate(
    work: Workload,
    state: Mapping[str, Any] | None,
    seed: int = 0,
    read: Callable[[Any], list[Any]] = _ndarray_outputs,
    with_update: bool = False,
) -> list[Any]:
    """Takes one step, and returns the outputs as NumPy arrays. Without `state`, it uses the timed arrays."""
    work.reset()
    if state is not None:
        _load(work, state)
    for gradient in work.gradients().values():
        weights.clear(gradient)  # grad_req may be "add"
    with _seeded(seed), work.ctx:
        with work.forward_scope():
            returned = work.forward()
        outputs = read(returned)
        backward = work.backward_for(returned)
        if backward is not None:
            backward()
        # A new update call, so that a graph's optimizer starts from the same state on both sides.
        update = work.hooks.update_call(work.benchmark) if with_update and work.update and backward else None
        if update is not None:
            update()
    return outputs


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds all generators. NumPy's and Python's are restored afterwards, since they may be the user's."""
    kept = np.random.get_state(), random.getstate()
    for module in (mx.random, np.random, random):
        module.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(kept[0])
        random.setstate(kept[1])


def _load(work: Workload, state: Mapping[str, Any]) -> None:
    for name, array in work.state().items():
        # Writing what is already there would disturb weights that oneDNN has reordered or cached.
        if not np.array_equal(to_host(array), state[name]):
            weights.write(array, state[name])
