"""Profiles, taken after all timing: the profiler and oneDNN's log change what a process does afterwards."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from gluonbench.cases.case import Case
from gluonbench.common import messages
from gluonbench.common.errors import CaseError
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.profile import Profile
from gluonbench.results.result import Result
from gluonbench.worker.rpc import protocol

_VERBOSE = {f"{name}_VERBOSE": "1" for name in ("MKLDNN", "DNNL", "ONEDNN")}
# Otherwise a static graph runs many operators as one entry of the profile.
_ONE_BY_ONE = {f"MXNET_EXEC_BULK_EXEC_{name}": "0" for name in ("TRAIN", "INFERENCE")}
_SECONDS = 0.3


def for_profiling(case: Case, settings: Settings) -> Case:
    if (case.work.mode or settings.mode) != "static":
        return case
    return case.with_work(dataclasses.replace(case.work, env={**case.work.env, **_ONE_BY_ONE}))


def verbose_target(timed: Target) -> Target:
    is_local = timed.local_classes is not None  # and so its variables are fixed
    return dataclasses.replace(timed, variables={} if is_local else {**timed.variables, **_VERBOSE})


def add_kernels(
    verbose: Target, case: Case, settings: Settings, profiles: Mapping[str, Profile], with_symbols: bool
) -> None:
    """Raises CaseError."""
    for phase, found in _ask(verbose, case, settings, protocol.FindKernels(with_symbols)).items():
        if phase in profiles:
            profiles[phase].kernels, profiles[phase].symbols = found.kernels, found.symbols


def profiled(
    timed: Target, cases: Sequence[Case], settings: Settings, results: Mapping[str, Result]
) -> Iterator[Result]:
    """Adds a profile to each result that has times and lacks one."""
    with timed, verbose_target(timed) as verbose, messages.progress() as progress:
        for case in (case for case in cases if results[case.id].phases and not results[case.id].profile):
            progress.begin(f"profiling {case.title}")
            result, request = results[case.id], protocol.TakeProfile(_SECONDS)
            try:
                result.profile = _ask(timed, for_profiling(case, settings), settings, request)
                add_kernels(verbose, case, settings, result.profile, with_symbols=True)
            except CaseError as error:
                result.notes.append(f"no {'kernels' if result.profile else 'profile'}: {error.reason}")
            yield result


def _ask(
    target: Target, case: Case, settings: Settings, request: protocol.Request[dict[str, Profile]]
) -> dict[str, Profile]:
    with target.holding(case.work, settings) as worker:
        return worker.ask(request, Deadline(settings.timeout).left())
