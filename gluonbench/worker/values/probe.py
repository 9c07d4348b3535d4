"""Untimed steps whose values are read: for checking against a reference, or against another build."""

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
    """Yields telling values for the arrays and weights, and puts the real ones back afterwards."""
    work.reset()
    sparse.require_small_when_dense(work.state())
    original = {name: to_host(array) for name, array in work.state().items()}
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
        work.reset()
        _load(work, original)


def _arrays_in(returned: Any) -> list[Any]:
    return [to_host(output) for output in members.flatten(returned)]


def evaluate(
    work: Workload,
    state: Mapping[str, Any] | None,
    seed: int = 0,
    read: Callable[[Any], list[Any]] = _arrays_in,
    with_update: bool = False,
) -> list[Any]:
    """One step from `state`, or from what is timed. Returns the outputs as NumPy arrays."""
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
        # Made anew, so that a graph's optimizer starts alike on both sides.
        update = work.hooks.update_call(work.benchmark) if with_update and work.update and backward else None
        if update is not None:
            update()
    return outputs


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """NumPy's and Python's generators are put back, since they may be those of the calling process."""
    kept = np.random.get_state(), random.getstate()
    for generator_of in (mx.random, np.random, random):
        generator_of.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(kept[0])
        random.setstate(kept[1])


def is_same(ours: Any, theirs: Any) -> bool:
    """NaN is the same as NaN."""
    if ours.shape != theirs.shape:
        return False
    return bool(
        np.array_equal(ours, theirs) or ((ours == theirs) | ((ours != ours) & (theirs != theirs))).all()
    )


def _load(work: Workload, state: Mapping[str, Any]) -> None:
    for name, array in work.state().items():
        # Writing what is already there would disturb weights that oneDNN has reordered or cached.
        if not np.array_equal(to_host(array), state[name]):
            weights.write(array, state[name])
