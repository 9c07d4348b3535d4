"""`gluonbench run` as a function."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gluonbench.api import arguments
from gluonbench.api.arguments import Benchmarks, Location
from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.plan import digests
from gluonbench.plan import selection as selecting
from gluonbench.plan.case import Case
from gluonbench.plan.settings import SMOKE_MAX_TIME_S, Settings
from gluonbench.results.documents import Run, as_data
from gluonbench.results.result import Result
from gluonbench.runs.schedule import run_cases
from gluonbench.store import files
from gluonbench.store.recorder import Paths, Recorder
from gluonbench.suites.lookup import sources
from gluonbench.suites.lookup.library import Library


def run(
    op: Benchmarks | None = None,
    *,
    suite: Location | None = None,
    case: str | Sequence[str] | None = None,
    tag: str | Sequence[str] | None = None,
    load: Location | Sequence[Location] | None = None,
    set: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    dtype: Any = None,
    preset: str | None = None,
    ctx: Any = "cpu",
    threads: int | None = None,
    mode: str | None = None,
    python: Location = "current",
    warmup: int | None = None,
    runs: int | None = None,
    max_time: float | None = None,
    timeout: float | None = None,
    seed: int = 0,
    processes: int = 1,
    verify: bool = False,
    tolerance: Mapping[str, float] | None = None,
    memory: bool = False,
    roofline: bool = False,
    output: Paths = (),
    resume: bool = False,
    shard: str | None = None,
) -> Run:
    """Measures benchmarks, given as names, globs or classes. The arguments are the command's flags."""
    selection = arguments.make_selection(
        op, suite, case, tag, load, arguments.with_dtype(set, dtype), sweep, preset
    )
    if max_time is None and preset == "smoke":
        max_time = SMOKE_MAX_TIME_S
    settings = Settings(
        mode, seed, warmup, runs, max_time, timeout, verify, dict(tolerance or {}), memory, processes
    )
    recorder, part = Recorder(output, resume), selecting.parse_shard(shard)
    loaded = sources.python_files(selection.load)
    local = arguments.local_classes(selection.op, selection.set, selection.sweep)

    with arguments.make_target(python, ctx, threads, local=local) as target:
        document = Run(environment=target.environment(), settings=dataclasses.asdict(settings), shard=part)
        library = Library(lambda source: target.describe_leniently(source, timeout), loaded)
        everything = selecting.select(selection, library, target.ctx, messages.warn)
        cases = selecting.take_shard(everything, part)
        document.selection = selecting.digest(everything)
        document.sources = digests.of(selection, everything)

        def take_over(saved: Run) -> list[Any]:
            document.ceilings = saved.ceilings
            return as_data(saved.results)

        earlier = recorder.begin(document, take_over, {case.id for case in cases})
        results = {entry["id"]: files.record_from(Result, entry, "the resumed run") for entry in earlier}
        _require_same_cases(cases, results)
        for file in loaded:
            if all(each.name != Path(file).name for each in library.describe(file)):
                results.pop(Path(file).name, None)  # the row that stood for it while it could not be imported

        def finish() -> Run:
            # Results of a resumed file that are no longer selected stay in it.
            order = dict.fromkeys([*(case.id for case in cases), *results])
            document.results = [results[case_id] for case_id in order if case_id in results]
            used = [result.cores_used for result in document.results if result.cores_used]
            document.environment["cores_used"] = max(used, default=None)
            return document

        with recorder.saving(finish):
            if roofline:
                from gluonbench.runs.ceilings import measure_ceilings  # brings NumPy

                document.ceilings = measure_ceilings(target, library.describe(None), cases, document.ceilings)
            run_cases(target, cases, settings, results, recorder.keep)
    return document


def _require_same_cases(cases: Sequence[Case], results: Mapping[str, Result]) -> None:
    """Other flags may reach the same work as another of a suite's cases, or as several merged."""
    for case in cases:
        was = results.get(case.id)
        if was and (was.name, was.count, was.replaced) != (case.name, case.count, case.replaced):
            raise UsageError(
                f"cannot resume: {case.id} was selected in another way, which gave it another name or count. "
                "Name another --output, or drop --resume."
            )
