"""Answers requests with a runtime other than MXNet, which runs only whole models."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Callable, ContextManager

from gluonbench.common.archives import load_arrays
from gluonbench.results.samples import Batch, Fingerprint, Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.base_service import BaseService
from gluonbench.worker.timing import loop
from gluonbench.worker.timing.collector import Collector
from gluonbench.worker.values.checksums import checksum


class _Call(loop.Steps):
    """A synchronous call as work for the timing loop. There is nothing to wait for, reset or free."""

    def __init__(self, forward: Callable[[], Any]) -> None:
        self.forward, self.wait, self.collector = forward, self.reset, Collector(lambda: 0)

    def reset(self) -> None:
        pass

    def finish_freeing(self) -> None:
        pass

    def forward_scope(self) -> ContextManager[Any]:
        return contextlib.nullcontext()

    def backward_for(self, outputs: Any) -> None:
        return None


class WholeModelService(BaseService):
    def __init__(self, runtime: Any, threads: int) -> None:
        super().__init__()
        self._runtime, self._threads = runtime, threads
        self._inputs: dict[str, Any] = {}
        self._bind: Any = None
        self._call = _Call(list)

    def prepare(self, request: protocol.Prepare) -> Prepared:
        started = time.perf_counter()
        self._inputs = load_arrays(request.parameters["inputs_file"])
        self._bind = self._runtime.load(request.parameters["model_file"], self._threads)
        self._call = _Call(self._bind(self._inputs))
        setup_s, first_call_s = time.perf_counter() - started, loop.batch(self._call, 1).steps_s[0]
        return Prepared("static", setup_s, {"forward": first_call_s}, is_first=True)

    def sample(self, request: protocol.Sample) -> Batch:
        return loop.batch(self._call, **vars(request))

    def measure_floor(self, request: protocol.MeasureFloor) -> None:
        """Replies with None, since the floor is the cost of MXNet's engine."""

    def take_fingerprint(self, request: protocol.TakeFingerprint) -> Fingerprint:
        return Fingerprint(checksum(self._call.forward()))

    def infer(self, request: protocol.Infer) -> list[Any]:
        return self._bind({**self._inputs, **request.inputs})()

    def release(self, request: protocol.Release) -> None:
        self._bind, self._call = None, _Call(list)
        super().release(request)
