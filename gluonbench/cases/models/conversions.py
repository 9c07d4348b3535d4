"""Has a worker convert a model for a side that runs it in a lower precision, or in ONNX Runtime."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.models import inputs
from gluonbench.cases.models.network import Network
from gluonbench.cases.models.reading import EXPORTER, Workers
from gluonbench.common import messages
from gluonbench.common.archives import load_arrays, save_arrays
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.options.sides import Side
from gluonbench.worker.rpc import protocol


def in_onnx(
    workers: Workers, reader: str | None, case: Case, own: Path | None, folder: Path
) -> dict[str, str]:
    """Returns the files for ONNX Runtime. `own` is a model that the user has exported already."""
    try:
        if own is not None:
            files = workers.ask(reader, protocol.ConvertModel(None, None, {}, str(folder)), case.work)
            return {**files, "model_file": str(own.absolute())}
        messages.note("exporting the model to ONNX")
        return workers.ask(EXPORTER, protocol.ConvertModel("onnx", None, {}, str(folder)), case.work)
    except CaseError as error:
        raise UsageError(
            f"the model cannot be exported: {error.reason}. End the graph before that with --cut, or give "
            "a file that you exported with --candidate-onnx."
        ) from None


def in_precision(workers: Workers, side: str, case: Case, request: protocol.ConvertModel) -> dict[str, str]:
    """Returns the files of the model in a lower precision, as that side's own MXNet converts it."""
    try:
        return workers.ask(side, request, case.work)
    except CaseError as error:
        raise UsageError(f"the {side} cannot run the model in {request.form}: {error.reason}.") from None


def calibration(file: Path | None, network: Network, folder: Path) -> str | None:
    """Checks the samples for int8, and returns a file of them. A .npy file is for the first input."""
    if file is None:
        return None
    shapes = network.facts.inputs
    is_named = file.suffix.lower() == ".npz"
    samples: dict[str, Any] = load_arrays(file) if is_named else {next(iter(shapes)): inputs.load(str(file))}
    for name, array in samples.items():
        if name not in shapes:
            raise UsageError(f"{file} has samples for {name}, but the inputs are {', '.join(shapes)}.")
        axis = network.input_axes.get(name, 0)
        before, after = shapes[name][:axis], shapes[name][axis + 1 :]
        if [list(array.shape[:axis]), list(array.shape[axis + 1 :])] != [before, after] or not array.size:
            wanted = ", ".join(map(str, [*before, "N", *after]))
            raise UsageError(
                f"{file} holds the shape {array.shape}, but N samples of {name} have ({wanted})."
            )
        if not inputs.is_finite(array):
            raise UsageError(
                f"{file} holds NaN or infinite values, from which no range follows. Take those out."
            )
    save_arrays(folder / "calibration.npz", samples)
    return str(folder / "calibration.npz")


def calibration_warnings(file: Path | None, network: Network) -> list[str]:
    if file is not None:
        return []
    said = (
        "int8 is calibrated on the batch that it is compared on, which flatters its error"
        if network.inputs.arrays
        else "int8 is calibrated on random data, so its error says little about real inputs"
    )
    return [f"{said}. Give real samples with --calibration FILE.npy"]


def kept_files(path: Path, side: Side) -> dict[str, Path]:
    """Returns the files that --save-converted writes, by the parameter that takes each."""
    if side.precision is None:
        return {"model_file": path if path.suffix.lower() == ".onnx" else path.with_name(f"{path.name}.onnx")}
    prefix = re.sub(r"(-symbol)?\.json$", "", path.name)
    return {
        "symbol_file": path.with_name(f"{prefix}-symbol.json"),
        "params_file": path.with_name(f"{prefix}-0000.params"),
    }
