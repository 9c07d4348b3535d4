"""Finds where a user's benchmark comes from: a file, a folder, or an object in this process."""

from __future__ import annotations

import inspect
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gluonbench.common.errors import UsageError

_LOCAL = "<this process>"


def python_files(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Returns the absolute paths of these files, and of the public Python files in these folders."""
    found: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            inside = [file.relative_to(path) for file in sorted(path.rglob("*.py"))]
            offered = [path / file for file in inside if not any(part[0] in "._" for part in file.parts)]
            if not offered:
                raise UsageError(f"the folder {path} holds no Python file to load.")
            found += offered
        elif path.is_file() and path.suffix == ".py":
            found.append(path)
        else:
            raise UsageError(f"cannot load {path}: there is no such Python file or folder.")
    return list(dict.fromkeys(str(path.resolve()) for path in found))


def source_of(given: Any) -> str:
    """Returns the file from which a worker can import an object, or else its name within this process."""
    if isinstance(given, type) and not any(base.__name__ == "Benchmark" for base in given.__mro__[1:]):
        is_block = any(base.__name__ == "Block" for base in given.__mro__)
        hint = f" For a block, pass an instance: {given.__name__}(...)." if is_block else ""
        raise UsageError(f"{given.__name__} is not a subclass of gluonbench.Benchmark.{hint}")
    module, name = sys.modules.get(getattr(given, "__module__", "")), getattr(given, "__qualname__", "_")
    file = getattr(module, "__file__", None) or ""
    importable = file.endswith(".py") and os.path.isfile(file) and getattr(module, name, None) is given
    if importable and given.__module__ == "__main__":
        # Importing a script runs it, unless it keeps its work under the usual guard.
        text = Path(file).read_text(encoding="utf-8", errors="replace")
        is_guarded = re.search(r"^if __name__ == ['\"]__main__['\"]", text, re.MULTILINE)
        importable = bool(is_guarded and re.search(rf"^(class|def) {name}\b", text, re.MULTILINE))
    is_plain = isinstance(given, type) or (
        inspect.isfunction(given) and not given.__module__.startswith("mxnet")
    )
    return os.path.realpath(file) if importable and is_plain and name[0] != "_" else f"{_LOCAL} {id(given)}"


def name_of(given: Any) -> str:
    inner = getattr(given, "func", given)  # of a functools.partial
    return getattr(inner, "__name__", type(inner).__name__).strip("<>_")


def is_local(source: str) -> bool:
    return source.startswith(_LOCAL)
