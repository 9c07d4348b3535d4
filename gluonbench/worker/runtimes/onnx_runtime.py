"""Runs whole models with ONNX Runtime. Needs no MXNet.

To add another such runtime, write a module with the same two functions, and list it in
`installation.WHOLE_MODEL_RUNTIMES`.
"""

from __future__ import annotations

import importlib
from typing import Any, Callable, Mapping

from gluonbench.common.errors import UsageError

_DTYPES = {"float": "float32", "double": "float64"}


def version_and_library() -> tuple[str, str]:
    library = importlib.import_module("onnxruntime.capi.onnxruntime_pybind11_state")
    return importlib.import_module("onnxruntime").__version__, str(library.__file__)


def load(path: str, threads: int) -> Callable[[Mapping[str, Any]], Callable[[], list[Any]]]:
    """Returns a function that takes the inputs, and gives the call to time."""
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    dtypes = {each.name: each.type[len("tensor(") : -1] for each in session.get_inputs()}

    def bind(inputs: Mapping[str, Any]) -> Callable[[], list[Any]]:
        is_named_alike = set(dtypes) <= set(inputs)
        if not is_named_alike and len(dtypes) != len(inputs):
            raise UsageError(f"{path} has the inputs {', '.join(dtypes)}, and the model {', '.join(inputs)}")
        arrays = [inputs[name] for name in dtypes] if is_named_alike else inputs.values()
        fed = {
            name: array.astype(_DTYPES.get(dtypes[name], dtypes[name])) for name, array in zip(dtypes, arrays)
        }
        return lambda: session.run(None, fed)

    return bind
