"""Refuses a case that cannot fit in memory, before its large tensors are drawn."""

from __future__ import annotations

import math
import numbers
from typing import Any, Callable, Iterator, Mapping

from gluonbench.common import resources
from gluonbench.common.errors import DoesNotFit
from gluonbench.common.sizes import size_in_bytes
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.memory_estimate import Sketch, sketching
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of

_LARGE_SHARE = 64  # a tensor is large when this many of it would fill the memory


def build_if_it_fits(
    build: Callable[[], Benchmark],
    ctx: Any,
    parameters: Mapping[str, Any],
    is_built_in: bool,
    sharers: int = 1,
) -> Benchmark:
    """Raises DoesNotFit. Tracing spoils a benchmark, so one that may not fit is built a second time.

    A built-in one is cheap to build without values, and is traced unless all its numbers together are
    small. Building a user's may be slow or have effects, so that takes a stronger sign.
    """
    room = _room(ctx, sharers)
    magnitudes = list(_magnitudes(parameters))
    is_suspect = is_built_in and sum(map(math.log, magnitudes)) > math.log(max(1, room / _LARGE_SHARE))
    sketch = Sketch(ctx, room, hollow_from=0 if is_suspect else room // _LARGE_SHARE)
    try:
        with sketching(sketch):
            benchmark = build()
    except Exception as error:
        if not sketch.is_hollow or isinstance(error, DoesNotFit) or failures.explain(error)[0] != "failed":
            raise
        failures.drain()  # it may have needed the values
        return build()
    if not (is_suspect or sketch.is_hollow or sketch.inputs * max(magnitudes, default=1) > room):
        return benchmark
    sizes = _traced_sizes(benchmark)
    del benchmark
    if sizes is not None:
        sketch.require(*sizes, is_whole=True)
    return build()


def _room(ctx: Any, sharers: int) -> int:
    if ctx.device_type == "gpu":
        free, total = mx.context.gpu_memory_info(ctx.device_id)
        # The side that is prepared first must leave room for the other.
        return int(min(free, total // sharers))
    return resources.available_memory()


def _magnitudes(value: Any) -> Iterator[float]:
    """The numbers above 1 in the parameters, which between them set every size."""
    for _, number in members.walk(value, numbers.Real):
        if 1 < abs(number) < math.inf:
            yield abs(number)


def _traced_sizes(benchmark: Benchmark) -> tuple[int, int] | None:
    """The bytes of the weights and of the outputs, each with its gradients. None where there is no graph."""
    arrays = members.arrays(benchmark)
    names = {id(array): f"input:{name}" for name, array in arrays.items()}
    try:
        for attribute, value in members.attributes(benchmark).items():
            if members.flatten(value):
                setattr(benchmark, attribute, members.map_arrays(value, lambda a: mx.sym.var(names[id(a)])))
        outputs = [output for _, output in members.walk(hooks_of(benchmark).trace(benchmark), mx.sym.Symbol)]
        if not outputs:
            return None
        graph = mx.sym.Group(outputs)
        given = {names[id(array)]: array.shape for array in arrays.values()}
        arguments = graph.list_arguments()
        shapes, output_shapes, _ = graph.infer_shape_partial(**{n: given[n] for n in arguments if n in given})
    except Exception:  # imperative code, a block of 2.0, or a fault that the real call reports
        return None
    dtype, copies = benchmark.inputs["dtype"], 2 if benchmark.inputs["run_backward"] else 1
    weights = [shape for name, shape in zip(arguments, shapes or ()) if name not in given]

    def total(found: Any) -> int:
        return copies * sum(size_in_bytes(shape, dtype) for shape in found if shape and min(shape) > 0)

    return total(weights), total(output_shapes or ())
