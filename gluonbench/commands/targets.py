"""Starts a worker for each side that a command was given."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gluonbench.cases.lookup import sources
from gluonbench.common import wire
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.measure.environments import interpreters
from gluonbench.measure.environments.interpreters import Extras, Interpreter
from gluonbench.measure.processes.target import Target
from gluonbench.options.arguments import Arguments


@contextlib.contextmanager
def started(arguments: Arguments) -> Iterator[list[Target]]:
    """Yields a Target for each side. Their workers start at the same time, and end with the block."""
    settings, local = arguments.settings, _local_classes(arguments)
    sources.python_files(arguments.selection.load)  # a mistyped name should not cost an environment
    with contextlib.ExitStack() as stack:
        targets = []
        for side, interpreter in zip(arguments.sides, interpreters_of(arguments)):
            target = Target(interpreter, settings.ctx, side.threads or settings.threads, side.env, local)
            targets.append(stack.enter_context(target))
        for target in targets:
            if target.is_mxnet:
                target.launch()
        for target in (each for each in targets if not each.is_mxnet):
            target.threads = target.threads or _threads_of(targets)
        yield targets


def interpreters_of(arguments: Arguments) -> list[Interpreter]:
    """Returns each side's interpreter, and builds the environments that are missing."""
    settings, is_check = arguments.settings, len(arguments.sides) > 1
    extras = Extras(settings.with_, settings.with_requirements)
    found = [
        interpreters.onnx_runtime(side.python, settings.ctx)
        if side.is_onnx_runtime and is_check
        else interpreters.resolve(side.python, settings.ctx, extras)
        for side in arguments.sides
    ]
    if extras and not any(each.is_managed for each in found):
        raise UsageError(
            "--with and --with-requirements add packages only to environments that gluonbench builds, such "
            f"as mxnet==1.9.1. Install them in {found[0].executable} yourself."
        )
    return found


def _threads_of(targets: Sequence[Target]) -> int:
    """Returns the number of threads that MXNet has chosen for itself, which another runtime gets too."""
    with contextlib.suppress(CaseError, StopIteration):  # the former is reported with its side's name
        return next(each for each in targets if each.is_mxnet).launch().facts().threads or 1
    return 1


def _local_classes(arguments: Arguments) -> dict[str, type] | None:
    """Returns the classes to measure in this process, by source, or None if a worker can do all."""
    selection, sides = arguments.selection, arguments.sides
    named = [*selection.op, *(op for side in sides for op in side.ops)]
    given = {sources.source_of(each): each for each in named if callable(each)}
    local = _as_classes({source: each for source, each in given.items() if sources.is_local(source)})
    try:
        wire.encode([selection.set, selection.sweep, *(side.set for side in sides)])
    except TypeError:
        return local
    return local or None


def _as_classes(given: Mapping[str, Any]) -> dict[str, type]:
    """Makes benchmark classes of functions and blocks. Two with one name are told apart by a number."""
    classes, seen = {}, Counter[str]()
    for source, each in given.items():
        if not isinstance(each, type):
            from gluonbench.worker.benchmarks.adapters import benchmark_of  # imports MXNet

            name = sources.name_of(each)
            seen[name] += 1
            each = benchmark_of(each, name if seen[name] == 1 else f"{name}_{seen[name]}")
        classes[source] = each
    return classes
