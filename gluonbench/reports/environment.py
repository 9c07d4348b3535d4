"""Says in a line where something was measured."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gluonbench.common.units import counted
from gluonbench.results.result import Result


def summary(
    environment: dict[str, Any], results: Sequence[Result] = (), other: dict[str, Any] | None = None
) -> str:
    """Names the runtime, the device and the threads, which are those of `results` where they have their own.

    `other` is the environment of a check's other side.
    """
    device = environment.get("gpu") or environment.get("processor")
    runtime = build_name(environment, other or environment)
    parts = [f"{runtime} on {environment.get('ctx', 'cpu')}" + (f" ({device})" if device else "")]
    counts = sorted({each.threads for each in results if each.threads})
    if counts and counts != [environment.get("threads")]:
        parts.append(" or ".join([*map(str, counts[:-1]), counted(counts[-1], "thread")]))
    elif environment.get("threads"):
        origin = "" if _are_threads_chosen(environment) else " (MXNet's default)"
        parts.append(f"{counted(environment['threads'], 'thread')}{origin}")
    if environment.get("tf32"):
        parts.append("TF32 on")
    if environment.get("in_process"):
        parts.append("measured in the calling process")
    return ", ".join(parts)


def build_name(environment: dict[str, Any], other: dict[str, Any]) -> str:
    """Names the runtime and its version, and where the other side has the same, its origin too."""
    origin = origin_of(environment, other)
    return _runtime(environment) + (f" ({origin})" if origin else "")


def origin_of(environment: dict[str, Any], other: dict[str, Any]) -> str | None:
    """Returns what tells a build from another of the same version.

    That is the path or the commit that the user gave, or else the library's path, or else a hash.
    """
    if _runtime(environment) != _runtime(other):
        return None
    for key in ("run_label", "label", "library", "library_sha256", "python_sha256"):
        if environment.get(key) and other.get(key) and environment[key] != other[key]:
            return f"hash {environment[key][:12]}" if key.endswith("sha256") else environment[key]
    return None


def _runtime(environment: dict[str, Any]) -> str:
    if "onnxruntime" in environment:
        return f"ONNX Runtime {environment['onnxruntime']}"
    return f"MXNet {environment.get('mxnet', '?')}"


def idle_cores_hint(environment: dict[str, Any], results: Sequence[Result]) -> str | None:
    """Advises more threads where nobody chose them, and a core was free of other programs too."""
    used, cores, threads = (environment.get(key) for key in ("cores_used", "cores", "threads"))
    is_chosen = _are_threads_chosen(environment) or any(
        each.threads not in (None, threads) for each in results
    )
    if is_chosen or environment.get("gpu") or environment.get("in_process") or not (used and cores):
        return None
    idle = environment.get("cores_idle")
    wanted = min(cores, math.floor(used + (cores - used if idle is None else idle) + 0.25))
    if used > 0.75 * cores or wanted <= (threads or 1):
        return None
    return f"At most {used:.1f} of {cores} cores were busy. Try --threads {wanted}."


def _are_threads_chosen(environment: dict[str, Any]) -> bool:
    names = ("OMP_NUM_THREADS", "MXNET_OMP_MAX_THREADS", "OMP_THREAD_LIMIT")
    return bool(environment.get("threads_asked") or environment.get("variables", {}).keys() & names)
