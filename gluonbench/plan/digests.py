"""Digests of what defines the cases beyond their ids, so that results from before a change are told apart."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from gluonbench.common import secrets
from gluonbench.environments import machine
from gluonbench.plan.case import Case
from gluonbench.plan.selection import Selection
from gluonbench.plan.sides import SideChoice
from gluonbench.suites.lookup import sources

_UNKNOWN = "unknown"


def of(selection: Selection, cases: Iterable[Case], sides: Sequence[SideChoice] = ()) -> dict[str, str]:
    """Under names that hold in any folder. The two sides of a check may give one name two files."""
    files: dict[str, list[str]] = {}
    for name, source in dict.fromkeys(pair for case in cases for pair in _read_by(case)):
        files.setdefault(name, []).append(source)
    if selection.suite is not None:
        from gluonbench.suites.suite import locate  # brings PyYAML and pydantic

        files["the suite"] = [str(locate(selection.suite))]
    found = {name: " ".join(map(_digest, paths)) for name, paths in files.items()}
    for side in sides:
        for name, mark in secrets.marks({name: str(value) for name, value in side.env.items()}).items():
            found[f"the {side.name}'s {name}"] = mark
    return found


def changes(earlier: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [
        f"{name} is in no file, so an edit to it would go unseen" if _UNKNOWN in v else f"{name} has changed"
        for name, v in now.items()
        if name in earlier and (earlier[name] != v or _UNKNOWN in v)
    ]


def _read_by(case: Case) -> Iterator[tuple[str, str]]:
    if case.description.source is not None:
        yield case.benchmark, case.description.source
    for key, value in case.parameters.items():
        path = value.get("file") if isinstance(value, Mapping) else key.endswith("_file") and value
        if isinstance(path, str) and os.path.isfile(path):
            yield f"the file {os.path.basename(path)}", path


def _digest(source: str) -> str:
    """Unknown for a class of the calling process, and for a pipe."""
    is_file = not sources.is_local(source) and Path(source).is_file()
    return machine.file_digest(Path(source)) if is_file else _UNKNOWN
