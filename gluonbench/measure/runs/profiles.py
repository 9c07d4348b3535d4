"""Takes profiles. They come after all timing, since the profiler and oneDNN's log change later times."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from gluonbench.cases.case import Case
from gluonbench.common import messages
from gluonbench.common.errors import CaseError
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import untimed_session
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.profile import Profile
from gluonbench.results.result import Result
from gluonbench.worker.rpc import protocol

_LOG_KERNELS = Side(env={f"{name}_VERBOSE": "1" for name in ("MKLDNN", "DNNL", "ONEDNN")})
_NO_BULKING = {f"MXNET_EXEC_BULK_EXEC_{name}": "0" for name in ("TRAIN", "INFERENCE")}
_PROFILING_S = 0.3


def for_profiling(case: Case, settings: Settings) -> Case:
    """Returns the case as it is profiled. A static graph would otherwise show many operators as one."""
    if (case.work.mode or settings.mode) != "static":
        return case
    return case.with_work(dataclasses.replace(case.work, env={**case.work.env, **_NO_BULKING}))


def verbose_target(timed: Target) -> Target:
    """Returns the same MXNet with oneDNN's log turned on, unless it runs in this process."""
    return timed.on_side(Side() if timed.is_in_process else _LOG_KERNELS)


def add_kernels(
    verbose: Target, case: Case, settings: Settings, profiles: Mapping[str, Profile], with_symbols: bool
) -> None:
    """Adds oneDNN's kernels, and the hottest functions, to each phase's profile. Raises CaseError."""
    with untimed_session(verbose, case, settings) as session:
        by_phase = session.ask(protocol.FindKernels(with_symbols))
    for phase, found in by_phase.items():
        if phase in profiles:
            profiles[phase].kernels, profiles[phase].symbols = found.kernels, found.symbols


def add_profiles(
    timed: Target, cases: Sequence[Case], settings: Settings, results: Mapping[str, Result]
) -> Iterator[Result]:
    """Adds a profile to each result that has times and lacks one, and yields the result."""
    with timed, verbose_target(timed) as verbose, messages.progress() as progress:
        for case in cases:
            result = results[case.id]
            if result.profile or not result.phases:
                continue
            progress.begin(f"profiling {case.title}")
            try:
                with untimed_session(timed, for_profiling(case, settings), settings) as session:
                    result.profile = session.ask(protocol.TakeProfile(_PROFILING_S))
                add_kernels(verbose, case, settings, result.profile, with_symbols=True)
            except CaseError as error:
                result.notes.append(f"no {'kernels' if result.profile else 'profile'}: {error.reason}")
            yield result
