"""What a worker can be asked. It holds one case at a time, from `prepare` to `release`."""

from __future__ import annotations

import dataclasses
import functools
import gc
import importlib
import traceback
from typing import Any, Mapping

from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import with_universal
from gluonbench.worker.arrays import members
from gluonbench.worker.benchmarks import discovery, fitting
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import ANY_DTYPE
from gluonbench.worker.timing import memory
from gluonbench.worker.timing.hooks import Hooks, hooks_of, name_of
from gluonbench.worker.timing.session import Session
from gluonbench.worker.values import agreement, exporting, verification


class Service:
    def __init__(self, classes: Mapping[str, type[Benchmark]] | None = None) -> None:
        self._given = dict(classes or {})  # by source; these have no file, so they cannot leave this process
        self._session: Session | None = None
        self._ctx: Any = None
        self._hooks = Hooks()
        self._dtypes: set[str] = set()
        self._meter: Any = None
        self._damaged = False

    def answer(self, request: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"value": getattr(self, request)(**arguments)}
        except (Exception, SystemExit) as error:
            self._damaged = self._damaged or failures.damages_worker(error)
            status, reason = failures.explain(error, self._hooks.refusals, self._dtypes or ANY_DTYPE)
            reply = {"status": status, "reason": reason, "traceback": traceback.format_exc()}
        failures.drain()
        return reply

    def try_device(self, ctx: str) -> None:
        (mx.nd.ones(1, ctx=compat.parse_context(ctx)) + 1).wait_to_read()

    def describe(self, source: str | None) -> list[dict[str, Any]]:
        return [
            discovery.describe(cls) for cls in self._classes(source).values() if discovery.is_offered(cls)
        ]

    def prepare(
        self,
        benchmark: str,
        source: str | None,
        parameters: dict[str, Any],
        ctx: str,
        mode: str,
        seed: int,
        guard_inputs: bool = True,
    ) -> dict[str, Any]:
        """Builds the case and makes its first call."""
        is_first = self._ctx is None
        self._ctx, self._hooks, self._dtypes = compat.parse_context(ctx), Hooks(), set()
        cls = self._classes(source).get(benchmark)
        if cls is None:
            raise UsageError(f"{source or 'the catalog'} has no benchmark {benchmark} in this environment")
        values = with_universal({**cls.default_parameters, **parameters})
        self._hooks = hooks_of(cls)
        self._dtypes = {*self._hooks.dtypes, *members.dtypes(values)}
        build = functools.partial(discovery.construct, cls, self._ctx, parameters, seed)
        built = fitting.build_if_it_fits(build, self._ctx, values, is_built_in=source is None)
        self._dtypes |= members.dtypes([vars(built), members.parameters(built)])
        self._session = Session(built, mode, guard_inputs)
        return {**self._session.prepared, "is_first": is_first}

    def sample(self, count: int, seconds: float | None = None) -> dict[str, Any]:
        return self._prepared().sample(count, seconds)

    def verify(self, tolerances: dict[str, float]) -> dict[str, Any]:
        return dataclasses.asdict(verification.verify(self._prepared().work, tolerances))

    def export_values(self, **options: Any) -> dict[str, Any]:
        return exporting.export_values(self._prepared().work, **options)

    def compare_values(self, **options: Any) -> dict[str, Any]:
        return dataclasses.asdict(agreement.compare_values(self._prepared().work, **options))

    def peak_memory(self, **case: Any) -> dict[str, int]:
        """Also says how much stayed behind: the next case would use that without its being counted."""
        self._classes(case["source"])
        self._meter = self._meter or memory.meter_for(compat.parse_context(case["ctx"]))
        self.prepare(**case, guard_inputs=False)
        peak = memory.peak_bytes(self._meter, self._prepared())
        self.release()
        return {"peak": peak, "left": self._meter.above_idle()}

    def call(self, module: str, function: str, arguments: dict[str, Any]) -> Any:
        """For work that needs MXNet but no case, such as reading a model."""
        return getattr(importlib.import_module(f"gluonbench.{module}"), function)(**arguments)

    def release(self) -> None:
        self._session, self._hooks, self._dtypes = None, Hooks(), set()
        gc.collect()
        failures.drain()
        if self._ctx is not None:
            mx.nd.zeros(1, ctx=self._ctx).wait_to_read()  # lets the deferred frees happen now
            if self._ctx.device_type == "gpu":
                self._ctx.empty_cache()
        if self._damaged:
            raise RuntimeError("an earlier error damaged this worker")  # so the driver replaces it

    def _classes(self, source: str | None) -> Mapping[str, type[Benchmark]]:
        if source in self._given:
            return {name_of(self._given[source]): self._given[source]}
        return discovery.classes_in(source)

    def _prepared(self) -> Session:
        if self._session is None:
            raise RuntimeError("no case is prepared")
        return self._session
