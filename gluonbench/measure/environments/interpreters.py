"""Finds the Python interpreter that `--python`, `--baseline` or `--candidate` stands for."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.common.secrets import without_credentials
from gluonbench.worker.runtimes.cuda import cuda_devices

DEFAULT_CPU, DEFAULT_GPU = "mxnet==1.9.1", "mxnet-cu112==1.9.1"
_FORMS = (
    "Give `current`, an interpreter, a virtual environment, a built MXNet source tree, a wheel, "
    "or a requirement such as mxnet==1.8.0.post0."
)
# Each of these would put another MXNet in place of the one that was asked for.
_OVERRIDING = ("PYTHONPATH", "PYTHONHOME", "MXNET_LIBRARY_PATH")


@dataclass(frozen=True)
class Extras:
    """The packages of --with and --with-requirements."""

    requirements: Sequence[str] = ()
    files: Sequence[str | os.PathLike[str]] = ()

    def __bool__(self) -> bool:
        return bool(self.requirements or self.files)


_NO_EXTRAS = Extras()


@dataclass(frozen=True)
class Interpreter:
    label: str  # as the user would type it, less any credentials
    executable: str
    variables: dict[str, str] = field(default_factory=dict)
    is_current: bool = False
    runtime: str = "mxnet"
    is_managed: bool = False  # gluonbench has built its environment, with any Extras

    def environment(self) -> dict[str, str]:
        """Returns the environment variables with which to start it."""
        dropped = () if self.is_current else _OVERRIDING
        inherited = {name: value for name, value in os.environ.items() if name not in dropped}
        return {**inherited, **self.variables}


def current() -> Interpreter:
    return Interpreter("current", sys.executable, is_current=True)


def resolve(spec: str | os.PathLike[str], ctx: str = "cpu", extras: Extras = _NO_EXTRAS) -> Interpreter:
    """Returns the interpreter for a path or a requirement, and builds an environment where it takes one."""
    spec = os.fspath(spec)
    if spec == "current":
        return current() if _current_has_mxnet() else _stand_in(ctx, extras)
    label, path = without_credentials(spec), Path(spec).expanduser().absolute()
    if os.path.isdir(path):
        return _from_folder(label, path, extras)
    if os.path.isfile(path) and path.suffix != ".whl":
        if not os.access(path, os.X_OK):
            raise UsageError(f"{label} is neither a program nor a wheel. {_FORMS}")
        return Interpreter(label, str(path))  # a link is not followed, or it would leave its environment
    if re.fullmatch(r"(python|pypy)[\d.]*", spec) and (found := shutil.which(spec)):
        return Interpreter(label, found)
    from gluonbench.measure.environments import managed

    if os.path.isfile(path):
        return Interpreter(label, managed.for_wheel(path, _listed(extras)), is_managed=True)
    requirement = managed.parse_requirement(spec)
    if requirement is None:
        raise UsageError(f"there is no file, folder or MXNet requirement {label!r}. {_FORMS}")
    return Interpreter(label, managed.for_requirement(requirement, _listed(extras)), is_managed=True)


def onnx_runtime(spec: str | os.PathLike[str], ctx: str) -> Interpreter:
    from gluonbench.measure.environments import managed

    if not ctx.startswith("cpu"):
        raise UsageError("ONNX Runtime is measured only on the CPU. Pass --ctx cpu.")
    return Interpreter(os.fspath(spec), managed.for_onnx_runtime(os.fspath(spec)), runtime="onnxruntime")


def exporter() -> Interpreter:
    """Returns the last MXNet that exports to ONNX, with a version of onnx that it works with."""
    from gluonbench.measure.environments import managed

    return Interpreter("the exporter", managed.for_exporter())


def _current_has_mxnet() -> bool:
    return "mxnet" in sys.modules or importlib.util.find_spec("mxnet") is not None


def _stand_in(ctx: str, extras: Extras) -> Interpreter:
    """Returns a managed MXNet for the device, to measure when this Python has none."""
    wants_cuda = ctx.startswith("gpu")
    if wants_cuda and not cuda_devices()["gpus"]:
        return current()  # the diagnosis then says what is missing, before 4 GB are downloaded
    requirement = DEFAULT_GPU if wants_cuda else DEFAULT_CPU
    messages.note(f"this Python has no MXNet, so {requirement} is measured, in an environment of its own")
    return resolve(requirement, ctx, extras)


def _listed(extras: Extras) -> list[str]:
    from gluonbench.measure.environments import extra_packages

    return extra_packages.resolved(extras.requirements, extras.files) if extras else []


def _from_folder(label: str, folder: Path, extras: Extras) -> Interpreter:
    for inside in ("python/mxnet", "mxnet", "."):  # a source tree, or a copy of the package from a wheel
        package = folder / inside
        if (package / "__init__.py").is_file() and (inside != "." or (package / "libinfo.py").is_file()):
            return _from_package(label, folder, package, extras)
    for inside in ("bin/python", "Scripts/python.exe", "python.exe"):
        if (folder / inside).is_file():
            return Interpreter(label, str(folder / inside))
    raise UsageError(f"{label} has neither bin/python nor the package mxnet. {_FORMS}")


def _from_package(label: str, tree: Path, package: Path, extras: Extras) -> Interpreter:
    places = (tree / "lib", tree / "build", tree / "build" / "Release", package)
    built = [place / f"libmxnet.{ending}" for place in places for ending in ("so", "dylib", "dll")]
    libraries = sorted({path.resolve() for path in built if path.is_file()}, key=lambda p: p.stat().st_mtime)
    if not libraries:
        raise UsageError(
            f"{label} is an MXNet source tree with no libmxnet in lib/ or build/. Build it first."
        )
    if len(libraries) > 1:
        messages.warn(f"{label} holds several builds; measuring the newest, {libraries[-1]}")
    from gluonbench.measure.environments import managed

    home = package.parent if package == tree / "python" / "mxnet" else managed.folder_with_only(package)
    variables = {"PYTHONPATH": str(home), "MXNET_LIBRARY_PATH": str(libraries[-1])}
    return Interpreter(label, managed.for_source_tree(_listed(extras)), variables, is_managed=True)
