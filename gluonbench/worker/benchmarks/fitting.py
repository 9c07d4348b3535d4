"""Refuses a case that cannot fit in memory, before its large tensors are drawn."""

from __future__ import annotations

import math
import numbers
from typing import Any, Callable, Iterator, Mapping

from gluonbench.common import resources
from gluonbench.common.errors import DoesNotFit
from gluonbench.common.sizes import size_in_bytes
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.memory_estimate import MemoryEstimate, estimating
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of

_LARGE_SHARE = 64  # a tensor is large when this many of it would fill the memory
_HOST_BYTES = resources.available_memory()  # before either side has a case


def build_if_it_fits(
    build: Callable[[], Benchmark],
    ctx: Any,
    parameters: Mapping[str, Any],
    is_built_in: bool,
    sharers: int = 1,
) -> Benchmark:
    """Returns the built benchmark, or raises DoesNotFit.

    A case that may not fit is first built with placeholders for its tensors, and traced to learn its sizes.
    That spoils it, so it is then built again.

    A built-in benchmark is cheap to build without values, so it is traced unless the product of all its
    numbers is small. Building a user's may be slow or have side effects, so it is traced only if a tensor is
    large.
    """
    available = _available_bytes(ctx, sharers)
    magnitudes = list(_magnitudes(parameters))
    may_be_large = is_built_in and sum(map(math.log, magnitudes)) > math.log(max(1, available / _LARGE_SHARE))
    estimate = MemoryEstimate(
        ctx, available, placeholders_from=0 if may_be_large else available // _LARGE_SHARE
    )
    try:
        with estimating(estimate):
            benchmark = build()
    except Exception as error:
        if (
            not estimate.has_placeholders
            or isinstance(error, DoesNotFit)
            or failures.explain(error)[0] != "failed"
        ):
            raise
        failures.drain()  # it may have needed the values
        return build()
    if not (
        may_be_large or estimate.has_placeholders or estimate.inputs * max(magnitudes, default=1) > available
    ):
        return benchmark
    sizes = _traced_sizes(benchmark)
    del benchmark
    if sizes is not None:
        estimate.require(*sizes, is_whole=True)
    return build()


def _available_bytes(ctx: Any, sharers: int) -> int:
    """Each side must leave room for the other, which may be prepared later or at the same time."""
    if ctx.device_type == "gpu":
        free, total = mx.context.gpu_memory_info(ctx.device_id)
        return int(min(free, total // sharers))
    free = resources.available_memory()
    return min(free, _HOST_BYTES // sharers) if sharers > 1 else free


def _magnitudes(value: Any) -> Iterator[float]:
    """Yields the numbers above 1 in the parameters, which together set every size."""
    for _, number in members.walk(value, numbers.Real):
        if 1 < abs(number) < math.inf:
            yield abs(number)


def _traced_sizes(benchmark: Benchmark) -> tuple[int, int] | None:
    """Returns the bytes of the weights and of the outputs, with their gradients, or None without a graph."""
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
