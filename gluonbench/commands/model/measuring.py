"""Times a network whole and layer by layer."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from gluonbench.cases import digests
from gluonbench.cases.models import suite_file
from gluonbench.cases.models.cases import make_cases
from gluonbench.cases.models.inputs import parse_inputs
from gluonbench.cases.models.reading import ASK_FOR_AXIS, Network, Reader, weights_of
from gluonbench.cases.plan import Plan
from gluonbench.commands.model import summary
from gluonbench.common import messages
from gluonbench.common.file_digest import file_digest
from gluonbench.common.resources import IdleCores
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs.schedule import run_cases
from gluonbench.options.arguments import Arguments
from gluonbench.options.settings import MODEL_MAX_TIME_S
from gluonbench.results.files.recorder import Recorder
from gluonbench.results.model import INTERRUPTED, Model, Tuning

_LAYER_SHARE = 1 / 25  # of the time that the whole gets


def carry_out(
    network: Any,
    arguments: Arguments,
    target: Target,
    recorder: Recorder,
    spared: list[Any],
) -> Model:
    """`spared` are the files that a saved suite must not overwrite."""
    choice, settings, environment = arguments.network, arguments.settings, target.environment()
    suite, inputs = choice.save_suite, parse_inputs(choice.input)
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader(target, settings, Path(folder), batch_axis=choice.batch_axis)
        found = reader.read(network, inputs, weights_of(network, choice.params), choice.cut, choice.train)
        names = suite_file.file_names(found, Path(folder), suite)
        every = make_cases(found, names, settings.mode or "hybrid", target.describe(None), choice.optimizer)
        plan = Plan(arguments, tuple(every if choice.layers else every[:1]))
        whole, *layers = cases = plan.cases
        document, ids = _blank(found, environment, plan), {case.id for case in cases}
        results = {result.id: result for result in recorder.begin(document)}
        if results.keys() - ids:
            raise recorder.refusal(
                "the names of the model's files, or its --save-suite or --no-layers, have changed"
            )
        tuned = recorder.earlier and recorder.earlier.tuning
        document.tuning = None if tuned and tuned.verdict == INTERRUPTED else tuned
        if suite:
            suite_file.save(suite, found, names, cases, spared)
            messages.note(f"wrote the suite {suite}")

        idle = IdleCores()

        def finish() -> Model:
            document.whole = results.get(whole.id)
            document.results = [results[case.id] for case in layers if case.id in results]
            document.environment["cores_used"] = document.whole and document.whole.cores_used
            document.environment["cores_idle"] = idle.count()
            document.complete = all(case.id in results for case in cases)
            document.warnings += [*found.facts.warnings, *summary.summarize(document)]
            return document

        with recorder.saving(finish):
            briefly = dict.fromkeys(
                (case.id for case in layers), (settings.max_time or MODEL_MAX_TIME_S) * _LAYER_SHARE
            )
            run_cases(target, cases, settings, results, recorder.keep, briefly)
            if choice.tune and document.tuning is None and results[whole.id].status == "ok":
                from gluonbench.commands.model import tuning

                document.tuning = Tuning(INTERRUPTED)
                tuning.tune(
                    target,
                    whole,
                    settings,
                    found.batch,
                    found.facts.fusion_backend,
                    environment,
                    document.tuning,
                )
    return document


def _blank(network: Network, environment: dict[str, Any], plan: Plan) -> Model:
    # With these among the settings, --resume refuses the results of another model.
    what = {
        "inputs": network.inputs.specs,
        "train": network.train,
        **{f"{key}_sha256": None for key in ("params_file", "inputs_file")},
        **{f"{key}_sha256": file_digest(path) for key, path in network.files.items()},
    }
    header, facts = digests.header_of(plan), network.facts
    header["settings"].update(what)
    return Model(
        environment=environment,
        **header,
        name=network.name,
        flops=sum(layer["count"] * (layer["flops"] or 0) for layer in facts.layers) or None,
        parameter_count=facts.parameter_count,
        inputs=facts.inputs,
        batch=network.batch,
        has_random_weights=bool(facts.random_weights),
        notes=facts.notes
        if facts.axes
        else [*facts.notes, f"samples a second are left out, as {ASK_FOR_AXIS}"],
    )
