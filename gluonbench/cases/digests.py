"""Records a plan in a result file. Its digests tell whether two files measured the same work."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gluonbench.cases.expectations import Expectations
from gluonbench.cases.lookup.sources import name_of
from gluonbench.cases.plan import Plan
from gluonbench.cases.work import Work
from gluonbench.common import secrets
from gluonbench.common.file_digest import file_digest
from gluonbench.common.parameters import plain
from gluonbench.common.sides import SIDES
from gluonbench.options.sides import Side
from gluonbench.results import sides
from gluonbench.results.documents import SAMPLES, UNKNOWN

Read = tuple[str, str, str]  # of a file: the parameter that names it, what to call it, and its digest


def header_of(plan: Plan) -> dict[str, Any]:
    """Returns the keys of a document that follow from its plan."""
    arguments = plan.arguments
    # A model's file has always had the settings of a run.
    settings = arguments.settings.record("check" if plan.matches else "run")
    marks = {SAMPLES: _digest(plan.network.further_samples)} if plan.network and plan.matches else {}
    if arguments.network.min_top1 is not None:
        settings["min_top1"] = arguments.network.min_top1
    if plan.matches:
        settings.update(sides.records(*map(_with_named_benchmarks, arguments.sides)))
        for name, side in zip(SIDES, arguments.sides):
            marks.update({f"the {name}'s {key}": mark for key, mark in secrets.marks(side.env).items()})
    content = functools.cache(_content)
    named: dict[str, dict[str, None]] = {}  # the two sides may give one name two files
    digests = {}
    for case in plan.selected:
        match = plan.matches.get(case.id)
        works = [match.baseline.work, match.candidate.work] if match else [case.work]
        read = [list(_read_by(work, content)) for work in works]
        for _, name, digest in itertools.chain(*read):
            named.setdefault(name, {})[digest] = None
        is_known = all(digest != UNKNOWN for _, _, digest in itertools.chain(*read))
        digests[case.id] = _digest([list(map(_resolved, works, read)), marks]) if is_known else UNKNOWN
    sources = {name: " ".join(found) for name, found in named.items()}
    if plan.suite_file:
        sources["the suite"] = content(str(plan.suite_file))
    return {
        "label": arguments.settings.label,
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


def _with_named_benchmarks(side: Side) -> Side:
    return dataclasses.replace(side, op=[op if isinstance(op, str) else name_of(op) for op in side.ops])


def _resolved(work: Work, read: list[Read]) -> list[Any]:
    """Returns the work with the digests of files in place of their paths, so that it holds in any folder."""
    parameters = work.parameters
    for key, _, digest in read:
        value = parameters.get(key)
        parameters[key] = {**value, "file": digest} if isinstance(value, Mapping) else digest
    return [work.benchmark, parameters, work.mode, dict(work.env)]


def _read_by(work: Work, content: Callable[[str], str]) -> Iterator[Read]:
    """Yields the class's file, and each file that a parameter names."""
    if work.description.source is not None:
        yield "", work.benchmark, content(work.description.source)
    for key, value in {**work.description.default_parameters, **work.overrides}.items():
        path = value.get("file") if isinstance(value, Mapping) else key.endswith("_file") and value
        if isinstance(path, str | os.PathLike) and os.path.isfile(path):
            yield key, f"the file {os.path.basename(path)}", content(os.fspath(path))


def _content(source: str) -> str:
    """Returns a file's digest. It is unknown for a class of the calling process, and for a pipe."""
    return file_digest(Path(source)) if os.path.isfile(source) else UNKNOWN


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(plain(data), sort_keys=True).encode()).hexdigest()[:16]
