"""How the two sides of a check differ. Driver's side only."""

from __future__ import annotations

from typing import Any

from gluonbench.common.text import value_text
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


def differences(check: Check) -> list[tuple[str, str, str]]:
    """Rows of what differs, the baseline's value, and the candidate's."""
    sides = [
        _traits(check.baseline_environment, check.environment, check.settings.get("baseline", {})),
        _traits(check.environment, check.baseline_environment, check.settings.get("candidate", {})),
    ]
    keys = dict.fromkeys([*sides[0], *sides[1]])
    rows = [
        (key, *(value_text(side[key]) if side.get(key) is not None else "-" for side in sides))
        for key in keys
    ]
    return [(key, baseline, candidate) for key, baseline, candidate in rows if baseline != candidate]


def imported_code(environment: dict[str, Any]) -> dict[str, str]:
    """The digests of what the user's benchmarks import, by what to call it."""
    return {
        f"{noun} {name}": digest
        for noun in ("module", "package")
        for name, digest in environment.get(f"{noun}s", {}).items()
    }


def _traits(environment: dict[str, Any], other: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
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
        **settings.get("env", {}),
        "benchmark": settings.get("op"),
        **{key: settings.get(key) for key in ("mode", "precision", "weights")},
        **{f"parameter {key}": value_text(value) for key, value in settings.get("set", {}).items()},
    }
