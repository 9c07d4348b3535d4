"""Says what is wrong with an installation of MXNet, and which command mends it."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from typing import Any

from gluonbench.measure.environments.machine import FORK, device_index, platform_advice
from gluonbench.worker.runtimes.installation import Installation

# The packages that hold a library, on Debian and on Fedora.
_SYSTEM_PACKAGES = {"libgomp": ("libgomp1", "libgomp"), "libquadmath": ("libquadmath0", "libquadmath")}
_OLDEST = (1, 6)
_CUDA_LIBRARY = re.compile(r"lib(cu|nv|nccl)")
_OWN_ENVIRONMENT = "Or pass --python mxnet==1.9.1, which builds an environment of its own."


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str
    blocks: bool = True  # nothing can be measured until it is mended

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.fix}"


def diagnose(facts: Installation, ctx: str) -> list[Problem]:
    version = facts.mxnet or facts.installed_version
    if version and _version(version) < _OLDEST:
        fix = "Pass --python mxnet==1.6.0, which loads the models that earlier versions exported."
        return [Problem(f"MXNet {version} is too old: gluonbench measures 1.6 and later.", fix)]
    found = _overlapping_builds(facts)
    found += [_import_failure(facts)] if facts.import_error else _wrong_library(facts)
    if ctx.startswith("gpu"):
        found += _gpu_problems(facts, ctx)
    return list(dict.fromkeys(found))


def _pip(facts: Installation, verb: str, *words: str) -> str:
    """Returns a pip command for the user to run. It uses uv where the environment has no pip."""
    if facts.has_pip:
        options = ["-y"] if verb == "uninstall" else []
        return shlex.join([facts.executable, "-m", "pip", verb, *options, *words])
    import uv

    return shlex.join([uv.find_uv_bin(), "pip", verb, "--python", facts.executable, *words])


def _installed(facts: Installation) -> str:
    """Returns the requirement that installs the same MXNet again."""
    name = (facts.distributions or ["mxnet"])[-1]
    return f"{name}=={facts.installed_version}" if facts.installed_version else name


def _overlapping_builds(facts: Installation) -> list[Problem]:
    names = facts.distributions
    if len(names) < 2:
        return []
    cause = f"{' and '.join(names)} are installed over each other; they own the same files."
    commands = _pip(facts, "uninstall", *names), _pip(facts, "install", "--no-deps", _installed(facts))
    return [
        Problem(cause, f"Remove them, and install one: {' && '.join(commands)}", bool(facts.import_error))
    ]


def _import_failure(facts: Installation) -> Problem:
    error, python = facts.import_error or "", _version(facts.python)
    numpy = ["numpy<1.24"] if python < (3, 12) else ["numpy<2", "setuptools"]
    if python >= (3, 13):
        cause = f"MXNet needs NumPy 1, which does not run on Python {facts.python}."
        return Problem(cause, f"Use Python 3.12 or older. {_OWN_ENVIRONMENT}")
    if not facts.has_mxnet:
        fix = f"Install it: {_pip(facts, 'install', 'mxnet==1.9.1', *numpy)}\n  {_OWN_ENVIRONMENT}"
        return Problem(f"{facts.executable} has no MXNet.", platform_advice() or fix)
    if missing := re.search(r"(lib[\w+.-]*?\.so[\d.]*): cannot open shared object", error):
        return _missing_library(missing[1], facts)
    if facts.numpy is None or _version(facts.numpy) >= (2, 0):
        cause = f"MXNet cannot use NumPy {facts.numpy}." if facts.numpy else f"NumPy is unusable ({error})."
        return Problem(cause, f"Install one that suits it: {_pip(facts, 'install', *numpy)}")
    if "distutils" in error:
        fix = f"Run: {_pip(facts, 'install', 'setuptools')}"
        return Problem("MXNet needs distutils, which this Python lacks.", fix)
    fix = "It was not installed from a wheel, so mend or rebuild it where it lies."
    if facts.distributions:
        fix = f"Reinstall it: {_pip(facts, 'install', '--force-reinstall', '--no-deps', _installed(facts))}"
    return Problem(f"MXNet fails at import: {error}", f"{fix}\n  {_OWN_ENVIRONMENT}")


def _missing_library(library: str, facts: Installation) -> Problem:
    if library.startswith(("libcuda.so", "libnvidia-ml")):
        return _NO_DRIVER
    if _CUDA_LIBRARY.match(library):
        from gluonbench.measure.environments.managed import CUDA_WHEELS, takes_cuda_wheels

        fix = "Add the CUDA toolkit that this MXNet was built with to LD_LIBRARY_PATH."
        if any(map(takes_cuda_wheels, facts.distributions)):
            fix = f"Run: {_pip(facts, 'install', *CUDA_WHEELS)}"
        elif old := next((name for name in facts.distributions if name.startswith("mxnet-cu")), None):
            fix = f"{old} cannot work with NVIDIA's wheels. {fix}\n  Or pass --python mxnet-cu112==1.9.1."
        return Problem(f"The CUDA library {library} is missing.", fix)
    debian, fedora = _SYSTEM_PACKAGES.get(library.partition(".")[0], (None, None))
    fix = (
        f"Run: apt-get install {debian} (or dnf install {fedora})" if debian else "Add it to LD_LIBRARY_PATH."
    )
    if library.startswith(("libarmpl", "libamath", "libastring")):
        fix = platform_advice() or fix
    return Problem(f"The system library {library} is missing.", fix)


def _wrong_library(facts: Installation) -> list[Problem]:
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


def _gpu_problems(facts: Installation, ctx: str) -> list[Problem]:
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
    compiler, newest = facts.cuda_versions.get("nvrtc"), facts.cuda.get("newest_cuda")
    if compiler and newest and _version(compiler) > _version(newest):
        cause = (
            f"The driver knows CUDA up to {newest}, so it cannot run what NVRTC {compiler} compiles: "
            "fused operators, and in MXNet 2 most others."
        )
        fix = f"Install a driver for CUDA {compiler} (520 or later for 11.8).\n"
        fix += "  In MXNet 1.x, MXNET_USE_FUSION=0 helps too."
        found.append(Problem(cause, fix, blocks=False))
    if not facts.import_error and "CUDA" not in facts.features:
        fix = "On a machine with a GPU, pass --python mxnet-cu112==1.9.1, or install gluonbench's gpu extra."
        found.append(Problem(f"This build of MXNet {facts.mxnet} has no CUDA support.", fix))
    return found


def too_new(gpu: dict[str, Any]) -> Problem:
    """Returns the problem of a card for which MXNet's wheels hold no code."""
    return Problem(
        f"The {gpu['name']} (compute capability {'.'.join(map(str, gpu['capability']))}) is too new for this "
        "build; MXNet's wheels hold code up to 8.x and no PTX.",
        f"The fork at {FORK} publishes wheels of MXNet 2 that run on it; pass one to --python.\n"
        "  For MXNet 1.9, use NVIDIA's NGC container.",
    )


def _version(text: str) -> tuple[int, ...]:
    """Returns the major and the minor number."""
    return tuple(int(part) for part in re.findall(r"\d+", text)[:2])
