"""From what the user named to files that any worker can load, and what a worker finds in them."""

from __future__ import annotations

import io
import os
import re
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gluonbench.common.errors import CaseError, UsageError
from gluonbench.models.inputs import Inputs
from gluonbench.plan.settings import Settings
from gluonbench.processes.deadline import Deadline
from gluonbench.processes.target import Target
from gluonbench.serving import protocol
from gluonbench.serving.protocol import Reply, Request


@dataclass
class Network:
    name: str
    files: dict[str, Path]  # by the parameter that takes each
    specs: dict[str, Any]
    train: bool
    facts: protocol.GraphFacts


@dataclass
class Reader:
    target: Target
    settings: Settings
    folder: Path  # for the files made on the way

    def read(self, source: Any, inputs: Inputs, params: Path | None, cut: str | None, train: bool) -> Network:
        name, symbol_file, params = self._exported(source, inputs, params)
        files = {"params_file": params} if params else {}
        if inputs.arrays:
            files["inputs_file"] = _save_arrays(self.folder / "inputs.npz", inputs.arrays)
        params_file, inputs_file = (_text(files.get(key)) for key in ("params_file", "inputs_file"))
        where = self.target.ctx, self.settings.seed
        facts = self._ask(
            protocol.ReadGraph(str(symbol_file), params_file, inputs_file, inputs.specs, cut, train, *where)
        )
        graph_file = self.folder / "graph.json"
        graph_file.write_text(facts.graph, encoding="utf-8")
        specs = {name: inputs.specs[name] for name in facts.given}
        return Network(name, {"symbol_file": graph_file, **files}, specs, train, facts)

    def _exported(self, source: Any, inputs: Inputs, params: Path | None) -> tuple[str, Path, Path | None]:
        symbol_file, own_params = self.folder / "exported.json", self.folder / "weights.params"
        if not isinstance(source, str | os.PathLike):
            if "mxnet" not in sys.modules:
                raise UsageError(f"expected a name, a symbol file or a HybridBlock, not {source!r}.")
            from gluonbench.worker.graphs.exporting import export_block

            saved = export_block(source, inputs.specs, str(symbol_file), None if params else str(own_params))
            return type(source).__name__, symbol_file, own_params if saved else params
        path = Path(source)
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
            if error.status in ("crashed", "timeout"):
                reason = deadline.reason if error.status == "timeout" else error.reason
                raise UsageError(f"MXNet could not load the model and run it once: {reason}.") from None
            way_out = ". Try another MXNet with --python, or end the graph before it with --cut."
            raise UsageError(error.reason + way_out * (error.status == "unsupported")) from None


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _is_like_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", text)) and not text.lower().endswith((".json", ".params", ".onnx"))


def _save_arrays(path: Path, arrays: dict[str, Any]) -> Path:
    """As numpy.savez, but under any name, and without the time, so that equal arrays give equal files."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), buffer.getvalue())
    return path
