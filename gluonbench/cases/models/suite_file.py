"""Writes a network's cases as an ordinary suite, with the files that they need beside it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from gluonbench.cases.case import Case
from gluonbench.cases.models.cases import shared_parameters
from gluonbench.cases.models.network import Network
from gluonbench.common.errors import UsageError
from gluonbench.results.files import storage


def files_of(suite: Path) -> list[Path]:
    """Returns the suite and the copy of its graph. Other copies are known only once the network is read."""
    if suite.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise UsageError(f"cannot write the suite {suite}. End its name in .yaml or .json.")
    return [suite, suite.with_name(f"{suite.stem}.graph.json")]


def save(suite: Path, network: Network, cases: Sequence[Case]) -> None:
    names = network.file_names(suite)
    copies = {suite.parent / names[key]: path for key, path in network.files.items()}
    copies = {copy: path for copy, path in copies.items() if copy.resolve() != path.resolve()}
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
    """Escapes text that begins with `=`, which a suite would take for an expression."""
    return {key: f"={v}" if isinstance(v, str) and v.startswith("=") else v for key, v in parameters.items()}
