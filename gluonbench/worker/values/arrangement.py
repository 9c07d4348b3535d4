"""Puts a Workload under the conditions of a situation, and takes it out again."""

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


def can_share_instance(conditions: Conditions) -> bool:
    """Returns whether an imperative case may enter these conditions after its first call, and leave them."""
    return conditions.earlier_shapes is None and not (conditions.is_fused or conditions.is_numpy_mode)


@contextlib.contextmanager
def arranged(work: Workload, conditions: Conditions, build: Callable[[Any], Any]) -> Iterator[None]:
    """Raises DoesNotApply if they do not suit the case. `build` makes its benchmark from parameters."""
    benchmark = work.benchmark
    with contextlib.ExitStack() as stack:

        def replace(owner: Any, **attributes: Any) -> None:
            stack.enter_context(_replaced(owner, attributes))

        replace(work, conditions=conditions, forward=work.forward, reference=work.reference)
        if not conditions.has_backward:
            replace(benchmark, inputs={**benchmark.inputs, "run_backward": False})
            replace(
                work, recorded=False, has_backward=False, update=None, train_mode=bool(benchmark.train_mode)
            )
        if not conditions.is_training and benchmark.train_mode is None:
            replace(benchmark, train_mode=False)
            replace(work, train_mode=False)
        if conditions.is_followed:
            around = functools.partial(_with_copies, conditions)
            replace(benchmark, block=work.hooks.graph_with(benchmark, work.mode, around))
            work.forward = work.hooks.forward_call(benchmark)
        if conditions.adds:
            stack.callback(work.request_gradients, work.grad_req or "write")
            work.request_gradients("add")
        if conditions.gradient_of:
            stack.enter_context(_one_gradient(work, conditions.gradient_of))
        if conditions.earlier_shapes is not None:
            with seeding.skipped():
                _call_on_inputs_of(work, build(conditions.earlier_shapes))
        if conditions.shares_input:
            _share_input(work)
        if conditions.convolved or conditions.is_view:
            _change_inputs(work, layout_changes(work))
        if conditions.feeds_convolution:
            work.forward = functools.partial(_into_convolution, work.forward)
        if conditions.is_fused:
            _fuse(work)
        yield


@contextlib.contextmanager
def _one_gradient(work: Workload, wanted: str) -> Iterator[None]:
    if wanted not in {*work.arrays, *work.parameters, WEIGHTS}:
        raise DoesNotApply(f"it has no {wanted}")
    others = {name: array for name, array in work.arrays.items() if name != wanted and array.grad is not None}
    frozen = {p: p.grad_req for name, p in work.parameters.items() if wanted not in (name, WEIGHTS)}
    _change_inputs(work, {id(array): lambda each: each.detach() for array in others.values()})
    for parameter in frozen:
        parameter.grad_req = "null"
    with _replaced(work, {"detached": set(others)}):
        yield
    for parameter, grad_req in frozen.items():
        parameter.grad_req = grad_req


@contextlib.contextmanager
def _replaced(owner: Any, attributes: Mapping[str, Any]) -> Iterator[None]:
    kept = {name: getattr(owner, name) for name in attributes}
    vars(owner).update(attributes)
    try:
        yield
    finally:
        vars(owner).update(kept)


def _with_copies(conditions: Conditions, function: Callable[..., Any], copy: Change) -> Callable[..., Any]:
    def larger(*inputs: Any) -> Any:
        outputs = function(*(map(copy, inputs) if conditions.is_preceded else inputs))
        is_several = isinstance(outputs, (list, tuple)) or (
            isinstance(outputs, mx.sym.Symbol) and len(outputs.list_outputs()) > 1
        )
        return [copy(each) for each in outputs] if is_several else copy(outputs)

    return larger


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


def inputs_of_one_kind(work: Workload) -> list[str]:
    """Returns the first input and a later one that was drawn in the same way, or raises DoesNotApply."""
    drawn = list(states.drawn_inputs(work, {name: compat.to_host(a) for name, a in work.arrays.items()}))
    alike = [name for name, each in drawn if (each.spec, each.transform) == (drawn[0][1].spec, None)]
    if len(alike) < 2 or any(map(work.overwrites, work.arrays.values())):
        raise DoesNotApply("it has no two inputs of one kind")
    return alike[:2]


def _share_input(work: Workload) -> None:
    (first, second), reference = inputs_of_one_kind(work), work.reference
    _change_inputs(work, {id(work.arrays[second]): lambda _: work.arrays[first]})
    work.reference = lambda arrays: reference(type(arrays)({**arrays, second: arrays[first]}))


def layout_changes(work: Workload) -> dict[int, Change]:
    conditions = work.conditions
    dense = [each for each in members.flatten(members.arguments(work.benchmark)) if each.stype == "default"]
    if conditions.convolved:
        images = [each for each in dense if _is_image(each)]
        images = [each for each in images if len(each) in (1, len(images[0]))]  # without the filters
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
