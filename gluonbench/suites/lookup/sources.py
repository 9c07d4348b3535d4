"""Where users' benchmark classes come from: files, folders, or class objects."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from gluonbench.common.errors import UsageError

_LOCAL = "<this process>"


def python_files(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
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


def source_of(cls: type) -> str:
    """The file from which a worker can import `cls`, or else a name for it within this process."""
    if not any(base.__name__ == "Benchmark" for base in cls.__mro__[1:]):
        raise UsageError(f"{cls.__name__} is not a subclass of gluonbench.Benchmark.")
    module = sys.modules.get(cls.__module__)
    file = getattr(module, "__file__", None) or ""
    importable = (
        file.endswith(".py") and os.path.isfile(file) and getattr(module, cls.__qualname__, None) is cls
    )
    if importable and cls.__module__ == "__main__":
        # Importing a script runs it, unless it keeps its work under the usual guard.
        text = Path(file).read_text(encoding="utf-8", errors="replace")
        is_guarded = re.search(r"^if __name__ == ['\"]__main__['\"]", text, re.MULTILINE)
        importable = bool(is_guarded and re.search(rf"^class {cls.__name__}\b", text, re.MULTILINE))
    return os.path.realpath(file) if importable and cls.__name__[0] != "_" else f"{_LOCAL} {id(cls)}"


def is_local(source: str) -> bool:
    return source.startswith(_LOCAL)
