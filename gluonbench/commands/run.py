"""The command `run`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from gluonbench.cases import digests
from gluonbench.cases.plan import Plan
from gluonbench.commands import documents
from gluonbench.commands.keywords import with_keywords
from gluonbench.commands.planning import Job, planned
from gluonbench.commands.reproducers import folder
from gluonbench.common.resources import IdleCores
from gluonbench.measure.runs.schedule import run_cases
from gluonbench.options.arguments import Arguments
from gluonbench.results.documents import Run
from gluonbench.results.files.recorder import Recorder
from gluonbench.results.result import Result


@with_keywords
def run(op: Any = None, **flags: Any) -> documents.Run:
    """Measures benchmarks, given as names, globs, classes, functions or blocks.

    The keywords are the command's flags.
    """
    with planned(Arguments.of("run", {"op": op, **flags}), flags) as job:
        document = _measure(job)
        if job.plan.settings.reproducer is not None:
            with job.recorder.amending():
                folder.for_run(document, job.plan, job.targets[0])
        return documents.Run(**vars(document))


def _measure(job: Job) -> Run:
    plan, recorder, [target], [environment] = job.plan, job.recorder, job.targets, job.environments
    document = Run(environment=environment, **digests.header_of(plan))
    ids = dict.fromkeys(case.id for case in plan.cases)
    # A file that could not be imported may since have been mended, and then has cases of its own.
    loaded = {os.path.basename(case.work.description.source or "") for case in plan.selected}
    earlier = recorder.begin(document)
    results = {each.id: each for each in earlier if not (each.stands_for_file and each.id in loaded)}
    _require_same_labels(plan, results, recorder)
    document.ceilings = recorder.earlier and recorder.earlier.ceilings

    idle = IdleCores()

    def finish() -> Run:
        # Results of a resumed file that are no longer selected stay in it.
        document.results = [results[key] for key in {**ids, **results} if key in results]
        used = [result.cores_used for result in document.results if result.cores_used]
        document.environment["cores_used"] = max(used, default=None)
        document.environment["cores_idle"] = idle.count()
        return document

    with recorder.saving(finish):
        if plan.settings.roofline:
            from gluonbench.measure.runs.ceilings import measure_ceilings  # brings NumPy

            document.ceilings = measure_ceilings(target, plan.cases, document.ceilings)
        run_cases(target, plan.cases, plan.settings, results, recorder.keep, hint=_hint(plan))
    return document


def _hint(plan: Plan) -> str:
    selection = plan.arguments.selection
    has_small_sizes = any(case.work.description.smoke_parameters for case in plan.cases)
    if selection.preset or selection.suite or not has_small_sizes:
        return ""
    return "for a quick answer from small sizes, add --preset smoke"


def _require_same_labels(plan: Plan, results: Mapping[str, Result], recorder: Recorder) -> None:
    """Refuses to resume where other flags reach the same work as another of a suite's cases."""
    for case in plan.selected:
        was, now = results.get(case.id), case.labels
        if was and (was.name, was.count, was.replaced) != (now.name, now.count, now.replaced):
            raise recorder.refusal(f"{case.id} now has another name or count")
        if was:
            vars(was).update(vars(now))
