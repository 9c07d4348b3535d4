"""Turns a built benchmark into work for the timing loop, with autograd and a clean start for each step."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, ContextManager

import numpy as np

from gluonbench.common.conditions import Conditions
from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.common.sizes import dtype_name
from gluonbench.results.result import WHOLE_CALL
from gluonbench.worker.arrays import members, sparse, weights
from gluonbench.worker.arrays.random_values import head_gradient, is_float
from gluonbench.worker.arrays.tensors import to_device
from gluonbench.worker.arrays.trainers import Trainers
from gluonbench.worker.runtimes import compat, failures, refusals
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import devices, lazy, loop
from gluonbench.worker.timing.collector import Collector
from gluonbench.worker.timing.hooks import State, hooks_of


class Workload(loop.Steps):
    def __init__(self, benchmark: Any, mode: str) -> None:
        state: State = benchmark.__gluonbench__
        self.benchmark, self.hooks = benchmark, hooks_of(benchmark)
        self.ctx, self.is_on_gpu = benchmark.ctx, benchmark.ctx.device_type == "gpu"
        self.grad_req: str | None = None  # where gluonbench has set it
        # For checking its values; see worker/values.
        self.is_timed = True
        self.conditions = Conditions()
        self.reference = benchmark.reference
        self.detached: set[str] = set()  # the inputs that want no gradient under these conditions
        self.states: dict[str, dict[str, Any]] = {}  # sets of inputs and weights on the host
        self.has_made_only_first_call = False

        self.notes: list[str] = list(state.notes)
        self.recorded = bool(benchmark.inputs["run_backward"]) and not state.has_own_loop
        self.has_backward = self.recorded
        self.backward_writes_only_zeros = False
        self.train_mode = self.recorded if benchmark.train_mode is None else benchmark.train_mode
        if state.has_own_loop:
            self.first_phase, self.train_mode = WHOLE_CALL, False
            self.notes.append("it has a run_benchmark() of its own, so whole calls of that are timed")
        self.output_shapes: list[tuple[int, ...]] = []
        self.output_dtypes: list[str] = []
        self.output_names: list[str] = []  # their places in what forward() returns, such as `boxes` or `1.0`
        self.heads: dict[int, Any] | None = None  # the head gradients, by position among the outputs
        self.deferred_setup_s = 0.0
        self.repeats = state.repeats
        self.wait = devices.waiter(self.ctx)
        self.fill_cache: Callable[[], Any] | None = None
        self.collector = Collector(compat.live_arrays)
        self._tiny = mx.nd.zeros(1, ctx=self.ctx)
        self._originals: list[tuple[Any, Any]] = []  # each with the array that a step overwrites
        self._overwritten: set[int] = set()  # the ids of those arrays
        self._fed: dict[int, Any] = {}  # as `heads`, but with one sum for an array that is returned twice
        self._head_order: list[str] = []  # an output's place in it seeds its head gradient
        self._rebound: dict[str, Any] = {}  # the first values of the attributes that a step assigns to

        blocks = list(members.blocks(benchmark).values())
        for block in blocks:
            weights.cast(block, benchmark.inputs["dtype"])
        self.parameters = members.parameters(benchmark)
        self.initializers = weights.initialize(self.parameters, self.ctx, state.seed)
        if blocks:
            for name, value in members.attributes(benchmark).items():
                if members.flatten(value):
                    setattr(benchmark, name, members.map_arrays(value, compat.for_blocks))
        self.update = self.hooks.update_call(benchmark) if self.recorded else None
        self.arrays, self.trainers = members.arrays(benchmark), Trainers(benchmark)
        if state.grad_req:
            self.request_gradients(state.grad_req)
        self.mode = self._enter_mode(mode)
        self.forward = self.hooks.forward_call(benchmark)
        self.wait()

    def _enter_mode(self, asked: str) -> str:
        mode = self.hooks.hybridize(self.benchmark, asked)
        if mode is None and asked != "imperative":
            raise Unsupported("it has no block or operator that MXNet can hybridize")
        if mode not in (None, asked):
            self.notes.append(f"runs in {mode} mode, as the benchmark itself sets it")
        return mode or "imperative"

    def weights(self) -> dict[str, Any]:
        """Returns the weights that have data. A layer that is never called has none."""
        return {name: p.data(self.ctx) for name, p in self.parameters.items() if compat.has_data(p)}

    def state(self) -> dict[str, Any]:
        """Returns the inputs and the weights, by name."""
        return {**self.arrays, **self.weights()}

    def overwritten(self) -> list[Any]:
        """Returns the inputs and weights that a step changes. They are restored before the next."""
        return [array for _, array in self._originals]

    def overwrites(self, array: Any) -> bool:
        return id(array) in self._overwritten

    @property
    def fed_outputs(self) -> list[int]:
        """The positions of the outputs that get a head gradient."""
        return list(self._fed)

    def shapes(self) -> dict[str, list[int]]:
        return {name: list(array.shape) for name, array in self.state().items()}

    def request_gradients(self, grad_req: str) -> None:
        """Sets `grad_req` for each input and weight that takes a gradient."""
        self.grad_req = grad_req
        for array in (each for each in self.arrays.values() if each.grad is not None):
            mx.autograd.mark_variables([array], [array.grad], grad_req)
        for parameter in (each for each in self.parameters.values() if each.grad_req != "null"):
            parameter.grad_req = grad_req

    def gradients(self) -> dict[str, Any]:
        held = {name: array.grad for name, array in self.arrays.items() if name not in self.detached}
        found = {name: gradient for name, gradient in held.items() if gradient is not None}
        for name, parameter in self.parameters.items():
            if compat.has_data(parameter) and parameter.grad_req != "null":
                found[name] = parameter.grad(self.ctx)
        return found

    def reset(self) -> None:
        vars(self.benchmark).update(self._rebound)
        for original, array in self._originals:
            weights.copy_into(array, original)
        if self.fill_cache is not None:
            self.fill_cache()
        self.wait()

    def enable_cold_cache(self) -> None:
        """From now on, every step begins with none of its data in the cache."""
        self.fill_cache = devices.cache_filler(self.ctx)
        self.notes.append("each call began with a cold cache")

    def finish_freeing(self) -> None:
        """Runs a tiny operator, since MXNet frees the last step's outputs only when it runs the next one."""
        self._tiny.copy()
        self.wait()

    def forward_scope(self) -> ContextManager[Any]:
        if self.recorded:
            return mx.autograd.record(train_mode=self.train_mode)
        return mx.autograd.train_mode() if self.train_mode else contextlib.nullcontext()

    def order_heads_like(self, names: list[str]) -> None:
        """Gives each output the head gradient that it has on a side whose outputs come in this order."""
        if names != self._head_order and sorted(names) == sorted(self.output_names):
            self._head_order, self.heads = names, None

    def backward_for(self, outputs: Any, *repeats: Any) -> Callable[[], Any] | None:
        """`repeats` are the outputs of further forward passes, which get the same head gradients."""
        if self.heads is None:
            lazy.refuse(outputs)
            self.output_names = [name for name, _ in members.walk(outputs, mx.nd.NDArray)]
            self._head_order = self._head_order or self.output_names
            self.heads = self._inspect_outputs(members.flatten(outputs))
            self._fed = _merge_shared_heads(members.flatten(outputs), self.heads)
            self.wait()
        if not self.has_backward:
            return None
        chosen = [flat[index] for flat in map(members.flatten, (outputs, *repeats)) for index in self._fed]
        heads = list(self._fed.values()) * (1 + len(repeats))
        return functools.partial(mx.autograd.backward, chosen, heads, train_mode=self.train_mode)

    def _inspect_outputs(self, outputs: list[Any]) -> dict[int, Any]:
        """Checks and describes the first outputs, and returns a head gradient for each that takes one."""
        placed = {compat.context_of(array) for array in [*outputs, *self.state().values()]}
        if placed and self.ctx not in placed:
            raise UsageError(
                f"it ran on {placed.pop()}, not on {self.ctx}. Create its arrays with ctx=self.ctx."
            )
        self.output_shapes = [tuple(output.shape) for output in outputs]
        self.output_dtypes = [dtype_name(output.dtype) for output in outputs]
        if not self.has_backward:
            return {}
        if not outputs:
            raise UsageError("forward() returned no array. Return its outputs, or set run_backward to false.")
        heads = {
            index: to_device(self._head_values(output, index), compat.context_of(output), output.dtype)
            for index, output in enumerate(outputs)
            if is_float(output.dtype) and not any(output is array for array in self.arrays.values())
        }
        if not self.gradients():
            self._drop_backward("no input or weight takes a gradient")
        elif not heads:
            self._drop_backward("no output is a computed float")
        return heads

    def _head_values(self, like: Any, index: int) -> Any:
        return head_gradient(like.shape, like.dtype, self._head_order.index(self.output_names[index]))

    def _drop_backward(self, reason: str) -> None:
        self.has_backward = False
        self.notes.append(f"forward only: {reason}")

    def first_call(self, guard_inputs: bool = True) -> dict[str, float]:
        """Times the first step, and learns from it what later steps must restore or leave out.

        `guard_inputs` keeps a copy of the inputs on the host, to find those that the step overwrites.
        """
        held = members.arguments(self.benchmark)
        before = {name: sparse.stored(array) for name, array in self.arrays.items() if guard_inputs}
        copies = {
            name: array.copy()
            for name, array in self.arrays.items()
            if name in before and sparse.is_sparse(array)
        }
        initialized_s = self._initializing_s()
        times: dict[str, float] = {}
        try:
            self._first_step(times)
        except mx.base.MXNetError as error:
            refusal = refusals.find(refusals.NO_BACKWARD, error) if "forward" in times else None
            if refusal is None:
                raise
            failures.drain()
            self._drop_backward(refusal.reason)
        self.deferred_setup_s = self._initializing_s() - initialized_s
        times[self.first_phase] -= self.deferred_setup_s / self.repeats
        self._check_mode()
        if self.has_backward and not any(sparse.stored(each).any() for each in self.gradients().values()):
            self.backward_writes_only_zeros = True
            self._drop_backward("backward only writes zeros")
            times = {"forward": times["forward"]}
        self._rebound = {name: v for name, v in held.items() if getattr(self.benchmark, name, None) is not v}
        for name, values in before.items():
            if not _same_bits(sparse.stored(self.arrays[name]), values):
                self._restore_before_each_step(self.arrays[name], copies.get(name, values))
        if guard_inputs and len(self._fed) == len(self.heads or {}):
            self._guard_head_gradients()
        if guard_inputs and (self.update or not self.recorded):
            self._guard_trained_weights()
        return times

    def _first_step(self, times: dict[str, float]) -> None:
        """If an Embedding refuses its indices a gradient, finds the inputs that they are, and tries again."""
        if not self._refuses_indices(times):
            return
        wanting = {name: (array, array.grad) for name, array in self.arrays.items() if array.grad is not None}
        for array, gradient in wanting.values():
            mx.autograd.mark_variables([array], [gradient], "null")
        for name, (array, gradient) in wanting.items():
            mx.autograd.mark_variables([array], [gradient], self.grad_req or "write")
            if self._refuses_indices({}):
                mx.autograd.mark_variables([array], [gradient], "null")
                self.notes.append(f"{name} holds indices, and so takes no gradient")
        self._cold_step(times)

    def _refuses_indices(self, times: dict[str, float]) -> bool:
        try:
            self._cold_step(times)
        except mx.base.MXNetError as error:
            if not refusals.find([refusals.INDICES_WITH_GRADIENT], error):
                raise
            failures.drain()
            return True
        return False

    def _check_mode(self) -> None:
        """Falls back to imperative mode if the first call went around every hybridized block."""
        blocks = [
            each for block in members.blocks(self.benchmark).values() for each in compat.all_blocks(block)
        ]
        if self.mode != "imperative" and blocks and not any(map(compat.has_run_as_graph, blocks)):
            self.notes.append(f"runs imperatively and not in {self.mode} mode: no hybridized block is called")
            self.mode = "imperative"

    def _cold_step(self, times: dict[str, float]) -> None:
        def step() -> None:
            with compat.default_context(self.ctx), self.collector:
                loop.time_step(self, times)

        if not any(map(sparse.is_sparse, self.arrays.values())):
            step()
        elif sparse.falls_back(step):
            self.notes.append("MXNet has no kernel for this storage, and falls back to dense arrays")

    def _guard_head_gradients(self) -> None:
        """Restores a head gradient that the backward pass changes in place, as that of np.average does."""
        for index, head in self._fed.items():
            values = self._head_values(head, index)
            if not np.allclose(compat.to_host(head).ravel()[:64], values.ravel()[:64], rtol=0.01):
                self._restore_before_each_step(head, values)

    def _guard_trained_weights(self) -> None:
        """Restores the weights that got a gradient. The step may train them, and they would then drift."""
        state = self.state()
        for name, gradient in self.gradients().items():
            if name in self.parameters and sparse.stored(gradient).any():
                self._restore_before_each_step(state[name], compat.to_host(state[name]))

    def _restore_before_each_step(self, array: Any, values: Any) -> None:
        self._overwritten.add(id(array))
        target = compat.as_ndarray(array)
        original = values if sparse.is_sparse(values) else to_device(values, target.context, target.dtype)
        self._originals.append(
            (original if target.stype == original.stype else original.tostype(target.stype), target)
        )

    def _initializing_s(self) -> float:
        return sum(initializer.seconds for initializer in self.initializers.values() if initializer)


def _same_bits(first: Any, second: Any) -> bool:
    """Compares the arrays as integers, since NaN differs from itself."""
    return bool(np.array_equal(first.view(f"u{first.itemsize}"), second.view(f"u{second.itemsize}")))


def _merge_shared_heads(outputs: list[Any], heads: dict[int, Any]) -> dict[int, Any]:
    """Adds up the head gradients of an array that is returned twice, since MXNet would keep only the last.

    A recurrent cell returns one array as both its output and its state.
    """
    summed: dict[int, Any] = {}
    for index, head in heads.items():
        first = next(earlier for earlier in heads if outputs[earlier] is outputs[index])
        summed[first] = summed[first] + head if first in summed else head
    return summed
