"""An MXNet with its device, threads and variables, and the one worker that serves it at a time."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.work import Work
from gluonbench.common import messages
from gluonbench.common.description import Description
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.parameters import with_universal
from gluonbench.common.resources import thread_variables
from gluonbench.measure.environments import diagnosis, machine
from gluonbench.measure.environments.interpreters import Interpreter
from gluonbench.measure.processes.deadline import PATIENCE_S, Deadline
from gluonbench.measure.processes.leftovers import Leftovers
from gluonbench.measure.processes.workers import LocalWorker, ProcessWorker, Worker
from gluonbench.options.settings import Settings
from gluonbench.worker.rpc import protocol

_LEAST_IMPORT_PATIENCE_S = 10.0


@dataclass
class Target:
    interpreter: Interpreter
    ctx: str = "cpu"
    threads: int | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    local_classes: Mapping[str, Any] | None = None  # where given, cases are measured in this process
    leftovers: Leftovers = field(default_factory=Leftovers, init=False)
    _worker: Worker | None = field(default=None, init=False)
    _case_variables: Mapping[str, str] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if os.environ.get("GLUONBENCH_WORKER"):
            raise UsageError(
                'a loaded file starts a run itself. Put that under `if __name__ == "__main__":`.'
            )
        if self.local_classes is not None and (
            self.threads or self.variables or not self.interpreter.is_current
        ):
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

    def __enter__(self) -> Target:
        return self

    def __exit__(self, *exception: object) -> None:
        self.retire()

    def launch(self, case_variables: Mapping[str, str] | None = None) -> Worker:
        """The live worker if it has these variables, else a new one. Does not wait for it to start."""
        case_variables = case_variables or {}
        if self._worker is None or not self._worker.alive or case_variables != self._case_variables:
            self.retire()
            self._worker, self._case_variables = self._start(case_variables), case_variables
        return self._worker

    def worker(self, case_variables: Mapping[str, str] | None = None) -> Worker:
        """As launch, but started and sound. What is wrong here is the fault of the case at hand."""
        worker = self.launch(case_variables)
        problems = [problem for problem in self._diagnose(worker) if problem.blocks]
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

    def preparing(self, work: Work, settings: Settings) -> protocol.Prepare:
        mode = work.mode or settings.mode or "imperative"
        return protocol.Prepare(
            work.benchmark,
            work.description.source,
            work.overrides,
            self.ctx,
            mode,
            settings.seed,
            cold_cache=settings.cold_cache,
        )

    @contextlib.contextmanager
    def holding(self, work: Work, settings: Settings) -> Iterator[Worker]:
        """A worker with the case prepared, for what is not timed. Raises CaseError."""
        worker = self.worker(work.env)
        try:
            worker.ask(self.preparing(work, settings), Deadline(settings.timeout).left())
            yield worker
        except CaseError:
            self.retire()
            raise
        self.release()
        worker.pause()

    def retire(self) -> None:
        if self._worker is not None:
            self._worker.stop()
            self._worker = None

    def release(self) -> None:
        """Lets go of the current case. A worker that fails at this was damaged by it, and is replaced."""
        if self._worker is not None and self._worker.alive:
            try:
                self._worker.ask(protocol.Release(), PATIENCE_S)
            except CaseError:  # after some CUDA errors, every later call in that process fails too
                self.retire()

    def problems(self) -> list[diagnosis.Problem]:
        try:
            worker = self.launch()
            found = self._diagnose(worker)
        except CaseError as error:
            cause = f"{self.interpreter.executable} did not get as far as importing MXNet: {error}."
            return [
                diagnosis.Problem(cause, "It must be Python 3.7 or later. --debug shows what it printed.")
            ]
        if self.is_on_gpu and not any(problem.blocks for problem in found):
            found += self._device_problems(worker)
        return found

    def _diagnose(self, worker: Worker) -> list[diagnosis.Problem]:
        facts = worker.facts()
        if self.is_mxnet:
            return diagnosis.diagnose(facts, self.ctx)
        cause = f"{self.interpreter.label} fails at import: {facts.import_error}"
        return [diagnosis.Problem(cause, "Ask for another version of it.")] if facts.import_error else []

    def _device_problems(self, worker: Worker) -> list[diagnosis.Problem]:
        try:
            worker.ask(protocol.TryDevice(self.ctx), PATIENCE_S)
        except CaseError as error:
            if "no kernel image" in error.reason:
                return [diagnosis.too_new(worker.facts().cuda["gpus"][machine.device_index(self.ctx)])]
            return [diagnosis.Problem(f"MXNet cannot use {self.ctx}: {error}", "Check nvidia-smi.")]
        return []

    def environment(self) -> dict[str, Any]:
        """The record for a result file. Raises UsageError where nothing could be measured."""
        problems = self.problems()
        if any(problem.blocks for problem in problems):
            raise UsageError("\n".join(map(str, problems)))
        for problem in problems:
            messages.warn(str(problem))
        record = machine.environment_record(
            self.launch().facts(), self.interpreter.label, self.ctx, self.threads
        )
        return {**record, "in_process": self.local_classes is not None}

    def describe(self, source: str | None, timeout: float = PATIENCE_S) -> list[Description]:
        """The benchmarks in a file; for None, the built-in ones."""
        try:
            found = self.worker().ask(protocol.Describe(source), timeout)
        except CaseError as error:
            raise UsageError(f"cannot load {source or 'the catalog'}: {error}") from None
        for each in found:
            if each.error:
                messages.warn(f"cannot construct {each.name}: {each.error}")
        return found

    def imported_code(self, sources: Sequence[str], timeout: float | None = None) -> dict[str, Any]:
        """For the record of the environment: digests of what these files import here."""
        if not sources:
            return {}
        try:
            request = protocol.DigestImports(list(sources))
            return self.worker().ask(request, max(timeout or PATIENCE_S, _LEAST_IMPORT_PATIENCE_S))
        except CaseError:  # an import has crashed or hung, and will do so again in the file's cases
            return {}

    def describe_leniently(self, source: str | None, timeout: float | None = None) -> list[Description]:
        """A file that cannot be imported stands as one benchmark, which then fails with the cause."""
        if source is None or not os.path.isfile(source):
            return self.describe(source)
        try:
            return self.describe(source, max(timeout or PATIENCE_S, _LEAST_IMPORT_PATIENCE_S))
        except UsageError as error:
            messages.warn(str(error))
            return [Description(os.path.basename(source), with_universal({}), source, stands_for_file=True)]
