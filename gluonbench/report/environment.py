"""An environment in a line."""

from __future__ import annotations

from typing import Any

from gluonbench.common.units import counted


def summary(environment: dict[str, Any]) -> str:
    device = environment.get("gpu") or environment.get("processor")
    parts = [
        f"{runtime_of(environment)} on {environment.get('ctx', 'cpu')}" + (f" ({device})" if device else "")
    ]
    if environment.get("threads"):
        origin = (
            "" if environment.get("threads_asked") or _threads_are_set(environment) else " (MXNet's default)"
        )
        parts.append(f"{counted(environment['threads'], 'thread')}{origin}")
    if environment.get("in_process"):
        parts.append("measured in the calling process")
    return ", ".join(parts)


def runtime_of(environment: dict[str, Any]) -> str:
    if "onnxruntime" in environment:
        return f"ONNX Runtime {environment['onnxruntime']}"
    return f"MXNet {environment.get('mxnet', '?')}"


def idle_cores_hint(environment: dict[str, Any]) -> str | None:
    used, cores = environment.get("cores_used"), environment.get("cores")
    is_chosen = environment.get("threads_asked") or _threads_are_set(environment)
    if is_chosen or environment.get("gpu") or not (used and cores) or used > 0.75 * cores:
        return None
    return f"At most {used:.1f} of {cores} cores were busy. Try --threads {cores}."


def _threads_are_set(environment: dict[str, Any]) -> bool:
    return "OMP_NUM_THREADS" in environment.get("variables", {})
