"""The answers of a worker whose runtime is not MXNet, and runs only whole models."""

from __future__ import annotations

import contextlib
import gc
import time
import traceback
from typing import Any, Callable, ContextManager

from gluonbench.common.archives import load_arrays
from gluonbench.common.errors import Unsupported
from gluonbench.results.samples import Batch, Fingerprint, Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.timing import loop
from gluonbench.worker.timing.affinity import Affinity
from gluonbench.worker.timing.collector import Collector
from gluonbench.worker.values.checksums import checksum


class _Call(loop.Steps):
    """It has finished when it returns, and leaves nothing behind."""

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


class WholeModelService:
    def __init__(self, runtime: Any, threads: int) -> None:
        self._runtime, self._threads, self._affinity = runtime, threads, Affinity()
        self._inputs: dict[str, Any] = {}
        self._bind: Any = None
        self._call = _Call(list)

    def answer(self, request: protocol.Request[Any]) -> Any:
        try:
            return self._answer(request)
        except Exception as error:
            status = "unsupported" if isinstance(error, Unsupported) else "failed"
            return protocol.Failure(status, " ".join(str(error).split())[:400], traceback.format_exc())

    def _answer(self, request: protocol.Request[Any]) -> Any:
        if isinstance(request, protocol.Prepare):
            return self._prepare(request.parameters["model_file"], request.parameters["inputs_file"])
        if isinstance(request, protocol.Sample):
            cpu_started, started = time.process_time(), time.perf_counter()
            samples = loop.sample(self._call, request.count, request.seconds)
            return Batch(samples, time.perf_counter() - started, time.process_time() - cpu_started)
        if isinstance(request, protocol.Infer):
            return self._bind({**self._inputs, **request.inputs})()
        if isinstance(request, protocol.TakeFingerprint):
            return Fingerprint(checksum(self._call.forward()))
        if isinstance(request, protocol.Pin):
            return self._affinity.pin(request.core)
        if isinstance(request, protocol.Release):
            self._affinity.unpin()
            self._bind, self._call = None, _Call(list)
            gc.collect()
        elif not isinstance(request, protocol.MeasureFloor):  # which is the cost of MXNet's engine
            raise Unsupported("that takes MXNet, and this side is another runtime")
        return None

    def _prepare(self, model_file: str, inputs_file: str) -> Prepared:
        started = time.perf_counter()
        self._inputs = load_arrays(inputs_file)
        self._bind = self._runtime.load(model_file, self._threads)
        self._call = _Call(self._bind(self._inputs))
        setup_s, first_call_s = time.perf_counter() - started, loop.sample(self._call, 1)["forward"][0]
        return Prepared("static", setup_s, {"forward": first_call_s}, is_first=True)
