"""How every command that measures begins: it guards its files, starts its sides, and makes its plan."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.plan import Plan, make_plan
from gluonbench.cases.work import Work
from gluonbench.commands import targets
from gluonbench.commands.keywords import outputs_of
from gluonbench.commands.reproducers import folder
from gluonbench.common import messages
from gluonbench.common.description import Description
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.sides import SIDES
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import untimed_session
from gluonbench.options.arguments import Arguments
from gluonbench.results.files import storage
from gluonbench.results.files.outputs import Outputs
from gluonbench.results.files.recorder import Recorder
from gluonbench.worker.rpc.protocol import FindMissingPackage, Reply, Request


@dataclass(frozen=True)
class Job:
    """A command that is ready to measure."""

    plan: Plan
    targets: Sequence[Target]  # one for each side
    environments: Sequence[dict[str, Any]]  # likewise, for the result file
    recorder: Recorder
    folder: Path  # for files made on the way


@contextlib.contextmanager
def planned(arguments: Arguments, flags: Mapping[str, Any]) -> Iterator[Job]:
    """Holds the output files and the workers until the block ends."""
    outputs = _guarded_outputs(arguments, flags)
    recorder = Recorder(outputs, flags.get("resume", False))
    with targets.started(arguments) as started:
        environments = _environments(started)
        with outputs.held(), tempfile.TemporaryDirectory(prefix="gluonbench-") as scratch:
            with contextlib.closing(_Workers(arguments, started, Path(scratch))) as workers:
                plan = make_plan(arguments, workers.describe, messages.warn, workers)
            for environment, target in zip(environments, started):
                environment.update(target.imported_code(plan.own_files, arguments.settings.timeout))
            yield Job(plan, started, environments, recorder, Path(scratch))


def _guarded_outputs(arguments: Arguments, flags: Mapping[str, Any]) -> Outputs:
    """Refuses a file that is missing or would be lost, before any environment is built."""
    choice = arguments.network
    read = [arguments.selection.suite, arguments.settings.accept, choice.model, *arguments.model_files]
    outputs = outputs_of(flags, read)
    folder.require_usable(arguments.settings.reproducer)
    if choice.model is None:
        return outputs

    from gluonbench.cases.models import conversions, suite_file  # these bring NumPy

    for path in arguments.model_files:
        if not path.is_file():
            raise UsageError(f"there is no file {path}.")
    if choice.save_suite:
        storage.require_spared("--save-suite", suite_file.files_of(choice.save_suite), read, outputs.formats)
    if choice.save_converted:
        side = [side for side in arguments.sides if side.is_converted][-1]
        kept = conversions.kept_files(choice.save_converted, side).values()
        storage.require_spared("--save-converted", kept, read, outputs.formats)
    return outputs


def _environments(started: Sequence[Target]) -> list[dict[str, Any]]:
    found = []
    for name, target in zip(SIDES, started):
        try:
            found.append(target.environment())
        except UsageError as error:
            raise UsageError(f"the {name}: {error}" if len(started) > 1 else str(error)) from None
    return found


@dataclass
class _Workers:
    """Answers the planner's questions; see `Workers` in cases/models/reading.py."""

    arguments: Arguments
    started: Sequence[Target]
    folder: Path
    exporter: Target | None = None  # started on first use

    def describe(self, source: str | None) -> list[Description]:
        """A file that only one side can load makes its cases `broke` or `fixed`, and is no reason to stop."""
        if len(self.started) == 1:
            return self.started[0].describe_leniently(source, self.arguments.settings.timeout)
        for side, target in zip(SIDES, self.started):
            if source is not None and target.is_mxnet:
                self._require_packages(side, target, source)
        first, *others = [each for each in self.started if each.is_mxnet] or [self._exporter()]
        try:
            return first.describe(source)
        except UsageError:
            if not others:
                raise
            return others[0].describe(source)

    def _require_packages(self, side: str, target: Target, source: str) -> None:
        """A package that a side lacks says nothing about its MXNet, and must not become a verdict."""
        with contextlib.suppress(CaseError):  # its cases will report that
            if name := self.ask(side, FindMissingPackage(source)):
                own = target.interpreter
                way_out = (
                    f"Add it with --with {name}" if own.is_managed else f"Install it in {own.executable}"
                )
                raise UsageError(f"the {side}, {own.label}, lacks {name}, which {source} imports. {way_out}.")

    def ask(self, side: str | None, request: Request[Reply], prepared: Work | None = None) -> Reply:
        target, settings = self._target(side), self.arguments.settings
        if prepared is not None:
            with untimed_session(target, Case(prepared), settings) as session:
                return session.ask(request)
        worker, deadline = target.worker(), Deadline(settings.timeout)
        try:
            return worker.ask(request, deadline.left())
        except CaseError as error:
            if error.status == "timeout":
                raise CaseError(error.status, deadline.reason) from None
            raise

    def features(self, side: str) -> list[str]:
        return self._target(side).launch().facts().features

    def close(self) -> None:
        if self.exporter is not None:
            self.exporter.retire()

    def _target(self, side: str | None) -> Target:
        if side is None:
            return self.started[0]
        return self.started[SIDES.index(side)] if side in SIDES else self._exporter()

    def _exporter(self) -> Target:
        self.exporter = self.exporter or Target(interpreters.exporter())
        return self.exporter
