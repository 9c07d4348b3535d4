"""Measures a list of cases, and hands on each result as soon as it exists."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence

from gluonbench.cases.case import Case
from gluonbench.cases.plan import in_order_of_variables
from gluonbench.cases.situations import covering
from gluonbench.common import messages
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs import peak_memory, profiles, situations
from gluonbench.measure.runs.measurement import measure
from gluonbench.options.settings import Settings
from gluonbench.results.result import Result

_CASES_FOR_AN_ESTIMATE = 5


def run_cases(
    target: Target,
    cases: Sequence[Case],
    settings: Settings,
    results: dict[str, Result],
    keep: Callable[[Result], None],
    max_times: Mapping[str, float] | None = None,
    hint: str = "",
) -> None:
    """Measures what `results` still lacks, adds it there by id, and passes each new result to `keep`.

    `results` may hold those of an interrupted run. `max_times` replaces --max-time for some cases, by id.
    `hint` is shown if it will take long.
    """
    ordered, started, measured = in_order_of_variables(cases), time.monotonic(), 0
    with contextlib.ExitStack() as stack:
        progress = stack.enter_context(messages.progress(hint))
        memory_target = stack.enter_context(peak_memory.memory_target(target)) if settings.memory else None
        verifying_target, covers = stack.enter_context(dataclasses.replace(target)), covering(cases)
        for process in range(settings.processes):
            suffix = f" (process {process + 1} of {settings.processes})" if settings.processes > 1 else ""
            verify = settings.verify and process == 0
            for number, case in enumerate(ordered, 1):
                earlier = results.get(case.id)
                if earlier is not None and (earlier.status != "ok" or _processes_done(earlier) > process):
                    continue
                left = (settings.processes - process) * len(ordered) - number + 1
                usual_s = (time.monotonic() - started) / measured if measured >= _CASES_FOR_AN_ESTIMATE else 0
                progress.begin(f"[{number}/{len(ordered)}] {case.title}{suffix}", left_s=left * usual_s)
                measured += 1
                max_time = (max_times or {}).get(case.id, settings.max_time)
                own_settings = dataclasses.replace(settings, verify=verify, max_time=max_time)
                result = measure(target, case, own_settings, progress)
                if result.verification and result.verification.status == "passed":
                    progress.detail("verifying in each situation")
                    situations.verify_all(verifying_target, case, settings, case.id in covers, result)
                if earlier is not None:
                    result = _joined(earlier, result)
                elif result.status == "ok" and memory_target is not None:
                    progress.detail("peak memory")
                    peak_memory.add_peak_memory(memory_target, case, settings, result)
                case.expectations.apply(result)
                results[case.id] = result
                keep(result)
            target.retire()
    if settings.profile:
        for result in profiles.add_profiles(target, ordered, settings, results):
            keep(result)


def _processes_done(result: Result) -> int:
    return max((len(phase.process_medians_s) for phase in result.phases.values()), default=1)


def _joined(earlier: Result, later: Result) -> Result:
    """Returns one result from a case's earlier processes, in which it ran, and a later one.

    The earlier notes and verification stay, whatever happened in the later process.
    """
    notes = list(dict.fromkeys([*earlier.notes, *later.notes]))
    if later.status == "skipped":
        return dataclasses.replace(earlier, notes=[*notes, f"a later process skipped it: {later.reason}"])
    if later.status != "ok":
        notes.append("it ran in an earlier process")
        return dataclasses.replace(
            later, notes=notes, verification=earlier.verification, is_intermittent=True
        )
    return dataclasses.replace(
        earlier,
        phases={name: phase.joined(later.phases[name]) for name, phase in earlier.phases.items()},
        cut_short=earlier.cut_short or later.cut_short,
        is_corrected=earlier.is_corrected or later.is_corrected,
        notes=notes,
        is_intermittent=earlier.is_intermittent or later.is_intermittent,
    )
