"""Resolves the packages of --with and --with-requirements, and leaves out any MXNet that they ask for."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.common.file_digest import file_digest
from gluonbench.measure.environments import managed, package_index


def resolved(requirements: Sequence[str], files: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Returns the lines of a requirements file that pins them all, with a NumPy that MXNet can import."""
    for file in (each for each in files if not os.path.isfile(each)):
        raise UsageError(f"there is no file {file} for --with-requirements.")
    for requirement in filter(_is_mxnet, map(str, requirements)):
        raise UsageError(f"--with cannot change the MXNet. Give {requirement} as the environment instead.")
    asked = [*map(_with_absolute_path, map(str, requirements)), *managed.MXNET_NEEDS]
    command = ["pip", "compile", "-", *map(os.path.abspath, files), "--python", managed.suitable_python()]
    command += ["--no-header", "--no-annotate", "--emit-find-links", "--emit-index-url"]
    # Paths in the files count from here, but a project's own settings for uv must not apply.
    command += ["--directory", os.getcwd(), "--project", Path.cwd().anchor]
    done = managed.run_uv(*command, *package_index.uv_arguments(), stdin="\n".join(asked))
    if done.returncode:
        raise managed.uv_error("cannot resolve the packages of --with or --with-requirements.", done)
    options = [line for line in done.stdout.splitlines() if line.startswith("--")]  # such as an index
    lines = [line for line in done.stdout.splitlines() if line and line not in options]
    for line in filter(_is_mxnet, lines):
        messages.note(f"leaving out {line}, which those packages ask for")
    return [*options, *(_with_absolute_path(line) for line in lines if not _is_mxnet(line))]


def _is_mxnet(requirement: str) -> bool:
    name = re.split(r"[^\w.-]", os.path.basename(requirement.partition(" @ ")[0]).strip())[0]
    name = name.partition("-")[0] if name.endswith(".whl") else name
    return bool(managed.MXNET_NAMES.fullmatch(canonicalize_name(name)))


def _with_absolute_path(line: str) -> str:
    """Has a folder used where it lies, and marks a file with its digest, so that neither goes stale."""
    text = line.removeprefix("-e ").strip()
    path = Path(url2pathname(text.partition("file://")[2]) or text).expanduser()
    if re.fullmatch(r"\w[\w.-]*", text) and not text.endswith((".whl", ".tar.gz", ".zip")):
        return line  # a package's name, even if a folder has it too
    if path.is_dir():
        return f"-e {path.resolve().as_uri()}"
    return f"{path.resolve().as_uri()}  # {file_digest(path)}" if path.is_file() else line
