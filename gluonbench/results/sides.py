"""How a result file keeps the two sides of a check, and how they differ. Driver's side only."""

from __future__ import annotations

from typing import Any

from gluonbench.common import secrets
from gluonbench.common.parameters import plain
from gluonbench.common.sides import SIDES
from gluonbench.common.text import value_text
from gluonbench.options.sides import Side
from gluonbench.results.documents import Check

_COMPARED = (
    "mxnet",
    "onnxruntime",
    "threads",
    "ctx",
    "gpu",
    *("driver", "cuda", "cudnn", "nvrtc", "tf32"),
    "processor",
    "cores",
    "python",
    "numpy",
    "system",
)


def records(baseline: Side, candidate: Side) -> dict[str, Any]:
    """Returns the two sides as keys of `settings`. Their MXNets and threads are in the environments."""
    found = dict(zip(SIDES, map(_record, (baseline, candidate))))
    for name, shown in found["candidate"]["env"].items():
        if shown == found["baseline"]["env"].get(name) and baseline.env[name] != candidate.env[name]:
            found["candidate"]["env"][name] = "<hidden, differs>"
    return found


def _record(side: Side) -> dict[str, Any]:
    record = {"op": side.op, "set": plain(side.set), "env": secrets.masked(side.env), "mode": side.mode}
    if side.precision:
        record["precision"] = side.precision
    if side.params:
        record["weights"] = side.params.name
    return record


def recorded(check: Check, name: str) -> Side:
    """Returns the baseline or the candidate, as far as the file has kept it."""
    record = check.settings.get(name, {})
    kept = {key: record.get(key) for key in ("op", "set", "env", "mode", "precision")}
    return Side(**kept, params=record.get("weights"))


def differences(check: Check) -> list[tuple[str, str, str]]:
    """Returns a row for each difference: its name, the baseline's value, and the candidate's."""
    sides = [
        _traits(check.baseline_environment, check.environment, recorded(check, "baseline")),
        _traits(check.environment, check.baseline_environment, recorded(check, "candidate")),
    ]
    keys = dict.fromkeys([*sides[0], *sides[1]])
    rows = [
        (key, *(value_text(side[key]) if side.get(key) is not None else "-" for side in sides))
        for key in keys
    ]
    return [(key, baseline, candidate) for key, baseline, candidate in rows if baseline != candidate]


def imported_code(environment: dict[str, Any]) -> dict[str, str]:
    """Returns the digests of what the user's benchmarks import, under keys such as `module layers`."""
    return {
        f"{noun} {name}": digest
        for noun in ("module", "package")
        for name, digest in environment.get(f"{noun}s", {}).items()
    }


def _traits(environment: dict[str, Any], other: dict[str, Any], side: Side) -> dict[str, Any]:
    features = environment.get("features", [])
    own_features = sorted(
        set(features) - set(features if "onnxruntime" in other else other.get("features", []))
    )
    code, other_code = (
        {"Python code": each.get("python_sha256"), **imported_code(each)} for each in (environment, other)
    )
    return {
        **{key: environment.get(key) for key in _COMPARED},
        "library hash": (environment.get("library_sha256") or "")[:12] or None,
        **{f"{key} hash": digest[:12] for key, digest in code.items() if digest and other_code.get(key)},
        "features that only it has": " ".join(own_features) or None,
        **environment.get("variables", {}),
        **{f"{name} hash": mark for name, mark in environment.get("hidden_variables", {}).items()},
        **side.env,
        "benchmark": side.op,
        "mode": side.mode,
        "precision": side.precision,
        "weights": side.params and str(side.params),
        **{f"parameter {key}": value_text(value) for key, value in side.set.items()},
    }
