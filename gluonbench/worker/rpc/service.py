"""Answers requests with MXNet."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from typing import Any, Callable, Mapping

from gluonbench import catalog
from gluonbench.common import resources
from gluonbench.common.description import Description
from gluonbench.common.errors import NO_GRAPH, OWN_FAILURE, DoesNotApply, NoGraph, UsageError
from gluonbench.common.parameters import with_universal
from gluonbench.results.blocks import Breakdown
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.profile import Profile
from gluonbench.results.result import Verification
from gluonbench.results.samples import Batch, Fingerprint, MemoryReading, Prepared
from gluonbench.worker.arrays import members, seeding
from gluonbench.worker.benchmarks import discovery, fitting, imports
from gluonbench.worker.benchmarks.benchmark import Benchmark
from gluonbench.worker.blocks import one_block
from gluonbench.worker.graphs import converting, exporting, loading, reading, roles
from gluonbench.worker.profiles import kernels, operators, placement, symbols
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.base_service import BaseService
from gluonbench.worker.runtimes import compat, failures, importing, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import ANY_DTYPE
from gluonbench.worker.scripts import statements
from gluonbench.worker.timing import heap, memory, meters
from gluonbench.worker.timing.hooks import Hooks, hooks_of, name_of
from gluonbench.worker.timing.session import Session
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import arrangement, baseline, candidate, steps, verification
from gluonbench.worker.values.exported import Exported
from gluonbench.worker.values.steps import StepError


class Service(BaseService):
    def __init__(self, classes: Mapping[str, type[Benchmark]] | None = None) -> None:
        """`classes` holds, by source, benchmarks that have no file and so exist only in this process."""
        super().__init__()
        self._given = dict(classes or {})
        self._session: Session | None = None
        self._shared: protocol.Prepare | None = None  # what built it, if further situations may use it
        self._arrangement = contextlib.ExitStack()
        self._ctx: Any = None
        self._hooks = Hooks()
        self._dtypes: set[str] = set()
        self._watch: Any = None
        self._left_behind = 0
        self._damaged = False
        self._usual_mode = numpy_mode.current()

    def try_device(self, request: protocol.TryDevice) -> None:
        (mx.nd.ones(1, ctx=compat.parse_context(request.ctx)) + 1).wait_to_read()

    def describe(self, request: protocol.Describe) -> list[Description]:
        classes = self._classes(request.source).values()
        return [discovery.describe(cls, request.source) for cls in classes if discovery.is_offered(cls)]

    def find_missing_package(self, request: protocol.FindMissingPackage) -> str | None:
        try:
            self._classes(request.source)
        except (Exception, SystemExit) as error:
            return importing.missing_package(error)
        return None

    def digest_imports(self, request: protocol.DigestImports) -> dict[str, dict[str, str]]:
        for source in request.sources:
            with contextlib.suppress(Exception, SystemExit):  # its cases will fail with the cause
                self._classes(source)  # importing the file may add to sys.path
        return imports.imported_code(request.sources)

    def prepare(self, request: protocol.Prepare, guard_inputs: bool = True) -> Prepared:
        """A built-in case in imperative mode keeps its instance from one situation to the next."""
        conditions, shared, self._shared = request.conditions, self._shared, None
        self._arrangement.close()
        if conditions is None:
            return self._build(request, guard_inputs)
        bare = dataclasses.replace(request, conditions=None)
        is_built_in = request.source is None and request.mode == "imperative"
        if not (is_built_in and arrangement.can_share_instance(conditions)):
            prepared = self._build(request, untimed=functools.partial(self._arrange, request))
            self._prepared().work.has_made_only_first_call = True
            return prepared
        if shared != bare:
            self._build(request, untimed=lambda work: None)
        work, self._shared = self._prepared().work, bare
        work.has_made_only_first_call = shared != bare and conditions.has_backward and conditions.is_training
        self._arrange(request, work)
        return self._prepared().prepared

    def _arrange(self, request: protocol.Prepare, work: Workload) -> None:
        assert request.conditions is not None
        build = functools.partial(discovery.construct, type(work.benchmark), self._ctx, seed=request.seed)
        self._arrangement.enter_context(arrangement.arranged(work, request.conditions, build))

    def _build(
        self,
        request: protocol.Prepare,
        guard_inputs: bool = True,
        untimed: Callable[[Workload], Any] | None = None,
    ) -> Prepared:
        benchmark, source, parameters = request.benchmark, request.source, request.parameters
        is_first = self._ctx is None
        self._ctx, self._hooks, self._dtypes = compat.parse_context(request.ctx), Hooks(), set()
        cls = self._classes(source).get(benchmark)
        if cls is None:
            raise UsageError(f"{source or 'the catalog'} has no benchmark {benchmark} in this environment")
        values = with_universal({**cls.default_parameters, **parameters})
        self._hooks = hooks_of(cls)
        further = parameters.keys() - with_universal(cls.default_parameters).keys()
        if request.is_variant and further and not further <= set(self._hooks.further_parameters()):
            raise DoesNotApply("this version of MXNet has other arguments")
        numpy_mode.switch(self._usual_mode)
        numpy_mode.switch(discovery.mode_for(cls, source))
        if request.conditions is not None and request.conditions.is_numpy_mode:
            if compat.GLUON_2:
                raise DoesNotApply("Gluon 2 is always in NumPy mode")
            numpy_mode.switch(numpy_mode.ON)
        self._dtypes = {*self._hooks.dtypes, *members.dtypes(values)}
        self._session = None
        heap.poison(request.poison)
        build = functools.partial(discovery.construct, cls, self._ctx, parameters, request.seed)
        # In a situation, a built-in case's arrays all come from NumPy or from the other side.
        with seeding.skipped(request.conditions is not None and self._hooks.is_built_in):
            built = fitting.build_if_it_fits(build, self._ctx, values, source is None, request.sharers)
        self._dtypes |= members.dtypes([vars(built), members.parameters(built)])
        if built.__gluonbench__.has_own_loop:
            vars(built).update(request.counts)
        self._session = Session(built, request.mode, guard_inputs, untimed)
        if request.cold_cache:
            self._session.work.enable_cold_cache()
        if request.sharers > 1 and self._is_on_gpu:
            self._ctx.empty_cache()  # otherwise the pool keeps the workspaces of cuDNN's autotuning
        return dataclasses.replace(self._session.prepared, is_first=is_first)

    def sample(self, request: protocol.Sample) -> Batch:
        return self._prepared().sample(**vars(request))

    def measure_floor(self, request: protocol.MeasureFloor) -> float:
        return self._prepared().floor_s()

    def find_host_work(self, request: protocol.FindHostWork) -> list[str]:
        return placement.notes_on_host_work(self._prepared().work)

    def take_fingerprint(self, request: protocol.TakeFingerprint) -> Fingerprint:
        return steps.fingerprint(self._prepared().work)

    def verify(self, request: protocol.Verify) -> Verification:
        return verification.verify(self._prepared().work, request.tolerances)

    def export_values(self, request: protocol.ExportValues) -> Exported:
        return baseline.export_values(self._prepared().work, **vars(request))

    def compare_values(self, request: protocol.CompareValues) -> ValueComparison:
        return candidate.compare_values(self._prepared().work, **vars(request))

    def watch_memory(self, request: protocol.WatchMemory) -> None:
        def build() -> Session:
            self.prepare(request.case, guard_inputs=False)
            return self._prepared()

        self._classes(request.case.source)
        ctx = compat.parse_context(request.case.ctx)
        self._watch = memory.Watch(ctx, build, request.with_peak, request.in_own_thread, request.is_shared)

    def measure_memory(self, request: protocol.MeasureMemory) -> MemoryReading | None:
        return self._watch.read_after(request.condition, request.calls)

    def end_watch(self, request: protocol.EndWatch) -> int:
        self._left_behind += self._watch.end(lambda: self.release(protocol.Release()))
        return self._left_behind

    def take_profile(self, request: protocol.TakeProfile) -> dict[str, Profile]:
        return operators.profile(self._prepared().work, request.seconds)

    def find_kernels(self, request: protocol.FindKernels) -> dict[str, Profile]:
        work = self._prepared().work
        hottest = symbols.hottest(work) if request.with_symbols else {}
        found = kernels.kernels(work)
        return {phase: Profile(kernels=found[phase], symbols=hottest.get(phase, {})) for phase in found}

    def write_out(self, request: protocol.WriteOut) -> list[str]:
        return statements.of_case(self._prepared().work, **vars(request))

    def infer(self, request: protocol.Infer) -> list[Any]:
        return self._prepared().work.benchmark._infer(request.inputs, request.layers, request.seed)

    def convert_model(self, request: protocol.ConvertModel) -> dict[str, str]:
        model = self._prepared().work.benchmark
        return converting.convert(
            model._whole, **vars(request), ctx=model.ctx, seed=model.__gluonbench__.seed
        )

    def read_memory_in_use(self, request: protocol.ReadMemoryInUse) -> int:
        return meters.taken_on(self._ctx) if self._is_on_gpu else resources.resident_peak()

    def list_inputs(self, request: protocol.ListInputs) -> list[str]:
        return roles.input_names(loading.read_graph(request.symbol_file))

    def export_block(self, request: protocol.ExportBlock) -> str | None:
        with numpy_mode.kept():
            return exporting.export_named_block(**vars(request))

    def break_down_block(self, request: protocol.BreakDownBlock) -> Breakdown:
        with numpy_mode.kept():
            block = exporting.named_block(request.order.name, request.sources)
            return one_block.break_down(block, request.order)

    def read_graph(self, request: protocol.ReadGraph) -> protocol.GraphFacts:
        return protocol.GraphFacts(**reading.read(**vars(request)))

    def release(self, request: protocol.Release) -> None:
        self._arrangement.close()
        self._session, self._shared, self._hooks, self._dtypes = None, None, Hooks(), set()
        heap.poison(0)
        self._watch = None
        numpy_mode.switch(self._usual_mode)
        super().release(request)
        failures.drain()
        if self._ctx is not None:
            mx.nd.zeros(1, ctx=self._ctx).wait_to_read()  # lets the deferred frees happen now
        if self._is_on_gpu:
            self._ctx.empty_cache()
        if self._damaged:
            raise RuntimeError("an earlier error damaged this worker")  # so the driver replaces it

    def _recover(self, request: protocol.Request[Any], error: BaseException) -> tuple[str, str]:
        failures.drain()
        cause = error.__cause__ if isinstance(error, StepError) and error.__cause__ else error
        if not isinstance(cause, DoesNotApply):  # an array that MXNet failed to compute stays spoiled
            self._shared, self._arrangement = None, contextlib.ExitStack()
        self._damaged = self._damaged or failures.damages_worker(cause)
        if isinstance(cause, mx.base.MXNetError) and not self._damaged:
            self._damaged = not failures.can_still_compute()
        if isinstance(error, NoGraph):
            return NO_GRAPH, str(error)
        is_ours = cause is error and not isinstance(error, DoesNotApply)
        if is_ours and isinstance(request, (protocol.ExportValues, protocol.CompareValues)):
            return OWN_FAILURE, f"{type(error).__name__}: {failures.one_line(error)}"
        status, reason = failures.explain(cause, self._hooks.refusals, self._dtypes or ANY_DTYPE)
        if status == "failed" and self._is_on_gpu:  # a CUDA error stays, and would fail the next case too
            self._damaged = True
        return status, reason

    @property
    def _is_on_gpu(self) -> bool:
        return self._ctx is not None and self._ctx.device_type == "gpu"

    def _classes(self, source: str | None) -> Mapping[str, type[Benchmark]]:
        if source in self._given:
            return {name_of(self._given[source]): self._given[source]}
        return catalog.benchmarks() if source is None else discovery.classes_in(source)

    def _prepared(self) -> Session:
        if self._session is None:
            raise RuntimeError("no case is prepared")
        return self._session
