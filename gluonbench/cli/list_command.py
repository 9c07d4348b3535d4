"""Shows the benchmarks with their default parameters, or the cases of a suite, without measuring."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from typing import Any

from gluonbench.cli import options, printing
from gluonbench.report.text import value_text, wrapped

USAGE = "[NAME ...] [options]"
EXAMPLES = """\
  gluonbench list 'Conv*' nd.dot
  gluonbench list --load my_blocks.py
  gluonbench list --suite resnext50 --format json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="as --op")
    options.add_selection(parser)
    options.add_python(parser)
    parser.add_argument("--format", choices=("table", "json"), default="table")


def execute(names: list[str], format: str, python: str = "current", **flags: Any) -> int:
    from gluonbench.api import arguments
    from gluonbench.common import messages
    from gluonbench.plan import selection
    from gluonbench.suites.lookup import sources
    from gluonbench.suites.lookup.library import Library

    chosen = arguments.make_selection(
        [*names, *flags.get("op", [])],
        flags.get("suite"),
        flags.get("case"),
        flags.get("tag"),
        flags.get("load"),
        arguments.with_dtype(flags.get("set"), flags.get("dtype")),
        flags.get("sweep"),
        flags.get("preset"),
    )
    loaded, shard = sources.python_files(chosen.load), selection.parse_shard(flags.get("shard"))
    with arguments.make_target(python, "cpu", None) as target:
        target.environment()
        library = Library(target.describe, loaded)
        if set(flags) <= {"op", "load"}:
            found = [
                each for name in chosen.op or ([] if loaded else ["*"]) for each in library.matching(name)
            ]
            printing.write(_benchmarks(list({d.name: d for d in found or library.loaded}.values()), format))
        else:
            cases = selection.select(chosen, library, target.ctx, messages.warn)
            printing.write(_cases(selection.take_shard(cases, shard), format))
    return 0


def _benchmarks(descriptions: Sequence[Any], format: str) -> str:
    if format == "json":
        keys = ("name", "default_parameters", "smoke_parameters", "aliases", "summary", "warmup", "runs")
        return _json([{key: getattr(description, key) for key in keys} for description in descriptions])
    lines = []
    for description in descriptions:
        aliases = f" (also {', '.join(description.aliases)})" if description.aliases else ""
        lines.append(wrapped(f"{description.name}{aliases}  {description.summary}"))
        lines.append(_parameters(description.default_parameters))
    return "\n".join(lines) + "\n"


def _cases(cases: Sequence[Any], format: str) -> str:
    if format == "json":
        keys = ("id", "benchmark", "parameters", "name", "tags", "mode", "env", "count", "primary")
        results = [case.blank_result() for case in cases]
        return _json([{key: getattr(result, key) for key in keys} for result in results])
    lines = []
    for result in (case.blank_result() for case in cases):
        tags = f"  [{', '.join(result.tags)}]" if result.tags else ""
        name = f"  {result.name}" if result.name else ""
        lines.append(wrapped(f"{result.id}{name}{' (primary)' * result.primary}{tags}"))
        declared = {**{key: result.parameters[key] for key in result.changed}, **result.env}
        declared.update({"mode": result.mode} if result.mode and declared else {})
        if declared and "=" not in result.id:
            lines.append(_parameters(declared))
    return "".join(f"{line}\n" for line in lines)


def _parameters(parameters: dict[str, Any]) -> str:
    return wrapped(" ".join(f"{key}={value_text(value)}" for key, value in parameters.items()), "    ", "")


def _json(entries: list[dict[str, Any]]) -> str:
    from gluonbench.common.parameters import plain

    return "[\n" + ",\n".join(f"  {json.dumps(plain(entry))}" for entry in entries) + "\n]\n"
