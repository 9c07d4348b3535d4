"""An environment in a line."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gluonbench.common.units import counted
from gluonbench.results.result import Result


def summary(environment: dict[str, Any], results: Sequence[Result] = ()) -> str:
    """A case may have threads of its own."""
    device = environment.get("gpu") or environment.get("processor")
    parts = [
        f"{runtime_of(environment)} on {environment.get('ctx', 'cpu')}" + (f" ({device})" if device else "")
    ]
    counts = sorted({each.threads for each in results if each.threads})
    if counts and counts != [environment.get("threads")]:
        parts.append(" or ".join([*map(str, counts[:-1]), counted(counts[-1], "thread")]))
    elif environment.get("threads"):
        origin = (
            "" if environment.get("threads_asked") or _threads_are_set(environment) else " (MXNet's default)"
        )
        parts.append(f"{counted(environment['threads'], 'thread')}{origin}")
    if environment.get("tf32"):
        parts.append("TF32 on")
    if environment.get("in_process"):
        parts.append("measured in the calling process")
    return ", ".join(parts)


def runtime_of(environment: dict[str, Any]) -> str:
    if "onnxruntime" in environment:
        return f"ONNX Runtime {environment['onnxruntime']}"
    return f"MXNet {environment.get('mxnet', '?')}"


def idle_cores_hint(environment: dict[str, Any], results: Sequence[Result]) -> str | None:
    """Only where nobody chose the threads, and a core was free of other programs too."""
    used, cores, threads = (environment.get(key) for key in ("cores_used", "cores", "threads"))
    is_chosen = environment.get("threads_asked") or _threads_are_set(environment)
    is_chosen = is_chosen or any(each.threads not in (None, threads) for each in results)
    if is_chosen or environment.get("gpu") or environment.get("in_process") or not (used and cores):
        return None
    idle = environment.get("cores_idle")
    wanted = min(cores, math.floor(used + (cores - used if idle is None else idle) + 0.25))
    if used > 0.75 * cores or wanted <= (threads or 1):
        return None
    return f"At most {used:.1f} of {cores} cores were busy. Try --threads {wanted}."


def _threads_are_set(environment: dict[str, Any]) -> bool:
    names = ("OMP_NUM_THREADS", "MXNET_OMP_MAX_THREADS", "OMP_THREAD_LIMIT")
    return any(name in environment.get("variables", {}) for name in names)
