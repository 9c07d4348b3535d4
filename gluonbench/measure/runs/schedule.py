"""Measures a list of cases, keeping each result as soon as it exists."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

from gluonbench.cases.case import Case
from gluonbench.cases.plan import in_order_of_variables
from gluonbench.common import messages
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs import peak_memory, profiles
from gluonbench.measure.runs.measurement import measure
from gluonbench.options.settings import Settings
from gluonbench.results.result import Result


def run_cases(
    target: Target,
    cases: Sequence[Case],
    settings: Settings,
    results: dict[str, Result],
    keep: Callable[[Result], None],
    max_times: Mapping[str, float] = MappingProxyType({}),
) -> None:
    """Completes `results`, which may hold those of an earlier, interrupted run.

    `max_times` gives some cases, by id, a time of their own.
    """
    ordered = in_order_of_variables(cases)
    with contextlib.ExitStack() as stack:
        progress = stack.enter_context(messages.progress())
        for_memory = stack.enter_context(peak_memory.memory_target(target)) if settings.memory else None
        for process in range(settings.processes):
            again = dataclasses.replace(settings, verify=False) if process else settings
            suffix = f" (process {process + 1} of {settings.processes})" if settings.processes > 1 else ""
            for number, case in enumerate(ordered, 1):
                earlier = results.get(case.id)
                if earlier is not None and (earlier.status != "ok" or _processes(earlier) > process):
                    continue
                progress.begin(f"[{number}/{len(ordered)}] {case.title}{suffix}")
                own = (
                    dataclasses.replace(again, max_time=max_times[case.id]) if case.id in max_times else again
                )
                result = measure(target, case, own, progress)
                if earlier is not None:
                    result = _joined(earlier, result)
                elif result.status == "ok" and for_memory is not None:
                    progress.detail("peak memory")
                    peak_memory.add_peak_memory(for_memory, case, settings, result)
                case.expectations.apply(result)
                results[case.id] = result
                keep(result)
            target.retire()
    for result in profiles.profiled(target, ordered, settings, results) if settings.profile else ():
        keep(result)


def _processes(result: Result) -> int:
    return max((len(phase.process_medians_s) for phase in result.phases.values()), default=1)


def _joined(earlier: Result, later: Result) -> Result:
    """`earlier` is ok. Nothing that it found is lost to what a later process meets."""
    notes = list(dict.fromkeys([*earlier.notes, *later.notes]))
    if later.status == "skipped":
        return dataclasses.replace(earlier, notes=[*notes, f"a later process skipped it: {later.reason}"])
    if later.status != "ok":
        notes.append("it ran in an earlier process")
        return dataclasses.replace(
            later, notes=notes, verification=earlier.verification, is_intermittent=True
        )
    phases = {name: phase.joined(later.phases[name]) for name, phase in earlier.phases.items()}
    cut_short = earlier.cut_short or later.cut_short
    is_intermittent = earlier.is_intermittent or later.is_intermittent
    return dataclasses.replace(
        earlier, phases=phases, cut_short=cut_short, notes=notes, is_intermittent=is_intermittent
    )
