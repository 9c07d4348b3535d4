"""Has a worker convert a model for a side that runs it in a lower precision, or in ONNX Runtime."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.models import inputs
from gluonbench.cases.models.reading import Network
from gluonbench.common import messages
from gluonbench.common.archives import load_arrays, save_arrays
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.sides import SIDES
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.options.arguments import Arguments
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.files import storage
from gluonbench.worker.rpc import protocol


@contextlib.contextmanager
def reading_target(targets: Sequence[Target]) -> Iterator[tuple[str, Target]]:
    """The first side that is an MXNet, with its name, or else the exporter."""
    found = next((named for named in zip(SIDES, targets) if named[1].is_mxnet), None)
    if found is not None:
        yield found
        return
    with Target(interpreters.exporter()) as exporter:
        yield "exporter", exporter


def in_onnx(
    reading: Target, case: Case, settings: Settings, own: Path | None, folder: Path
) -> dict[str, str]:
    """`own` is a file that the user exported, for which only the inputs are written."""
    try:
        if own is not None:
            return {
                **_convert(reading, case, settings, protocol.ConvertModel(None, None, {}, str(folder))),
                "model_file": str(own.absolute()),
            }
        with Target(interpreters.exporter()) as exporter:
            messages.note("exporting the model to ONNX")
            return _convert(exporter, case, settings, protocol.ConvertModel("onnx", None, {}, str(folder)))
    except CaseError as error:
        raise UsageError(
            f"the model cannot be exported: {error.reason}. End the graph before that with --cut, or give "
            "a file that you exported with --candidate-onnx."
        ) from None


def in_precision(
    name: str, target: Target, case: Case, settings: Settings, request: protocol.ConvertModel
) -> dict[str, str]:
    try:
        return _convert(target, case, settings, request)
    except CaseError as error:
        raise UsageError(f"the {name} cannot run the model in {request.form}: {error.reason}.") from None


def _convert(
    target: Target, case: Case, settings: Settings, request: protocol.ConvertModel
) -> dict[str, str]:
    with target.holding(case.work, settings) as worker:
        return worker.ask(request, Deadline(settings.timeout).left())


def calibration(file: Path | None, network: Network, folder: Path) -> str | None:
    """The samples by input, checked against the model. A .npy file is for the first input."""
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
    """For --save-converted, by the parameter that takes each."""
    if side.precision is None:
        return {"model_file": path if path.suffix.lower() == ".onnx" else path.with_name(f"{path.name}.onnx")}
    prefix = re.sub(r"(-symbol)?\.json$", "", path.name)
    return {
        "symbol_file": path.with_name(f"{prefix}-symbol.json"),
        "params_file": path.with_name(f"{prefix}-0000.params"),
    }


def require_usable(arguments: Arguments, written: Sequence[Path]) -> None:
    """Before any environment is built. `written` are the command's other files."""
    choice, sides = arguments.network, arguments.sides
    read = [choice.params, choice.calibration, *(path for side in sides for path in (side.params, side.onnx))]
    for path in (path for path in read if path is not None and not path.is_file()):
        raise UsageError(f"there is no file {path}.")
    if choice.calibration and not any(side.precision == "int8" for side in sides):
        raise UsageError("--calibration serves int8. Add --candidate-precision int8.")
    if choice.save_converted is None:
        return
    converted = [side for side in sides if side.is_converted]
    if not converted:
        raise UsageError("--save-converted needs --candidate onnxruntime or --candidate-precision.")
    taken = {Path(path).resolve() for path in [*read, *written, choice.model] if isinstance(path, str | Path)}
    for path in kept_files(choice.save_converted, converted[-1]).values():
        storage.require_writable(path)
        if path.resolve() in taken:
            raise UsageError(f"--save-converted would overwrite {path}. Give it another name.")
