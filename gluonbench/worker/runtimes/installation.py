"""Reports this interpreter's MXNet and devices. It works even where MXNet or NumPy is missing or broken."""

from __future__ import annotations

import contextlib
import glob
import importlib.util
import os
import platform
import sys
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from typing import Any

from gluonbench.common.secrets import relevant_variables
from gluonbench.worker.runtimes.cuda import cuda_devices, library_versions

WHOLE_MODEL_RUNTIMES = {"onnxruntime": "onnx_runtime"}  # each with its module in this folder


@dataclass
class Installation:
    python: str
    executable: str
    has_mxnet: bool
    distributions: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    cuda: dict[str, Any] = field(default_factory=dict)  # as cuda_devices says, where a GPU was asked for
    numpy: str | None = None
    import_error: str | None = None
    has_pip: bool = True
    installed_version: str | None = None  # of MXNet, even where it does not import

    # These are set only if MXNet imports.
    mxnet: str = ""
    features: list[str] = field(default_factory=list)
    library: str = ""
    package: str = ""  # the folder of its Python code
    cuda_versions: dict[str, str] = field(default_factory=dict)
    asked_library: str | None = None
    threads: int | None = None
    other_runtime: dict[str, str] = field(default_factory=dict)  # its version by its name, in place of MXNet


def inspect(ctx: str, runtime: str = "mxnet") -> Installation:
    distributions = _mxnet_distributions()
    facts = Installation(
        platform.python_version(),
        sys.executable,
        "mxnet" in sys.modules or importlib.util.find_spec("mxnet") is not None,
        sorted(distributions),
        relevant_variables(os.environ),
        cuda_devices() if ctx.startswith("gpu") else {},
        # Not util.find_spec: setuptools answers a search for pip by unloading the caller's distutils.
        has_pip=PathFinder.find_spec("pip") is not None,
        installed_version=distributions[max(distributions)] if distributions else None,
    )
    try:
        facts.numpy = importlib.import_module("numpy").__version__
        if runtime == "mxnet":
            _describe_build(importlib.import_module("mxnet"), facts)
        else:
            facts.other_runtime[runtime], facts.library = whole_model_runtime(runtime).version_and_library()
            facts.threads, facts.variables = int(os.environ.get("OMP_NUM_THREADS", 1)), {}
    except Exception as error:
        facts.import_error = f"{type(error).__name__}: {(str(error).strip() or ' ').splitlines()[0]}"
    return facts


def whole_model_runtime(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{WHOLE_MODEL_RUNTIMES[name]}")


def _describe_build(mx: Any, facts: Installation) -> None:
    library = mx.base._LIB
    packaged = glob.glob(os.path.join(glob.escape(os.path.dirname(mx.__file__)), "libmxnet.*"))
    facts.mxnet, facts.library = mx.__version__, os.path.realpath(library._name)
    facts.package = os.path.dirname(mx.__file__)
    facts.features = sorted(name for name, feature in mx.runtime.Features().items() if feature.enabled)
    facts.asked_library = os.environ.get("MXNET_LIBRARY_PATH") or (
        packaged[0] if len(packaged) == 1 else None
    )
    facts.cuda_versions = library_versions(library) if "CUDA" in facts.features else {}
    with contextlib.suppress(AttributeError):  # a build without OpenMP
        facts.threads = _threads(library)


def _threads(library: Any) -> int:
    """Returns the threads that MXNet uses. OMP_NUM_THREADS overrides its own limit (src/engine/openmp.cc)."""
    limits = [library.omp_get_max_threads(), library.omp_get_thread_limit()]
    own = os.environ.get("MXNET_OMP_MAX_THREADS", "").strip()
    if own.isdigit() and int(own) and not os.environ.get("OMP_NUM_THREADS"):
        limits.append(int(own))
    return int(min(limits))


def _mxnet_distributions() -> dict[str, str]:
    """Returns the versions by name. It reads folder names, since Python 3.7 has no importlib.metadata."""
    found = {}
    for folder in sys.path:
        names = [
            os.path.basename(p) for p in glob.glob(os.path.join(glob.escape(folder), "mxnet*.dist-info"))
        ]
        owners = [name for name in names if _owns_the_package(os.path.join(folder, name))]
        found = {
            name.split("-")[0].replace("_", "-"): name[: -len(".dist-info")].partition("-")[2]
            for name in owners
        }
        if found:
            break
    return found


def _owns_the_package(dist_info: str) -> bool:
    try:
        with open(os.path.join(dist_info, "RECORD"), encoding="utf-8") as record:
            return any(line.startswith("mxnet/__init__.py,") for line in record)
    except OSError:
        return False
