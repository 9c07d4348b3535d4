"""`gluonbench capacity` as a function."""

from __future__ import annotations

import dataclasses
import math
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.models import inputs
from gluonbench.cases.models.cases import make_cases
from gluonbench.cases.models.reading import Reader, weights_of
from gluonbench.commands import targets
from gluonbench.commands.capacity import load_generator
from gluonbench.commands.capacity.search import Search, layouts
from gluonbench.commands.documents import Capacity
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.common import messages, resources, units
from gluonbench.common.archives import save_arrays
from gluonbench.common.errors import CaseError
from gluonbench.common.resources import thread_variables
from gluonbench.measure.processes.target import Target
from gluonbench.options.arguments import Arguments
from gluonbench.results import capacity as records
from gluonbench.results.capacity import Configuration
from gluonbench.results.files.recorder import Recorder

_LARGEST_BATCH = 1024
_BYTES_A_VALUE = 16  # while an input is drawn in float64, cast, and copied to MXNet


@with_keywords
def capacity(network: Any, input: Any = None, **flags: Any) -> Capacity:
    """Finds the batch size, processes and threads that serve a network best. The keywords are the flags."""
    arguments = Arguments.of("capacity", {"input": input, **flags})
    outputs = outputs_of(flags, read=[network])
    with targets.started(arguments) as [target], outputs.held(), tempfile.TemporaryDirectory() as folder:
        return Capacity(**vars(carry_out(network, arguments, target, Recorder(outputs), Path(folder))))


def carry_out(
    source: Any, arguments: Arguments, target: Target, recorder: Recorder, folder: Path
) -> records.Capacity:
    choice, settings, environment = arguments.network, arguments.settings, target.environment()
    network = Reader(target, settings, folder, batch_axis=choice.batch_axis).read(
        source, inputs.parse_inputs(choice.input), weights_of(source, choice.params), choice.cut, train=False
    )
    catalog, facts = target.describe(None), network.facts
    axes = network.require_axes("`capacity` varies the batch size")
    target.retire()

    def case_for(batch: int) -> Case:
        values = sum(math.prod(facts.inputs[name]) for name in axes.inputs) * batch // axes.size
        if (needed := _BYTES_A_VALUE * values) > resources.available_memory():
            raise CaseError("skipped", f"its inputs need {units.memory(needed)} of memory, more than is free")
        resized = inputs.resized(network.inputs, axes.inputs, batch)
        if resized.arrays:
            save_arrays(network.files["inputs_file"], resized.arrays)
        names = {key: path.name for key, path in network.files.items()}
        return make_cases(
            dataclasses.replace(network, inputs=resized), names, settings.mode or "hybrid", catalog
        )[0]

    document = records.Capacity(
        environment=environment,
        settings=settings.record("capacity"),
        complete=False,
        warnings=facts.warnings,
        name=network.name,
        inputs=facts.inputs,
        limits_s=choice.latency,
        has_random_weights=bool(facts.random_weights),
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
        document.variables = thread_variables(document.best.threads) if document.best else {}
        document.complete = True
    return document
