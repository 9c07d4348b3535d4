"""From what the user named to files that any worker can load, and what a worker finds in them."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.cases.lookup.names import is_glob
from gluonbench.cases.models.inputs import Inputs, expanded
from gluonbench.common import messages
from gluonbench.common.archives import save_arrays
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.units import counted
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.samples import BatchAxes
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.protocol import Reply, Request

ASK_FOR_AXIS = (
    "the graph does not show which axis of the first input counts the samples. Name it with --batch-axis N, "
    "which is 0 for NTC and 1 for TNC"
)


@dataclass
class Network:
    name: str
    files: dict[str, Path]  # by the parameter that takes each
    inputs: Inputs
    train: bool
    facts: protocol.GraphFacts

    @property
    def batch(self) -> int | None:
        return self.facts.axes.size if self.facts.axes else None

    @property
    def input_axes(self) -> dict[str, int]:
        return self.facts.axes.inputs if self.facts.axes else {}

    def require_axes(self, purpose: str) -> BatchAxes:
        if self.facts.axes is None:
            raise UsageError(f"{purpose}, but {ASK_FOR_AXIS}.")
        return self.facts.axes


@dataclass
class Reader:
    target: Target
    settings: Settings
    folder: Path  # for the files made on the way
    whose: str | None = None  # the side that reads, in a check
    batch_axis: int | None = None

    def read(self, source: Any, inputs: Inputs, params: Path | None, cut: str | None, train: bool) -> Network:
        given = params and params.resolve()
        name, symbol_file, params = self._exported(source, inputs, given, train)
        if any(map(is_glob, inputs.specs)):
            inputs = expanded(inputs, self._ask(protocol.ListInputs(str(symbol_file))))
        files = {"params_file": params} if params else {}
        if inputs.arrays:
            files["inputs_file"] = self.folder / "inputs.npz"
            save_arrays(files["inputs_file"], inputs.arrays)
        params_file, inputs_file = (_text(files.get(key)) for key in ("params_file", "inputs_file"))
        where = self.target.ctx, self.settings.seed, self.batch_axis
        facts = self._ask(
            protocol.ReadGraph(str(symbol_file), params_file, inputs_file, inputs.specs, cut, train, *where)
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
        return Network(name, {"symbol_file": graph_file, **files}, read, train, facts)

    def _exported(
        self, source: Any, inputs: Inputs, params: Path | None, train: bool
    ) -> tuple[str, Path, Path | None]:
        symbol_file, own_params = self.folder / "exported.json", self.folder / "weights.params"
        if not isinstance(source, str | os.PathLike):
            if "mxnet" not in sys.modules:
                raise UsageError(f"expected a name, a symbol file or a HybridBlock, not {source!r}.")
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
        if _is_a_file(source):
            return _prefix(path), path.absolute(), params
        request = protocol.ExportZooModel(
            str(source), inputs.specs, _text(params), str(symbol_file), str(own_params), train
        )
        weights = self._ask(request)
        return str(source), symbol_file, Path(weights) if weights else None

    def _ask(self, request: Request[Reply]) -> Reply:
        deadline = Deadline(self.settings.timeout)
        try:
            return self.target.worker().ask(request, deadline.left())
        except CaseError as error:
            whose = f"the {self.whose} cannot load the model: " * bool(self.whose)
            if error.status in ("crashed", "timeout"):
                reason = deadline.reason if error.status == "timeout" else error.reason
                raise UsageError(
                    f"{whose or 'MXNet could not load the model and run it once: '}{reason}."
                ) from None
            way_out = (
                f". Try another MXNet with --{self.whose or 'python'}, or end the graph before it with --cut."
            )
            raise UsageError(whose + error.reason + way_out * (error.status == "unsupported")) from None


def weights_of(source: Any, given: Path | None, besides: Sequence[Path | None] = ()) -> Path | None:
    """Those that were given, or else the file that `export` wrote beside the graph."""
    if given is not None or not _is_a_file(source) or not Path(source).is_file():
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


def _is_a_file(source: Any) -> bool:
    """As opposed to a name in the model zoo, or a block."""
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    return Path(source).is_file() or not _is_like_a_name(source)


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _is_like_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", text)) and not text.lower().endswith((".json", ".params", ".onnx"))
