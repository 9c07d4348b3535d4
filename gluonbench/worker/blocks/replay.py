"""Times a call of a block alone, on its real inputs."""

from __future__ import annotations

import contextlib
import functools
from statistics import median
from typing import Any, Callable, ContextManager

from gluonbench.common.sizes import dtype_name
from gluonbench.results import correction
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.blocks import calls, tracing
from gluonbench.worker.blocks.calls import Call
from gluonbench.worker.graphs import execution
from gluonbench.worker.graphs.graph import VERSION_1, Graph, Node
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import devices, loop
from gluonbench.worker.timing.collector import Collector

_MOST_CALLS, _LEAST_CALLS = 200, 3
_BRIEF_S = 0.02
_CHAIN = 11  # operators


def sample(call: Call, seconds: float) -> dict[str, list[float]]:
    """Times a first call, and then more for about this long. Raises whatever the block raises."""
    inputs, ctx = call.inputs(), compat.context_of(call.arrays[0])
    forward = _as_graph(call, inputs, ctx) if call.graph_mode else None
    with compat.default_context(ctx), calls.unhybridized(
        call.block
    ) if call.graph_mode else contextlib.nullcontext():
        as_it_is = functools.partial(call.method, call.block, *call.arguments_with(inputs))
        replay = _Replay(forward or as_it_is, ctx, call.scope, call.has_backward, calls.resetter(call.block))
        found = _samples(replay, seconds)
    call.is_disturbed |= any(each.leeway > 1 for each in found.values())
    return {phase: each.samples for phase, each in found.items()}


def time_in_parent(call: Call, seconds: float) -> dict[str, float]:
    """Returns what the call adds to its parent, by phase.

    That is less than it takes alone. A parent starts autograd once for all its children, and a hybridized
    one also goes from Python into MXNet only once.
    """
    found = medians(sample(call, seconds))
    costs = _costs_of_calling(
        compat.context_of(call.arrays[0]), call.graph_mode or "hybrid", call.has_backward
    )
    for phase in found.keys() - (set() if call.graph_mode else {"forward"}):
        calling_s, operator_s = costs[phase]
        found[phase] = max(found[phase] - calling_s, min(operator_s, found[phase]))
    return found


def _as_graph(call: Call, inputs: list[Any], ctx: Any) -> Callable[[], Any] | None:
    """Returns None for a block that has no graph of its own, such as one that takes objects."""
    try:
        traced = tracing.traced(call)
    except Exception:
        failures.drain()
        return None
    arrays = {name: inputs[place] for name, place in traced.inputs.items()}
    arrays.update({name: parameter.data(ctx) for name, parameter in traced.weights.items()})
    plain = {name: compat.as_ndarray(array) for name, array in arrays.items()}
    return execution.bind(traced.graph, plain, ctx, call.mode, traced.weights)


@functools.lru_cache(maxsize=None)
def _costs_of_calling(ctx: Any, mode: str, has_backward: bool) -> dict[str, tuple[float, float]]:
    """Returns by phase the time of calling an empty graph, and that of one more tiny operator in it."""
    found = []
    for length in (1, _CHAIN):
        nodes = (Node("sin", f"sin{place}", {}, ((place, 0),)) for place in range(length))
        tiny = mx.nd.ones(1, ctx=ctx)
        tiny.attach_grad()
        graph = Graph((Node("null", "x"), *nodes), ((length, 0),), VERSION_1)
        forward = execution.bind(graph, {"x": tiny}, ctx, mode)
        scope = mx.autograd.record if has_backward else mx.autograd.pause
        samples = _samples(_Replay(forward, ctx, scope, has_backward, lambda: None), _BRIEF_S)
        found.append(medians({phase: each.samples for phase, each in samples.items()}))
    short, long = found
    each_s = {phase: max((long[phase] - short[phase]) / (_CHAIN - 1), 1e-6) for phase in short}
    return {phase: (short[phase] - each_s[phase], each_s[phase]) for phase in short}


def _samples(replay: _Replay, seconds: float) -> dict[str, correction.Corrected]:
    first, later = loop.batch(replay, 1), loop.batch(replay, _MOST_CALLS, seconds)
    return correction.corrected([first, later, loop.batch(replay, _LEAST_CALLS - len(later.steps_s))])


def medians(samples: dict[str, list[float]]) -> dict[str, float]:
    """Leaves out the first call."""
    return {phase: median(times[1:]) for phase, times in samples.items()}


class _Replay(loop.Steps):
    def __init__(
        self,
        forward: Callable[[], Any],
        ctx: Any,
        scope: Callable[[], ContextManager[Any]],
        has_backward: bool,
        reset: Callable[[], None],
    ) -> None:
        self.forward, self.wait, self.collector = forward, devices.waiter(ctx), Collector(compat.live_arrays)
        self._scope, self._reset, self.is_on_gpu = scope, reset, ctx.device_type == "gpu"
        self._heads: dict[int, Any] | None = None if has_backward else {}  # by place among the outputs
        self._tiny = mx.nd.zeros(1, ctx=ctx)

    def reset(self) -> None:
        self._reset()
        self.wait()

    def finish_freeing(self) -> None:
        self._tiny.copy()
        self.wait()

    def forward_scope(self) -> ContextManager[Any]:
        return self._scope()

    def backward_for(self, outputs: Any) -> Callable[[], Any] | None:
        """The first outputs serve as head gradients, since real ones come in oneDNN's layout too."""
        flat = members.flatten(outputs)
        if self._heads is None:
            places = {id(each): place for place, each in enumerate(flat) if is_float(dtype_name(each.dtype))}
            self._heads = {n: flat[n].detach() for n in places.values() if calls.needs_gradient(flat[n])}
        if not self._heads:
            return None
        return functools.partial(
            mx.autograd.backward, [flat[n] for n in self._heads], [*self._heads.values()]
        )
