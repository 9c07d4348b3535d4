"""Prints what `list` has found."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from gluonbench.cli import printing
from gluonbench.common.text import value_text
from gluonbench.reports.text import wrapped


def execute(names: list[str], format: str, **flags: Any) -> int:
    from gluonbench.commands import listing

    given = {**flags, "op": [*names, *flags.get("op", [])]}
    if set(flags) - {"op", "load", "python", "with_", "with_requirements"}:
        printing.write(_cases(listing.cases(given), format))
    else:
        printing.write(_benchmarks(listing.benchmarks(given), format))
    return 0


def _benchmarks(descriptions: Sequence[Any], format: str) -> str:
    if format == "json":
        keys = (
            "name",
            "default_parameters",
            "smoke_parameters",
            "aliases",
            "summary",
            "warmup",
            "runs",
            "further",
        )
        return _json([{key: getattr(description, key) for key in keys} for description in descriptions])
    lines = []
    for description in descriptions:
        aliases = f" (also {', '.join(description.aliases)})" if description.aliases else ""
        lines.append(wrapped(f"{description.name}{aliases}  {description.summary}"))
        lines.append(_parameters(description.default_parameters))
        if description.further:
            lines.append(wrapped(f"also takes: {' '.join(description.further)}", "    "))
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
        primary = " (primary)" if result.primary else ""
        lines.append(wrapped(f"{result.id}{name}{primary}{tags}"))
        declared = {**{key: result.parameters[key] for key in result.changed}, **result.env}
        if result.mode and declared:
            declared["mode"] = result.mode
        if declared and "=" not in result.id:
            lines.append(_parameters(declared))
    return "".join(f"{line}\n" for line in lines)


def _parameters(parameters: dict[str, Any]) -> str:
    return wrapped(" ".join(f"{key}={value_text(value)}" for key, value in parameters.items()), "    ", "")


def _json(entries: list[dict[str, Any]]) -> str:
    from gluonbench.common.parameters import plain

    return "[\n" + ",\n".join(f"  {json.dumps(plain(entry))}" for entry in entries) + "\n]\n"
