"""The command `capacity`."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.models import inputs
from gluonbench.commands import documents
from gluonbench.commands.capacity import load_generator
from gluonbench.commands.capacity.search import Search, layouts
from gluonbench.commands.keywords import with_keywords
from gluonbench.commands.planning import Job, planned
from gluonbench.common import messages, resources, units
from gluonbench.common.archives import save_arrays
from gluonbench.common.errors import CaseError
from gluonbench.options.arguments import Arguments
from gluonbench.results.capacity import Capacity, Configuration

_LARGEST_BATCH = 1024
_BYTES_A_VALUE = 16  # while an input is drawn in float64, cast, and copied to MXNet


@with_keywords
def capacity(network: Any, input: Any = None, **flags: Any) -> documents.Capacity:
    """Finds the batch size, processes and threads that serve a network best. The keywords are the flags."""
    with planned(Arguments.of("capacity", {"network": network, "input": input, **flags}), flags) as job:
        return documents.Capacity(**vars(_search(job)))


def _search(job: Job) -> Capacity:
    plan, recorder, [target], [environment] = job.plan, job.recorder, job.targets, job.environments
    network, choice, settings = plan.network, plan.arguments.network, plan.settings
    assert network is not None
    whole, facts = plan.cases[0], network.facts
    axes = network.require_axes("`capacity` varies the batch size")
    target.retire()

    def case_for(batch: int) -> Case:
        values = sum(math.prod(facts.inputs[name]) for name in axes.inputs) * batch // axes.size
        if (needed := _BYTES_A_VALUE * values) > resources.available_memory():
            raise CaseError("skipped", f"its inputs need {units.memory(needed)} of memory, more than is free")
        resized = inputs.resized(network.inputs, axes.inputs, batch)
        if resized.arrays:
            save_arrays(network.files["inputs_file"], resized.arrays)
        return whole.with_work(whole.work.overridden({"inputs": resized.specs}))

    document = Capacity(
        environment=environment,
        settings=settings.record("capacity"),
        complete=False,
        warnings=facts.warnings,
        name=network.name,
        inputs=facts.inputs,
        limits_s=choice.latency,
        has_random_weights=bool(facts.random_weights),
        is_gpu_memory=target.is_on_gpu,
    )
    recorder.begin(document)
    powers = [2**power for power in range(_LARGEST_BATCH.bit_length())]
    with recorder.amending(can_resume=False), messages.progress() as progress:

        def serve(each: Configuration) -> AbstractContextManager[load_generator.Load]:
            progress.begin(f"{'confirming' if each.was_repeated else 'trying'} {each.title}")
            return load_generator.serving(
                target, case_for(each.batch), settings, each.processes, each.threads
            )

        search = Search(document, serve, axes.size)
        for processes, threads in layouts(environment["cores"], settings.threads, settings.ctx):
            search.climb(
                processes, threads, choice.batches or sorted({*powers, axes.size}), not choice.batches
            )
        search.confirm()
        document.complete = True
    return document
