"""The plan of `check --model`: the whole model as each side runs it, and its layers."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.models import conversions, inputs, samples, suite_file
from gluonbench.cases.models.cases import make_cases
from gluonbench.cases.models.reading import Network, Reader, weights_of
from gluonbench.cases.pairing import CasePair, ModelOutputs
from gluonbench.cases.plan import Plan
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.parameters import plain, with_universal
from gluonbench.common.sides import SIDES
from gluonbench.measure.processes.target import Target
from gluonbench.options.arguments import Arguments
from gluonbench.options.sides import Side
from gluonbench.results.documents import CheckedModel
from gluonbench.results.files.storage import write_new
from gluonbench.results.samples import BatchAxes
from gluonbench.worker.graphs.graph import Graph
from gluonbench.worker.rpc import protocol

_IN_ANOTHER_RUNTIME = Description(
    "onnx.Model", with_universal({"model_file": None, "inputs_file": None, "run_backward": False}), warmup=3
)


def make_plan(arguments: Arguments, targets: Sequence[Target], folder: Path) -> Plan:
    """`folder` takes the files made on the way, and must outlive the check."""
    choice, settings, sides = arguments.network, arguments.settings, arguments.sides
    given = inputs.parse_inputs(choice.input, may_hold_more=True)
    own_weights = [side.params for side in sides]
    weights = choice.params if all(own_weights) else weights_of(choice.model, choice.params, own_weights)
    for name, side in zip(SIDES, sides):
        if side.params and not (weights or all(own_weights)):
            raise UsageError(f"only the {name} has weights. Give the other side's with --params.")
    with conversions.reading_target(targets) as (whose, target):
        reader = Reader(target, settings, folder, whose, choice.batch_axis)
        network, held = samples.read_one_batch(reader, choice, given, weights or own_weights[0])
        if choice.save_converted and network.facts.random_weights:
            raise UsageError(
                "the weights are random, so there is no model for --save-converted to keep. "
                "Give real ones with --params."
            )
        names = suite_file.file_names(network, folder, None)
        is_lowered = any(side.precision for side in sides)
        mode = settings.mode or ("static" if is_lowered else "hybrid")  # without that, fusion can be slower
        whole, *layers = make_cases(network, names, mode, target.describe(None))
        binder = _Binder(arguments, reader, network, list(network.facts.warnings))
        ours, theirs = (binder.on_side(*named, whole) for named in zip(SIDES, sides, targets, targets[::-1]))
    has_same_graph = not is_lowered and all(each.is_mxnet for each in targets)
    axes = network.facts.axes or BatchAxes(1, {}, [None] * len(Graph.parse(network.facts.graph).heads))
    rule = ModelOutputs(
        held,
        axes,
        [side.precision for side in sides],
        network.facts.precisions,
        choice.min_top1,
        network.facts.layer_names if has_same_graph and choice.layers else [],
        [layer["op"] for layer in network.facts.layers],
    )
    matches = {whole.id: CasePair(whole, ours, theirs, rule)}
    for layer in layers if rule.layers else ():
        own = [_reading(layer.on_side(side), _files_of(case)) for side, case in zip(sides, (ours, theirs))]
        matches[layer.id] = CasePair(layer, own[0], own[1], compares_values=not rule.own_precisions)
    beyond = {name: array for name, array in held.items() if array.shape[axes.inputs[name]] > axes.size}
    model = CheckedModel(
        network.name, network.facts.inputs, binder.notes, plain(beyond), bool(network.facts.random_weights)
    )
    cases = tuple(match.case for match in matches.values())
    return Plan(arguments, cases, matches, model=model, warnings=tuple(dict.fromkeys(binder.warnings)))


def _files_of(case: Case) -> dict[str, str]:
    return {key: str(path) for key, path in case.work.located.items()}


def _reading(case: Case, files: Mapping[str, str], **parameters: Any) -> Case:
    """With these files in place of its own."""
    work = case.work.overridden({**{key: Path(path).name for key, path in files.items()}, **parameters})
    return case.with_work(dataclasses.replace(work, located={**work.located, **files}))


@dataclass
class _Binder:
    arguments: Arguments
    reader: Reader
    network: Network
    warnings: list[str]
    notes: list[str] = field(default_factory=list)

    def on_side(self, name: str, side: Side, target: Target, other: Target, whole: Case) -> Case:
        known = whole.work.description.default_parameters if target.is_mxnet else {}
        for key in (key for key in side.set if key not in known):
            raise UsageError(f"the {name} has no parameter {key!r}.{did_you_mean(key, known)}")
        case = self._with_own_weights(name, side, whole).on_side(side)
        if side.precision or not target.is_mxnet:
            return self._converted(name, side, target, case)
        if not other.is_mxnet and not case.work.parameters["fusion"]:
            self.notes.append(
                f"ONNX Runtime fuses operators, and the {name} does not. To let it, add --{name}-set "
                f"fusion=true --{name}-mode static"
            )
        if any(each.precision == "int8" for each in self.arguments.sides):
            has_onednn = {"MKLDNN", "ONEDNN"} & set(target.launch().facts().features)
            case = case if "fusion" in side.set else _reading(case, {}, fusion=bool(has_onednn))
            self.notes.append(
                "Both sides fuse their operators, so the gain is that of int8 alone"
                if case.work.parameters["fusion"]
                else f"The int8 model is fused and the {name} is not, so the gain includes fusion"
            )
        return case

    def _with_own_weights(self, name: str, side: Side, whole: Case) -> Case:
        if side.params is None:
            return whole
        choice = self.arguments.network
        reader = dataclasses.replace(self.reader, folder=self._folder(name, "weights"), whose=name)
        own = reader.read(choice.model, self.network.inputs, side.params, choice.cut, train=False)
        self.warnings += [f"on the {name}, {text}" for text in own.facts.warnings]
        return _reading(whole, {"params_file": str(own.files["params_file"])})

    def _converted(self, name: str, side: Side, target: Target, case: Case) -> Case:
        choice, folder = self.arguments.network, self._folder(name, "converted")
        if target.is_mxnet:
            calibration = None
            if side.precision == "int8":
                calibration = conversions.calibration(choice.calibration, self.network, folder)
                self.warnings += conversions.calibration_warnings(choice.calibration, self.network)
            else:
                self.notes.append(f"The {name} keeps float32 weights, and casts them in each call")
            request = protocol.ConvertModel(side.precision, calibration, self.network.input_axes, str(folder))
            files = conversions.in_precision(name, target, case, self.arguments.settings, request)
            converted = _reading(case, files, fusion=False)
        else:
            files = conversions.in_onnx(self.reader.target, case, self.arguments.settings, side.onnx, folder)
            converted = _reading(case.with_work(Work(_IN_ANOTHER_RUNTIME)), files)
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
