"""Writes a network's cases as an ordinary suite, with the files that they need beside it."""

from __future__ import annotations

import glob
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from gluonbench.cases.case import Case
from gluonbench.cases.models.cases import WHOLE, shared_parameters
from gluonbench.cases.models.network import Network
from gluonbench.common.errors import UsageError
from gluonbench.results.blocks import SavedGraph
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
        "name": network.name,
        "description": f"{network.name} as a whole and layer by layer, written by `gluonbench model`.",
        "defaults": {"mode": cases[0].work.mode, "parameters": _literal(shared)},
        "cases": [_entry(case, shared) for case in cases],
    }
    _write(suite, data, copies)


def require_new(suite: Path) -> None:
    """Refuses a suite's name before a long script runs, since its files would not be replaced afterwards."""
    earlier = suite.parent.glob(f"{glob.escape(suite.stem)}.[0-9]*.graph.json")
    for path in (each for each in (files_of(suite)[0], *earlier) if each.exists()):
        raise UsageError(f"--save-suite would overwrite {path}. Give it another name, or delete that file.")


def save_graphs(suite: Path, name: str, graphs: Sequence[SavedGraph], share: float) -> None:
    """Writes the graphs of one step, which take this share of its forward and backward passes."""
    copies, cases, seen = {}, [], Counter[str]()
    for graph in graphs:
        files = {key: Path(path) for key, path in graph.parameters.items() if key.endswith("_file")}
        names = {key: f"{suite.stem}.{path.name}" for key, path in files.items()}
        copies.update({suite.with_name(names[key]): path for key, path in files.items()})
        seen[graph.name] += 1
        own = graph.name if seen[graph.name] == 1 else f"{graph.name} ({seen[graph.name]})"
        labels = _literal({"name": own, "op": graph.type, "count": graph.count, "mode": graph.mode})
        cases.append({**labels, "benchmark": WHOLE, "parameters": _literal({**graph.parameters, **names})})
    description = f"The graphs that one step of {name} runs. They take {share:.0%} of forward and backward."
    _write(suite, {"name": name, "description": description, "cases": cases}, copies)


def _write(suite: Path, data: Mapping[str, Any], copies: Mapping[Path, Path]) -> None:
    """`copies` has the files that go beside the suite, each with its source."""
    text = json.dumps({"format": 1, **data}, indent=2) + "\n"
    if suite.suffix.lower() != ".json":
        text = yaml.safe_dump(json.loads(text), sort_keys=False, default_flow_style=None, width=110)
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
