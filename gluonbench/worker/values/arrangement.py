"""Sets a newly built benchmark up for the conditions of a situation, before its first call."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator, Mapping

import numpy as np

from gluonbench.common.conditions import FIRST, LAST, WEIGHTS, Conditions
from gluonbench.common.errors import DoesNotApply
from gluonbench.common.sizes import dtype_name
from gluonbench.worker.arrays import members, seeding
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import states

_MOST_CHANNELS = 2048  # the filter has the square of that
Change = Callable[[Any], Any]  # gives the array that forward gets in place of an input


def arranged(benchmark: Any, mode: str, conditions: Conditions, build: Callable[[Any], Any]) -> Workload:
    """Returns the benchmark's Workload, or raises DoesNotApply. `build` makes it with other parameters."""
    if not conditions.has_backward:
        benchmark.inputs["run_backward"] = False
    if not conditions.is_training and benchmark.train_mode is None:
        benchmark.train_mode = False
    if conditions.adds:
        benchmark.__gluonbench__.grad_req = "add"
    if conditions.gradient_of:
        _keep_one_gradient(benchmark, conditions.gradient_of)
    work = Workload(benchmark, mode)
    work.conditions, work.is_timed = conditions, False
    work.has_made_only_first_call = True
    if conditions.earlier_shapes is not None:
        with seeding.skipped():
            _call_on_inputs_of(work, build(conditions.earlier_shapes))
    if conditions.shares_input:
        _share_input(work)
    if conditions.convolved or conditions.is_view:
        _change_inputs(work, _layouts(work))
    if conditions.feeds_convolution:
        work.forward = functools.partial(_into_convolution, work.forward)
    if conditions.is_fused:
        _fuse(work)
    return work


def _keep_one_gradient(benchmark: Any, wanted: str) -> None:
    arrays, parameters = members.arrays(benchmark), members.parameters(benchmark)
    if wanted not in {*arrays, *parameters, WEIGHTS}:
        raise DoesNotApply(f"it has no {wanted}")
    kept = arrays.get(wanted)
    for name, value in members.attributes(benchmark).items():
        if members.flatten(value):
            setattr(benchmark, name, members.map_arrays(value, lambda a: a if a is kept else _detached(a)))
    for name, parameter in parameters.items():
        if wanted not in (name, WEIGHTS):
            parameter.grad_req = "null"


def _detached(array: Any) -> Any:
    return array if array.grad is None else array.detach()


@contextlib.contextmanager
def _replaced(benchmark: Any, attributes: Mapping[str, Any]) -> Iterator[None]:
    kept = {name: getattr(benchmark, name) for name in attributes}
    vars(benchmark).update(attributes)
    try:
        yield
    finally:
        vars(benchmark).update(kept)


def _call_on_inputs_of(work: Workload, other: Any) -> None:
    """Takes a step on another instance's inputs, whose shapes the block may then wrongly keep."""
    own = members.arguments(work.benchmark)
    is_np = any(isinstance(array, mx.np.ndarray) for array in work.arrays.values())
    theirs = {name: value for name, value in members.arguments(other).items() if name in own}
    inputs = members.map_arrays(theirs, compat.for_blocks) if is_np else theirs
    with _replaced(work.benchmark, inputs), work.forward_scope():
        outputs = members.flatten(work.hooks.forward_call(work.benchmark)())
    work.wait()
    if work.recorded:
        with contextlib.suppress(mx.base.MXNetError):  # it may have no backward pass
            mx.autograd.backward(
                [each for each in outputs if is_float(each.dtype)], train_mode=work.train_mode
            )
            work.wait()


def _change_inputs(work: Workload, changes: Mapping[int, Change]) -> None:
    """Has each forward pass begin by changing some inputs, which `changes` holds by their ids."""
    benchmark = work.benchmark

    def changed(array: Any) -> Any:
        return changes[id(array)](array) if id(array) in changes else array

    def forward() -> Any:
        with _replaced(benchmark, members.map_arrays(members.arguments(benchmark), changed)):
            return work.hooks.forward_call(benchmark)()

    work.forward = forward


def _share_input(work: Workload) -> None:
    """Gives the first input in place of a later one that was drawn in the same way."""
    drawn = list(states.drawn_inputs(work, {name: compat.to_host(a) for name, a in work.arrays.items()}))
    alike = [name for name, each in drawn if (each.spec, each.transform) == (drawn[0][1].spec, None)]
    if len(alike) < 2:
        raise DoesNotApply("it has no two inputs of one kind")
    (first, second), reference = alike[:2], work.reference
    _change_inputs(work, {id(work.arrays[second]): lambda _: work.arrays[first]})
    work.reference = lambda arrays: reference(type(arrays)({**arrays, second: arrays[first]}))


def _layouts(work: Workload) -> dict[int, Change]:
    conditions = work.conditions
    dense = [each for each in members.flatten(members.arguments(work.benchmark)) if each.stype == "default"]
    if conditions.convolved:
        images = [each for each in dense if _is_image(each)]
        if conditions.convolved in (FIRST, LAST) and len(images) < 2:
            raise DoesNotApply("it has only one input that a convolution can give")
        dense = {FIRST: images[:1], LAST: images[-1:]}.get(conditions.convolved, images)
    arrays = [each for each in dense if each.ndim and each.size]
    if not arrays:
        raise DoesNotApply("it has no such input")

    def change(array: Any) -> Any:
        made = compat.as_ndarray(array)
        made = mx.nd.concat(made, made, dim=0) if conditions.is_view else made
        made = _convolved(made) if conditions.convolved else made
        return _of_kind(made[len(array) :] if conditions.is_view else made, array)

    return dict.fromkeys(map(id, arrays), change)


def _is_image(array: Any) -> bool:
    is_dense_float = array.stype == "default" and dtype_name(array.dtype) == "float32"
    return bool(is_dense_float and 3 <= array.ndim <= 5 and array.size and array.shape[1] <= _MOST_CHANNELS)


def _convolved(array: Any) -> Any:
    """Returns the same values from a convolution, and so in the layout in which oneDNN leaves its outputs."""
    channels, kernel = array.shape[1], (1,) * (array.ndim - 2)
    identity = mx.nd.array(np.eye(channels).reshape(channels, channels, *kernel), array.context, "float32")
    return mx.nd.Convolution(array, identity, kernel=kernel, num_filter=channels, no_bias=True)


def _of_kind(made: Any, like: Any) -> Any:
    return made.as_np_ndarray() if isinstance(like, mx.np.ndarray) else made


def _into_convolution(forward: Callable[[], Any]) -> Any:
    outputs = forward()
    if not any(map(_is_image, members.flatten(outputs))):
        raise DoesNotApply("it has no output that a convolution can take")
    return members.map_arrays(
        outputs, lambda each: _of_kind(_convolved(compat.as_ndarray(each)), each) if _is_image(each) else each
    )


def _fuse(work: Workload) -> None:
    """Has each step fuse the blocks anew, since a fused graph may keep the weights that it first saw."""
    backend, forward = compat.onednn_name(), work.forward
    blocks = [
        each for block in members.blocks(work.benchmark).values() for each in compat.hybrid_blocks(block)
    ]
    if not (blocks and compat.uses_onednn(work.ctx) and hasattr(blocks[0], "optimize_for")):
        raise DoesNotApply("it has no block that this build can fuse")
    calls: dict[Any, Any] = {}
    for block in blocks:
        block.register_forward_pre_hook(lambda block, arguments: calls.setdefault(block, arguments) and None)

    def fused() -> Any:
        calls.clear()
        for block in blocks:
            block.hybridize()
        forward()
        if not calls:
            raise DoesNotApply("no block is called")
        for block, arguments in list(calls.items()):
            block.optimize_for(*arguments, backend=backend)
        return forward()

    work.forward = fused
