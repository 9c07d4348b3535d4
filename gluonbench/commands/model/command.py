"""The command `model`, which times a network whole and layer by layer."""

from __future__ import annotations

from typing import Any

from gluonbench.cases import digests
from gluonbench.cases.models import suite_file
from gluonbench.cases.models.network import ASK_FOR_AXIS, Network
from gluonbench.cases.plan import Plan
from gluonbench.commands import documents
from gluonbench.commands.keywords import with_keywords
from gluonbench.commands.model import blocks, summary
from gluonbench.commands.planning import Job, planned
from gluonbench.common import messages
from gluonbench.common.file_digest import file_digest
from gluonbench.common.resources import IdleCores
from gluonbench.measure.runs.schedule import run_cases
from gluonbench.options.arguments import Arguments
from gluonbench.options.settings import MODEL_MAX_TIME_S
from gluonbench.results.model import INTERRUPTED, Model, Tuning

_LAYER_SHARE = 1 / 25  # of the time that the whole gets


@with_keywords
def model(network: Any, input: Any = None, **flags: Any) -> documents.Model:
    """Times a network whole, by block and by layer. The keywords are the command's flags.

    `network` is a name in Gluon's model zoo, an exported symbol file, a block, or the name of one in `load`.
    `input` maps the name of each input to a shape, an array or a .npy file; for a block, in the order of its
    arguments.
    """
    with planned(Arguments.of("model", {"network": network, "input": input, **flags}), flags) as job:
        return documents.Model(**vars(_measure(job) if job.plan.network else blocks.without_graph(job)))


def _measure(job: Job) -> Model:
    plan, recorder, [target], [environment] = job.plan, job.recorder, job.targets, job.environments
    network, choice, settings = plan.network, plan.arguments.network, plan.settings
    assert network is not None
    whole, *layers = cases = plan.cases
    document, ids = _blank(network, environment, plan), {case.id for case in cases}
    results = {result.id: result for result in recorder.begin(document)}
    if results.keys() - ids:
        raise recorder.refusal(
            "the names of the model's files, or its --save-suite or --no-layers, have changed"
        )
    tuned = recorder.earlier and recorder.earlier.tuning
    document.tuning = None if tuned and tuned.verdict == INTERRUPTED else tuned
    if choice.save_suite:
        suite_file.save(choice.save_suite, network, cases)
        messages.note(f"wrote the suite {choice.save_suite}")

    idle = IdleCores()

    def finish() -> Model:
        document.whole = results.get(whole.id)
        document.results = [results[case.id] for case in layers if case.id in results]
        document.environment["cores_used"] = document.whole and document.whole.cores_used
        document.environment["cores_idle"] = idle.count()
        document.complete = all(case.id in results for case in cases)
        document.warnings += [*network.facts.warnings, *summary.summarize(document)]
        return document

    with recorder.saving(finish):
        briefly = dict.fromkeys(
            (case.id for case in layers), (settings.max_time or MODEL_MAX_TIME_S) * _LAYER_SHARE
        )
        run_cases(target, cases, settings, results, recorder.keep, briefly)
        if results[whole.id].status == "ok":
            blocks.add_blocks(job, document)
        if choice.tune and document.tuning is None and results[whole.id].status == "ok":
            from gluonbench.commands.model import tuning

            document.tuning = Tuning(INTERRUPTED)
            tuning.tune(
                target,
                whole,
                settings,
                network.batch,
                network.facts.fusion_backend,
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
