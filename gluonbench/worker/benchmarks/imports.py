"""Computes digests of the code that a user's benchmarks import, so that an edit to it is noticed."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import sys
import sysconfig
from pathlib import Path
from typing import Iterator, Sequence

from gluonbench.common.file_digest import code_digest

_RECORDED_ELSEWHERE = ("gluonbench", "mxnet", "numpy")
_INSTALLED = {"site-packages", "dist-packages"}


def imported_code(sources: Sequence[str]) -> dict[str, dict[str, str]]:
    """Returns digests, by name, of the user's own `modules` and of the installed `packages` they import.

    It reads the source, so an import inside a method counts before it has run.
    """
    files = [Path(each) for each in sources]
    pending = [*files, *(path for path in _loaded_files() if _is_own(path))]
    modules: dict[str, str] = {}
    packages: dict[str, str] = {}
    seen = set()
    while pending:
        path = pending.pop(0)
        if path in seen:
            continue
        seen.add(path)
        if path not in files:  # the sources have digests of their own
            modules[_name_of(path)] = code_digest(path)
        for found in _imported_by(path):
            if _is_own(found):
                pending.append(found)
            elif found.parent.name in _INSTALLED:
                packages[found.stem] = code_digest(found)
            elif found.parent.parent.name in _INSTALLED and found.parent.name not in packages:
                packages[found.parent.name] = code_digest(found.parent)
    return {"modules": modules, "packages": packages}


def _loaded_files() -> Iterator[Path]:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if file and name.partition(".")[0] not in (*_RECORDED_ELSEWHERE, "__main__") and Path(file).is_file():
            yield Path(file).resolve()


def _is_own(path: Path) -> bool:
    is_standard = Path(sysconfig.get_path("stdlib")).resolve() in path.parents
    return not (is_standard or _INSTALLED & set(path.parts))


def _name_of(path: Path) -> str:
    """Returns the module's dotted name, which does not depend on the folder that it lies in."""
    parts = [] if path.stem == "__init__" else [path.stem]
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    return ".".join(parts)


def _imported_by(path: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # a compiled module, or one whose import will fail by itself
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _absolute(alias.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                parts = [*(node.module.split(".") if node.module else []), alias.name]
                yield from _within(path.parents[node.level - 1], parts) if node.level else _absolute(parts)


def _absolute(parts: list[str]) -> Iterator[Path]:
    """Yields the files that an absolute import of this name would run, without importing them."""
    spec = None
    with contextlib.suppress(ImportError, ValueError):
        spec = None if parts[0] in _RECORDED_ELSEWHERE else importlib.util.find_spec(parts[0])
    if spec is None:
        return
    if spec.origin and Path(spec.origin).is_file():
        yield Path(spec.origin).resolve()
    for folder in spec.submodule_search_locations or ():
        yield from _within(Path(folder), parts[1:])


def _within(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        places = folder / f"{part}.py", folder / part / "__init__.py"
        yield from (each.resolve() for each in places if each.is_file())
        folder /= part
