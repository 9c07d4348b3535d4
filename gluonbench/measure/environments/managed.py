"""Builds virtual environments with uv, once each, in the user's cache folder.

Each `for_...` function returns the path of an environment's Python, and builds it first if need be.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import filelock
import platformdirs
import uv
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.common.file_digest import file_digest
from gluonbench.common.secrets import without_credentials
from gluonbench.measure.environments import machine, package_index

CUDA_WHEELS = [
    "nvidia-cuda-runtime-cu11",
    "nvidia-cublas-cu11",
    "nvidia-cufft-cu11",
    "nvidia-curand-cu11",
    "nvidia-cusolver-cu11",
    "nvidia-cusparse-cu11",
    "nvidia-cuda-nvrtc-cu11",
    "nvidia-nvtx-cu11",
    "nvidia-nccl-cu11",
    "nvidia-cudnn-cu11<9",
]
MXNET_NEEDS = [
    'numpy<1.24; python_version < "3.12"',
    'numpy<2; python_version >= "3.12"',
    'setuptools; python_version >= "3.12"',  # for distutils
]
MXNET_NAMES = re.compile(r"mxnet(-cu\d+|-native)?(-?mkl)?")
READY = "gluonbench-built"  # the file that marks an environment as finished
# uv does not get these. They are meant for the user's project, and would put another NumPy beside MXNet.
_NOT_INHERITED = re.compile(
    r"PYTHONPATH|VIRTUAL_ENV|UV_(OVERRIDE|\w*CONSTRAINT|EXCLUDE\w*|PYTHON|PROJECT\w*|WORKING_DIR\w*|REQUIRE_HASHES)"
)


def cache_folder() -> Path:
    return Path(os.environ.get("GLUONBENCH_CACHE") or platformdirs.user_cache_dir("gluonbench")).absolute()


def parse_requirement(text: str) -> Requirement | None:
    """Returns the requirement, or None unless it clearly means MXNet.

    A mistyped folder must not install a stranger's package.
    """
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    name = canonicalize_name(requirement.name)
    is_pinned = "mxnet" in name and bool(requirement.specifier or requirement.url)
    return requirement if is_pinned or MXNET_NAMES.fullmatch(name) else None


def for_requirement(requirement: Requirement, extras: Sequence[str] = ()) -> str:
    label = without_credentials(str(requirement))
    if requirement.url and requirement.url.startswith("file:"):
        path = Path(url2pathname(urlparse(requirement.url).path))
        if path.suffix == ".whl":
            return for_wheel(path, extras)
        if path.is_dir():
            raise UsageError(
                f"{label} is a folder, and a copy of it would go stale. "
                "Give the path of the source tree, which is then measured where it lies."
            )
    packages = [str(requirement), *_cuda_for(requirement.name)]
    if _is_fixed(requirement):
        return _ensure(label, packages, key=str(requirement), extras=extras)
    # A server goes by a file's date to say that it is unchanged, so an archive is fetched and hashed anew.
    is_archive = bool(requirement.url and not requirement.url.startswith("git+"))
    refresh = "--no-cache" if is_archive else f"--refresh-package={requirement.name}"
    key = _resolved(requirement, label, [refresh, "--generate-hashes"] if is_archive else [refresh])
    return _ensure(label, packages, key, options=[refresh], extras=extras)


def _is_fixed(requirement: Requirement) -> bool:
    """Returns whether a requirement names one build for good: by its version, its commit or its hash."""
    if requirement.url:
        return bool(re.search(r"^git\+.*@[0-9a-f]{40}(#|$)|[#&]sha256=", requirement.url))
    return any(each.operator in ("==", "===") and "*" not in each.version for each in requirement.specifier)


def _resolved(requirement: Requirement, label: str, options: list[str]) -> str:
    """Returns the version, the commit or the hash that a requirement stands for now."""
    command = ["pip", "compile", "-", "--no-deps", "--no-header", "--no-annotate", *options]
    done = run_uv(
        *command, "--python", suitable_python(), *package_index.uv_arguments(), stdin=str(requirement)
    )
    if done.returncode:
        raise uv_error(
            f"cannot find out which build {label} is now. Check the name and the network, or give an exact "
            f"version, a full commit or a wheel's path. {machine.platform_advice()}",
            done,
        )
    return done.stdout


def for_wheel(wheel: Path, extras: Sequence[str] = ()) -> str:
    try:
        name, _, _, tags = parse_wheel_filename(wheel.name)
        digest = file_digest(wheel)  # a rebuilt wheel keeps its name
    except (InvalidWheelFilename, OSError) as error:
        raise UsageError(f"cannot use the wheel {wheel}: {error}") from None
    pinned = [
        match for tag in tags if tag.abi != "abi3" and (match := re.fullmatch(r"cp3(\d+)", tag.interpreter))
    ]
    python = f"3.{pinned[0][1]}" if pinned else None
    return _ensure(wheel.name, [str(wheel), *_cuda_for(name)], key=digest, python=python, extras=extras)


def for_source_tree(extras: Sequence[str] = ()) -> str:
    """Returns a Python that has only what MXNet imports. The tree itself comes in through PYTHONPATH."""
    return _ensure(
        "source trees", ["requests", "graphviz<0.9", "packaging"], key="source tree", extras=extras
    )


def folder_with_only(package: Path) -> Path:
    """Returns a folder for PYTHONPATH in which `mxnet` is this package, without what lies beside it."""
    folder = cache_folder() / "packages" / hashlib.sha256(bytes(package.resolve())).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        (folder / "mxnet").symlink_to(package.resolve(), target_is_directory=True)
    return folder


def for_onnx_runtime(requirement: str) -> str:
    return _ensure(requirement, [requirement], key=requirement, support=["numpy<2"])  # old ones need NumPy 1


def for_exporter() -> str:
    onnx = ['onnx==1.14.1; python_version < "3.12"', 'onnx==1.16.2; python_version >= "3.12"']
    return _ensure("MXNet's ONNX exporter", ["mxnet==1.9.1", *onnx], key="exporter")


def _cuda_for(name: str) -> list[str]:
    return CUDA_WHEELS if takes_cuda_wheels(name) else []


def takes_cuda_wheels(name: str) -> bool:
    """Returns whether a build can use NVIDIA's wheels, which have the library names of CUDA 11.2 on."""
    return bool(re.fullmatch(r"mxnet-cu11[2-9]", canonicalize_name(name)))


def _ensure(
    label: str,
    packages: list[str],
    key: str,
    python: str | None = None,
    support: list[str] = MXNET_NEEDS,
    options: Sequence[str] = (),
    extras: Sequence[str] = (),
) -> str:
    """Returns the Python of an environment with these packages. `key` identifies the build of the first.

    `extras` are the lines of a requirements file that is complete, and is installed on top.
    """
    recipe = json.dumps([key, packages[1:], support, python or sys.version_info[:2], *extras])
    slug = re.sub(r"[^\w.]+", "-", label)[:40]
    folder = cache_folder() / "environments" / f"{slug}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    executable = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def is_ready() -> bool:  # the interpreter that the environment links to may be gone
        return (folder / READY).exists() and executable.exists()

    if is_ready():
        return str(executable)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _locked(folder, label):
            if not is_ready():
                messages.note(f"building an environment for {label}, once, in {folder}")
                shutil.rmtree(folder, ignore_errors=True)
                _create(folder, python or suitable_python(), label)
                _install(executable, [*packages, *support], label, options)
                if extras:
                    _add(executable, extras)
                (folder / READY).touch()
    except OSError as error:
        raise UsageError(
            f"cannot build {folder}: {error}. Set GLUONBENCH_CACHE to a writable folder."
        ) from None
    return str(executable)


def _locked(folder: Path, label: str) -> AbstractContextManager[object]:
    lock = filelock.FileLock(f"{folder}.lock")
    try:
        return lock.acquire(timeout=0)
    except filelock.Timeout:
        messages.note(f"waiting for another run, which is building the environment for {label}")
        return lock.acquire()


def suitable_python() -> str:
    """Returns a Python to build on. MXNet needs NumPy 1, which has no wheels past Python 3.12."""
    if sys.version_info < (3, 13):
        return sys.executable
    found = run_uv("python", "find", "--system", "--no-project", ">=3.8,<3.13")
    if found.returncode == 0:
        return found.stdout.strip()
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    inactive = sorted(pyenv.glob("versions/3.1[012].*/bin/python"))
    return str(inactive[-1]) if inactive else "3.11"  # which uv then downloads


def _create(folder: Path, python: str, label: str) -> None:
    done = run_uv("venv", "--no-project", "--python", python, str(folder))
    if done.returncode:
        raise uv_error(
            f"{label} needs Python {python}, which could not be found or downloaded. Install it, or pass "
            "--python with an interpreter that has MXNet.",
            done,
        )


def _install(executable: Path, packages: list[str], label: str, options: Sequence[str]) -> None:
    # Without --compile-bytecode, the first worker would spend seconds on compiling.
    command = ["pip", "install", "--compile-bytecode", "--python", str(executable)]
    done = run_uv(*command, *package_index.uv_arguments(), *options, "--", *packages)
    if done.returncode:
        raise uv_error(
            f"cannot install {label}. Check the name and version (1.7 is 1.7.0.post2, 1.8 is 1.8.0.post0) "
            f"and the network, or pass an interpreter that already has it. {machine.platform_advice()}",
            done,
        )


def _add(executable: Path, lines: Sequence[str]) -> None:
    command = ["pip", "install", "--compile-bytecode", "--no-deps", "--python", str(executable), "-r", "-"]
    done = run_uv(*command, *package_index.uv_arguments(), stdin="\n".join(lines))
    if done.returncode:
        raise uv_error("cannot install the packages of --with or --with-requirements.", done)


def run_uv(*arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    inherited = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}
    return subprocess.run(
        [uv.find_uv_bin(), *arguments],
        env={**package_index.uv_variables(), **inherited},
        cwd=Path.cwd().anchor,  # uv would obey a pyproject.toml in this folder or above it
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
    )


def uv_error(message: str, done: subprocess.CompletedProcess[str]) -> UsageError:
    """Returns an error with the message and uv's last lines."""
    last_lines = "\n".join(f"  {line}" for line in done.stderr.strip().splitlines()[-8:])
    return UsageError(f"{message.rstrip()}\n{without_credentials(last_lines)}")
