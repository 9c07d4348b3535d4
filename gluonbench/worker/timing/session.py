"""Takes one benchmark from its first call to its last sample."""

from __future__ import annotations

import contextlib
import numbers
import statistics
import time
from typing import Any, Callable, Mapping

from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.parameters import MODES, plain
from gluonbench.results import correction
from gluonbench.results.result import PHASES
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import heap, loop
from gluonbench.worker.timing.workload import Workload

_FLOOR_CALLS = 21


class Session:
    def __init__(
        self,
        benchmark: Any,
        mode: str,
        guard_inputs: bool = True,
        untimed: Callable[[Workload], Any] | None = None,
    ) -> None:
        """Sets the benchmark up, and makes its first call. See `Workload.first_call` for `guard_inputs`.

        `untimed` is for a case that is only checked, and is called before that call.
        """
        if mode not in MODES:
            raise unknown("mode", mode, MODES)
        if untimed is None:
            heap.settle()
        started = time.perf_counter()
        with compat.default_context(benchmark.ctx):
            self.work = work = Workload(benchmark, mode)
            if untimed is not None:
                work.is_timed = False
                untimed(work)
            setup_s = benchmark.__gluonbench__.construction_s + time.perf_counter() - started
            with contextlib.nullcontext() if untimed else loop.watched(work) as first:
                first_call_s = work.first_call(guard_inputs)
        work.hooks.after_first_call(benchmark, work)
        self.prepared = Prepared(
            work.mode,
            setup_s + work.deferred_setup_s,
            first_call_s,
            [list(shape) for shape in work.output_shapes],
            work.output_dtypes,
            work.notes,
            _checked_cost(benchmark.cost()),
            work.shapes(),
            work.hooks.has_reference(benchmark),
            reported(benchmark.results) if benchmark.__gluonbench__.has_own_loop else {},
            gradients=list(work.gradients()) if work.has_backward else [],
            inputs=list(work.arrays),
            leeway=correction.delay(first, work.repeats * sum(first_call_s.values())) if first else 1.0,
        )

    def sample(self, count: int, seconds: float | None = None, by_wall_clock: bool = False) -> Batch:
        faults = heap.page_faults()
        with compat.default_context(self.work.ctx):
            batch = loop.batch(self.work, count, seconds, by_wall_clock)
        steps = max(len(batch.samples.get(self.work.first_phase, ())), 1)
        batch.is_churning = heap.is_churning(self.work, (heap.page_faults() - faults) / steps)
        return batch

    def floor_s(self) -> float:
        """Returns the time of the smallest operator, called and waited for as this case's forward pass is."""
        work, tiny, samples = self.work, mx.nd.zeros(1, ctx=self.work.ctx), []
        with work.forward_scope():
            for _ in range(_FLOOR_CALLS):
                started = time.perf_counter()
                mx.nd.relu(tiny)
                work.wait()
                samples.append(time.perf_counter() - started)
        return statistics.median(samples) / work.repeats


def reported(results: Any) -> dict[str, Any]:
    """Returns what a benchmark's own timing loop left in `self.results`, as plain data."""
    return plain(results if isinstance(results, Mapping) else {"results": results})


def _checked_cost(cost: Any) -> dict[str, dict[str, int]]:
    example = "cost() must return a mapping like {'forward': {'flops': 1000, 'bytes': 400}}"
    if not isinstance(cost, Mapping):
        raise UsageError(f"{example}, not {cost!r}.")
    for phase, amounts in cost.items():
        if phase not in PHASES or not isinstance(amounts, Mapping) or not set(amounts) <= {"flops", "bytes"}:
            raise UsageError(f"{example}, not {cost!r}.")
        if not all(v is None or (isinstance(v, numbers.Real) and float(v) >= 0) for v in amounts.values()):
            raise UsageError(f"{example}, not {cost!r}.")
    return {phase: {key: int(v) for key, v in amounts.items() if v} for phase, amounts in cost.items()}
