"""Calls a case under one condition after another, and reads the memory that it holds."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, TypeVar

from gluonbench.results.samples import NEW_SHAPES, NEW_THREADS, MemoryReading
from gluonbench.worker.runtimes import numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import meters
from gluonbench.worker.timing.growing_inputs import GrowingInputs
from gluonbench.worker.timing.session import Session

Value = TypeVar("Value")


class Watch:
    """Builds one case, and reads the memory that it takes.

    MXNet keeps a workspace for each calling thread, and never shrinks it. With `in_own_thread` the case
    starts without one, as it would in a fresh process.
    """

    def __init__(
        self, ctx: Any, build: Callable[[], Session], with_peak: bool, in_own_thread: bool, is_shared: bool
    ) -> None:
        self._ctx, self._with_peak, self._is_shared = ctx, with_peak, is_shared
        self._thread = ThreadPoolExecutor(1) if in_own_thread else None
        self._held = 0  # beyond the idle worker; without a peak, only what the calls have added
        self._overhead = 0  # of its own thread, which MXNet never frees
        _empty_pool(ctx)
        if with_peak:
            self._meter = meters.meter_for(ctx)
            self._run(lambda: _start_libraries(ctx))
            _empty_pool(ctx)
            started = self._meter.change()
            self._overhead = started if in_own_thread else 0
        self._threads_before = meters.thread_count()
        self._session = self._run(build)
        self._growing = GrowingInputs(self._session.work)
        self._session.work.finish_freeing()
        if with_peak:
            _empty_pool(ctx)  # of what only building it needed
            self._held = self._meter.change()
        else:  # a reading takes longer than a tiny case's step, so it gets as few as can be
            self._meter = meters.meter_for(ctx)

    def read_after(self, condition: str, calls: int) -> MemoryReading | None:
        """Makes the calls, and returns the reading. Returns None if the condition does not apply."""
        self._skip_other_side()
        return self._run(lambda: self._read_after(condition, calls))

    def end(self, release: Callable[[], None]) -> int:
        """Drops the case through `release`, and returns the bytes that it has left behind, at most."""
        self._skip_other_side()
        del self._session, self._growing
        if self._thread:
            self._thread.shutdown()
        release()
        if not self._with_peak:
            return self._held
        _empty_pool(self._ctx)
        return self._overhead + self._held + self._meter.change()

    def _read_after(self, condition: str, calls: int) -> MemoryReading | None:
        work, peak, started = self._session.work, None, time.perf_counter()
        if condition == NEW_SHAPES:
            if not all(self._growing.call() for _ in range(calls)):
                return None
        elif condition == NEW_THREADS:
            if not work.parameters:  # what threads share is a block with weights
                return None
            for _ in range(calls):
                self._step_in_new_thread()
        elif self._with_peak:
            peak = max(0, self._held + self._meter.rise_during(lambda: self._step(calls)))
        else:
            self._session.sample(calls)
        seconds = time.perf_counter() - started
        work.reset()
        work.finish_freeing()
        kept = self._meter.change()
        self._held += kept
        return MemoryReading(kept, peak, seconds, meters.thread_count() - self._threads_before)

    def _step(self, calls: int) -> None:
        """On a GPU each step is a batch, or a short one could begin before the last outputs are freed."""
        for count in [1] * calls if self._session.work.is_on_gpu else [calls]:
            self._session.sample(count)

    def _step_in_new_thread(self) -> None:
        mode = numpy_mode.current()

        def step() -> None:
            numpy_mode.switch(mode)
            # Any whole network makes MXNet set up its resources for the thread, though one layer may not.
            mx.nd.random.uniform(shape=1, ctx=self._ctx)
            self._session.sample(1)

        with ThreadPoolExecutor(1) as thread:
            thread.submit(step).result()

    def _skip_other_side(self) -> None:
        if self._is_shared:
            self._meter.change()

    def _run(self, function: Callable[[], Value]) -> Value:
        return self._thread.submit(function).result() if self._thread else function()


def _empty_pool(ctx: Any) -> None:
    mx.nd.zeros(1, ctx=ctx).wait_to_read()  # a pool cannot be emptied before its first use
    ctx.empty_cache()


def _start_libraries(ctx: Any) -> None:
    """Makes one-time allocations before the idle level is read: 5 MB of random states, 4 MB for GEMM."""
    mx.random.seed(0)
    data = mx.nd.random.normal(shape=(2, 8, 4, 4), ctx=ctx)
    data.attach_grad()
    with mx.autograd.record():
        rows = mx.nd.Convolution(data, data, kernel=(4, 4), num_filter=2, no_bias=True).flatten()
        product = mx.nd.dot(mx.nd.FullyConnected(rows, rows, num_hidden=2, no_bias=True), rows)
    product.backward()
    mx.nd.waitall()
