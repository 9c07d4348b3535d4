"""Times a model block by block. For a block that has no graph, that is all that `model` can do."""

from __future__ import annotations

import os
from typing import Any

from gluonbench.cases import digests
from gluonbench.cases.lookup import sources
from gluonbench.cases.models import suite_file
from gluonbench.cases.models.cases import WHOLE
from gluonbench.cases.models.inputs import parse_inputs, shape_of
from gluonbench.cases.models.reading import is_a_file
from gluonbench.commands.model import summary
from gluonbench.commands.planning import Job
from gluonbench.common import messages
from gluonbench.common.archives import save_arrays
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.options.settings import MODEL_MAX_TIME_S
from gluonbench.results.blocks import BlockOrder, Breakdown
from gluonbench.results.model import Model
from gluonbench.results.result import Result
from gluonbench.results.samples import Prepared
from gluonbench.worker.rpc import protocol

_NEEDING_A_GRAPH = ("params", "cut", "optimizer", "tune", "batch_axis")


def add_blocks(job: Job, document: Model) -> None:
    """Adds the blocks of a model that has been timed as a graph. A symbol file has none."""
    choice = job.plan.arguments.network
    if not choice.layers or choice.cut or is_a_file(choice.model):
        return
    try:
        found = _break_down(job, document.name, job.plan.cases[0].work.overrides, folder=None)
    except UsageError as error:
        document.notes.append(f"it was not timed block by block: {str(error).rstrip('.')}")
    else:
        document.blocks = found.blocks
        document.notes += found.notes


def without_graph(job: Job) -> Model:
    plan, choice, [why] = job.plan, job.plan.arguments.network, job.plan.notes
    for key in (key for key in _NEEDING_A_GRAPH if getattr(choice, key) not in (None, False)):
        raise UsageError(f"--{key.replace('_', '-')} works on a graph. {why}")
    if choice.save_suite:
        suite_file.require_new(choice.save_suite)
    inputs = parse_inputs(choice.named_inputs)
    parameters: dict[str, Any] = {"inputs": inputs.specs, "run_backward": choice.train}
    header = digests.header_of(plan)
    header["settings"].update(inputs=inputs.specs, train=choice.train, mode="imperative")
    document = Model(
        environment=job.environments[0],
        **header,
        name=choice.model if isinstance(choice.model, str) else type(choice.model).__name__,
        inputs={name: shape_of(spec) for name, spec in inputs.specs.items()},
        batch=None,
    )
    files = {"inputs_file": str(job.folder / "inputs.npz")}
    save_arrays(files["inputs_file"], inputs.arrays)
    with job.recorder.saving(lambda: document):
        folder = str(job.folder) if choice.save_suite else None
        found = _break_down(job, document.name, {**parameters, **files}, folder)
        root = found.blocks[0]
        document.whole = Result(document.name, WHOLE, parameters, name="whole model", primary=True)
        if root.reason:
            document.whole.status, document.whole.reason = "failed", root.reason
        else:
            prepared = Prepared("imperative", 0.0, {phase: s[0] for phase, s in found.samples.items()})
            document.whole.record(prepared, {phase: s[1:] for phase, s in found.samples.items()})
            for phase in document.whole.phases.values():
                phase.is_disturbed = root.is_disturbed
        document.blocks = found.blocks
        document.notes = [
            f"it ran as it is, and there is no table of operators. {why.rstrip('.')}",
            *found.notes,
        ]
        summary.summarize(document)
    if choice.save_suite:
        if not found.graphs:
            raise UsageError(f"{choice.save_suite} was not written, since no block has a graph.")
        share = min(1.0, sum(graph.seconds for graph in found.graphs) / root.total_s)
        suite_file.save_graphs(choice.save_suite, document.name, found.graphs, share)
        messages.note(f"wrote the suite {choice.save_suite}, which covers {share:.0%} of the model")
    return document


def _break_down(job: Job, name: str, parameters: dict[str, Any], folder: str | None) -> Breakdown:
    """A block that was given as an object is timed in this process, and any other in the worker."""
    arguments, settings, [target] = job.plan.arguments, job.plan.settings, job.targets
    mode, seconds = settings.mode or "hybrid", settings.max_time or MODEL_MAX_TIME_S
    order = BlockOrder(name, parameters, settings.ctx, mode, settings.seed, seconds, folder)
    if not isinstance(arguments.network.model, str | os.PathLike):
        if settings.threads or not target.interpreter.is_current:
            raise UsageError(
                "its blocks exist only in this process, where the MXNet and its threads are already fixed. "
                "Put it in a file, and name it with --load."
            )
        from gluonbench.worker.blocks.one_block import break_down  # imports MXNet

        return break_down(arguments.network.model, order)
    request = protocol.BreakDownBlock(order, sources.python_files(arguments.selection.load))
    try:
        return target.worker().ask(request, Deadline(settings.timeout).left())
    except CaseError as error:
        raise UsageError(error.reason) from None
