"""From what the user named to files that any worker can load, and what a worker finds in them."""

from __future__ import annotations

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.common.archives import save_arrays
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.models.inputs import Inputs, expanded
from gluonbench.plan.settings import Settings
from gluonbench.processes.deadline import Deadline
from gluonbench.processes.target import Target
from gluonbench.serving import protocol
from gluonbench.serving.protocol import Reply, Request
from gluonbench.suites.lookup.names import is_glob


@dataclass
class Network:
    name: str
    files: dict[str, Path]  # by the parameter that takes each
    inputs: Inputs
    train: bool
    facts: protocol.GraphFacts


@dataclass
class Reader:
    target: Target
    settings: Settings
    folder: Path  # for the files made on the way
    whose: str | None = None  # the side that reads, in a check

    def read(self, source: Any, inputs: Inputs, params: Path | None, cut: str | None, train: bool) -> Network:
        name, symbol_file, params = self._exported(source, inputs, params and params.resolve())
        if any(map(is_glob, inputs.specs)):
            inputs = expanded(inputs, self._ask(protocol.ListInputs(str(symbol_file))))
        files = {"params_file": params} if params else {}
        if inputs.arrays:
            files["inputs_file"] = self.folder / "inputs.npz"
            save_arrays(files["inputs_file"], inputs.arrays)
        params_file, inputs_file = (_text(files.get(key)) for key in ("params_file", "inputs_file"))
        where = self.target.ctx, self.settings.seed
        facts = self._ask(
            protocol.ReadGraph(str(symbol_file), params_file, inputs_file, inputs.specs, cut, train, *where)
        )
        graph_file = self.folder / "graph.json"
        graph_file.write_text(facts.graph, encoding="utf-8")
        read = Inputs({key: inputs.specs[key] for key in facts.given}, inputs.arrays)
        return Network(name, {"symbol_file": graph_file, **files}, read, train, facts)

    def _exported(self, source: Any, inputs: Inputs, params: Path | None) -> tuple[str, Path, Path | None]:
        symbol_file, own_params = self.folder / "exported.json", self.folder / "weights.params"
        if not isinstance(source, str | os.PathLike):
            if "mxnet" not in sys.modules:
                raise UsageError(f"expected a name, a symbol file or a HybridBlock, not {source!r}.")
            from gluonbench.worker.graphs.exporting import export_block

            saved = export_block(source, inputs.specs, str(symbol_file), None if params else str(own_params))
            return type(source).__name__, symbol_file, own_params if saved else params
        path = Path(source)
        if path.suffix.lower() == ".onnx":
            raise UsageError(
                f"{path} is an ONNX model, and this takes MXNet's -symbol.json. To hold the two against each "
                "other, run `gluonbench check --model NAME-symbol.json "
                f"--candidate-onnx {shlex.quote(str(path))}`."
            )
        if isinstance(source, os.PathLike) or path.is_file() or not _is_like_a_name(source):
            return re.sub(r"(-symbol)?\.json$", "", path.name), path.absolute(), params
        request = protocol.ExportZooModel(
            source, inputs.specs, _text(params), str(symbol_file), str(own_params)
        )
        weights = self._ask(request)
        return source, symbol_file, Path(weights) if weights else None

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


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _is_like_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", text)) and not text.lower().endswith((".json", ".params", ".onnx"))
