"""Writes a network's cases as an ordinary suite, with the files that they need beside it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from gluonbench.cases.case import Case
from gluonbench.cases.models.cases import shared_parameters
from gluonbench.cases.models.reading import Network
from gluonbench.common.errors import UsageError
from gluonbench.results.files import storage


def require_usable(suite: Path, others: Iterable[Any]) -> None:
    """`others` are what else the command reads and writes, none of which may be overwritten."""
    if suite.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise UsageError(f"cannot write the suite {suite}. End its name in .yaml or .json.")
    storage.require_writable(suite)
    _require_spared([suite, suite.with_name(f"{suite.stem}.graph.json")], others)


def _require_spared(written: Iterable[Path], others: Iterable[Any]) -> None:
    taken = {Path(other).resolve() for other in others if isinstance(other, str | os.PathLike)}
    for path in written:
        if path.resolve() in taken:
            raise UsageError(f"--save-suite would overwrite {path}. Give the suite another name.")


def file_names(network: Network, scratch: Path, suite: Path | None) -> dict[str, str]:
    """Relative to the suite. The user's own weights stay where they are."""

    def name(path: Path) -> str:
        if path.parent == scratch:
            return f"{suite.stem if suite else network.name}.{path.name}"
        return Path(os.path.relpath(path, suite.parent.resolve())).as_posix() if suite else path.name

    return {key: name(path) for key, path in network.files.items()}


def save(
    suite: Path, network: Network, names: Mapping[str, str], cases: Sequence[Case], others: Iterable[Any]
) -> None:
    copies = {suite.parent / names[key]: path for key, path in network.files.items()}
    copies = {copy: path for copy, path in copies.items() if copy.resolve() != path.resolve()}
    _require_spared(copies, others)
    shared = shared_parameters(network, names)
    data = {
        "format": 1,
        "name": network.name,
        "description": f"{network.name} as a whole and layer by layer, written by `gluonbench model`.",
        "defaults": {"mode": cases[0].work.mode, "parameters": _literal(shared)},
        "cases": [_entry(case, shared) for case in cases],
    }
    if suite.suffix.lower() == ".json":
        text = json.dumps(data, indent=2) + "\n"
    else:
        text = yaml.safe_dump(
            json.loads(json.dumps(data)), sort_keys=False, default_flow_style=None, width=110
        )
    contents = {copy: path.read_bytes() for copy, path in copies.items()}
    storage.write_new({**contents, suite: text.encode()}, "--save-suite")


def _entry(case: Case, shared: Mapping[str, Any]) -> dict[str, Any]:
    entry = {
        "name": case.labels.name,
        "benchmark": case.work.benchmark,
        "primary": case.labels.primary,
        "op": case.labels.op,
        "count": case.labels.op and case.labels.count,
        "parameters": _literal({key: value for key, value in case.work.changed.items() if key not in shared}),
        "provenance": case.labels.provenance,
    }
    return {key: value for key, value in entry.items() if value}


def _literal(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """In a suite, text that begins with `=` is an expression."""
    return {key: f"={v}" if isinstance(v, str) and v.startswith("=") else v for key, v in parameters.items()}
