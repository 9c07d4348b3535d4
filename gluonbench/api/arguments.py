"""What the commands share in turning their arguments into a selection and a target."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gluonbench.common import wire
from gluonbench.common.checks import require_count
from gluonbench.common.errors import UsageError
from gluonbench.common.tensor_spec import parse_dtype
from gluonbench.environments import interpreters
from gluonbench.plan.selection import Selection
from gluonbench.processes.target import Target, parse_ctx
from gluonbench.suites.lookup import sources

Location = str | os.PathLike[str]
Benchmarks = str | type | Sequence[str | type]


def listed(value: Any) -> list[Any]:
    """One thing, several or none."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def with_dtype(parameters: Mapping[str, Any] | None, dtype: Any = None) -> dict[str, Any]:
    found = {**(parameters or {}), **({} if dtype is None else {"dtype": dtype})}
    return {key: parse_dtype(value) if key == "dtype" else value for key, value in found.items()}


def make_selection(
    op: Benchmarks | None,
    suite: Location | None,
    case: str | Sequence[str] | None,
    tag: str | Sequence[str] | None,
    load: Location | Sequence[Location] | None,
    parameters: Mapping[str, Any],
    sweep: Mapping[str, Sequence[Any]] | None,
    preset: str | None,
) -> Selection:
    axes = {key: _choices(key, values) for key, values in (sweep or {}).items()}
    return Selection(listed(op), suite, listed(case), listed(tag), listed(load), parameters, axes, preset)


def _choices(key: str, values: Any) -> list[Any]:
    choices = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
    if not choices:
        raise UsageError(f"the sweep of {key!r} needs a list of values, such as '{key}=[1,32]'.")
    return choices


def local_classes(benchmarks: Sequence[Any], *parameters: Any) -> dict[str, type] | None:
    """None where all can go to a worker process. Otherwise the classes, by source, to measure in this one."""
    classes = {sources.source_of(cls): cls for cls in benchmarks if isinstance(cls, type)}
    local = {source: cls for source, cls in classes.items() if sources.is_local(source)}
    try:
        wire.encode(parameters)
    except TypeError:
        return local
    return local or None


def make_target(
    python: Location,
    ctx: Any,
    threads: int | None,
    variables: Mapping[str, Any] | None = None,
    local: Mapping[str, type] | None = None,
) -> Target:
    require_count("threads", threads, least=1)
    if not isinstance(python, str | os.PathLike):
        raise UsageError(f"expected an environment such as 'current' or 'mxnet==1.9.1', not {python!r}.")
    device = parse_ctx(ctx)
    texts = {name: str(value) for name, value in (variables or {}).items()}
    return Target(interpreters.resolve(python, device), device, threads, texts, local)
