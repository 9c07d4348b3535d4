"""An MXNet with its device, threads and variables, and the worker that runs it."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.work import Work
from gluonbench.common import messages
from gluonbench.common.description import Description
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.parameters import with_universal
from gluonbench.common.resources import thread_variables
from gluonbench.measure.environments import diagnosis, machine
from gluonbench.measure.environments.diagnosis import Problem
from gluonbench.measure.environments.interpreters import Interpreter
from gluonbench.measure.processes.deadline import DEFAULT_TIMEOUT_S
from gluonbench.measure.processes.stale_heap import StaleHeapDetector
from gluonbench.measure.processes.workers import LocalWorker, ProcessWorker, Worker
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.worker.rpc import protocol

_LEAST_IMPORT_TIMEOUT_S = 10.0  # a short --timeout is meant for a case, not for importing its file


@dataclass
class Target:
    """Has at most one worker, which it starts on demand. As a context manager, it ends that worker."""

    interpreter: Interpreter
    ctx: str = "cpu"
    threads: int | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    local_classes: Mapping[str, Any] | None = None  # if given, cases are measured in this process
    stale_heap: StaleHeapDetector = field(default_factory=StaleHeapDetector, init=False)
    _worker: Worker | None = field(default=None, init=False)
    _case_variables: Mapping[str, str] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if os.environ.get("GLUONBENCH_WORKER"):
            raise UsageError(
                'a loaded file starts a run itself. Put that under `if __name__ == "__main__":`.'
            )
        if self.is_in_process and (self.threads or self.variables or not self.interpreter.is_current):
            raise UsageError(
                "this benchmark or parameter exists only in this process, where the MXNet, its threads and "
                "its variables are already fixed. Define the class in a file of its own, and import it."
            )

    @property
    def is_mxnet(self) -> bool:
        return self.interpreter.runtime == "mxnet"

    @property
    def is_on_gpu(self) -> bool:
        return self.ctx.startswith("gpu")

    @property
    def is_in_process(self) -> bool:
        return self.local_classes is not None

    def on_side(self, side: Side) -> Target:
        """Returns the same MXNet with the side's variables and threads on top, and with its own worker."""
        variables = {**self.variables, **side.env}
        return dataclasses.replace(self, threads=side.threads or self.threads, variables=variables)

    def __enter__(self) -> Target:
        return self

    def __exit__(self, *exception: object) -> None:
        self.retire()

    def launch(self, case_variables: Mapping[str, str] | None = None) -> Worker:
        """Returns the live worker if it has these variables. Otherwise starts one, without waiting for it."""
        case_variables = case_variables or {}
        if self._worker is None or not self._worker.alive or case_variables != self._case_variables:
            self.retire()
            self._worker, self._case_variables = self._start(case_variables), case_variables
        return self._worker

    def worker(self, case_variables: Mapping[str, str] | None = None) -> Worker:
        """Launches a worker and waits for it. Raises CaseError if its MXNet is unusable."""
        worker = self.launch(case_variables)
        problems = [] if worker.has_served else [each for each in self._diagnose(worker) if each.blocks]
        if problems:
            self.retire()
            raise CaseError("failed", problems[0].cause)
        return worker

    def _start(self, case_variables: Mapping[str, str]) -> Worker:
        if self.local_classes is not None:
            if case_variables:
                raise CaseError("skipped", "variables cannot be set for a case measured in this process")
            return LocalWorker(self.local_classes, self.ctx)
        threads = thread_variables(self.threads) if self.threads else {}
        environment = {**self.interpreter.environment(), **threads, **case_variables, **self.variables}
        return ProcessWorker(self.interpreter.executable, environment, self.ctx, self.interpreter.runtime)

    def prepare_request(self, work: Work, settings: Settings) -> protocol.Prepare:
        return protocol.Prepare(
            work.benchmark,
            work.description.source,
            work.overrides,
            self.ctx,
            work.mode or settings.mode or "imperative",
            settings.seed,
            cold_cache=settings.cold_cache,
        )

    def release(self) -> None:
        """Has the worker drop its case. A worker that fails at this is damaged, and is retired."""
        if self._worker is not None and self._worker.alive:
            try:
                self._worker.ask(protocol.Release(), DEFAULT_TIMEOUT_S)
            except CaseError:  # after some CUDA errors, every later call in that process fails too
                self.retire()

    def pause(self) -> None:
        """Stops the worker's threads until its next request."""
        if self._worker is not None:
            self._worker.pause()

    def retire(self) -> None:
        """Ends the worker, so that the next case gets a fresh one."""
        if self._worker is not None:
            self._worker.stop()
            self._worker = None

    def problems(self) -> list[Problem]:
        """Returns what is wrong with this MXNet or its device."""
        try:
            worker = self.launch()
            found = self._diagnose(worker)
        except CaseError as error:
            cause = f"{self.interpreter.executable} did not get as far as importing MXNet: {error}."
            return [Problem(cause, "It must be Python 3.7 or later. --debug shows what it printed.")]
        if self.is_on_gpu and not any(problem.blocks for problem in found):
            found += self._device_problems(worker)
        return found

    def _diagnose(self, worker: Worker) -> list[Problem]:
        facts = worker.facts()
        if self.is_mxnet:
            return diagnosis.diagnose(facts, self.ctx)
        cause = f"{self.interpreter.label} fails at import: {facts.import_error}"
        return [Problem(cause, "Ask for another version of it.")] if facts.import_error else []

    def _device_problems(self, worker: Worker) -> list[Problem]:
        try:
            worker.ask(protocol.TryDevice(self.ctx), DEFAULT_TIMEOUT_S)
        except CaseError as error:
            if "no kernel image" in error.reason:  # CUDA's words for a card that the build has no code for
                return [diagnosis.too_new(worker.facts().cuda["gpus"][machine.device_index(self.ctx)])]
            return [Problem(f"MXNet cannot use {self.ctx}: {error}", "Check nvidia-smi.")]
        return []

    def environment(self) -> dict[str, Any]:
        """Returns the `environment` of a result file. Raises UsageError if nothing could be measured here."""
        problems = self.problems()
        if any(problem.blocks for problem in problems):
            raise UsageError("\n".join(map(str, problems)))
        for problem in problems:
            messages.warn(str(problem))
        facts = self.launch().facts()
        record = machine.environment_record(facts, self.interpreter.label, self.ctx, self.threads)
        return {**record, "in_process": self.is_in_process}

    def describe(self, source: str | None, timeout: float = DEFAULT_TIMEOUT_S) -> list[Description]:
        """Returns the benchmarks in a file, or for None the built-in ones."""
        try:
            found = self.worker().ask(protocol.Describe(source), timeout)
        except CaseError as error:
            raise UsageError(f"cannot load {source or 'the catalog'}: {error}") from None
        for each in found:
            if each.error:
                messages.warn(f"cannot construct {each.name}: {each.error}")
        return found

    def describe_leniently(self, source: str | None, timeout: float | None = None) -> list[Description]:
        """Like `describe`, but a file that cannot be imported becomes one case that fails with the cause."""
        if source is None or not os.path.isfile(source):
            return self.describe(source)
        try:
            return self.describe(source, _import_timeout(timeout))
        except UsageError as error:
            messages.warn(str(error))
            return [Description(os.path.basename(source), with_universal({}), source, stands_for_file=True)]

    def imported_code(self, sources: Sequence[str], timeout: float | None = None) -> dict[str, Any]:
        """Returns digests of the modules and packages that these files import, for the `environment`."""
        if not sources:
            return {}
        try:
            return self.worker().ask(protocol.DigestImports(list(sources)), _import_timeout(timeout))
        except CaseError:  # an import has crashed or hung, which the file's cases will report
            return {}


def retire_all(targets: Iterable[Target]) -> None:
    """Ends each target's worker. A pair is always retired whole, so that both workers have the same past."""
    for target in targets:
        target.retire()


def _import_timeout(timeout: float | None) -> float:
    return max(timeout or DEFAULT_TIMEOUT_S, _LEAST_IMPORT_TIMEOUT_S)
