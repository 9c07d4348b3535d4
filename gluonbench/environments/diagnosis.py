"""From a worker's facts to what is wrong and the command that mends it. `doctor` and `run` share it."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from typing import Any

from gluonbench.environments.machine import device_index
from gluonbench.worker.runtimes.installation import Installation

_SYSTEM_PACKAGES = {"libgomp": ("libgomp1", "libgomp"), "libquadmath": ("libquadmath0", "libquadmath")}
_CUDA_LIBRARY = re.compile(r"lib(cu|nv|nccl)")
_OWN_ENVIRONMENT = "Or pass --python mxnet==1.9.1, which builds an environment of its own."


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str
    blocks: bool = True

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.fix}"


def diagnose(facts: Installation, ctx: str) -> list[Problem]:
    pip = f"{shlex.quote(facts.executable)} -m pip"
    device = _device(facts, ctx) if ctx.startswith("gpu") else []
    found = [
        *_flavours(facts, pip),
        *(_import(facts, pip) if facts.import_error else _library(facts)),
        *device,
    ]
    return list(dict.fromkeys(found))


def _flavours(facts: Installation, pip: str) -> list[Problem]:
    names = facts.distributions
    if len(names) < 2:
        return []
    cause = f"{' and '.join(names)} are installed over each other; they own the same files."
    fix = f"Remove them, and install one: {pip} uninstall -y {' '.join(names)} && {pip} install {names[-1]}"
    return [Problem(cause, fix, blocks=bool(facts.import_error))]


def _import(facts: Installation, pip: str) -> list[Problem]:
    error, python = facts.import_error or "", _version(facts.python)
    numpy = "'numpy<1.24'" if python < (3, 12) else "'numpy<2' setuptools"
    if python >= (3, 13):
        cause = f"MXNet needs NumPy 1, which does not run on Python {facts.python}."
        return [Problem(cause, f"Use Python 3.12 or older. {_OWN_ENVIRONMENT}")]
    if not facts.has_mxnet:
        fix = f"Install it: {pip} install mxnet==1.9.1 {numpy}\n  {_OWN_ENVIRONMENT}"
        return [Problem(f"{facts.executable} has no MXNet.", fix)]
    if missing := re.search(r"(lib[\w+.-]*?\.so[\d.]*): cannot open shared object", error):
        return [_missing_library(missing[1], pip)]
    if facts.numpy is None or _version(facts.numpy) >= (2, 0):
        cause = f"MXNet cannot use NumPy {facts.numpy}." if facts.numpy else f"NumPy is unusable ({error})."
        return [Problem(cause, f"Install one that suits it: {pip} install {numpy}")]
    if "distutils" in error:
        return [Problem("MXNet needs distutils, which this Python lacks.", f"Run: {pip} install setuptools")]
    fix = f"Reinstall it: {pip} install --force-reinstall --no-deps {(facts.distributions or ['mxnet'])[0]}"
    return [Problem(f"MXNet fails at import: {error}", f"{fix}\n  {_OWN_ENVIRONMENT}")]


def _missing_library(library: str, pip: str) -> Problem:
    if library.startswith("libcuda.so"):
        return _NO_DRIVER
    if _CUDA_LIBRARY.match(library):
        from gluonbench.environments.managed import CUDA_WHEELS

        fix = f"For a CUDA 11 wheel of MXNet, run: {pip} install {shlex.join(CUDA_WHEELS)}"
        return Problem(
            f"The CUDA library {library} is missing.", f"{fix}\n  Otherwise add it to LD_LIBRARY_PATH."
        )
    debian, fedora = _SYSTEM_PACKAGES.get(library.partition(".")[0], (None, None))
    fix = (
        f"Run: apt-get install {debian} (or dnf install {fedora})" if debian else "Add it to LD_LIBRARY_PATH."
    )
    return Problem(f"The system library {library} is missing.", fix)


def _library(facts: Installation) -> list[Problem]:
    asked = facts.asked_library
    if asked is None or os.path.realpath(asked) == facts.library:
        return []
    fix = (
        "MXNET_LIBRARY_PATH must be the absolute path of a file, and LD_LIBRARY_PATH hold no other libmxnet."
    )
    return [Problem(f"MXNet loaded {facts.library}, not {asked}.", fix)]


_NO_DRIVER = Problem(
    "There is no NVIDIA driver (libcuda.so.1 cannot be loaded), so no GPU can be used.",
    "Install the driver, or start the container with --gpus all.\n"
    "  To measure on the CPU, pass --ctx cpu; in place of a CUDA build, also --python mxnet==1.9.1.",
)


def _device(facts: Installation, ctx: str) -> list[Problem]:
    gpus, index = facts.cuda["gpus"], device_index(ctx)
    found = []
    if not facts.cuda["driver"]:
        found.append(_NO_DRIVER)
    elif not gpus:
        fix = "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or measure with --ctx cpu."
        found.append(Problem("The NVIDIA driver is there, but it finds no GPU.", fix))
    elif index >= len(gpus):
        found.append(Problem(f"There is no {ctx}.", f"The last GPU is gpu:{len(gpus) - 1}."))
    elif gpus[index]["capability"][0] >= 9 and any(n.startswith("mxnet-cu1") for n in facts.distributions):
        found.append(too_new(gpus[index]))
    if not facts.import_error and "CUDA" not in facts.features:
        fix = "On a machine with a GPU, pass --python mxnet-cu112==1.9.1, or install gluonbench's gpu extra."
        found.append(Problem(f"This build of MXNet {facts.mxnet} has no CUDA support.", fix))
    return found


def too_new(gpu: dict[str, Any]) -> Problem:
    return Problem(
        f"The {gpu['name']} (compute capability {'.'.join(map(str, gpu['capability']))}) is too new for this "
        "build; MXNet's wheels hold code up to 8.x and no PTX.",
        "Use NVIDIA's NGC container of MXNet, or build MXNet for this GPU and pass the tree to --python.",
    )


def _version(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", text)[:2])
