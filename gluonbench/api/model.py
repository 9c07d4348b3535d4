"""`gluonbench model` as a function."""

from __future__ import annotations

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

from gluonbench.api import arguments
from gluonbench.api.arguments import Location
from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.environments import machine
from gluonbench.models import suite_file, summary
from gluonbench.models.cases import make_cases
from gluonbench.models.inputs import parse_inputs
from gluonbench.models.reading import Network, Reader
from gluonbench.plan import selection
from gluonbench.plan.settings import Settings
from gluonbench.results.documents import as_data
from gluonbench.results.model import Model, results_of
from gluonbench.results.result import Result
from gluonbench.runs.schedule import run_cases
from gluonbench.store import files
from gluonbench.store.recorder import Paths, Recorder

# In each process. The whole gets more, as its percentiles need many samples.
_WHOLE_TIME_S, _LAYER_SHARE = 1.5, 1 / 25


def model(
    network: Any,
    input: Any = None,
    *,
    params: Location | None = None,
    cut: str | None = None,
    train: bool = False,
    tune: bool = False,
    save_suite: Location | None = None,
    ctx: Any = "cpu",
    threads: int | None = None,
    mode: str = "hybrid",
    python: Location = "current",
    warmup: int | None = None,
    runs: int | None = None,
    max_time: float = _WHOLE_TIME_S,
    timeout: float | None = None,
    seed: int = 0,
    processes: int = 3,
    output: Paths = (),
    resume: bool = False,
) -> Model:
    """Times a network whole and layer by layer. The arguments are the command's flags.

    `network` is a name in Gluon's model zoo, an exported symbol file or a HybridBlock. `input` maps the
    name of each input to a shape, an array or a .npy file; for a block, in the order of its arguments.
    """
    settings = Settings(mode, seed, warmup, runs, max_time, timeout, processes=processes)
    if mode not in ("hybrid", "static"):
        raise UsageError("a model runs as a graph, so its mode is hybrid or static.")
    inputs, recorder = parse_inputs(input), Recorder(output, resume)
    params_file = None if params is None else Path(params).resolve()
    suite = None if save_suite is None else Path(save_suite)
    _require_apart(network, arguments.listed(output))
    spared = [network, params, *arguments.listed(output)]
    if suite:
        suite_file.require_usable(suite, spared)

    with arguments.make_target(python, ctx, threads) as target, tempfile.TemporaryDirectory() as folder:
        environment = target.environment()
        found = Reader(target, settings, Path(folder)).read(network, inputs, params_file, cut, train)
        names = suite_file.file_names(found, Path(folder), suite)
        whole, *layers = cases = make_cases(found, names, mode, target.describe(None))
        document = _blank(found, environment, settings)
        document.selection = selection.digest(cases)

        def take_over(saved: Model) -> list[Any]:
            document.tuning = saved.tuning
            return as_data(results_of(saved))

        earlier = recorder.begin(document, take_over, {case.id for case in cases})
        results = {entry["id"]: files.record_from(Result, entry, "the resumed run") for entry in earlier}
        if results.keys() - {case.id for case in cases}:
            raise UsageError(
                "cannot resume: the cases' ids hold the names of the model's files, which have changed. "
                "Give the same names and the same --save-suite, or drop --resume."
            )
        if suite:
            suite_file.save(suite, found, names, cases, spared)
            messages.note(f"wrote the suite {suite}")

        def finish() -> Model:
            for result in results.values():
                result.parameters.update(names)  # the files that were read are about to go
            document.whole = results.get(whole.id)
            document.results = [results[case.id] for case in layers if case.id in results]
            document.environment["cores_used"] = document.whole and document.whole.cores_used
            document.complete = all(case.id in results for case in cases)
            document.warnings = [*found.warnings, *summary.summarize(document)]
            return document

        with recorder.saving(finish):
            briefly = dict.fromkeys((case.id for case in layers), (max_time or _WHOLE_TIME_S) * _LAYER_SHARE)
            run_cases(target, cases, settings, results, recorder.keep, briefly)
            if tune and document.tuning is None and results[whole.id].status == "ok":
                from gluonbench.models import tuning

                bench = tuning.Bench(target, whole, dataclasses.replace(settings, max_time=None, processes=1))
                document.tuning = tuning.tune(bench, found, environment)
    return document


def _require_apart(network: Any, outputs: list[Any]) -> None:
    """A symbol file and a result file both end in .json."""
    if isinstance(network, str | Path) and any(Path(network).resolve() == Path(o).resolve() for o in outputs):
        raise UsageError(f"--output would overwrite the model {network}. Name another file.")


def _blank(network: Network, environment: dict[str, Any], settings: Settings) -> Model:
    # With these among the settings, --resume refuses the results of another model.
    what = {
        "inputs": network.specs,
        "train": network.train,
        **{f"{key}_sha256": None for key in ("params_file", "inputs_file")},
        **{f"{key}_sha256": machine.file_digest(path) for key, path in network.files.items()},
    }
    return Model(
        environment=environment,
        settings={**dataclasses.asdict(settings), **what},
        name=network.name,
        flops=sum(layer["count"] * (layer["flops"] or 0) for layer in network.layers) or None,
        parameter_count=network.parameter_count,
        inputs=network.inputs,
        batch=network.batch,
        notes=network.notes,
    )
