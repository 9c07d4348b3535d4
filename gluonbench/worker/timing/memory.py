"""Measures a case's peak memory and its growth. The driver starts a separate worker for this."""

from __future__ import annotations

import ctypes
import gc
import re
import time
from typing import Any, Callable

from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.session import Session

_WINDOWS = [2**power for power in range(11)]  # of calls
# A window without growth ends the test if it has this many calls. A leak may come in large pieces far apart,
# so the longer window is required until _BRIEF_S have passed.
_SHORT_WINDOW, _LONG_WINDOW, _BRIEF_S = 16, 128, 0.5
_PEAK_CALLS, _PEAK_S = 20, 0.1  # so that a workspace that only some calls take counts too
_LEAST_GROWTH = 4096  # a page for each call; the allocator's own needs stay below that
_GROWTH_S, _MOST_GROWN = 3.0, 2**29


class HostMeter:
    """Reads the process's memory. The driver has large blocks freed at once, which makes it exact."""

    def __init__(self) -> None:
        self._idle = self.in_use()

    def in_use(self) -> int:
        gc.collect()
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        return _status("RssAnon")

    def above_idle(self) -> int:
        return self.in_use() - self._idle

    def peak_of(self, step: Callable[[], Any]) -> int:
        self.in_use()
        with open("/proc/self/clear_refs", "w") as control:
            control.write("5")  # forgets the peak so far, which our own NumPy copies set
        step()
        # Code that the case paged in from MXNet's library is not its data.
        return max(0, _status("VmHWM") - _status("RssFile") - _status("RssShmem") - self._idle)


class DeviceMeter:
    """Reads a GPU's memory. MXNet's pool keeps what a step freed, so what is taken afterwards is the peak."""

    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._idle = self._taken(empty=True)

    def above_idle(self) -> int:
        return self._taken(empty=True) - self._idle

    def peak_of(self, step: Callable[[], Any]) -> int:
        self._taken(empty=True)  # drops the workspaces that cuDNN's autotuning tried
        step()
        return max(0, self._taken(empty=False) - self._idle)

    def _taken(self, empty: bool) -> int:
        mx.nd.waitall()
        if empty:
            self._ctx.empty_cache()
        free, total = mx.context.gpu_memory_info(self._ctx.device_id)
        return int(total - free)


def meter_for(ctx: Any) -> HostMeter | DeviceMeter:
    _start_libraries(ctx)
    return DeviceMeter(ctx) if ctx.device_type == "gpu" else HostMeter()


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


def peak_bytes(meter: HostMeter | DeviceMeter, session: Session) -> int:
    session.work.reset()
    return meter.peak_of(lambda: session.sample(_PEAK_CALLS, _PEAK_S))


def growth_bytes(meter: HostMeter | DeviceMeter, session: Session) -> int:
    """Returns the bytes that stay allocated after each call.

    The calls come in windows that double in length, until one leaves nothing behind. So a cache that fills
    once shows no growth, if it is full before the limit on calls, time or memory is reached.
    """

    def settled() -> int:
        session.work.reset()
        session.work.finish_freeing()
        return meter.above_idle()

    started, first = time.monotonic(), settled()
    rates, before = [], first
    for calls in _WINDOWS:
        session.sample(calls)
        now = settled()
        rates.append((now - before) // calls)
        before = now
        enough = _LONG_WINDOW if time.monotonic() - started < _BRIEF_S else _SHORT_WINDOW
        if calls >= enough and rates[-1] < _LEAST_GROWTH:
            break
        if len(rates) >= 3 and (time.monotonic() - started > _GROWTH_S or now - first > _MOST_GROWN):
            break
    # The last window alone may hold the end of a cache's filling, or one lone allocation.
    growth = min(rates[-2:])
    return growth if growth >= _LEAST_GROWTH else 0


def _status(field: str) -> int:
    with open("/proc/self/status") as status:
        return int(re.findall(rf"^{field}:\s+(\d+) kB", status.read(), re.MULTILINE)[0]) * 1024
