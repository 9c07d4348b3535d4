"""Peak memory of one case above the idle process. The driver starts a worker for this alone."""

from __future__ import annotations

import ctypes
import gc
import re
from typing import Any, Callable

from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.session import Session


class HostMeter:
    """Exact only where the allocator hands large blocks straight back, which the driver arranges."""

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
    """MXNet's pool keeps what a step freed, so what is taken from the device afterwards is the peak."""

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
    """What a process pays once belongs to the idle worker: 5 MB of random states, 4 MB of GEMM kernels."""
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
    return meter.peak_of(lambda: session.sample(1))


def _status(field: str) -> int:
    with open("/proc/self/status") as status:
        return int(re.findall(rf"^{field}:\s+(\d+) kB", status.read(), re.MULTILINE)[0]) * 1024
