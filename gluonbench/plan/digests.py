"""What a result file says of its plan, by which two measurements are known to be of the same thing."""

from __future__ import annotations

import functools
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gluonbench.common import secrets
from gluonbench.common.file_digest import file_digest
from gluonbench.common.parameters import plain
from gluonbench.plan import sides
from gluonbench.plan.plan import Plan
from gluonbench.results.documents import UNKNOWN
from gluonbench.results.observation import SIDES
from gluonbench.suites.cases.expectations import Expectations
from gluonbench.suites.cases.work import Work


def header_of(plan: Plan) -> dict[str, Any]:
    """The keys of a document that follow from its plan."""
    arguments = plan.arguments
    # A model's file has always had the settings of a run.
    settings = arguments.settings.record("check" if plan.matches else "run")
    marks = {}
    if plan.matches:
        settings.update(sides.records(*arguments.sides))
        for name, side in zip(SIDES, arguments.sides):
            marks.update({f"the {name}'s {key}": mark for key, mark in secrets.marks(side.env).items()})
    content = functools.cache(_content)
    named: dict[str, dict[str, None]] = {}  # the two sides may give one name two files
    digests = {}
    for case in plan.selected:
        match = plan.matches.get(case.id)
        works = [match.baseline.work, match.candidate.work] if match else [case.work]
        read = [pair for work in works for pair in _read_by(work, content)]
        for name, digest in read:
            named.setdefault(name, {})[digest] = None
        contents = [digest for _, digest in read]
        parts = [[work.benchmark, work.parameters, work.mode, dict(work.env)] for work in works]
        digests[case.id] = UNKNOWN if UNKNOWN in contents else _digest([parts, contents, marks])
    sources = {name: " ".join(found) for name, found in named.items()}
    if plan.suite_file:
        sources["the suite"] = content(str(plan.suite_file))
    return {
        "settings": settings,
        "shard": arguments.selection.shard,
        "selection": hashlib.sha256(ascii(sorted(digests)).encode()).hexdigest()[:16],
        "sources": {**sources, **marks},
        "work": digests,
        "expectations": {
            case.id: _digest(vars(case.expectations))
            for case in plan.selected
            if case.expectations != Expectations()
        },
    }


def _read_by(work: Work, content: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """The name and the digest of the class's file, and of each file that a parameter names."""
    if work.description.source is not None:
        yield work.benchmark, content(work.description.source)
    for key, value in {**work.description.default_parameters, **work.overrides}.items():
        path = value.get("file") if isinstance(value, Mapping) else key.endswith("_file") and value
        if isinstance(path, str | os.PathLike) and os.path.isfile(path):
            yield f"the file {os.path.basename(path)}", content(os.fspath(path))


def _content(source: str) -> str:
    """Unknown for a class of the calling process, and for a pipe."""
    return file_digest(Path(source)) if os.path.isfile(source) else UNKNOWN


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(plain(data), sort_keys=True).encode()).hexdigest()[:16]
