"""Has a worker read the network that the user named: a model of the zoo, a symbol file or a block."""

from __future__ import annotations

import dataclasses
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from gluonbench.cases.lookup import sources
from gluonbench.cases.lookup.names import is_glob
from gluonbench.cases.models import batches
from gluonbench.cases.models.inputs import Inputs, expanded, parse_inputs
from gluonbench.cases.models.network import Network
from gluonbench.cases.work import Work
from gluonbench.common import messages
from gluonbench.common.archives import save_arrays
from gluonbench.common.errors import NO_GRAPH, CaseError, NoGraph, UsageError
from gluonbench.common.sides import SIDES
from gluonbench.common.units import counted
from gluonbench.options.arguments import Arguments
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.protocol import Reply, Request

EXPORTER = "exporter"  # a managed MXNet that can write ONNX


class Workers(Protocol):
    """What the planner needs of the running sides. A side is named as in SIDES, or is EXPORTER or None."""

    folder: Path  # for the files made on the way; it outlives the command's measuring

    def ask(self, side: str | None, request: Request[Reply], prepared: Work | None = None) -> Reply:
        """Returns the reply of a side's worker, which first builds `prepared`. Raises CaseError."""

    def features(self, side: str) -> list[str]:
        """Returns the features that a side's MXNet was built with."""


def read_network(arguments: Arguments, workers: Workers) -> Network:
    """Reads the network of `model`, `capacity` or `check --model`."""
    choice, reader = arguments.network, Reader.of(arguments, workers)
    if arguments.command != "check":
        return reader.read(parse_inputs(choice.named_inputs), weights_of(choice.model, choice.params))
    given = parse_inputs(choice.named_inputs, may_hold_more=True)
    own_weights = [side.params for side in arguments.sides]
    weights = choice.params if all(own_weights) else weights_of(choice.model, choice.params, own_weights)
    for name, side in zip(SIDES, arguments.sides):
        if side.params and not (weights or all(own_weights)):
            raise UsageError(f"only the {name} has weights. Give the other side's with --params.")

    def read(inputs: Inputs, batch_axis: int | None) -> Network:
        return dataclasses.replace(reader, batch_axis=batch_axis).read(inputs, weights or own_weights[0])

    network = batches.read_one_batch(read, choice, given)
    if choice.save_converted and network.facts.random_weights:
        raise UsageError(
            "the weights are random, so there is no model for --save-converted to keep. "
            "Give real ones with --params."
        )
    return network


@dataclass
class Reader:
    arguments: Arguments
    workers: Workers
    folder: Path
    side: str | None  # the one that reads, in a check
    batch_axis: int | None

    @classmethod
    def of(cls, arguments: Arguments, workers: Workers) -> Reader:
        """In a check, the first side that is an MXNet reads, or else the exporter."""
        side = None
        if len(arguments.sides) == 2:
            side = next(
                (name for name, each in zip(SIDES, arguments.sides) if not each.is_onnx_runtime), EXPORTER
            )
        return cls(arguments, workers, workers.folder, side, arguments.network.batch_axis)

    def read(self, inputs: Inputs, params: Path | None) -> Network:
        choice, settings = self.arguments.network, self.arguments.settings
        given = params and params.resolve()
        name, symbol_file, params = self._exported(choice.model, inputs, given, choice.train)
        if any(map(is_glob, inputs.specs)):
            inputs = expanded(inputs, self._ask(protocol.ListInputs(str(symbol_file))))
        files = {"params_file": params} if params else {}
        if inputs.arrays:
            files["inputs_file"] = self.folder / "inputs.npz"
            save_arrays(files["inputs_file"], inputs.arrays)
        params_file, inputs_file = (_text(files.get(key)) for key in ("params_file", "inputs_file"))
        ctx = "cpu" if self.side == EXPORTER else settings.ctx
        facts = self._ask(
            protocol.ReadGraph(
                str(symbol_file),
                params_file,
                inputs_file,
                inputs.specs,
                choice.cut,
                choice.train,
                ctx,
                settings.seed,
                self.batch_axis,
            )
        )
        if given and (lacking := facts.random_weights):
            raise UsageError(
                f"{given} lacks {counted(len(lacking), 'weight')} of the graph, such as "
                f"{', '.join(lacking[:3])}. Give the file that was exported with it. If one of those is an "
                "input, give it with --input."
            )
        graph_file = self.folder / "graph.json"
        graph_file.write_text(facts.graph, encoding="utf-8")
        read = Inputs({key: inputs.specs[key] for key in facts.given}, inputs.arrays)
        return Network(name, {"symbol_file": graph_file, **files}, read, choice.train, facts, self.folder)

    def _exported(
        self, source: Any, inputs: Inputs, params: Path | None, train: bool
    ) -> tuple[str, Path, Path | None]:
        """Returns the network's name, its symbol file and its weights, which it exports if need be."""
        symbol_file, own_params = self.folder / "exported.json", self.folder / "weights.params"
        if not isinstance(source, str | os.PathLike):
            if "mxnet" not in sys.modules:
                raise UsageError(f"expected a name, a symbol file or a block, not {source!r}.")
            from gluonbench.worker.graphs.exporting import export_block

            saved = export_block(
                source, inputs.specs, str(symbol_file), None if params else str(own_params), train
            )
            return type(source).__name__, symbol_file, own_params if saved else params
        path = Path(source)
        if path.suffix.lower() == ".onnx":
            raise UsageError(
                f"{path} is an ONNX model, and this takes MXNet's -symbol.json. To hold the two against each "
                "other, run `gluonbench check --model NAME-symbol.json "
                f"--candidate-onnx {shlex.quote(str(path))}`."
            )
        files = sources.python_files(self.arguments.selection.load)
        if is_a_file(source) and not files:
            return _prefix(path), path.absolute(), params
        request = protocol.ExportBlock(
            str(source), files, inputs.specs, _text(params), str(symbol_file), str(own_params), train
        )
        weights = self._ask(request)
        return str(source), symbol_file, Path(weights) if weights else None

    def _ask(self, request: Request[Reply]) -> Reply:
        try:
            return self.workers.ask(self.side, request)
        except CaseError as error:
            if error.status == NO_GRAPH:
                raise NoGraph(error.reason) from None
            whose = f"the {self.side} cannot load the model: " if self.side else ""
            if error.status in ("crashed", "timeout"):
                said = f"{whose or 'MXNet could not load the model and run it once: '}{error.reason}."
            elif error.status == "unsupported":
                said = (
                    f"{whose}{error.reason}. Try another MXNet with --{self.side or 'python'}, "
                    "or end the graph before it with --cut."
                )
            else:
                said = whose + error.reason
            raise UsageError(said) from None


def weights_of(source: Any, given: Path | None, besides: Sequence[Path | None] = ()) -> Path | None:
    """Returns the weights that were given, or else the file that `export` wrote beside the graph."""
    if given is not None or not is_a_file(source) or not Path(source).is_file():
        return given
    graph, taken = Path(source), {path.resolve() for path in besides if path}
    pattern = re.compile(rf"{re.escape(_prefix(graph))}(-\d+)?\.params")
    found = [
        p for p in sorted(graph.parent.iterdir()) if pattern.fullmatch(p.name) and p.resolve() not in taken
    ]
    if len(found) > 1:
        names = ", ".join(path.name for path in found[-5:])
        raise UsageError(
            f"{len(found)} files of weights lie beside {graph}, such as {names}. Name one with --params."
        )
    if found:
        messages.note(f"taking the weights in {found[0]}")
    return found[0] if found else None


def _prefix(graph: Path) -> str:
    return re.sub(r"(-symbol)?\.json$", "", graph.name)


def is_a_file(source: Any) -> bool:
    """Tells a symbol file from a name in the model zoo, and from a block."""
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    return Path(source).is_file() or not _is_like_a_name(source)


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _is_like_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", text)) and not text.lower().endswith((".json", ".params", ".onnx"))
