"""Pairs the cases of `check --model`: each side gets its own weights, precision or runtime."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.models import conversions
from gluonbench.cases.models.network import Network
from gluonbench.cases.models.reading import Reader, Workers
from gluonbench.cases.pairing import CasePair, ModelOutputs
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.parameters import with_universal
from gluonbench.common.sides import SIDES
from gluonbench.options.arguments import Arguments
from gluonbench.options.sides import Side
from gluonbench.results.files.storage import write_new
from gluonbench.results.samples import BatchAxes
from gluonbench.worker.graphs.graph import Graph
from gluonbench.worker.rpc import protocol

_IN_ANOTHER_RUNTIME = Description(
    "onnx.Model", with_universal({"model_file": None, "inputs_file": None, "run_backward": False}), warmup=3
)


def pair(
    cases: Sequence[Case], network: Network, arguments: Arguments, workers: Workers
) -> tuple[list[CasePair], list[str], list[str]]:
    """Returns the pairs, the warnings, and notes on how each side runs the model."""
    choice, sides, facts = arguments.network, arguments.sides, network.facts
    whole, *layers = cases
    binder = _SideBinder(arguments, Reader.of(arguments, workers), network, list(facts.warnings))
    baseline, candidate = (binder.on_side(*named, whole) for named in zip(SIDES, sides, sides[::-1]))
    has_same_graph = not any(side.precision or side.is_onnx_runtime for side in sides)
    outputs = ModelOutputs(
        network.samples,
        facts.axes or BatchAxes(1, {}, [None] * len(Graph.parse(facts.graph).heads)),
        [side.precision for side in sides],
        facts.precisions,
        choice.min_top1,
        facts.layer_names if has_same_graph and choice.layers else [],
        [layer["op"] for layer in facts.layers],
    )
    pairs = [CasePair(whole, baseline, candidate, outputs)]
    for layer in layers if outputs.layers else ():
        own = [
            _with_files(layer.on_side(side), _files_of(case))
            for side, case in zip(sides, (baseline, candidate))
        ]
        pairs.append(CasePair(layer, own[0], own[1], compares_values=not outputs.own_precisions))
    return pairs, list(dict.fromkeys(binder.warnings)), binder.notes


def _files_of(case: Case) -> dict[str, str]:
    return {key: str(path) for key, path in case.work.located.items()}


def _with_files(case: Case, files: Mapping[str, str], **parameters: Any) -> Case:
    """Returns the case with these files in place of its own."""
    work = case.work.overridden({**{key: Path(path).name for key, path in files.items()}, **parameters})
    return case.with_work(dataclasses.replace(work, located={**work.located, **files}))


@dataclass
class _SideBinder:
    """Gives each side its case of the whole model, and gathers what the user should know of that."""

    arguments: Arguments
    reader: Reader
    network: Network
    warnings: list[str]
    notes: list[str] = field(default_factory=list)

    def on_side(self, name: str, side: Side, other: Side, whole: Case) -> Case:
        known = {} if side.is_onnx_runtime else whole.work.description.default_parameters
        for key in (key for key in side.set if key not in known):
            raise UsageError(f"the {name} has no parameter {key!r}.{did_you_mean(key, known)}")
        case = self._with_own_weights(name, side, whole).on_side(side)
        if side.precision or side.is_onnx_runtime:
            return self._converted(name, side, case)
        if other.is_onnx_runtime and not case.work.parameters["fusion"]:
            self.notes.append(
                f"ONNX Runtime fuses operators, and the {name} does not. To let it, add --{name}-set "
                f"fusion=true --{name}-mode static"
            )
        if any(each.precision == "int8" for each in self.arguments.sides):
            has_onednn = {"MKLDNN", "ONEDNN"} & set(self.reader.workers.features(name))
            case = case if "fusion" in side.set else _with_files(case, {}, fusion=bool(has_onednn))
            self.notes.append(
                "Both sides fuse their operators, so the gain is that of int8 alone"
                if case.work.parameters["fusion"]
                else f"The int8 model is fused and the {name} is not, so the gain includes fusion"
            )
        return case

    def _with_own_weights(self, name: str, side: Side, whole: Case) -> Case:
        if side.params is None:
            return whole
        reader = dataclasses.replace(self.reader, folder=self._folder(name, "weights"), side=name)
        own = reader.read(self.network.inputs, side.params)
        self.warnings += [f"on the {name}, {text}" for text in own.facts.warnings]
        return _with_files(whole, {"params_file": str(own.files["params_file"])})

    def _converted(self, name: str, side: Side, case: Case) -> Case:
        choice, folder = self.arguments.network, self._folder(name, "converted")
        if side.precision:
            calibration = None
            if side.precision == "int8":
                calibration = conversions.calibration(choice.calibration, self.network, folder)
                self.warnings += conversions.calibration_warnings(choice.calibration, self.network)
            else:
                self.notes.append(f"The {name} keeps float32 weights, and casts them in each call")
            request = protocol.ConvertModel(side.precision, calibration, self.network.input_axes, str(folder))
            files = conversions.in_precision(self.reader.workers, name, case, request)
            converted = _with_files(case, files, fusion=False)
        else:
            files = conversions.in_onnx(self.reader.workers, self.reader.side, case, side.onnx, folder)
            converted = _with_files(case.with_work(Work(_IN_ANOTHER_RUNTIME)), files)
        is_kept_side = name == SIDES[1] or not self.arguments.sides[1].is_converted
        if choice.save_converted and is_kept_side:
            kept = conversions.kept_files(choice.save_converted, side)
            write_new({path: Path(files[key]).read_bytes() for key, path in kept.items()}, "--save-converted")
            self.notes += [f"The {name}'s model is saved as {path}" for path in kept.values()]
        return converted

    def _folder(self, *words: str) -> Path:
        folder = self.reader.folder / "-".join(words)
        folder.mkdir()
        return folder
