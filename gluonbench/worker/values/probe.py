"""Takes an untimed step from given inputs and weights, and reads its outputs."""

from __future__ import annotations

import contextlib
import random
from typing import Any, Callable, Iterable, Iterator, Mapping

import numpy as np

from gluonbench.common.errors import DoesNotApply
from gluonbench.worker.arrays import members, seeding, sparse, weights
from gluonbench.worker.arrays.random_values import generator, is_float
from gluonbench.worker.runtimes import compat, refusals
from gluonbench.worker.runtimes.compat import mx, to_host
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values.states import FIRST

_PROBING = "probing"
_MANY_CALLS_S = 2.0  # of processor time, which a busy machine does not stretch


@contextlib.contextmanager
def probing(work: Workload) -> Iterator[dict[str, Any]]:
    """Yields the inputs and weights to check with, and afterwards restores those of a timed case.

    Weights that gluonbench initialized to a constant are made random. With a bias of 0 or a scale of 1, an
    operator that ignored them would pass.
    """
    if not work.states:
        work.reset()
        sparse.require_small_when_dense(work.state())
        work.states[FIRST] = {name: to_host(array) for name, array in work.state().items()}
        work.states[_PROBING] = _without_constant_weights(work, work.states[FIRST])
    try:
        yield work.states[_PROBING]
    finally:
        if work.is_timed:
            work.reset()
            _load(work, work.states[FIRST])
            work.states.clear()


def _without_constant_weights(work: Workload, first: Mapping[str, Any]) -> dict[str, Any]:
    state = dict(first)
    for index, name in enumerate(work.parameters):
        values = state.get(name)
        is_ours = name in work.initializers and not isinstance(work.parameters[name], mx.gluon.Constant)
        if is_ours and values is not None and is_float(values.dtype) and values.min() == values.max():
            shift = generator("probe", index).uniform(0.1, 0.5, values.shape)
            state[name] = (values + shift).astype(values.dtype)
    return state


def _ndarray_outputs(returned: Any) -> list[Any]:
    return [to_host(output) for output in members.flatten(returned)]


def evaluate(
    work: Workload,
    state: Mapping[str, Any] | None,
    seed: int = 0,
    read: Callable[[Any], Any] = _ndarray_outputs,
    with_update: bool = False,
) -> Any:
    """Takes a step, and returns the outputs as NumPy arrays. Without `state`, it uses the timed arrays."""
    is_second = work.conditions.is_second_step and state is not None
    adding = _adding(work) if is_second else []
    # What came before: a step on the first state, unless the first call was one, or two equal steps follow.
    if not (is_second and work.has_made_only_first_call):
        _clear(work.gradients().values())  # grad_req may be "add"
        if is_second and work.grad_req != "add":
            with seeding.skipped():
                _step(work, work.states[FIRST], seed + 1)
    work.has_made_only_first_call = False
    if adding:
        _clear(each for name, each in work.gradients().items() if name in adding)
        _step(work, state, seed)
    return _step(work, state, seed, read, with_update)


def _clear(gradients: Iterable[Any]) -> None:
    for gradient in gradients:
        weights.clear(gradient)


def affordable_calls(work: Workload, step_s: float) -> int:
    """Returns how many of the calls that the conditions ask for a case of this speed makes."""
    return min(work.conditions.calls, max(2, int(_MANY_CALLS_S / max(step_s, 1e-6))))


def gradient_counts(work: Workload) -> dict[str, int]:
    """Returns how many equal backward passes each gradient should be the sum of, after `evaluate`."""
    doubled = added_twice(work)
    return {name: work.conditions.uses * (2 if name in doubled else 1) for name in work.gradients()}


def added_twice(work: Workload) -> list[str]:
    """Returns the arrays and weights whose gradients hold two equal steps, after `evaluate`."""
    return _adding(work) if work.conditions.is_second_step else []


def _adding(work: Workload) -> list[str]:
    """Returns the arrays and weights whose grad_req is "add"."""
    if not work.has_backward:
        return []
    if work.grad_req == "add":
        return list(work.gradients())
    found = [name for name, parameter in work.parameters.items() if parameter.grad_req == "add"]
    own = {} if work.hooks.is_built_in else work.arrays
    return [*found, *(name for name, array in own.items() if array.grad is not None and _adds(array))]


def _adds(array: Any) -> bool:
    """Tries it out, since an array does not tell its grad_req."""
    if sparse.is_sparse(array) or sparse.is_sparse(array.grad) or not array.size:
        return False
    kept = to_host(array.grad)
    weights.clear(array.grad)
    for _ in range(2):
        with mx.autograd.record():
            same = array * 1
        same.backward()
    has_added = bool(to_host(array.grad).flat[0] == 2)
    weights.write(array.grad, kept)
    return has_added


def _step(
    work: Workload,
    state: Mapping[str, Any] | None,
    seed: int,
    read: Callable[[Any], Any] = lambda returned: None,
    with_update: bool = False,
) -> Any:
    work.reset()
    if state is not None:
        _load(work, state)
    with _seeded(seed), compat.default_context(work.ctx):
        with work.forward_scope():
            returned = [work.forward() for _ in range(work.conditions.uses)]
        outputs = read(returned[0])
        backward = work.backward_for(*returned)
        if backward is not None:
            _run_backward(work, backward)
        # A new update call, so that a graph's optimizer starts from the same state on both sides.
        update = work.hooks.update_call(work.benchmark) if with_update and work.update and backward else None
        if update is not None:
            update()
        work.wait()
    return outputs


def _run_backward(work: Workload, backward: Callable[[], Any]) -> None:
    try:
        backward()
    except mx.base.MXNetError as error:
        if work.conditions.gradient_of and refusals.find(refusals.NO_BACKWARD, error):
            raise DoesNotApply("no output depends on it") from None
        raise


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds all generators. NumPy's and Python's are restored afterwards, since they may be the user's."""
    kept = np.random.get_state(), random.getstate()
    seeding.seed_mxnet(seed)
    for module in (np.random, random):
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
